"""Compiled k-NN kernels: a quick float32 pass over tiles of the Gram matrix, and the exact vote that backs it.

Rows are sorted by fold and stored in panels of WIDTH rows, column by column, so a mask only picks offsets.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from mpoxray.lanes import WIDTH, Singles, add_product, greater, lesser, load, product, spread, store, tagged
from mpoxray.rows import Floats, Indices

TILE = WIDTH * WIDTH
FAR = np.float32(1e30)
TIE = 1e-9  # squared distances this close, relatively, are equal: scaling blurs true ties in the last digits


class Layout(NamedTuple):
    panels: Singles  # panel × column × WIDTH rows, padded with zeros
    by_column: Floats  # column × row
    labels: NDArray[np.int32]  # padded
    folds: Indices  # padded with a fold of their own
    barred: Singles  # fold × row: FAR where a row of that fold may not vote on this row
    voters: Floats  # scored fold × row × class: 1 for the row's class, if it may vote on that fold
    tiles: NDArray[np.int32]  # pairs of panels that hold a distance that counts, the later panel first
    queries: int  # the leading rows, which are the ones predicted
    k: int


@njit(cache=True)
def vote(distances: Floats, counts: Floats, k: int) -> int:
    """The class with most votes, the lowest on a draw. All neighbours tied at the k-th distance vote."""
    votes, reached = np.zeros(counts.shape[1]), -1.0
    while votes.sum() < k:
        nearest = np.inf
        for distance in distances:
            nearest = min(nearest, distance if distance > reached else np.inf)
        if nearest == np.inf:
            break
        radius = nearest * (1 + TIE)
        for row in range(len(distances)):
            if reached < distances[row] <= radius:
                for label in range(len(votes)):
                    votes[label] += counts[row, label]
        reached = radius
    return int(votes.argmax())


@njit(cache=True)
def distances_from(row: int, by_column: Floats, columns: Indices) -> Floats:
    distances = np.zeros(by_column.shape[1])
    for column in columns:
        values, own = by_column[column], by_column[column, row]
        for other in range(len(distances)):
            distances[other] += (values[other] - own) ** 2
    return distances


@njit(cache=True)
def vote_patterns(by_column: Floats, counts: Floats, scored: int, k: int) -> Indices:
    """Fold × pattern predictions, for rows that repeat. `counts` is fold × pattern × class."""
    voters = counts.sum(axis=0) - counts[:scored]
    columns = np.arange(len(by_column))
    predicted = np.empty((scored, by_column.shape[1]), dtype=np.intp)
    for pattern in range(by_column.shape[1]):
        distances = distances_from(pattern, by_column, columns)
        for fold in range(scored):
            if counts[fold, pattern].any():
                predicted[fold, pattern] = vote(distances, voters[fold], k)
    return predicted


@njit(cache=True)
def add_squares(norms: Singles, panels: Singles, columns: Indices, sign: int) -> None:
    for panel in range(len(panels)):
        total = load(norms, panel * WIDTH)
        for column in columns:
            values = load(panels, (panel * panels.shape[1] + column) * WIDTH)
            total = add_product(total, product(values, values), sign)
        store(norms, panel * WIDTH, total)


@njit(inline="always")
def _four_rows(tile: Singles, top: int) -> tuple:
    at = top * WIDTH
    return load(tile, at), load(tile, at + WIDTH), load(tile, at + 2 * WIDTH), load(tile, at + 3 * WIDTH)


@njit(cache=True)
def _multiply(rows: Singles, lanes: Singles, columns: Indices, added: int, before: Singles, after: Singles) -> None:
    """One tile: after = before + the products over the first `added` columns - the products over the rest."""
    for top in range(0, WIDTH, 8):
        a, b, c, d = _four_rows(before, top)
        e, f, g, h = _four_rows(before, top + 4)
        for step in range(len(columns)):
            column = np.uintp(columns[step])
            x, y = load(lanes, column * WIDTH), rows[column, top:]
            if step >= added:
                x = product(x, spread(-1))
            a, b = add_product(a, x, y[0]), add_product(b, x, y[1])
            c, d = add_product(c, x, y[2]), add_product(d, x, y[3])
            e, f = add_product(e, x, y[4]), add_product(f, x, y[5])
            g, h = add_product(g, x, y[6]), add_product(h, x, y[7])
        for row, total in enumerate((a, b, c, d, e, f, g, h)):
            store(after, (top + row) * WIDTH, total)


@njit(cache=True)
def _offer(tile: Singles, first: int, layout: Layout, norms: Singles, offsets: Singles, nearest: Singles) -> None:
    """Insert a tile's rows, which start at `first`, into the sorted nearest distances of its lanes."""
    room = _room(layout.voters.shape[2])
    for row in range(WIDTH):
        voter = first + row
        offset = add_product(load(offsets, layout.folds[voter] * WIDTH), spread(1), norms[voter])
        carried = tagged(add_product(offset, load(tile, row * WIDTH), -2), room, layout.labels[voter])
        for rank in range(len(nearest)):
            held = load(nearest, rank * WIDTH)
            store(nearest, rank * WIDTH, lesser(held, carried))
            carried = greater(held, carried)


@njit(cache=True)
def _room(classes: int) -> int:
    """The low bits of a distance that carry its voter's class."""
    room = 1
    while room < classes - 1:
        room = 2 * room + 1
    return room


@njit(cache=True)
def nearest_by_tiles(
    layout: Layout, columns: Indices, added: int, norms: Singles, before: Singles, after: Singles
) -> Singles:
    """Update a Gram matrix, and give the k + 2 nearest tagged distances as panel × rank × lane.

    A matrix of one tile stands for all of its tiles: zeros to start from, or a result that is not kept.
    """
    panels = (layout.queries + WIDTH - 1) // WIDTH
    nearest = np.full((panels, layout.k + 2, WIDTH), FAR)
    offsets = np.empty((panels, len(layout.barred), WIDTH), dtype=np.float32)
    for fold in range(len(layout.barred)):
        for row in range(panels * WIDTH):
            offsets[row // WIDTH, fold, row % WIDTH] = layout.barred[fold, row] + norms[row]
    mirror = np.empty((WIDTH, WIDTH), dtype=np.float32)
    for index in range(len(layout.tiles)):
        i, j = layout.tiles[index, 0], layout.tiles[index, 1]
        tile = after[index % len(after)]
        _multiply(layout.panels[i], layout.panels[j], columns, added, before[index % len(before)], tile)
        _offer(tile, i * WIDTH, layout, norms, offsets[j], nearest[j])
        if j < i < panels:
            for row in range(WIDTH):
                for lane in range(WIDTH):
                    mirror[lane, row] = tile[row, lane]
            _offer(mirror, j * WIDTH, layout, norms, offsets[i], nearest[i])
    return nearest


@njit(cache=True)
def predict(layout: Layout, nearest: Singles, slack: float, columns: Indices) -> Indices:
    """Vote from the float32 distances where rounding within `slack` cannot alter the winner, else exactly."""
    classes, k = layout.voters.shape[2], layout.k
    room, tags = _room(classes), nearest.view(np.int32)
    predicted, votes = np.empty(layout.queries, dtype=np.intp), np.empty(classes, dtype=np.intp)
    for row in range(layout.queries):
        panel, lane = divmod(row, WIDTH)
        radius = nearest[panel, k - 1, lane] * (1 + (room + 1) * 2.0**-21) + slack
        votes[:] = voted = 0
        while voted < k + 2 and nearest[panel, voted, lane] <= min(radius, FAR / 2):
            votes[tags[panel, voted, lane] & room] += 1
            voted += 1
        winner = votes.argmax()
        lead, votes[winner] = votes[winner], 0
        if voted == k or (voted == k + 1 and lead - votes.max() > 1):
            predicted[row] = winner
        else:
            predicted[row] = vote(distances_from(row, layout.by_column, columns), layout.voters[layout.folds[row]], k)
    return predicted
