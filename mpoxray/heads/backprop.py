"""One compiled epoch of Adam on a chain of dense layers with a cross-entropy loss.

The networks here are so small that torch spends most of a step on dispatch, and BLAS on copying. All weights lie in
one flat array. A layer has a row for each input, then one of biases, and each row is padded to whole vectors.

There is no `fastmath`: with it, freshly compiled code rounds otherwise than the same code from Numba's cache.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from mpoxray.lanes import WIDTH, Singles, add_product, aligned, load, spread, store
from mpoxray.rows import Indices

Places = NDArray[np.uintp]  # unsigned, which spares a test for negative indices
ACTIVATIONS = ("relu", "gelu", "tanh")
TILE = 8  # rows of a product that stay in registers together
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
def layers_of(flat: Singles, shapes: Indices) -> list[Singles]:
    layers, at = [], 0
    for inputs, outputs in shapes:
        layers.append(flat[at : at + (inputs + 1) * padded(outputs, WIDTH)].reshape(inputs + 1, -1))
        at += layers[-1].size
    return layers


@compiled
def _every(count: int, step: int) -> Places:
    return np.arange(0, count * step, step).astype(np.uintp)


@njit(inline="always")
def _four(places: Places, first: int) -> tuple:
    last = len(places) - 1
    return (
        places[min(first, last)],
        places[min(first + 1, last)],
        places[min(first + 2, last)],
        places[min(first + 3, last)],
    )


@compiled
def _multiply(left: Matrix, right: Singles, out: Singles) -> None:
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
def _activate(sums: Singles, slopes: Singles, rows: int, bias: Singles, activation: int) -> None:
    """Add the biases and activate, in place."""
    for row in range(rows):
        if activation == 0:
            for unit in range(len(bias)):
                x = sums[row, unit] + bias[unit]
                sums[row, unit], slopes[row, unit] = max(x, np.float32(0)), np.float32(x > 0)
        elif activation == 1:
            for unit in range(len(bias)):
                x = sums[row, unit] + bias[unit]
                below = (1 + math.erf(x / math.sqrt(2))) / 2
                sums[row, unit], slopes[row, unit] = (
                    x * below,
                    below + x * math.exp(-x * x / 2) / math.sqrt(2 * math.pi),
                )
        else:
            for unit in range(len(bias)):
                sums[row, unit] = math.tanh(sums[row, unit] + bias[unit])
                slopes[row, unit] = 1 - sums[row, unit] ** 2


@compiled
def _pool(values: Singles, slopes: Singles, rows: int) -> None:
    """The first of each pair of positions becomes the larger of the two. The smaller loses its slope."""
    for first in range(0, rows, 2):
        for unit in range(values.shape[1]):
            wins = np.float32(values[first, unit] >= values[first + 1, unit])
            values[first, unit] = max(values[first, unit], values[first + 1, unit])
            slopes[first, unit] *= wins
            slopes[first + 1, unit] *= np.float32(1) - wins


@compiled
def _softmax(sums: Singles, rows: int, bias: Singles) -> None:
    for row in range(rows):
        top, total = np.float32(-np.inf), np.float32(0)
        for label in range(len(bias)):
            sums[row, label] += bias[label]
            top = max(top, sums[row, label])
        for label in range(len(bias)):
            # Tinier numbers are slow to multiply.
            sums[row, label] = math.exp(max(sums[row, label] - top, np.float32(-40)))
            total += sums[row, label]
        for label in range(len(bias)):
            sums[row, label] /= total


@compiled
def _room(layers: list, batch: int, positions: int) -> list[Singles]:
    """For each layer's outputs and their slopes."""
    rows = padded(batch, TILE) * positions
    return [aligned(2 * rows * layer.shape[1]).reshape(2, rows, -1) for layer in layers]


@compiled
def _forward(
    inputs: Singles, batch: Indices, layers: list, shapes: Indices, activation: int, room: list
) -> list[Matrix]:
    """Leaves the probabilities in the last layer's room, and returns each layer's input.

    `inputs` is rows × positions × inputs. With several positions, the hidden layers act on each position alike,
    and pairs of positions are pooled before the last layer.
    """
    _, positions, size = inputs.shape
    rows = np.array([(row * positions + position) * size for row in batch for position in range(positions)], np.uintp)
    given = [Matrix(inputs.reshape(-1), rows, _every(size, 1))]
    for depth, layer in enumerate(layers):
        sums, slopes, width, units = room[depth][0], room[depth][1], layer.shape[1], shapes[depth, 1]
        _multiply(given[-1], layer, sums)
        if depth == len(layers) - 1:
            _softmax(sums, len(batch), layer[-1, :units])
            break
        _activate(sums, slopes, len(rows), layer[-1, : units if activation else width], activation)
        if depth == len(layers) - 2 and positions > 1:
            _pool(sums, slopes, len(rows))
            kept = np.array(
                [first * width + unit for first in range(0, positions, 2) for unit in range(units)], np.uintp
            )
            given.append(Matrix(sums.reshape(-1), _every(len(batch), positions * width), kept))
        else:
            given.append(Matrix(sums.reshape(-1), _every(len(rows), width), _every(units, 1)))
    return given


@compiled
def _adam(state: Singles, start: int, gradient: Singles, size: np.float32, scale: np.float32) -> None:
    """Kingma and Ba's update, with their constants, of the weights from `start` on."""
    weights, means, squares, tiny = state[0, start:], state[1, start:], state[2, start:], np.float32(1e-30)
    for index in range(len(gradient)):
        # `tiny` keeps the moments of dead units from decaying into denormal numbers, which are slow.
        means[index] = np.float32(0.9) * means[index] + np.float32(0.1) * gradient[index] + tiny
        squares[index] = np.float32(0.999) * squares[index] + np.float32(0.001) * gradient[index] ** 2 + tiny
        weights[index] -= size * means[index] / (np.sqrt(squares[index]) * scale + np.float32(1e-8))


@compiled
def _learn(state: Singles, start: int, given: Matrix, error: Singles, rate: float, step: int) -> None:
    """Update one layer. Each tile of its gradient is used while it is still in the cache."""
    size, scale = np.float32(rate / (1 - 0.9**step)), np.float32((1 - 0.999**step) ** -0.5)
    width = error.shape[1]
    gradient = aligned(TILE * width)
    for top in range(0, len(given.columns), TILE):
        inputs = given.columns[top : top + TILE]
        _multiply(Matrix(given.values, inputs, given.rows), error, gradient.reshape(TILE, width))
        _adam(state, start + top * width, gradient[: len(inputs) * width], size, scale)
    for lane in range(0, width, WIDTH):
        total = spread(0)
        for row in range(len(given.rows)):
            total = add_product(total, load(error, row * width + lane), 1)
        store(gradient, lane, total)
    _adam(state, start + len(given.columns) * width, gradient[:width], size, scale)


@compiled
def _transposed(layer: Singles, outputs: int, given: Matrix, width: int, positions: int) -> Singles:
    """Outputs × the places of one row of `given`. Where `positions` were pooled, a pair shares one error."""
    transposed = aligned(outputs * positions * width).reshape(outputs, -1)
    for output in range(outputs):
        for shift in range(0, min(positions, 2) * width, width):
            for index, place in enumerate(given.columns):
                transposed[output, place + np.uintp(shift)] = layer[index, output]
    return transposed


@compiled
def run_epoch(
    state: Singles,
    shapes: Indices,
    activation: int,
    inputs: Singles,
    labels: Indices,
    order: Indices,
    batch_size: int,
    rate: float,
    step: int,
) -> int:
    """Update `state`, the weights and their two moments, a batch of `order` at a time. Returns the steps so far."""
    layers = layers_of(state[0], shapes)
    room = _room(layers, min(batch_size, len(order)), inputs.shape[1])
    for first in range(0, len(order), batch_size):
        batch, start, step = order[first : first + batch_size], state.shape[1], step + 1
        given = _forward(inputs, batch, layers, shapes, activation, room)
        for place, row in enumerate(batch):
            for label in range(shapes[-1, 1]):
                room[-1][0, place, label] = (room[-1][0, place, label] - (label == labels[row])) / len(batch)
        for depth in range(len(layers) - 1, 0, -1):  # a layer's error takes the place of its outputs
            layer, error, below, slopes = layers[depth], room[depth][0], room[depth - 1][0], room[depth - 1][1]
            positions, start = inputs.shape[1] if depth == len(layers) - 1 else 1, start - layer.size
            back = _transposed(layer, shapes[depth, 1], given[depth], below.shape[1], positions)
            _learn(state, start, given[depth], error, rate, step)
            rows = _every(len(given[depth].rows), layer.shape[1])
            _multiply(Matrix(error.reshape(-1), rows, _every(len(back), 1)), back, below)
            for row in range(len(given[0].rows)):
                for unit in range(below.shape[1]):
                    below[row, unit] *= slopes[row, unit]
        _learn(state, 0, given[0], room[0][0], rate, step)
    return step


@compiled
def mean_loss(flat: Singles, shapes: Indices, activation: int, inputs: Singles, labels: Indices) -> float:
    layers, total = layers_of(flat, shapes), 0.0
    room = _room(layers, 64, inputs.shape[1])
    for first in range(0, len(labels), 64):
        batch = np.arange(first, min(first + 64, len(labels)))
        _forward(inputs, batch, layers, shapes, activation, room)
        for place, row in enumerate(batch):
            total -= math.log(room[-1][0, place, labels[row]])
    return total / len(labels)
