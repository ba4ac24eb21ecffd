"""Training and prediction that the multi-layer network and the 1-D CNN share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from mpoxray.heads.backprop import ACTIVATIONS, layers_of, mean_loss, run_epoch
from mpoxray.heads.base import Arrays, Lesson, Settings, Tensors
from mpoxray.heads.products import padded
from mpoxray.lanes import WIDTH, Singles, aligned
from mpoxray.rows import Floats, Indices

if TYPE_CHECKING:
    from torch import Tensor

PATIENCE = 5  # epochs without a better loss on the stopping rows


class NetworkSettings(Settings):
    learning_rate: PositiveFloat = 1e-3
    epochs: PositiveInt = 20
    batch_size: PositiveInt = 64
    activation: Literal["relu", "gelu", "tanh"] = "relu"


def first_weights(shapes: Indices, rng: np.random.Generator) -> list[Floats]:
    """Each layer's, with its biases last. Uniform within 1 / √inputs, as torch starts a linear layer."""
    return [rng.uniform(-1, 1, (inputs + 1, outputs)) / np.sqrt(inputs) for inputs, outputs in shapes]


def train(lesson: Lesson, settings: NetworkSettings, shapes: Indices, arrange: Callable[[Singles], Singles]) -> Arrays:
    """`arrange` turns rows × columns into rows × positions × inputs."""
    rng, activation = np.random.default_rng(lesson.seed), ACTIVATIONS.index(settings.activation)
    state, step = (
        aligned(3 * sum((inputs + 1) * padded(outputs, WIDTH) for inputs, outputs in shapes)).reshape(3, -1),
        0,
    )
    flat = best = state[0]
    for layer, weights in zip(layers_of(flat, shapes), first_weights(shapes, rng), strict=True):
        layer[:, : weights.shape[1]] = weights
    data, *stopping = (
        (np.ascontiguousarray(arrange(rows.values.astype(np.float32))), rows.labels.copy())
        for rows in (lesson.rows, lesson.stopping)
        if rows is not None
    )
    losses: list[float] = []
    for _ in range(settings.epochs):
        order = rng.permutation(len(lesson.rows))
        step = run_epoch(state, shapes, activation, *data, order, settings.batch_size, settings.learning_rate, step)
        if lesson.history is not None:
            for name, rows in zip(("loss", "validation_loss"), [data, *stopping], strict=False):
                lesson.history.setdefault(name, []).append(mean_loss(flat, shapes, activation, *rows))
        if stopping:
            losses.append(mean_loss(flat, shapes, activation, *stopping[0]))
            stale = len(losses) - 1 - np.argmin(losses)
            if stale == 0:
                best = flat.copy()
            elif stale >= PATIENCE:
                break
    return {
        f"{name}_{depth}": array[..., : shapes[depth, 1]].astype(float)
        for depth, layer in enumerate(layers_of(best, shapes))
        for name, array in (("weight", layer[:-1]), ("bias", layer[-1]))
    }


def hidden(values: "Tensor", arrays: Tensors, settings: NetworkSettings) -> "Tensor":
    from torch.nn import functional

    for depth in range(len(arrays) // 2 - 1):
        values = getattr(functional, settings.activation)(values @ arrays[f"weight_{depth}"] + arrays[f"bias_{depth}"])
    return values


def output(values: "Tensor", arrays: Tensors) -> "Tensor":
    depth = len(arrays) // 2 - 1
    return values @ arrays[f"weight_{depth}"] + arrays[f"bias_{depth}"]
