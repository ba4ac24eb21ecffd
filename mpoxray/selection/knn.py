"""The k-NN scorer. Each mask's Gram matrix is updated from that of the nearest mask scored lately.

Float32 only shortlists: a vote that rounding could alter is taken again in float64. A mask's predictions
therefore do not depend on which masks came before it.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numba import njit

from mpoxray.lanes import WIDTH, Singles, aligned
from mpoxray.rows import Bits, Floats, Indices, Rows
from mpoxray.selection.neighbours import (
    FAR,
    TILE,
    Layout,
    add_squares,
    nearest_by_tiles,
    predict,
    vote_patterns,
)
from mpoxray.splits import Folds

MEMORY = 128 * 2**20  # bytes of Gram matrices kept
MATRICES = 48
FETCH = 16  # fetching a kept matrix costs about as much as multiplying this many columns
MOST_THREADS = 4  # each needs a good share of a generation, or its matrices are far from its next masks
THREAD_WORK = 10**7  # products in a mask of all columns, below which a thread costs more than it saves
LEVELS = 16  # a column with no more distinct values than this makes rows repeat


class Recent(NamedTuple):
    """Gram matrices of recent masks, one to a slot."""

    grams: Singles
    norms: Singles
    masks: Bits
    terms: Indices  # columns added and taken away since the matrix was last made from nothing
    peaks: Floats  # the largest norm along the way; with `terms` it bounds the rounding
    used: Indices  # when the slot last served


class KnnScorer:
    def __init__(self, rows: Rows, folds: Folds, threads: int = 1, k: int = 5) -> None:
        order = np.argsort(folds.of_row, kind="stable")
        self.layout = _lay_out(rows.take(order), folds.of_row[order], folds.scored, k)
        self.restore = np.argsort(order[: self.layout.queries])
        tiles = len(self.layout.tiles)
        threads = min(threads, MOST_THREADS) if tiles * TILE * rows.values.shape[1] >= THREAD_WORK else 1
        slots = min(MATRICES, MEMORY // (4 * TILE * tiles)) // threads
        self.recent = [
            Recent(
                grams=_aligned(slots, tiles, WIDTH, WIDTH),
                norms=_aligned(slots, len(self.layout.labels)),
                masks=np.zeros((slots, rows.values.shape[1]), dtype=bool),
                terms=np.zeros(slots, dtype=np.intp),
                peaks=np.zeros(slots),
                used=np.zeros(slots, dtype=np.intp),
            )
            for _ in range(threads)
        ]
        self.pool = ThreadPoolExecutor(threads)  # it starts a thread only when given work, and ends them with us
        steps = np.diff(np.sort(self.layout.by_column, axis=1), axis=1)
        self.continuous = np.count_nonzero(steps, axis=1) >= LEVELS

    def __call__(self, masks: Bits) -> Indices:
        """The predicted class of each validated row, under each mask of encoded columns."""
        predicted = np.empty((len(masks), self.layout.queries), dtype=np.intp)
        tiled = np.ones(len(masks), dtype=bool)
        for index in np.flatnonzero(~(masks & self.continuous).any(axis=1)):
            if (found := self._by_pattern(masks[index])) is not None:
                predicted[index], tiled[index] = found, False
        own, *shares = zip(self.recent, np.array_split(masks[tiled], len(self.recent)), strict=True)
        others = [self.pool.submit(_by_tiles, self.layout, *share) for share in shares]
        predicted[tiled] = np.concatenate([_by_tiles(self.layout, *own), *(each.result() for each in others)])
        return predicted[:, self.restore]

    def _by_pattern(self, mask: Bits) -> Indices | None:
        """Vote once for each distinct row, if the mask leaves few of them."""
        layout, values = self.layout, self.layout.by_column[mask]
        _, first, pattern = np.unique(_row_hashes(values), return_index=True, return_inverse=True)
        if 3 * len(first) > len(pattern):
            return None
        folds, labels = layout.folds[: len(pattern)], layout.labels[: len(pattern)]
        shape = (folds[-1] + 1, len(first), layout.voters.shape[2])
        counts = np.bincount(np.ravel_multi_index((folds, pattern, labels), shape), minlength=np.prod(shape))
        patterns = np.ascontiguousarray(values[:, first])
        predicted = vote_patterns(patterns, counts.reshape(shape).astype(float), len(layout.voters), layout.k)
        return predicted[folds[: layout.queries], pattern[: layout.queries]]


def _aligned(*shape: int) -> Singles:
    return aligned.py_func(int(np.prod(shape))).reshape(shape)  # NumPy's zeros cost nothing until they are used


def _lay_out(rows: Rows, folds: Indices, scored: int, k: int) -> Layout:
    padding, queries = -len(rows) % WIDTH, int((folds < scored).sum())
    values = np.pad(rows.values.astype(np.float32), ((0, padding), (0, 0)))
    panels = _aligned(len(values) // WIDTH, values.shape[1], WIDTH)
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
        k=k,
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
def _by_tiles(layout: Layout, recent: Recent, masks: Bits) -> Indices:
    if len(masks) >= 8:  # a generation lies closer to its consensus than its members do to one another
        _advance(layout, recent, 2 * masks.sum(axis=0) > len(masks))
    predicted = np.empty((len(masks), layout.queries), dtype=np.intp)
    for index, mask in enumerate(masks):
        nearest, slack = _advance(layout, recent, mask)
        predicted[index] = predict(layout, nearest, slack, np.flatnonzero(mask))
    return predicted


@njit(cache=True)
def _closest(recent: Recent, mask: Bits, size: int) -> int:
    """The slot from which `mask` is cheapest to reach, or -1 to start from nothing."""
    closest, cost = -1, size - FETCH
    for slot, other in enumerate(recent.masks):
        changes = 0
        for column in range(len(mask)):
            changes += mask[column] != other[column]
        if changes < cost and recent.terms[slot] < 16 * size:
            closest, cost = slot, changes
    return closest


@njit(cache=True)
def _advance(layout: Layout, recent: Recent, mask: Bits) -> tuple[Singles, float]:
    """The nearest distances under `mask`, and how far rounding may have moved the gap between two of them."""
    size = int(mask.sum())
    source = _closest(recent, mask, size)
    before, after = np.zeros((1, WIDTH, WIDTH), np.float32), np.empty((1, WIDTH, WIDTH), np.float32)
    start, norms, terms, peak = np.zeros_like(mask), np.zeros(len(layout.labels), np.float32), 0, 0.0
    if source >= 0:
        before, start, norms = recent.grams[source], recent.masks[source], recent.norms[source].copy()
        terms, peak = recent.terms[source], recent.peaks[source]
        recent.used[source] = recent.used.max() + 1
    added, dropped = np.flatnonzero(mask & ~start), np.flatnonzero(start & ~mask)
    add_squares(norms, layout.panels, added, 1)
    terms, peak = terms + len(added) + len(dropped), max(peak, norms.max())
    add_squares(norms, layout.panels, dropped, -1)
    if size > FETCH and len(recent.used):
        slot = recent.used.argmin()
        after, recent.used[slot] = recent.grams[slot], recent.used.max() + 1
        recent.masks[slot], recent.norms[slot], recent.terms[slot], recent.peaks[slot] = mask, norms, terms, peak
    nearest = nearest_by_tiles(layout, np.concatenate((added, dropped)), len(added), norms, before, after)
    # Roundings add like a random walk. This is nine deviations of a gap, were every sum as large as the peak.
    return nearest, 16 * 2.0**-24 * peak * np.sqrt(terms + 16)
