"""One method's held-out predictions, pooled over its repeats."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from launch.results import Results
from launch.statistics.sample import Floats
from mpoxray.metrics import confusion

BINS = 10


@dataclass(frozen=True)
class Mistake:
    item: str
    label: int
    taken_for: int  # the class with the most probability among the wrong ones
    chance: float  # the mean probability of its own class
    wrong: int
    tested: int


@dataclass(frozen=True)
class Predictions:
    """A row for each time that an item was tested."""

    labels: NDArray[np.intp]
    probabilities: Floats
    weights: Floats
    groups: NDArray[np.str_]
    items: list[str]  # empty where the results do not name them

    @property
    def right(self) -> NDArray[np.bool_]:
        return self.probabilities.argmax(axis=1) == self.labels

    def confusion(self) -> Floats:
        return confusion(self.labels, self.probabilities, self.weights)

    def tested(self) -> NDArray[np.intp]:
        """The number of items of each class, however often each was tested."""
        labels = self.labels[np.unique(self.items, return_index=True)[1]] if self.items else self.labels
        return np.bincount(labels, minlength=self.probabilities.shape[1])

    def sweep(self, label: int) -> tuple[Floats, Floats, Floats]:
        """False positive rate, recall and precision of one class, as its threshold falls through every probability."""
        levels = np.unique(-self.probabilities[:, label], return_inverse=True)[1]
        members = self.labels == label
        hits, alarms = (np.bincount(levels, self.weights * side).cumsum() for side in (members, ~members))
        return alarms / alarms[-1], hits / hits[-1], hits / (hits + alarms)

    def calibration(self) -> tuple[Floats, Floats, Floats]:
        """Mean confidence, share right and share of the predictions, in bins that hold about equally many."""
        confidence = self.probabilities.max(axis=1)
        edges = np.quantile(confidence, np.arange(1, BINS) / BINS, method="inverted_cdf", weights=self.weights)
        bins = np.searchsorted(edges, confidence)
        # Ties, as in a vote of neighbours, can leave a bin a handful of predictions. It joins the one below.
        sizes = np.bincount(bins, self.weights)
        bins = (np.cumsum(sizes >= sizes.sum() / BINS / 2) - 1).clip(0)[bins]
        total, sure, right = (np.bincount(bins, self.weights * each) for each in (1, confidence, self.right))
        return sure / total, right / total, total / total.sum()

    def mistakes(self, most: int) -> list[Mistake]:
        """The items that were given the least probability of their own class. Of a group, only the worst."""
        if not self.items:
            return []
        rows = pd.DataFrame({"item": self.items, "label": self.labels, "group": self.groups, "wrong": ~self.right})
        rows["chance"] = self.probabilities[np.arange(len(rows)), self.labels]
        items = rows.groupby("item", sort=False).agg(
            label=("label", "first"),
            group=("group", "first"),
            chance=("chance", "mean"),
            wrong=("wrong", "sum"),
            tested=("wrong", "size"),
        )
        worst = items[items["wrong"] > 0].sort_values("chance", kind="stable").drop_duplicates("group").head(most)
        found = []
        for item, label, _, chance, wrong, tested in worst.itertuples():
            others = self.probabilities[rows["item"] == item].sum(axis=0)
            others[label] = -1
            found.append(Mistake(item, label, int(others.argmax()), chance, wrong, tested))
        return found


def pooled(results: Results, stage: str, method: str) -> Predictions | None:
    found = [
        (run.probabilities, results.held_out[run.repeat])
        for run in results.runs
        if (run.stage, run.method) == (stage, method) and run.probabilities is not None
    ]
    if not found:
        return None
    return Predictions(
        labels=np.concatenate([test.labels for _, test in found]),
        probabilities=np.concatenate([chances for chances, _ in found], dtype=float),
        weights=np.concatenate([test.weights for _, test in found]),
        groups=np.concatenate([test.groups for _, test in found]),
        items=[item for _, test in found for item in test.items],
    )
