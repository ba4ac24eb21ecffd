"""The fitness of a mask: alpha × inner error + (1 - alpha) × share of features kept."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mpoxray.errors import imported, unknown
from mpoxray.rows import Bits, Floats, Indices, Rows
from mpoxray.selection.knn import KnnScorer
from mpoxray.selection.linear import LinearScorer
from mpoxray.splits import Folds

Scorer = Callable[[Bits], Indices]
"""From masks of encoded columns to each one's predicted classes for the validated rows."""

SCORERS: dict[str, Callable[[Rows, Folds], Scorer]] = {"knn": KnnScorer, "linear": LinearScorer}


def find_scorer(name: str) -> Any:
    """One of SCORERS, or `module:name`: a scikit-learn classifier's class, or a function that makes one."""
    if ":" in name:
        return imported("scorer", name)
    if name not in SCORERS:
        raise unknown("scorer", name, SCORERS)
    return SCORERS[name]


def make_scorer(scorer: Any, rows: Rows, folds: Folds, threads: int = 1) -> Scorer:
    """`scorer` is a name, or a scikit-learn classifier."""
    if not isinstance(scorer, str):
        return partial(_refit, scorer, rows, folds)
    if scorer == "knn":
        return KnnScorer(rows, folds, threads)
    found = find_scorer(scorer)
    return found(rows, folds) if scorer in SCORERS else partial(_refit, found(), rows, folds)


def _refit(estimator: Any, rows: Rows, folds: Folds, masks: Bits) -> Indices:
    from sklearn.base import clone

    # A mask must get the same score every time, so any seed that the user left open is fixed.
    seeds = {key: 0 for key, seed in estimator.get_params().items() if key.endswith("random_state") and seed is None}
    estimator = clone(estimator).set_params(**seeds)
    predicted = np.zeros((len(masks), len(rows)), dtype=np.intp)
    for mask, output in zip(masks, predicted, strict=True):
        values = rows.values[:, mask]
        for train, validation in folds.splits():
            output[validation] = clone(estimator).fit(values[train], rows.labels[train]).predict(values[validation])
    return predicted[:, folds.validated]


class Fitness:
    """Scores masks of source columns, each only once."""

    def __init__(self, rows: Rows, folds: Folds, scorer: Any, alpha: float, balanced: bool, threads: int = 1) -> None:
        self.scorer = make_scorer(scorer, rows, folds, threads)
        self.sources, self.alpha = rows.sources, alpha
        validated = rows.take(folds.validated)
        self.labels, self.shares = validated.labels, validated.shares(balanced)
        self.known = {np.packbits(np.zeros(rows.bits, dtype=bool)).tobytes(): np.inf}  # the empty mask

    def errors(self, masks: Bits) -> Floats:
        keys = [packed.tobytes() for packed in np.packbits(masks, axis=1)]
        fresh = {key: index for index, key in enumerate(keys) if key not in self.known}
        if fresh:
            wrong = self.scorer(masks[list(fresh.values())].take(self.sources, axis=1)) != self.labels
            # Rounded, so that equal errors are equal whichever rows were missed.
            self.known.update(zip(fresh, (wrong @ self.shares).round(12).tolist(), strict=True))
        return np.array([self.known[key] for key in keys])

    def __call__(self, masks: Bits) -> Floats:
        return self.alpha * self.errors(masks) + (1 - self.alpha) * masks.mean(axis=1)
