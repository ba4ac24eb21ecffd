"""Figures of one measure over methods and repeats."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from scipy import special

from launch.report.blocks import Picture
from launch.report.figures.canvas import GUIDE, Looks, finish, fit_scale, heat_map, method_rows, panels
from launch.report.sentences import outcome
from launch.report.wording import capital, heading, subject
from launch.statistics.comparison import Comparison
from launch.statistics.ranking import Ranking
from launch.statistics.sample import Floats, present
from launch.statistics.ties import mean_ranks, tied_sets

SIGNS = {"worse": "−", "too few repeats": "?", "no difference": "", "identical": "=", "better": "+"}


def distributions(comparison: Comparison, looks: Looks, about: str, linear: bool = True) -> Picture:
    values = _values(comparison)
    figure, axes = method_rows(list(values))
    for row, (name, runs) in enumerate(values.items()):
        low, median, high = np.quantile(runs, [0.25, 0.5, 0.75])
        axes.fill_betweenx([row - 0.36, row + 0.36], low, high, color=looks[name].colour, alpha=0.3, linewidth=0)
        scatter = 0.5 * (np.arange(len(runs)) * 0.618 % 1) - 0.25  # even, and the same in every report
        axes.plot(runs, row + scatter, markersize=3, **looks[name].dots)
        axes.plot([median] * 2, [row - 0.36, row + 0.36], color="black", linewidth=1.5)
    axes.set_xlabel(capital(subject(comparison)))
    if not linear:
        fit_scale(axes, "x", np.concatenate(list(values.values())))
    caption = "A dot for each result, a box between the quartiles and a line at the median."
    caption += " The best mean is on top." if len(values) > 1 else ""
    return finish(figure, f"Distribution of {about}", caption)


def verdict_map(comparison: Comparison, about: str) -> Picture:
    """Signs repeat what the colours say, for print and for the colour-blind."""
    columns = comparison.best_first
    rows = [comparison.reference] if comparison.reference else columns
    cells = np.full((len(rows), len(columns)), np.nan)
    texts = np.full(cells.shape, "", dtype=object)
    for row, name in enumerate(rows):
        for rival, pair in comparison.pairs_of(name).items():
            cells[row, columns.index(rival)] = {"worse": 0, "better": 2}.get(outcome(name, pair), 1)
            texts[row, columns.index(rival)] = SIGNS[outcome(name, pair)]
    colours = ListedColormap(["#B35806", "#E4E4E4", "#2166AC"])
    figure = heat_map(cells, rows, columns, colours=colours, limits=(0, 2), texts=texts)
    key = "The row is better (+) or worse (−) than the column. Grey: no difference, identical (=) or too few runs (?)."
    return finish(figure, f"Verdicts on {about}", key)


def rank_diagram(comparison: Comparison, looks: Looks, about: str) -> list[Picture]:
    if not (ranks := mean_ranks(comparison)):
        return []
    names = list(ranks)
    figure, axes = method_rows(names)
    for row, (name, rank) in enumerate(ranks.items()):
        axes.axhline(row, color="#e8e8e8", linewidth=0.6, zorder=0)
        axes.plot(rank, row, markersize=7, **looks[name].dots)
    sets = tied_sets(comparison, names)
    step = len(names) * min(0.06, 0.6 / max(len(sets), 1))
    for place, members in enumerate(sets, 1):
        rows = [names.index(name) for name in members]
        axes.plot([len(names) * 1.03 + step * place] * len(rows), rows, "o-", color="black", markersize=3, linewidth=1)
    axes.set_xlim(1 - 0.05 * len(names), len(names) * 1.03 + step * (len(sets) + 1))
    axes.set_xticks(range(1, len(names) + 1, 1 + len(names) // 11))
    axes.spines["bottom"].set_bounds(1, len(names))
    axes.set_xlabel("Mean rank (1 is best)")
    caption = "Methods with a dot on the same black line cannot be told apart; "
    caption += "only the reference's pairs were tested." if comparison.reference else "all other pairs differ."
    return [finish(figure, f"Rank diagram of {about}", caption)]


def diagnostics(comparison: Comparison, looks: Looks) -> Picture:
    """What one-way ANOVA assumes of its residuals."""
    residuals = {name: runs - runs.mean() for name, runs in _values(comparison).items()}
    everything = np.concatenate(list(residuals.values()))
    places = np.argsort(np.argsort(everything))
    normal = everything.std() * special.ndtri((places + 0.5) / len(places))
    figure, (quantiles, plain, absolute) = panels(3)
    start = 0
    for name, own in residuals.items():
        style: dict[str, Any] = looks[name].dots | {"markersize": 3, "alpha": 0.7}
        fitted = np.full(len(own), comparison.methods[name].mean)
        quantiles.plot(normal[start : start + len(own)], own, **style)
        plain.plot(fitted, own, **style)
        absolute.plot(fitted, np.abs(own), **style)
        start += len(own)
    quantiles.axline((0, 0), slope=1, **GUIDE)
    plain.axhline(0, **GUIDE)
    quantiles.set(title="QQ", xlabel="Normal quantile", ylabel="Residual")
    plain.set(title="Residuals", xlabel="Method's mean", ylabel="Residual")
    absolute.set(title="Homoscedasticity", xlabel="Method's mean", ylabel="Absolute residual")
    for axes in figure.axes:
        axes.locator_params(nbins=3)
    caption = "ANOVA assumes points near the QQ line, and the same spread for every method. Rank tests assume neither."
    return finish(
        figure, f"Residuals of {subject(comparison)}", caption, {name: looks[name].dots for name in residuals}
    )


def rank_map(ranking: Ranking, about: str) -> Picture:
    methods = ranking.ranks.best_first
    cells = np.array([ranking.ranks.values[method] for method in methods], dtype=float).T
    figure = heat_map(cells, ranking.ranked, methods, colours="cividis", limits=(1, len(methods)), scale="Rank")
    caption = f"Each method's rank by {ranking.centre} {heading(ranking.measure).lower()}; 1 is best."
    return finish(figure, f"Map of {about}", caption)


def _values(comparison: Comparison) -> dict[str, Floats]:
    return {name: present(np.array(comparison.values[name], dtype=float)) for name in comparison.best_first}
