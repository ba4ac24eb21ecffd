"""One pass over the columns that gives a sum for each of several masks.

The columns are ordered so that each mask's lie in a few stretches. A running sum goes along them, and a mask's sum is
the running sum at the ends of its stretches less that at their starts. A column that masks share is then multiplied
once, as in the mailman algorithm (Liberty and Zucker, 2009). Unrelated half-full masks cost about a third of what they
would alone, and similar ones far less.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from mpoxray.lanes import Singles
from mpoxray.rows import Bits, Indices

STOP = 2  # a stop costs about as much as this many columns
MOST_MASKS = 32  # their sums must stay in the cache


class Route(NamedTuple):
    served: int  # masks
    columns: Indices
    stops: Indices  # ascending: how many of the columns come before each
    owners: Indices  # the mask whose stretch starts or ends at each stop
    signs: Singles  # -1 at a start, 1 at an end


@njit(cache=True)
def plan_route(masks: Bits) -> Route:
    """For as many of the leading masks as lower the cost of each."""
    columns, edges, stops = np.empty(0, np.intp), [0], [(0, 0, 0) for _ in range(0)]
    unused, served, cost = np.ones(masks.shape[1], np.bool_), 0, 0
    for mask in masks[:MOST_MASKS]:
        longer = np.concatenate((columns, np.flatnonzero(mask & unused)))
        edges.append(len(longer))
        finer, own = _gather(longer, edges, mask)
        more = len(longer) - len(columns) + STOP * len(own)
        if more * served > cost:
            break
        stops.extend([(place, served, 2 * (number % 2) - 1) for number, place in enumerate(own)])
        columns, edges, unused, served, cost = longer, finer, unused & ~mask, served + 1, cost + more
    table = np.array(stops)
    table = table[table[:, 0].argsort(kind="mergesort")]
    return Route(served, columns, table[:, 0].copy(), table[:, 1].copy(), table[:, 2].astype(np.float32))


@njit(cache=True)
def _gather(columns: Indices, edges: list[int], mask: Bits) -> tuple[list[int], list[int]]:
    """Reorder the columns between each two edges, so that `mask` starts or ends there at most once.

    Returns the edges with the new ones, and the places where the mask's stretches start and end, in turn.
    """
    finer, own, inside, later = [0], [0 for _ in range(0)], False, np.empty_like(columns)
    for block in range(len(edges) - 1):
        start, end, moved = edges[block], edges[block + 1], 0
        for place in range(start, end):
            columns[place - moved] = later[moved] = column = columns[place]
            moved += mask[column] != inside
        for place in range(moved):
            columns[end - moved + place] = later[place]
        if moved:
            own.append(end - moved)
            inside = not inside
        if 0 < moved < end - start:
            finer.append(end - moved)
        if start < end:
            finer.append(end)
    if inside:
        own.append(len(columns))
    return finer, own
