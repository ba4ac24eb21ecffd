"""What a head is: a way to fit arrays to rows, and a way to turn those arrays into logits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from mpoxray.rows import Floats, Indices, Rows

if TYPE_CHECKING:
    from torch import Tensor

FEWEST_ROWS = 20  # of a class in a sample
Arrays = dict[str, np.ndarray]
Tensors = dict[str, "Tensor"]


class Settings(BaseModel):
    """A head's hyperparameters. The defaults are the untuned head."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class Lesson:
    """What a head learns from: standardised rows, and others to stop early on."""

    rows: Rows
    stopping: Rows | None
    seed: int
    history: dict[str, list[float]] | None = None  # if given, a network writes its losses by epoch here


@dataclass(frozen=True)
class Formula:
    """The predicting half of a head, for one that is fitted elsewhere."""

    settings: type[Settings]
    logits: Callable[["Tensor", Tensors, Any], "Tensor"]


@dataclass(frozen=True)
class Head:
    settings: type[Settings]
    space: dict[str, Any]  # searched unless a study gives its own
    fit: Callable[[Lesson, Any], Arrays]
    logits: Callable[["Tensor", Tensors, Any], "Tensor"]
    stops_early: bool = False


def distinct(values: Floats) -> tuple[Indices, Indices]:
    """The first row of each kind, and each row's kind. Symptom tables repeat a few patterns thousands of times."""
    whole_rows = np.ascontiguousarray(values).view(f"V{values.itemsize * values.shape[1]}").ravel()
    return np.unique(whole_rows, return_index=True, return_inverse=True)[1:]


def merge_repeats(rows: Rows) -> tuple[Rows, Floats]:
    """One row for all that agree in values and label, and how many it stands for."""
    first, kind = distinct(np.column_stack([rows.values, rows.labels]))
    return rows.take(first), np.bincount(kind).astype(float)


def sample(rows: Rows, repeats: Floats, most: int, seed: int) -> tuple[Rows, Floats]:
    """About `most` rows that keep the rare classes, and repeats under which each class keeps its share."""
    labels, rng = rows.labels, np.random.default_rng(seed)
    counts, rate = np.bincount(labels), min(1, most / len(labels))
    taken = np.maximum((rate * counts).round(), counts.clip(max=FEWEST_ROWS)).astype(int)
    drawn = np.concatenate([rng.permutation(np.flatnonzero(labels == label))[:n] for label, n in enumerate(taken)])
    return rows.take(drawn), repeats[drawn] * (rate * counts[labels[drawn]] / taken[labels[drawn]])
