"""Tables of what a model chose, and of where it went wrong."""

from collections import Counter

import numpy as np

from launch.report.blocks import Numeric, Table
from launch.report.predictions import Mistake, Predictions
from launch.report.wording import heading, number
from launch.results import Results
from launch.statistics.stability import Masks
from mpoxray.metrics import PER_CLASS, class_rates

MOST_FEATURES = 100


def candidates(results: Results) -> Table:
    chosen = Counter(
        (str(run.settings.get("features", "all")), str(run.settings.get("head", "")))
        for run in results.runs
        if run.stage == "final"
    )
    rows = [[features, head, str(repeats)] for (features, head), repeats in chosen.most_common()]
    return Table("Candidates chosen on training rows", ["Features", "Head", "Repeats"], rows, words=(0, 1))


def per_class(predictions: Predictions, classes: list[str]) -> Table:
    rates = class_rates(predictions.confusion())
    rows = [
        [name, Numeric(f"{items:,}", items), *(number(rates[metric][label]) for metric in PER_CLASS)]
        for label, (name, items) in enumerate(zip(classes, predictions.tested().tolist(), strict=True))
    ]
    note = "Each class against the rest, over the held-out predictions of all repeats."
    return Table("By class", ["Class", "Items tested", *map(heading, PER_CLASS)], rows, note)


def confusion(predictions: Predictions, classes: list[str]) -> Table:
    rows = [
        [name, *(number(cell, 1) for cell in row)] for name, row in zip(classes, predictions.confusion(), strict=True)
    ]
    note = "Predictions of all repeats, by true class (row). Copies of one photograph share one vote."
    return Table("Confusion counts", ["True class", *classes], rows, note, detail=True)


def mistakes(worst: list[Mistake], classes: list[str]) -> Table:
    rows = [
        [one.item, classes[one.label], classes[one.taken_for], number(one.chance), str(one.wrong), str(one.tested)]
        for one in worst
    ]
    header = ["Item", "Class", "Taken for", "Probability of its class", "Times wrong", "Times tested"]
    note = "An item is a path or a row number; a group shows only its worst. Check these for wrong labels."
    return Table("Worst mistakes", header, rows, note, words=(0, 1, 2))


def feature_shares(masks: dict[str, Masks], columns: list[str]) -> dict[str, list[float]]:
    """For each feature, the most chosen first: the share of each method's masks that hold it."""
    shares = np.array([each.mean(axis=0) for each in masks.values()])
    order = np.argsort(-shares.mean(axis=0), kind="stable")[:MOST_FEATURES]
    return {columns[index] if columns else f"feature {index}": shares[:, index].tolist() for index in order}


def features(shares: dict[str, list[float]], methods: list[str]) -> Table:
    rows = [[name, *(number(share, 2) for share in row)] for name, row in shares.items()]
    note = f"The share of repeats whose mask holds the feature, for up to {MOST_FEATURES} features chosen most often."
    return Table("How often each feature is chosen", ["Feature", *methods], rows, note, detail=True)
