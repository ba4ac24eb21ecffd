"""Compiled matrix products for layers so small that BLAS would spend most of its time on copying.

There is no `fastmath`: with it, freshly compiled code rounds otherwise than the same code from Numba's cache.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from mpoxray.lanes import WIDTH, Singles, add_product, four_vectors, load, lowest_bit, spread, store, transpose

Places = NDArray[np.uintp]  # unsigned, which spares a test for negative indices
TILE = 8  # rows of a dense product that stay in registers together
BLOCK = 4 * WIDTH  # the same for a sparse one
GROUP = 64  # rows whose bits fit in one word
compiled = njit(cache=True, error_model="numpy")


class Matrix(NamedTuple):
    """Entry (i, j) is `values[rows[i] + columns[j]]`, so a batch or a transpose is never copied."""

    values: Singles
    rows: Places
    columns: Places


@compiled
def padded(size: int, unit: int) -> int:
    return -(-size // unit) * unit


@compiled
def every(count: int, step: int) -> Places:
    return np.arange(0, count * step, step).astype(np.uintp)


@compiled
def _four(places: Places, first: int) -> tuple:
    last = len(places) - 1
    return (
        places[min(first, last)],
        places[min(first + 1, last)],
        places[min(first + 2, last)],
        places[min(first + 3, last)],
    )


@compiled
def multiply(left: Matrix, right: Singles, out: Singles) -> None:
    """out = left × right, in whole tiles."""
    (values, rows, columns), width = left, right.shape[1]
    for top in range(0, len(rows), TILE):
        (i, j, k, m), (n, o, p, q) = _four(rows, top), _four(rows, top + 4)
        for lane in range(0, width, WIDTH):
            a = b = c = d = e = f = g = h = spread(0)
            for step in range(len(columns)):
                x, at = load(right, step * width + lane), columns[step]
                a, b = add_product(a, x, values[i + at]), add_product(b, x, values[j + at])
                c, d = add_product(c, x, values[k + at]), add_product(d, x, values[m + at])
                e, f = add_product(e, x, values[n + at]), add_product(f, x, values[o + at])
                g, h = add_product(g, x, values[p + at]), add_product(h, x, values[q + at])
            for row, total in enumerate((a, b, c, d, e, f, g, h)):
                store(out, (top + row) * width + lane, total)


@compiled
def nonzero_rows(error: Singles, rows: int) -> NDArray[np.uint64]:
    """For each group of rows and each unit, a bit for each row in which it is not zero."""
    bits = np.zeros((padded(rows, GROUP) // GROUP, error.shape[1]), np.uint64)
    for row in range(rows):
        group, bit = np.uintp(row // GROUP), np.uint64(1) << np.uint64(row % GROUP)
        for unit in range(error.shape[1]):
            bits[group, unit] |= bit if error[row, unit] != 0 else np.uint64(0)
    return bits


@compiled
def multiply_sparse(left: Matrix, error: Singles, bits: NDArray[np.uint64], room: Singles, out: Singles) -> None:
    """As `multiply`, for up to BLOCK adjacent rows. It skips the zeros that ReLU and pooling leave in `error`.

    `room` has rows of BLOCK values: a group of the columns of `left`, then the transpose of the product.
    """
    (values, rows, columns), width = left, error.shape[1]
    for group in range(len(bits)):
        for place in range(min(GROUP, len(columns) - GROUP * group)):
            start, whole = rows[0] + columns[GROUP * group + place], len(rows) // WIDTH * WIDTH
            for row in range(0, whole, WIDTH):
                store(room, place * BLOCK + row, load(values, start + np.uintp(row)))
            for row in range(whole, len(rows)):
                room[place, np.uintp(row)] = values[start + np.uintp(row)]
        for unit in range(width):
            a = b = c = d = spread(0)
            if group:
                a, b, c, d = four_vectors(room, (GROUP + unit) * BLOCK)
            rest = bits[group, unit]
            while rest:
                place, rest = lowest_bit(rest), rest & (rest - np.uint64(1))
                (w, x, y, z), factor = four_vectors(room, place * BLOCK), error[np.uintp(GROUP * group + place), unit]
                a, b = add_product(a, w, factor), add_product(b, x, factor)
                c, d = add_product(c, y, factor), add_product(d, z, factor)
            for part, total in enumerate((a, b, c, d)):
                store(room, (GROUP + unit) * BLOCK + part * WIDTH, total)
    for top in range(0, len(rows), WIDTH):
        for lane in range(0, width, WIDTH):
            transpose(room, (GROUP + lane) * BLOCK + top, BLOCK, out, top * width + lane, width)
