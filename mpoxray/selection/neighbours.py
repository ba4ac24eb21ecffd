"""Compiled k-NN kernels: a quick float32 pass over tiles of Gram matrices, and the exact vote that backs it.

Rows are sorted by fold and stored in panels of WIDTH rows, column by column, so a mask only picks offsets.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from mpoxray.lanes import (
    WIDTH,
    Singles,
    add_product,
    aligned,
    four_vectors,
    greater,
    lesser,
    load,
    product,
    spread,
    store,
    tagged,
    transpose,
)
from mpoxray.rows import Floats, Indices
from mpoxray.selection.route import Route

K, RANKS = 5, 7  # two more distances are kept than vote, to tell whether rounding could matter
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


@njit(cache=True)
def vote(distances: Floats, counts: Floats) -> int:
    """The class with most votes, the lowest on a draw. All neighbours tied at the K-th distance vote."""
    votes, reached = np.zeros(counts.shape[1]), -1.0
    while votes.sum() < K:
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
def vote_patterns(by_column: Floats, counts: Floats, scored: int) -> Indices:
    """Fold × pattern predictions, for rows that repeat. `counts` is fold × pattern × class."""
    voters = counts.sum(axis=0) - counts[:scored]
    columns = np.arange(len(by_column))
    predicted = np.empty((scored, by_column.shape[1]), dtype=np.intp)
    for pattern in range(by_column.shape[1]):
        distances = distances_from(pattern, by_column, columns)
        for fold in range(scored):
            if counts[fold, pattern].any():
                predicted[fold, pattern] = vote(distances, voters[fold])
    return predicted


@njit(cache=True)
def squared_norms(panels: Singles, route: Route) -> tuple[Singles, float]:
    """Mask × row, and the greatest over all of the route's columns."""
    norms, peaks = np.zeros((route.served, len(panels) * WIDTH), np.float32), np.zeros(WIDTH, np.float32)
    for panel in range(len(panels)):
        total, place = spread(0), 0
        for stop in range(len(route.stops)):
            while place < route.stops[stop]:
                values = load(panels, (panel * panels.shape[1] + route.columns[place]) * WIDTH)
                total, place = add_product(total, product(values, values), 1), place + 1
            at = route.owners[stop] * norms.shape[1] + panel * WIDTH
            store(norms, at, add_product(load(norms, at), total, route.signs[stop]))
        store(peaks, 0, greater(load(peaks, 0), total))
    return norms, peaks.max()


@njit(inline="always")
def _add_rows(tiles: Singles, at: int, a: Any, b: Any, c: Any, d: Any, sign: float) -> None:
    store(tiles, at, add_product(load(tiles, at), a, sign))
    store(tiles, at + WIDTH, add_product(load(tiles, at + WIDTH), b, sign))
    store(tiles, at + 2 * WIDTH, add_product(load(tiles, at + 2 * WIDTH), c, sign))
    store(tiles, at + 3 * WIDTH, add_product(load(tiles, at + 3 * WIDTH), d, sign))


@njit(cache=True)
def _multiply(rows: Singles, lanes: Singles, route: Route, tiles: Singles) -> None:
    """Add to each mask's tile the products of two panels over its columns."""
    _, columns, stops, owners, signs = route
    for top in range(0, WIDTH, 8):
        a = b = c = d = e = f = g = h = spread(0)
        place = 0
        for stop in range(len(stops)):
            while place < stops[stop]:
                column, place = np.uintp(columns[np.uintp(place)]), place + 1
                x, y = load(lanes, column * WIDTH), rows[column, top:]
                a, b = add_product(a, x, y[0]), add_product(b, x, y[1])
                c, d = add_product(c, x, y[2]), add_product(d, x, y[3])
                e, f = add_product(e, x, y[4]), add_product(f, x, y[5])
                g, h = add_product(g, x, y[6]), add_product(h, x, y[7])
            at = owners[stop] * TILE + top * WIDTH
            _add_rows(tiles, at, a, b, c, d, signs[stop])
            _add_rows(tiles, at + 4 * WIDTH, e, f, g, h, signs[stop])


@njit(inline="always")
def _in_order(a: Any, b: Any) -> tuple:
    return lesser(a, b), greater(a, b)


@njit(cache=True)
def _offer(tiles: Singles, voters: int, queries: int, layout: Layout, norms: Singles, nearest: Singles) -> None:
    """Insert each tile's rows, the panel `voters`, among the nearest of its lanes, the panel `queries`."""
    room, labels, folds, barred = _room(layout.voters.shape[2]), layout.labels, layout.folds, layout.barred
    for mask in range(len(tiles)):
        own = load(norms, mask * norms.shape[1] + queries * WIDTH)
        at = (mask * nearest.shape[1] + queries) * RANKS * WIDTH
        (a, b, c, d), (_, e, f, g) = four_vectors(nearest, at), four_vectors(nearest, at + 3 * WIDTH)
        for row in range(WIDTH):
            voter = np.uintp(voters * WIDTH + row)
            offset = add_product(own, load(barred, folds[voter] * barred.shape[1] + queries * WIDTH), 1)
            offset = add_product(offset, spread(1), norms[np.uintp(mask), voter])
            x = tagged(add_product(offset, load(tiles, mask * TILE + row * WIDTH), -2), room, labels[voter])
            a, x = _in_order(a, x)
            b, x = _in_order(b, x)
            c, x = _in_order(c, x)
            d, x = _in_order(d, x)
            e, x = _in_order(e, x)
            f, x = _in_order(f, x)
            g = lesser(g, x)
        for rank, held in enumerate((a, b, c, d, e, f, g)):
            store(nearest, at + rank * WIDTH, held)


@njit(cache=True)
def _room(classes: int) -> int:
    """The low bits of a distance that carry its voter's class."""
    room = 1
    while room < classes - 1:
        room = 2 * room + 1
    return room


@njit(cache=True)
def nearest_by_tiles(layout: Layout, route: Route, norms: Singles) -> Singles:
    """The nearest tagged distances, as mask × panel × rank × lane."""
    panels, masks = (layout.queries + WIDTH - 1) // WIDTH, route.served
    nearest = aligned(masks * panels * RANKS * WIDTH).reshape(masks, panels, -1, WIDTH)
    nearest[:] = FAR
    tiles = aligned(masks * TILE).reshape(masks, WIDTH, WIDTH)
    for index in range(len(layout.tiles)):
        i, j = layout.tiles[index, 0], layout.tiles[index, 1]
        for at in range(0, tiles.size, WIDTH):
            store(tiles, at, spread(0))
        _multiply(layout.panels[i], layout.panels[j], route, tiles)
        _offer(tiles, i, j, layout, norms, nearest)
        if j < i < panels:
            for mask in range(masks):
                transpose(tiles, mask * TILE, WIDTH, tiles, mask * TILE, WIDTH)
            _offer(tiles, j, i, layout, norms, nearest)
    return nearest


@njit(cache=True)
def predict(layout: Layout, nearest: Singles, slack: float, columns: Indices) -> Indices:
    """Vote from the float32 distances where rounding within `slack` cannot alter the winner, else exactly."""
    room, tags = _room(layout.voters.shape[2]), nearest.view(np.int32)
    predicted, votes = np.empty(layout.queries, dtype=np.intp), np.zeros(room + 1, dtype=np.intp)
    for row in range(layout.queries):
        panel, lane = np.uintp(row // WIDTH), np.uintp(row % WIDTH)
        radius = nearest[panel, K - 1, lane] * (1 + (room + 1) * 2.0**-21) + slack
        voted = best = second = 0
        for rank in range(RANKS):
            voted += nearest[panel, rank, lane] <= min(radius, FAR / 2)
        for rank in range(voted):
            label = tags[panel, rank, lane] & room
            votes[label] += 1
            best = max(best, votes[label] * (room + 1) + room - label)  # the most votes, then the lowest class
        predicted[row] = winner = room - (best & room)
        lead, votes[winner] = votes[winner], 0
        for rank in range(voted):
            label = tags[panel, rank, lane] & room
            second, votes[label] = max(second, votes[label]), 0
        if voted != K and not (voted == K + 1 and lead - second > 1):
            distances = distances_from(row, layout.by_column, columns)
            near = np.flatnonzero(distances <= radius + slack)
            predicted[row] = vote(distances[near], layout.voters[layout.folds[row]][near])
    return predicted
