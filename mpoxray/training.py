"""From training rows to a classifier. Everything that learns from data learns here, from those rows alone."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict
from scipy.special import softmax

from mpoxray.heads import HEADS
from mpoxray.heads.base import Lesson
from mpoxray.rows import Bits, Floats, Rows, Scaling
from mpoxray.splits import Folds

if TYPE_CHECKING:
    from mpoxray.classifier import Classifier


class Preparation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    resample: Literal["smoteenn"] | None = None
    early_stopping: bool = False


class Trainer:
    """Rows made ready once, for any number of heads."""

    def __init__(self, rows: Rows, mask: Bits, seed: int, preparation: Preparation | None = None) -> None:
        preparation = preparation or Preparation()
        self.columns = rows.columns_of(mask)
        rows = rows.keep(self.columns)
        self.scaling = Scaling.fit(rows.values)
        rows, stopping = replace(rows, values=self.scaling.apply(rows.values)), None
        if preparation.early_stopping:  # set aside before resampling, so that they are real rows
            held = Folds.make(rows, "holdout", seed).validated
            rows, stopping = rows.take(~held), rows.take(held & (rows.weights > 0))  # and no views
        self.lesson = Lesson(smoteenn(rows, seed) if preparation.resample else rows, stopping, seed)

    def fit(self, head: str, settings: dict[str, Any], temperature: float = 1.0, curves: bool = False) -> "Classifier":
        """With `curves`, a network's losses by epoch are measured too, which a search has no use for."""
        from mpoxray.classifier import Classifier

        lesson = replace(self.lesson, history={}) if curves else self.lesson
        fitted = HEADS[head].fit(lesson, HEADS[head].settings(**settings))
        arrays = {"columns": self.columns, **vars(self.scaling), "temperature": np.array(temperature)}
        classifier = Classifier(head, settings, arrays | {f"fitted.{name}": array for name, array in fitted.items()})
        classifier.history = lesson.history or {}
        return classifier


def smoteenn(rows: Rows, seed: int) -> Rows:
    """Even out the classes with SMOTE, then drop the rows whose neighbours disagree with them."""
    from imblearn.combine import SMOTEENN
    from imblearn.over_sampling import SMOTE

    present, counts = np.unique(rows.labels, return_counts=True)
    if counts.min() < 2:
        raise ValueError("SMOTEENN needs at least two training rows of every class.")
    smote = SMOTE(k_neighbors=min(5, int(counts.min()) - 1), random_state=seed)
    values, labels = SMOTEENN(smote=smote).fit_resample(rows.values, rows.labels)
    if len(np.unique(labels)) < len(present):
        raise ValueError("SMOTEENN removed every row of a class. Run with tune.resample=null.")
    return replace(rows, values=values, labels=labels, groups=np.arange(len(labels)), weights=np.ones(len(labels)))


def brier_by_row(logits: Floats, rows: Rows) -> Floats:
    """Halved, so that it runs from 0 to 1."""
    return ((softmax(logits, axis=1) - rows.targets) ** 2).sum(axis=1) / 2


def error_and_brier(logits: Floats, rows: Rows, balanced: bool) -> tuple[float, float]:
    shares = rows.shares(balanced)
    return float(shares @ (logits.argmax(axis=1) != rows.labels)), float(shares @ brier_by_row(logits, rows))
