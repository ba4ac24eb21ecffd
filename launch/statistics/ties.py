"""What a rank diagram shows: mean ranks, and the sets of methods that the verdicts leave tied."""

from itertools import combinations

import numpy as np
from scipy.stats import rankdata

from launch.statistics.comparison import Comparison
from launch.statistics.sample import complete


def mean_ranks(comparison: Comparison) -> dict[str, float]:
    """Best first, over the repeats that every method has. Empty where there is no such repeat."""
    names = comparison.best_first
    values = complete(np.array([comparison.values[name] for name in names], dtype=float))
    if not values.size:
        return {}
    ranks = rankdata(-values if comparison.higher_is_better else values, axis=0).mean(axis=1)
    return {names[index]: float(ranks[index]) for index in np.argsort(ranks, kind="stable")}


def tied_sets(comparison: Comparison, order: list[str]) -> list[list[str]]:
    """Two methods share a set exactly when their pair was tested and has no winner.

    The usual bars join neighbours in rank, which cannot show a tie that skips a method, and so may contradict a test.
    """
    tied = {frozenset((pair.a, pair.b)) for pair in comparison.pairs if pair.winner is None}
    sets: list[list[str]] = []
    for couple in combinations(order, 2):
        if frozenset(couple) in tied and not any(set(couple) <= set(members) for members in sets):
            members = list(couple)
            for name in order:
                if all(frozenset((name, member)) in tied for member in members):
                    members.append(name)
            sets.append(sorted(members, key=order.index))
    return sets
