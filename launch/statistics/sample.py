"""One measure of several methods over repeats: what every test starts from."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from launch.results import Run
from mpoxray.data.wording import words
from mpoxray.metrics import METRICS

Floats = NDArray[np.float64]

NOISE = 1e-12  # relative: thousands of rounding errors, yet far below any difference that was measured
SEARCH_MEASURES = ("fitness", "error", "n_features", "evaluations", "seconds")
# Each is matched against one word of a name: `logloss` is a loss and `runtime` a time, but `sentiment` is neither.
LOSSES = re.compile(r"errs?|r?mse|mae|rank(s|ings?)?|costs?|.*(error|loss|fitness|regret)(e?s)?|(error|fitness).*")
EXPENSES = re.compile(r"n?features|.*(size|time)s?|evaluations|seconds")
SCORES = re.compile(r"acc|accurac(y|ies)|auc|sensitivity|specificity|precision|recall|kappa|mcc")


@dataclass(frozen=True)
class Sample:
    measure: str
    higher_is_better: bool
    methods: list[str]
    values: Floats  # methods × repeats; NaN where a run is missing


def sample_of(columns: pd.DataFrame, measure: str, higher_is_better: bool | None = None) -> Sample:
    """From a column per method and a row per repeat. An infinite value is a failed run, and counts as missing."""
    values = columns.to_numpy(dtype=np.float64, copy=True).T
    known = np.isfinite(values)
    values[~known] = np.nan
    values[known] = settle(values[known], np.abs(values[known]))
    higher = not is_cost(measure) if higher_is_better is None else higher_is_better
    return Sample(measure, higher, [str(name) for name in columns], values)


def is_cost(name: str) -> bool:
    """Whether the name is that of something to keep low. `accuracy_by_size` is still a score."""
    loss, expense, score = (any(map(kind.fullmatch, words(name))) for kind in (LOSSES, EXPENSES, SCORES))
    return loss or (expense and not score)


def settle(values: Floats, scales: Floats) -> Floats:
    """Make equal the values that differ only by rounding in numbers the size of `scales`.

    Ranks would otherwise order 0.93 − 0.91 and 0.85 − 0.83. Rounding to fixed digits would still split some ties.
    """
    order = np.argsort(values, kind="stable")
    ordered, scales = values[order], scales[order]
    starts = np.ones(len(values), dtype=bool)
    starts[1:] = ordered[1:] - ordered[:-1] > NOISE * np.maximum(scales[1:], scales[:-1])
    settled = np.empty_like(values)
    settled[order] = ordered[starts][starts.cumsum() - 1]
    return settled


def differences(first: Floats, second: Floats) -> Floats:
    """`first − second` on the repeats that both have, with equal gaps exactly equal."""
    gaps = first - second
    apart = np.abs(gaps) > 0
    scales = np.maximum(np.abs(first), np.abs(second))
    gaps[apart] = np.sign(gaps[apart]) * settle(np.abs(gaps[apart]), scales[apart])
    return present(gaps)


def present(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def complete(values: Floats) -> Floats:
    """Of methods × repeats, the repeats that every method has."""
    return values[:, ~np.isnan(values).any(axis=0)]


def deviation(values: Floats) -> float:
    """The sample deviation: exactly 0 for equal values, whose mean may not be exact."""
    return float((values - values[0]).std(ddof=1)) if len(values) > 1 else 0.0


def run_table(runs: Iterable[Run]) -> pd.DataFrame:
    """The runs as runs.csv has them, so that a study and `mpoxray stats` share all that follows."""
    keys = ["stage", "problem", "method", "repeat"]
    rows = [{name: getattr(run, name) for name in (*keys, *SEARCH_MEASURES)} | run.metrics for run in runs]
    measures = [*SEARCH_MEASURES, *METRICS]
    return pd.DataFrame(rows, columns=keys + measures).astype(dict.fromkeys(measures, float))


def by_method(runs: pd.DataFrame, measure: str, methods: Sequence[str], repeats: Iterable[object]) -> pd.DataFrame:
    """A column per method and a row per repeat, from a row per run."""
    return runs.pivot(index="repeat", columns="method", values=measure).reindex(index=repeats, columns=methods)
