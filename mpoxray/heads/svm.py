"""Support vector machines with a Gaussian kernel, each class against the rest."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import PositiveFloat
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from mpoxray.heads.base import Arrays, Head, Lesson, Settings, Tensors, merge_repeats, sample

if TYPE_CHECKING:
    from torch import Tensor

MOST_ROWS = 4000  # the kernel matrix grows with the square of the rows, so larger sets are sampled


class SvmSettings(Settings):
    C: PositiveFloat = 1.0
    gamma: PositiveFloat = 1.0  # in units of 1 / columns


def fit(lesson: Lesson, settings: SvmSettings) -> Arrays:
    rows, repeats = sample(*merge_repeats(lesson.rows), MOST_ROWS, lesson.seed)
    kernel = rbf_kernel(rows.values, gamma=settings.gamma / rows.values.shape[1])
    duals, bias = np.zeros((len(rows), rows.classes)), np.full(rows.classes, -1.0)
    present = np.unique(rows.labels)
    for label in present[1:] if len(present) == 2 else present:
        machine = SVC(C=settings.C, kernel="precomputed").fit(kernel, rows.labels == label, repeats)
        duals[machine.support_, label], bias[label] = machine.dual_coef_[0], machine.intercept_[0]
    if len(present) == 2:
        duals[:, present[0]], bias[present[0]] = -duals[:, present[1]], -bias[present[1]]
    support = duals.any(axis=1)
    return {"support": rows.values[support], "duals": duals[support], "bias": bias}


def logits(values: "Tensor", arrays: Tensors, settings: SvmSettings) -> "Tensor":
    support = arrays["support"]
    squares = values.square().sum(1, keepdim=True) - 2 * values @ support.T + support.square().sum(1)
    return (-settings.gamma / values.shape[1] * squares).exp() @ arrays["duals"] + arrays["bias"]


HEAD = Head(SvmSettings, {"C": {"log": [1e-1, 1e3]}, "gamma": {"log": [1e-2, 1e1]}}, fit, logits)
