"""Rankings of the source columns, learned from training rows, and the nested masks that they suggest."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy.linalg import solve

from mpoxray.lanes import Singles
from mpoxray.rows import Bits, Floats, Indices, Rows
from mpoxray.trees import grow

PENALTY = 6  # for each column: far more than prediction wants, so that the weights follow the noise less
TREES, LEAST_ROWS, DEPTH = 60, 8, 32
TREE_ROWS = 2000  # a ranking gains little from more, and trees are slow on them


def rank_columns(rows: Rows, seed: int, threads: int = 1) -> Indices:
    """Three orders of the mask bits of standardised rows, best first."""
    with ThreadPoolExecutor(threads) as pool:
        merits = list(pool.map(lambda rank: rank(rows), [_alone, _together, partial(_interacting, seed=seed)]))
    return np.argsort([-rows.by_bit(merit) for merit in merits], axis=1, kind="stable")


def nested_masks(rankings: Indices, cap: int, count: int) -> Bits:
    """At most `count` top-k sets, for sizes from one to `cap` in equal ratios."""
    sizes = np.unique(np.geomspace(cap, 1, max(2, count // len(rankings))).round())[::-1]
    places = rankings.argsort(axis=1)
    return np.concatenate([places < size for size in sizes])[:count]


def _alone(rows: Rows) -> Floats:
    """The variance between class means, which orders standardised columns as the ANOVA F does."""
    return ((rows.targets.T @ rows.values) ** 2 / rows.targets.sum(axis=0).clip(1)[:, None]).sum(axis=0)


def _together(rows: Rows) -> Floats:
    """Recursive elimination by ridge weights, which marks down a column that repeats another."""
    merit, kept = np.zeros(rows.values.shape[1]), np.arange(rows.values.shape[1])
    by_column, targets = np.ascontiguousarray(rows.values.T, np.float32), rows.targets.astype(np.float32)
    while len(kept):
        kept = kept[np.argsort(-(_ridge_weights(by_column[kept].T, targets) ** 2).sum(axis=1))]
        merit[kept] = -np.arange(len(kept))
        kept = kept[: len(kept) * 2 // 3]
    return merit


def _ridge_weights(values: Singles, targets: Singles) -> Singles:
    rows, columns = values.shape
    penalty = PENALTY * columns * np.eye(min(rows, columns), dtype=np.float32)
    if columns < rows:
        return solve(values.T @ values + penalty, values.T @ targets, assume_a="pos")
    return values.T @ solve(values @ values.T + penalty, targets, assume_a="pos")


def _interacting(rows: Rows, seed: int) -> Floats:
    """Extra trees see columns that matter only in company. A second forest, on the best tenth, sees them clearly."""
    rows = rows.take(np.random.default_rng(seed).permutation(len(rows))[:TREE_ROWS])

    def importance(part: Rows) -> Floats:
        forest = grow(part, np.ones(len(part)), TREES, LEAST_ROWS, DEPTH, seed)
        return np.bincount(forest.columns, forest.gains, part.values.shape[1]) / (TREES * len(part))

    merit = importance(rows)
    if len(merit) >= 100:
        best = np.argsort(-merit)[: len(merit) // 10]
        merit[best] = 1 + importance(rows.keep(best))
    return merit
