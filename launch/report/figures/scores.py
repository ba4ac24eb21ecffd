"""Figures of one model's held-out predictions."""

import numpy as np

from launch.report.blocks import Picture
from launch.report.figures.canvas import GREY, GUIDE, canvas, finish, heat_map, looks_of, short, shorts
from launch.report.predictions import Predictions

MOST_ANNOTATED = 6  # classes whose cells have room for a number
MOST_CURVES = 12
MOST_POINTS = 400
UNIT = (-0.02, 1.02)


def confusion(predictions: Predictions, classes: list[str]) -> Picture:
    counts = predictions.confusion()
    totals = counts.sum(axis=1, keepdims=True)
    shares = np.divide(counts, totals, out=np.full_like(counts, np.nan), where=totals > 0)
    texts = np.array([[f"{share:.1%}" if share >= 0 else "" for share in row] for row in shares])
    shown = texts if len(classes) <= MOST_ANNOTATED else None
    figure = heat_map(shares, classes, classes, colours="Blues", limits=(0, 1), texts=shown, scale="Share")
    figure.axes[0].set(xlabel="Predicted class", ylabel="True class")
    figure.set_figheight(max(figure.get_figheight() + 0.2, 3))
    return finish(figure, "Confusion matrix", "The share of each true class that was predicted as each class.")


def curves(predictions: Predictions, classes: list[str]) -> list[Picture]:
    """ROC and precision against recall, for each class against the rest."""
    sizes = np.bincount(predictions.labels, predictions.weights)
    labels = sorted(label for label in np.argsort(-sizes, kind="stable")[:MOST_CURVES] if sizes[label])
    if len(labels) < 2:
        return []
    names = [classes[label] for label in labels]
    looks = looks_of(names)
    figures = canvas(), canvas()
    roc, recalls = (figure.subplots() for figure in figures)
    keys: tuple[dict, dict] = {}, {}
    for label, name in zip(labels, shorts(names), strict=True):
        style = looks[classes[label]].line
        alarms, recall, precision = predictions.sweep(label)
        alarms, hits = np.r_[0, alarms], np.r_[0, recall]
        keys[0][f"{name} ({np.trapezoid(hits, alarms):.3f})"] = style
        keys[1][f"{name} ({np.diff(hits) @ precision:.3f})"] = style
        roc.plot(*_thin(alarms, hits), **style)
        recalls.plot(*_thin(hits, np.r_[precision[0], precision]), drawstyle="steps-pre", **style)
    roc.plot([0, 1], [0, 1], **GUIDE)
    roc.set(xlabel="False positive rate", ylabel="Sensitivity", xlim=UNIT, ylim=UNIT)
    recalls.set(xlabel="Recall", ylabel="Precision", xlim=UNIT, ylim=UNIT)
    each = "Each class against the rest" if len(classes) <= MOST_CURVES else f"The {MOST_CURVES} largest classes"
    return [
        finish(figures[0], "ROC curves", f"{each}, with the area under its pooled curve.", keys[0]),
        finish(figures[1], "Precision-recall curves", f"{each}, with its average precision.", keys[1]),
    ]


def calibration(predictions: Predictions) -> Picture:
    confidence, right, shares = predictions.calibration()
    figure = canvas()
    axes = figure.subplots()
    axes.axline((1, 1), slope=1, **GUIDE)
    axes.plot(confidence, right, "o-", color=GREY, markersize=4)
    limits = (min(confidence.min(), right.min(), 0.9) - 0.05, 1.02)
    axes.set(xlabel="Probability of the predicted class", ylabel="Share that is right", xlim=limits, ylim=limits)
    caption = "Predictions in up to ten bins of like size. Below the dashed line the model is too sure."
    return finish(
        figure, "Calibration", f"{caption} The mean gap is {100 * shares @ abs(confidence - right):.1f} points."
    )


def histogram(predictions: Predictions, classes: list[str], positive: str | None) -> Picture:
    """With two classes, the probability of one by true class; with more, the confidence by outcome."""
    if len(classes) == 2:
        about = classes.index(positive) if positive in classes else 1
        values, label = predictions.probabilities[:, about], f"Probability of class {short(classes[about])}"
        sides = {name: predictions.labels == index for index, name in enumerate(classes)}
    else:
        values, label = predictions.probabilities.max(axis=1), "Probability of the predicted class"
        sides = {"right": predictions.right, "wrong": ~predictions.right}
    looks = looks_of(list(sides))
    figure = canvas()
    axes = figure.subplots()
    for name, rows in sides.items():
        counts, edges = np.histogram(values[rows].clip(0, 1), 20, (0, 1), weights=predictions.weights[rows])
        axes.stairs(counts, edges, fill=True, facecolor=(looks[name].colour, 0.3), edgecolor=looks[name].colour, lw=1.2)
    axes.set(xlabel=label, ylabel="Predictions")
    caption = "By true class." if len(classes) == 2 else "By whether the prediction was right."
    return finish(figure, "Probabilities", caption, {name: look.line for name, look in looks.items()})


def _thin(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kept = np.unique(np.linspace(0, len(x) - 1, MOST_POINTS).round().astype(int))
    return x[kept], y[kept]
