"""Figures of what the searches did and found."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from launch.report.blocks import Picture
from launch.report.curves import Band, epoch_bands
from launch.report.figures.canvas import Looks, canvas, finish, fit_scale, heat_map, method_rows, panels, short, shorts
from launch.report.wording import capital, heading, listing
from launch.results import Run
from launch.statistics.sample import Floats

PANEL_METHODS = 8  # more bands than this hide each other
MOST_PANELS = 10
MOST_FEATURES = 20
MOST_CORRELATED = 24
BANDS = "Median over repeats, with a band between the quartiles."


def convergence(bands: Mapping[str, Band], looks: Looks, title: str, linear: bool = True) -> Picture:
    figure = _stacked_bands(bands, looks, "Evaluations", "Best fitness so far")
    axes = figure.axes[0]
    if not linear:
        fit_scale(axes, "y", np.concatenate([band.middle for band in bands.values()]))
    # The first few evaluations are far worse than the rest, and would flatten the part where searchers differ.
    top = max(band.high[len(band.x) // 40] for band in bands.values())
    bottom = min(band.low[-1] for band in bands.values())
    if axes.get_yscale() == "linear" and top > bottom:
        axes.set_ylim(bottom - 0.05 * (top - bottom), top + 0.05 * (top - bottom))
    return finish(figure, title, BANDS, {name: looks[name].line for name in bands})


def rank_convergence(bands: Mapping[str, Band], looks: Looks) -> Picture:
    figure = _stacked_bands(bands, looks, "Evaluations, % of the budget", "Rank")
    caption = "Mean rank over problems as the budget is spent, with a band between the quartiles."
    return finish(figure, "Convergence", caption, {name: looks[name].line for name in bands})


def training(runs: list[Run], looks: Looks) -> list[Picture]:
    curves = list(dict.fromkeys(name for run in runs for name, values in run.history.items() if values))[:MOST_PANELS]
    if not curves:
        return []
    figure, grid = panels(len(curves))
    key: dict[str, dict[str, Any]] = {}
    for axes, curve in zip(grid, curves, strict=True):
        bands = epoch_bands(runs, curve)
        _draw_bands(axes, bands, looks)
        axes.set(xlabel="Epoch", ylabel=short(capital(curve.replace("_", " "))))
        axes.locator_params("x", integer=True, nbins=4)
        key |= {name: looks[name].line for name in bands}
    caption = f"{BANDS} A curve ends when half of its runs have stopped."
    return [finish(figure, "Training curves", caption, key if len(key) > 1 else None)]


def against_accuracy(runs: list[Run], measure: str, looks: Looks, title: str, caption: str) -> list[Picture]:
    """`measure` is a field of a run."""
    points = _by_method([(run, getattr(run, measure)) for run in runs])
    if not points:
        return []
    figure = canvas()
    axes = figure.subplots()
    for name, (x, y) in points.items():
        axes.plot(x, y, markersize=3, alpha=0.35, **looks[name].dots)
        (mean,) = axes.plot(x.mean(), y.mean(), markersize=9, zorder=3, **looks[name].dots)
        mean.set(markeredgewidth=0.8, markeredgecolor="white")
    axes.set(xlabel=heading(measure), ylabel="Held-out accuracy")
    axes.locator_params(nbins=5)
    caption += " Small marks are runs, and large ones means."
    return [finish(figure, title, caption, {name: looks[name].dots for name in points})]


def hyperparameters(runs: list[Run], looks: Looks) -> list[Picture]:
    """The settings that vary among the winners of the searches."""
    runs = [run for run in runs if run.evaluations > 1 and "accuracy" in run.metrics]
    names = dict.fromkeys(name for run in runs for name in run.settings)
    varied = [name for name in names if len({repr(run.settings[name]) for run in runs if name in run.settings}) > 1]
    if not varied:
        return []
    figure, grid = panels(len(varied[:MOST_PANELS]), height=1.5)
    for place, (axes, name) in enumerate(zip(grid, varied, strict=False)):
        values = [(run, run.settings[name]) for run in runs if name in run.settings]
        if all(isinstance(value, int | float) and not isinstance(value, bool) for _, value in values):
            axes.locator_params("x", nbins=4, integer=all(isinstance(value, int) for _, value in values))
        else:
            choices = sorted({str(value) for _, value in values})
            values = [(run, choices.index(str(value))) for run, value in values]
            axes.set_xticks(range(len(choices)), shorts(choices, 12), rotation=30)
            axes.set_xlim(-0.5, len(choices) - 0.5)
        for method, (x, y) in _by_method(values).items():
            axes.plot(x, y, markersize=3, alpha=0.7, **looks[method].dots)
        fit_scale(axes, "x", np.array([value for _, value in values], dtype=float), span=20)
        axes.locator_params("y", nbins=3)
        axes.set(xlabel=short(name), ylabel="" if place % 2 else "Accuracy")
    caption = "Winners only: a mark is the setting that one search chose, and the held-out accuracy that followed."
    caption += " The candidates that lost are not shown, so a flat cloud does not mean that a setting has no effect."
    if left_out := varied[MOST_PANELS:]:
        caption += f" Left out: {listing(left_out)}."
    key = {run.method: looks[run.method].dots for run in runs}
    return [finish(figure, "Score against each hyperparameter", caption, key)]


def frequencies(shares: dict[str, list[float]], methods: list[str]) -> Picture:
    names = list(shares)[:MOST_FEATURES]
    cells = np.array([shares[name] for name in names])
    figure = heat_map(cells, names, methods, colours="Blues", limits=(0, 1), scale="Share of repeats")
    caption = f"The share of each method's masks that hold the feature, for the {len(names)} chosen most often."
    return finish(figure, "How often each feature is chosen", caption)


def stabilities(stability: Mapping[str, float | None], looks: Looks) -> list[Picture]:
    known = {name: value for name, value in stability.items() if value is not None}
    if not known:
        return []
    figure, axes = method_rows(list(known))
    bars = axes.barh(range(len(known)), list(known.values()), 0.7, color=[looks[name].colour for name in known])
    axes.bar_label(bars, [f"{value:z.2f}" for value in known.values()], padding=3)
    axes.set(xlabel="Stability", xlim=(min(0, min(known.values())) - 0.15 * (min(known.values()) < 0), 1.12))
    caption = "1 means the same mask in every repeat, and 0 no more overlap than chance. Repeats share training rows."
    return [finish(figure, "Stability of the masks", caption)]


def correlations(matrix: Floats, columns: list[str]) -> Picture:
    caption = "On the first repeat's training rows."
    strongest = np.argsort(-np.abs(np.nan_to_num(matrix[-1, :-1])), kind="stable")[:MOST_CORRELATED]
    if len(strongest) < len(columns):
        caption += f" Shown: the {len(strongest)} of {len(columns):,} columns that follow the label most closely."
    shown = [*np.sort(strongest), len(matrix) - 1]
    names = [*(columns[index] for index in shown[:-1]), "label"]
    figure = heat_map(matrix[np.ix_(shown, shown)], names, names, colours="RdBu_r", limits=(-1, 1), scale="Correlation")
    return finish(figure, "Correlations", caption)


def _stacked_bands(bands: Mapping[str, Band], looks: Looks, x: str, y: str) -> Figure:
    count = math.ceil(len(bands) / PANEL_METHODS)
    figure = canvas(1.1 + 1.8 * count)
    column = figure.subplots(count, sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, names in zip(column, np.array_split(np.array(list(bands), dtype=object), count), strict=True):
        _draw_bands(axes, {name: bands[name] for name in names}, looks)
        axes.set_ylabel(y)
    column[-1].set_xlabel(x)
    return figure


def _draw_bands(axes: Axes, bands: Mapping[str, Band], looks: Looks) -> None:
    shade = min(0.2, 0.8 / len(bands))
    for name, band in bands.items():
        axes.fill_between(band.x, band.low, band.high, color=looks[name].colour, alpha=shade, linewidth=0)
        axes.plot(band.x, band.middle, marker="o" if len(band.x) == 1 else "", **looks[name].line)
    axes.locator_params(nbins=5)


def _by_method(values: Sequence[tuple[Run, float | None]]) -> dict[str, Floats]:
    """Each method's values in one row, and the held-out accuracy of their runs in another."""
    points: dict[str, list[tuple[float, float]]] = {}
    for run, value in values:
        if value is not None and math.isfinite(value) and "accuracy" in run.metrics:
            points.setdefault(run.method, []).append((value, run.metrics["accuracy"]))
    return {name: np.array(found).T for name, found in points.items()}
