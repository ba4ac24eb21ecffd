"""A forest of extremely randomised trees."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, PositiveInt

from mpoxray.heads.base import Arrays, Head, Lesson, Settings, Tensors, merge_repeats, sample
from mpoxray.trees import grow

if TYPE_CHECKING:
    from torch import Tensor

MOST_ROWS = 50_000
FINEST = 1000  # a node with less than one such share of the rows is not split, which bounds the model's size
USUAL_CLASSES = 10  # a node holds a number for each class, so with more the nodes are fewer
DEPTH = 32
FLOOR = 0.01  # added to each class's share of the votes, so that every class stays possible


class ForestSettings(Settings):
    trees: int = Field(200, ge=1, le=2000)
    least_rows: PositiveInt = 2  # in a node that is split


def fit(lesson: Lesson, settings: ForestSettings) -> Arrays:
    rows, repeats = sample(*merge_repeats(lesson.rows), MOST_ROWS, lesson.seed)
    least = max(settings.least_rows, len(rows) * max(rows.classes, USUAL_CLASSES) // (USUAL_CLASSES * FINEST))
    forest = grow(rows, repeats, settings.trees, least, DEPTH, lesson.seed)
    shares = (forest.counts / forest.counts.sum(axis=1, keepdims=True)).astype(np.float32)
    return {"columns": forest.columns, "cuts": forest.cuts, "lower": forest.lower, "shares": shares}


def logits(values: "Tensor", arrays: Tensors, settings: ForestSettings) -> "Tensor":
    import torch

    nodes = torch.arange(settings.trees, device=values.device).expand(values.shape[0], -1)
    for _ in range(DEPTH):
        above = values.gather(1, arrays["columns"][nodes]) > arrays["cuts"][nodes]
        before, nodes = nodes, arrays["lower"][nodes] + above.long()
        if not torch.compiler.is_exporting() and nodes.equal(before):
            break
    return (arrays["shares"][nodes].mean(1).to(values.dtype) + FLOOR).log()


HEAD = Head(ForestSettings, {"trees": {"log_int": [30, 300]}, "least_rows": {"log_int": [2, 50]}}, fit, logits)
