"""The k-NN scorer. The masks of a generation share the products of the columns that they have in common.

Float32 only shortlists: a vote that rounding could alter is taken again in float64. A mask's predictions
therefore do not depend on which masks are scored with it.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba import njit

from mpoxray.lanes import WIDTH, aligned
from mpoxray.rows import Bits, Floats, Indices, Rows
from mpoxray.selection.neighbours import (
    FAR,
    TILE,
    Layout,
    nearest_by_tiles,
    predict,
    squared_norms,
    vote_patterns,
)
from mpoxray.selection.route import plan_route
from mpoxray.splits import Folds

MOST_THREADS = 4  # each needs a good share of a generation, or its routes serve few masks
THREAD_WORK = 10**7  # products in a mask of all columns, below which a thread costs more than it saves
LEVELS = 16  # a column with no more distinct values than this makes rows repeat


class KnnScorer:
    def __init__(self, rows: Rows, folds: Folds, threads: int = 1) -> None:
        order = np.argsort(folds.of_row, kind="stable")
        self.layout = _lay_out(rows.take(order), folds.of_row[order], folds.scored)
        self.restore = np.argsort(order[: self.layout.queries])
        work = len(self.layout.tiles) * TILE * rows.values.shape[1]
        self.threads = min(threads, MOST_THREADS) if work >= THREAD_WORK else 1
        self.pool = ThreadPoolExecutor(threads)  # it starts a thread only when given work, and ends them with us
        steps = np.diff(np.sort(self.layout.by_column, axis=1), axis=1)
        self.continuous = np.count_nonzero(steps, axis=1) >= LEVELS
        self.repetitive = ~self.continuous | _has_twin(self.layout.by_column)

    def __call__(self, masks: Bits) -> Indices:
        """The predicted class of each validated row, under each mask of encoded columns."""
        predicted = np.empty((len(masks), self.layout.queries), dtype=np.intp)
        tiled = np.ones(len(masks), dtype=bool)
        for index in np.flatnonzero(~(masks & self.continuous).any(axis=1)):
            if (found := self._by_pattern(masks[index])) is not None:
                predicted[index], tiled[index] = found, False
        # The largest go first, so that a smaller mask finds its columns on the route already.
        order = np.flatnonzero(tiled)[np.argsort(-np.count_nonzero(masks[tiled], axis=1), kind="stable")]
        own, *shares = np.array_split(masks[order], self.threads)
        others = [self.pool.submit(_by_tiles, self.layout, self.repetitive, share) for share in shares]
        first = _by_tiles(self.layout, self.repetitive, own)
        predicted[order] = np.concatenate([first, *(each.result() for each in others)])
        return predicted[:, self.restore]

    def _by_pattern(self, mask: Bits) -> Indices | None:
        """Vote once for each distinct row, if the mask leaves few of them."""
        layout, values = self.layout, self.layout.by_column[mask]
        _, first, pattern = np.unique(_row_hashes(values), return_index=True, return_inverse=True)
        if len(first) > max(1, len(pattern) // 3):
            return None
        folds, labels = layout.folds[: len(pattern)], layout.labels[: len(pattern)]
        shape = (folds[-1] + 1, len(first), layout.voters.shape[2])
        counts = np.bincount(np.ravel_multi_index((folds, pattern, labels), shape), minlength=np.prod(shape))
        patterns = np.ascontiguousarray(values[:, first])
        predicted = vote_patterns(patterns, counts.reshape(shape).astype(float), len(layout.voters))
        return predicted[folds[: layout.queries], pattern[: layout.queries]]


def _has_twin(by_column: Floats) -> Bits:
    """Whether another column has the same values, or their negatives. A few are marked by chance."""
    signatures = np.abs(by_column @ np.sin(np.arange(by_column.shape[1]))).astype(np.float32)
    _, kinds, counts = np.unique(signatures, return_inverse=True, return_counts=True)
    return counts[kinds] > 1


def _lay_out(rows: Rows, folds: Indices, scored: int) -> Layout:
    padding, queries = -len(rows) % WIDTH, int((folds < scored).sum())
    values = np.pad(rows.values.astype(np.float32), ((0, padding), (0, 0)))
    panels = aligned(values.size).reshape(-1, values.shape[1], WIDTH)
    panels[:] = values.reshape(len(panels), WIDTH, -1).transpose(0, 2, 1)
    spare = folds[-1] + 1
    padded = np.pad(folds, (0, padding), constant_values=spare)
    each = np.arange(spare + 1)[:, None]
    first, last = padded[::WIDTH], padded[WIDTH - 1 :: WIDTH]
    return Layout(
        panels=panels,
        by_column=np.ascontiguousarray(rows.values.T),
        labels=np.pad(rows.labels, (0, padding)).astype(np.int32),
        folds=padded,
        barred=((each == padded) | (each == spare)) * FAR,
        voters=(each[:scored] != folds)[:, :, None] * rows.targets,
        tiles=np.ascontiguousarray(np.argwhere(np.tril((last[:, None] != first) & (first < scored))), dtype=np.int32),
        queries=queries,
    )


@njit(cache=True)
def _row_hashes(by_column: Floats) -> np.ndarray:
    hashes = np.zeros(by_column.shape[1], dtype=np.uint64)
    for column in by_column.view(np.uint64):
        for row in range(len(hashes)):
            mixed = (hashes[row] ^ column[row]) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
            hashes[row] = mixed ^ (mixed >> np.uint64(29))
    return hashes


@njit(cache=True, nogil=True)
def _by_tiles(layout: Layout, repetitive: Bits, masks: Bits) -> Indices:
    predicted, done = np.empty((len(masks), layout.queries), dtype=np.intp), 0
    while done < len(masks):
        route = plan_route(masks[done:])
        norms, peak = squared_norms(layout.panels, route)
        for owner, nearest in enumerate(nearest_by_tiles(layout, route, norms)):
            columns = np.flatnonzero(masks[done + owner])
            # Roundings add like a random walk: this is nine deviations of a gap, were every sum as large as the peak.
            walk = 16 * np.sqrt(len(columns) + (route.owners == owner).sum() + 16)
            drift = 4 * (masks[done + owner] & repetitive).sum()  # but those of equal products may all lean one way
            slack = 2.0**-24 * peak * (walk + drift)
            predicted[done + owner] = predict(layout, nearest, slack, columns)
        done += route.served
    return predicted
