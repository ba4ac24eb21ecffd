"""Stage `final`: a few candidates are compared on training rows that no search saw, and the winner is refitted."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from scipy.special import log_softmax, logsumexp

from mpoxray.classifier import Classifier, fit_temperature
from mpoxray.rows import Bits, Floats, Rows, Scaling
from mpoxray.splits import Folds
from mpoxray.training import Trainer, brier_by_row, error_and_brier

Masker = Callable[[Rows], Bits]
"""Chooses a mask from the rows that it is given."""

# Within a head, the smoothest comes first. A head that is not here competes untuned.
SHORT_LIST: dict[str, list[dict[str, Any]]] = {
    "linear": [{"C": 0.01}, {"C": 0.1}, {"C": 1.0}],
    "svm": [{"C": 1.0}, {"C": 10.0}],
}
BLEND, BLENDED = "blend", 3  # among the heads, it lets this many candidates win together
# A candidate leaves the race when its Brier score trails the leader's by MARGIN and this many standard errors.
DEVIATIONS, MARGIN = 3, 0.005
FEWEST_GROUPS = 50  # scored before any leaves


@dataclass(frozen=True)
class Winner:
    features: str
    mask: Bits
    classifier: Classifier
    error: float


@dataclass(eq=False)
class _Candidate:
    features: str
    head: str
    settings: dict[str, Any]
    logits: Floats  # of each row, from the folds that lack it
    temperature: float = 1.0


def choose(rows: Rows, maskers: dict[str, Masker], heads: list[str], seed: int) -> Winner:
    """The candidate with the best calibrated Brier score over five folds; on a tie, the one listed first.

    Every fold searches its own masks. The Brier score decides because it is far less noisy than the error.
    """
    racing = [
        _Candidate(features, head, settings, np.empty((len(rows), rows.classes)))
        for features in maskers
        for head in heads
        if head != BLEND
        for settings in SHORT_LIST.get(head, [{}])
    ]
    scored = np.zeros(len(rows), dtype=bool)
    for train, held in Folds.make(rows, "cv", seed).splits():
        part = rows.take(train)
        for features, alike in groupby(racing, lambda each: each.features):
            trainer = Trainer(part, maskers[features](part), seed)
            for each in alike:
                each.logits[held] = trainer.fit(each.head, each.settings).raw(rows.values[held])
        scored |= held
        racing = _still_racing(racing, rows.take(scored), scored)
    team = _team(racing, rows, BLENDED if BLEND in heads else 1)
    masks = {name: maskers[name](rows) for name in dict.fromkeys(each.features for each in team)}
    fitted = {
        each: Trainer(rows, masks[each.features], seed).fit(each.head, each.settings, each.temperature, curves=True)
        for each in dict.fromkeys(team)
    }
    logits = _mixed(team)
    classifier = _blend(team, fitted, rows, fit_temperature(logits, rows)) if len(fitted) > 1 else fitted[team[0]]
    mask = np.logical_or.reduce(list(masks.values()))
    return Winner(" and ".join(sorted(masks)), mask, classifier, error_and_brier(logits, rows, False)[0])


def _team(racing: list[_Candidate], rows: Rows, most: int) -> list[_Candidate]:
    """Caruana's forward selection with replacement. Of equally good teams, the smallest."""

    def brier(team: list[_Candidate]) -> float:
        return round(float(np.nan_to_num(error_and_brier(_mixed(team), rows, False)[1], nan=1)), 4)

    teams: list[list[_Candidate]] = [[]]
    for _ in range(most):
        teams.append(min(([*teams[-1], each] for each in racing), key=brier))
    return min(teams[1:], key=brier)


def _mixed(team: list[_Candidate]) -> Floats:
    """The logits of the mean of their probabilities."""
    return logsumexp([log_softmax(each.logits / each.temperature, axis=1) for each in team], axis=0)


def _blend(team: list[_Candidate], fitted: dict[_Candidate, Classifier], rows: Rows, temperature: float) -> Classifier:
    """A column is scaled alike in every mask, so the members share one scaling."""
    columns, members = np.unique(np.concatenate([each.columns.numpy() for each in fitted.values()])), []
    arrays = {"columns": columns, **vars(Scaling.fit(rows.values[:, columns])), "temperature": np.array(temperature)}
    for number, (each, classifier) in enumerate(fitted.items()):
        arrays |= {f"fitted.{number}_{name}": array.numpy() for name, array in classifier.fitted.named_buffers()}
        arrays[f"fitted.columns_{number}"] = np.searchsorted(columns, classifier.columns.numpy())
        arrays[f"fitted.temperature_{number}"] = np.array(each.temperature)
        settings, share = classifier.settings.model_dump(), team.count(each) / len(team)
        members.append({"features": each.features, "head": each.head, "settings": settings, "share": share})
    return Classifier(BLEND, {"members": members}, arrays)


def _still_racing(racing: list[_Candidate], rows: Rows, scored: Bits) -> list[_Candidate]:
    """Calibrate each on the rows scored so far, and leave out those that can hardly win."""
    for each in racing:
        each.temperature = fit_temperature(each.logits[scored], rows)
    groups, shares = np.unique(rows.groups, return_inverse=True)[1], rows.shares()
    losses = np.nan_to_num([brier_by_row(each.logits[scored] / each.temperature, rows) for each in racing], nan=1)
    gaps = losses - losses[(losses @ shares).argmin()]
    errors = [np.linalg.norm(np.bincount(groups, shares * (gap - gap @ shares))) for gap in gaps]
    behind = (gaps @ shares > MARGIN + DEVIATIONS * np.array(errors)) & (groups.max() + 1 >= FEWEST_GROUPS)
    return [each for each, out in zip(racing, behind, strict=True) if not out]
