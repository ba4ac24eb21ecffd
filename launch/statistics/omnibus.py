"""Tests of whether any of the methods differ. Each takes methods × repeats, with NaN for a missing run."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from launch.statistics.design import FEWEST_REPEATS
from launch.statistics.sample import NOISE, Floats, complete, present

NO_SPREAD = "no variation between repeats"


@dataclass(frozen=True)
class Anova:
    F: float | None = None
    p: float | None = None
    freedom: tuple[int, int] | None = None  # between methods, residual
    squares: tuple[float, float] | None = None  # likewise
    note: str | None = None  # why there is no test


@dataclass(frozen=True)
class Friedman:
    chi2: float | None = None
    p: float | None = None
    freedom: int | None = None
    note: str | None = None


def one_way(values: Floats) -> Anova:
    if note := _obstacle(values):
        return Anova(note=note)
    columns = [present(row) for row in values]
    grand = np.nanmean(values)
    between = sum(len(column) * (column.mean() - grand) ** 2 for column in columns)
    residuals = np.concatenate([column - column.mean() for column in columns])
    return _f_test(between, residuals, (len(columns) - 1, len(residuals) - len(columns)), values)


def repeated_measures(values: Floats) -> Anova:
    """Takes out what a repeat does to all methods alike. Uses the repeats that every method has."""
    values = complete(values)
    if note := _obstacle(values):
        return Anova(note=note)
    methods, repeats = values.shape
    centred = values - values.mean(axis=0)
    effects = centred.mean(axis=1, keepdims=True)
    freedom = methods - 1, (methods - 1) * (repeats - 1)
    return _f_test(repeats * np.sum(effects**2), centred - effects, freedom, values)


def friedman(values: Floats) -> Friedman:
    values = complete(values)
    if note := _obstacle(values):
        return Friedman(note=note)
    if len(values) < 3:
        return Friedman(note="needs three methods")
    result = stats.friedmanchisquare(*values)
    return Friedman(float(result.statistic), float(result.pvalue), len(values) - 1)


def _f_test(between: float, residuals: Floats, freedom: tuple[int, int], values: Floats) -> Anova:
    if np.abs(residuals).max() <= NOISE * np.nanmax(np.abs(values)):
        return Anova(note=NO_SPREAD)
    within = float(np.sum(residuals**2))
    ratio = float(between / freedom[0] / (within / freedom[1]))
    return Anova(ratio, float(stats.f.sf(ratio, *freedom)), freedom, (float(between), within))


def _obstacle(values: Floats) -> str | None:
    if len(values) < 2:
        return "needs two methods"
    if max(len(present(row)) for row in values) < FEWEST_REPEATS:
        return "too few repeats"
    if all(np.array_equal(row, values[0], equal_nan=True) for row in values):
        return "identical results"
    return None
