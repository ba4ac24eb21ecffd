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
    size = total = lower = upper = whole = 0.0
    for label in range(len(counts)):
        part, count = below[label], counts[label]
        size, total = size + part, total + count
        lower, upper, whole = lower + part**2, upper + (count - part) ** 2, whole + count**2
    return lower / size + upper / (total - size) - whole / total


@njit(cache=True, error_model="numpy")
def _split(
    by_column: np.ndarray,
    repeats: Floats,
    members: Unsigned,
    sizes: Indices,
    counts: Floats,
    deck: Indices,
    rng: Generator,
) -> tuple[float, int, float]:
    """The best gain, column and cut among √columns that vary, which are drawn from `deck`.

    The members are sorted by class, with `sizes` of each, so a class's tally stays in a register.
    """
    best, wanted, below = (0.0, 0, np.inf), int(np.sqrt(len(deck))), np.empty_like(counts)
    for drawn in range(len(deck)):
        other = drawn + int(rng.random() * (len(deck) - drawn))
        deck[drawn], deck[other] = deck[other], deck[drawn]
        values = by_column[deck[drawn]]
        cut = _cut(values, members, rng)
        if cut < np.inf:
            start = 0
            for label in range(len(sizes)):
                tally = 0.0
                for place in range(start, start + sizes[label]):
                    row = members[np.uintp(place)]
                    tally += repeats[row] * (values[row] <= cut)
                below[label], start = tally, start + sizes[label]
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
    by_class, deck = np.argsort(labels, kind="mergesort").astype(np.uint32), np.arange(len(by_column))
    order, above = by_class[np.arange(trees * len(labels)) % len(labels)], np.empty_like(by_class)
    # A node's rows lie together in `order`. The list grows while it is read, a level at a time.
    spans, nodes = [(tree * len(labels), (tree + 1) * len(labels), 0) for tree in range(trees)], []
    for node, (start, end, level) in enumerate(spans):
        members, counts, sizes = order[start:end], np.zeros(classes), np.zeros(classes, np.intp)
        gain, column, cut = 0.0, 0, np.inf
        for row in members:
            counts[labels[row]] += repeats[row]
            sizes[labels[row]] += 1
        if len(members) >= least_rows and level < depth and counts.max() < counts.sum():
            gain, column, cut = _split(by_column, repeats, members, sizes, counts, deck, rng)
        nodes.append((column, cut, len(spans) if cut < np.inf else node, counts, gain))
        if cut < np.inf:
            middle = 0
            for place, row in enumerate(members):
                members[middle] = above[place - middle] = row
                middle += by_column[column, row] <= cut
            for place in range(middle, len(members)):
                members[place] = above[place - middle]
            spans.append((start, start + middle, level + 1))
            spans.append((start + middle, end, level + 1))
    columns, lower = np.empty((2, len(nodes)), np.intp)
    (cuts, gains), table = np.empty((2, len(nodes))), np.empty((len(nodes), classes))
    for at, entry in enumerate(nodes):
        columns[at], cuts[at], lower[at], table[at], gains[at] = entry
    return Forest(columns, cuts, lower, table, gains)
