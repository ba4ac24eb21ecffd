"""Maps the unit cube to typed parameters and back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from searchers.base import Floats

RANGES = ("uniform", "log", "int", "log_int")


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`, both included. With a `step`, only `low` plus its multiples.

    Each step owns the stretch around it, so the two ends are as likely as their neighbours.
    """

    low: float
    high: float
    log: bool = False
    step: float | None = None
    integer: bool = False

    def __post_init__(self) -> None:
        if not (math.isfinite(self.low) and math.isfinite(self.high) and self.low <= self.high):
            raise ValueError(f"the bounds must be finite with the lower one first, not [{self.low}, {self.high}]")
        if self.log and self.low <= 0:
            raise ValueError(f"a log range must be above 0, not [{self.low}, {self.high}]")

    def decode(self, position: float) -> float:
        first, last = self._ends()
        value = first + position * (last - first)
        if self.log:
            value = math.exp(value)
        if self.step:
            # Fifteen digits drop the noise in sums such as 0.1 + 2 * 0.1.
            value = self.low + round((value - self.low) / self.step) * self.step
            value = value if self.integer else float(f"{value:.15g}")
        value = min(max(value, self.low), self.high)
        return int(value) if self.integer else float(value)

    def encode(self, value: Any) -> float:
        if not isinstance(value, Real) or not self.low <= float(value) <= self.high:
            raise ValueError(f"{value!r} is not a number from {self.low} to {self.high}")
        if self.integer and float(value) % 1:
            raise ValueError(f"{value!r} is not a whole number")
        first, last = self._ends()
        scaled = math.log(value) if self.log else float(value)
        return min(max((scaled - first) / (last - first), 0.0), 1.0) if last > first else 0.5

    def _ends(self) -> tuple[float, float]:
        margin = (self.step or 0) / 2
        if self.log:
            return math.log(max(self.low - margin, self.low / 2)), math.log(self.high + margin)
        return self.low - margin, self.high + margin


@dataclass(frozen=True)
class Choice:
    """One of several values, each with an equal stretch of the axis."""

    options: tuple[Any, ...]

    def __post_init__(self) -> None:
        if not self.options:
            raise ValueError("the list of choices is empty")

    def decode(self, position: float) -> Any:
        return self.options[min(int(position * len(self.options)), len(self.options) - 1)]

    def encode(self, value: Any) -> float:
        equal = [row for row, option in enumerate(self.options) if option is value or _equal(option, value)]
        if not equal:
            raise ValueError(f"{value!r} is not among {list(self.options)!r}")
        row = min(equal, key=lambda row: type(self.options[row]) is not type(value))  # True equals 1
        return (row + 0.5) / len(self.options)


Axis = Range | Choice


@dataclass(frozen=True)
class Space:
    """Named parameters: an axis of the cube for each searched one, and the values of the fixed ones."""

    axes: Mapping[str, Axis]
    fixed: Mapping[str, Any]

    @classmethod
    def parse(cls, specs: Mapping[str, Any]) -> Self:
        """Read `{log: [low, high]}`, `{int: ...}`, `{log_int: ...}`, `{uniform: ...}`, lists of choices and values."""
        if not isinstance(specs, Mapping):
            raise ValueError(f"a space maps parameter names to ranges, choices or values, not {specs!r}")
        axes: dict[str, Axis] = {}
        fixed = {}
        for key, spec in specs.items():
            try:
                if isinstance(spec, Mapping):
                    axes[key] = _range(spec)
                elif isinstance(spec, list | tuple):
                    axes[key] = Choice(tuple(spec))
                else:
                    fixed[key] = spec
            except ValueError as error:
                raise ValueError(f"parameter {key!r}: {error}") from None
        return cls(axes, fixed)

    @property
    def dimensions(self) -> int:
        return len(self.axes)

    def decode(self, point: ArrayLike) -> dict[str, Any]:
        """The parameters at a point of the cube, fixed ones included."""
        positions = np.asarray(point, dtype=float)
        if positions.shape != (self.dimensions,) or not ((positions >= 0) & (positions <= 1)).all():
            raise ValueError(f"a point of this space is {self.dimensions} numbers from 0 to 1, not {point!r}")
        pairs = zip(self.axes.items(), positions.tolist(), strict=True)
        return {key: axis.decode(position) for (key, axis), position in pairs} | dict(self.fixed)

    def encode(self, values: Mapping[str, Any]) -> Floats:
        """The point that decodes to these parameters. Keys that are not searched are ignored."""
        point = np.empty(self.dimensions)
        for column, (key, axis) in enumerate(self.axes.items()):
            if key not in values:
                raise ValueError(f"parameter {key!r} has no value")
            try:
                point[column] = axis.encode(values[key])
            except ValueError as error:
                raise ValueError(f"parameter {key!r}: {error}") from None
        return point


def _range(spec: Mapping[str, Any]) -> Range:
    if len(spec) != 1 or (kind := next(iter(spec))) not in RANGES:
        raise ValueError(f"choices are a list, and a range has one of the keys {', '.join(RANGES)}, not {dict(spec)!r}")
    bounds = spec[kind]
    try:
        if isinstance(bounds, str) or not isinstance(bounds, Sequence) or any(isinstance(b, bool) for b in bounds):
            raise TypeError
        low, high = map(float, bounds)  # YAML reads 1e-4 as text
    except (TypeError, ValueError):
        raise ValueError(f"{kind} takes two numbers, [low, high], not {bounds!r}") from None
    log = kind.startswith("log")
    if not kind.endswith("int"):
        return Range(low, high, log)
    if not (low.is_integer() and high.is_integer()):
        raise ValueError(f"{kind} takes whole numbers, not {bounds!r}")
    return Range(int(low), int(high), log, step=1, integer=True)


def _equal(option: Any, value: Any) -> bool:
    if isinstance(option, np.ndarray) or isinstance(value, np.ndarray):
        return np.array_equal(option, value)
    return bool(option == value)
