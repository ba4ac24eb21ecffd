"""One compiled epoch of Adam on a chain of dense layers with a cross-entropy loss.

The networks here are so small that torch spends most of a step on dispatch. All weights lie in one flat array. A layer
has a row for each input, then one of biases, and each row is padded to whole vectors.
"""

import math

import numpy as np

from mpoxray.heads.products import (
    BLOCK,
    GROUP,
    TILE,
    Matrix,
    compiled,
    every,
    multiply,
    multiply_sparse,
    nonzero_rows,
    padded,
)
from mpoxray.lanes import WIDTH, Singles, add_product, aligned, load, product, spread, store
from mpoxray.rows import Indices

ACTIVATIONS = ("relu", "gelu", "tanh")


@compiled
def layers_of(flat: Singles, shapes: Indices) -> list[Singles]:
    layers, at = [], 0
    for inputs, outputs in shapes:
        layers.append(flat[at : at + (inputs + 1) * padded(outputs, WIDTH)].reshape(inputs + 1, -1))
        at += layers[-1].size
    return layers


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
    given = [Matrix(inputs.reshape(-1), rows, every(size, 1))]
    for depth, layer in enumerate(layers):
        sums, slopes, width, units = room[depth][0], room[depth][1], layer.shape[1], shapes[depth, 1]
        multiply(given[-1], layer, sums)
        if depth == len(layers) - 1:
            _softmax(sums, len(batch), layer[-1, :units])
            break
        _activate(sums, slopes, len(rows), layer[-1, : units if activation else width], activation)
        if depth == len(layers) - 2 and positions > 1:
            _pool(sums, slopes, len(rows))
            kept = np.array(
                [first * width + unit for first in range(0, positions, 2) for unit in range(units)], np.uintp
            )
            given.append(Matrix(sums.reshape(-1), every(len(batch), positions * width), kept))
        else:
            given.append(Matrix(sums.reshape(-1), every(len(rows), width), every(units, 1)))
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
def _learn(state: Singles, start: int, given: Matrix, error: Singles, spare: Singles, rate: float, step: int) -> None:
    """Update one layer. Each part of its gradient is used while it is still in the cache."""
    size, scale = np.float32(rate / (1 - 0.9**step)), np.float32((1 - 0.999**step) ** -0.5)
    (values, rows, columns), width = given, error.shape[1]
    sparse = len(columns) > BLOCK // 2 and columns[-1] == len(columns) - 1  # many inputs, and no gap between them
    bits, gradient = nonzero_rows(error, len(rows) * sparse), spare[: BLOCK * width].reshape(BLOCK, width)
    for top in range(0, len(columns), BLOCK if sparse else TILE):
        part = Matrix(values, columns[top : top + (BLOCK if sparse else TILE)], rows)
        if sparse:
            multiply_sparse(part, error, bits, spare[BLOCK * width :].reshape(-1, BLOCK), gradient)
        else:
            multiply(part, error, gradient)
        _adam(state, start + top * width, spare[: len(part.rows) * width], size, scale)
    for lane in range(0, width, WIDTH):
        total = spread(0)
        for row in range(len(rows)):
            total = add_product(total, load(error, row * width + lane), 1)
        store(spare, lane, total)
    _adam(state, start + len(columns) * width, spare[:width], size, scale)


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
    spare = aligned(BLOCK * (GROUP + 2 * padded(shapes[:, 1].max(), WIDTH)))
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
            _learn(state, start, given[depth], error, spare, rate, step)
            rows = every(len(given[depth].rows), layer.shape[1])
            multiply(Matrix(error.reshape(-1), rows, every(len(back), 1)), back, below)
            for at in range(0, len(given[0].rows) * below.shape[1], WIDTH):
                store(below, at, product(load(below, at), load(slopes, at)))
        _learn(state, 0, given[0], room[0][0], spare, rate, step)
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
