"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), for the forest head and for ranking columns.

They are compiled here because scikit-learn spends most of a small forest's time outside its trees. One departure: a
cut lies between the values of two random rows, not anywhere in the column's range, so outliers do not draw it away.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray

from mpoxray.rows import Floats, Indices, Rows

Unsigned = NDArray[np.uint32]  # as an index, it needs no test for being negative


class Forest(NamedTuple):
    """An entry for each node. Node t is the root of tree t."""

    columns: Indices
    cuts: Floats  # infinite at a leaf
    lower: Indices  # where a value up to the cut goes; a greater one goes to the node after. A leaf leads to itself.
    counts: Floats  # node × class
    gains: Floats  # the fall in Gini impurity × rows


def grow(rows: Rows, repeats: Floats, trees: int, least_rows: int, depth: int, seed: int) -> Forest:
    """Row i counts `repeats[i]` times. A node of fewer than `least_rows` rows is not split."""
    by_column, rng = np.ascontiguousarray(rows.values.T, dtype=np.float32), np.random.default_rng(seed)
    return _grow(by_column, rows.labels.astype(np.uint32), repeats, rows.classes, trees, least_rows, depth, rng)


@njit(inline="always")
def _cut(values: np.ndarray, members: Unsigned, rng: Generator) -> float:
    """Infinite if the members all have one value."""
    first, at = int(rng.random() * len(members)), int(rng.random() * len(members))
    for step in range(len(members)):
        own, other = values[members[first]], values[members[at - step]]
        if own != other:
            return min(own, other) + (0.001 + 0.998 * rng.random()) * abs(np.float64(own) - other)
    return np.inf


@njit(inline="always")
def _gain(below: Floats, counts: Floats) -> float:
    size, squares = below.sum(), np.float64(0)
    others = counts.sum() - size
    for label in range(len(counts)):
        squares += below[label] ** 2 / size + (counts[label] - below[label]) ** 2 / others
        squares -= counts[label] ** 2 / (size + others)
    return squares


@njit(cache=True, error_model="numpy")
def _split(
    by_column: np.ndarray,
    labels: Unsigned,
    repeats: Floats,
    members: Unsigned,
    counts: Floats,
    deck: Indices,
    rng: Generator,
) -> tuple[float, int, float]:
    """The best gain, column and cut among √columns that vary, which are drawn from `deck`."""
    best, wanted, below = (0.0, 0, np.inf), int(np.sqrt(len(deck))), np.empty_like(counts)
    for drawn in range(len(deck)):
        other = drawn + int(rng.random() * (len(deck) - drawn))
        deck[drawn], deck[other] = deck[other], deck[drawn]
        values = by_column[deck[drawn]]
        cut = _cut(values, members, rng)
        if cut < np.inf:
            below[:] = 0
            for row in members:
                below[labels[row]] += repeats[row] * (values[row] <= cut)
            gain, wanted = _gain(below, counts), wanted - 1
            if gain > best[0] or best[2] == np.inf:
                best = (gain, deck[drawn], cut)
            if not wanted:
                break
    return best


@njit(cache=True, nogil=True)
def _grow(
    by_column: np.ndarray,
    labels: Unsigned,
    repeats: Floats,
    classes: int,
    trees: int,
    least_rows: int,
    depth: int,
    rng: Generator,
) -> Forest:
    order, deck = (np.arange(trees * len(labels)) % len(labels)).astype(np.uint32), np.arange(len(by_column))
    # A node's rows lie together in `order`. The list grows while it is read, a level at a time.
    spans, nodes = [(tree * len(labels), (tree + 1) * len(labels), 0) for tree in range(trees)], []
    for node, (start, end, level) in enumerate(spans):
        members, counts = order[start:end], np.zeros(classes)
        gain, column, cut = 0.0, 0, np.inf
        for row in members:
            counts[labels[row]] += repeats[row]
        if len(members) >= least_rows and level < depth and counts.max() < counts.sum():
            gain, column, cut = _split(by_column, labels, repeats, members, counts, deck, rng)
        nodes.append((column, cut, len(spans) if cut < np.inf else node, counts, gain))
        if cut < np.inf:
            middle = 0
            for place, row in enumerate(members):
                members[place], members[middle] = members[middle], row
                middle += by_column[column, row] <= cut
            spans.append((start, start + middle, level + 1))
            spans.append((start + middle, end, level + 1))
    columns, lower = np.empty((2, len(nodes)), np.intp)
    (cuts, gains), table = np.empty((2, len(nodes))), np.empty((len(nodes), classes))
    for at, entry in enumerate(nodes):
        columns[at], cuts[at], lower[at], table[at], gains[at] = entry
    return Forest(columns, cuts, lower, table, gains)
