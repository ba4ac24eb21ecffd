"""Stage `final`: a few candidates are compared on training rows that no search saw, and the winner is refitted."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from mpoxray.classifier import Classifier, fit_temperature
from mpoxray.rows import Bits, Floats, Rows
from mpoxray.splits import Folds
from mpoxray.training import Trainer, brier_by_row, error_and_brier

Masker = Callable[[Rows], Bits]
"""Chooses a mask from the rows that it is given."""

# Within a head, the smoothest comes first. A head that is not here competes untuned.
SHORT_LIST: dict[str, list[dict[str, Any]]] = {
    "linear": [{"C": 0.01}, {"C": 0.1}, {"C": 1.0}],
    "svm": [{"C": 1.0}, {"C": 10.0}],
}
# A candidate leaves the race when its Brier score trails the leader's by MARGIN and this many standard errors.
DEVIATIONS, MARGIN = 3, 0.005
FEWEST_GROUPS = 50  # scored before any leaves


@dataclass(frozen=True)
class Winner:
    features: str
    mask: Bits
    classifier: Classifier
    error: float


@dataclass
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
    best = min(racing, key=lambda each: round(error_and_brier(each.logits / each.temperature, rows, False)[1], 4))
    mask = maskers[best.features](rows)
    classifier = Trainer(rows, mask, seed).fit(best.head, best.settings, best.temperature, curves=True)
    return Winner(best.features, mask, classifier, error_and_brier(best.logits, rows, False)[0])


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
