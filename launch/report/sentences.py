"""A comparison in plain words."""

from launch.report.wording import TESTS, capital, gaps, level, listing, measure_name, p_phrase, spoken, subject
from launch.statistics.comparison import Comparison
from launch.statistics.omnibus import Anova, Friedman
from launch.statistics.pairs import Pair
from launch.statistics.ranking import Ranking
from mpoxray.data.wording import counted


def protagonist(comparison: Comparison) -> str:
    """The method whose pairs are told: the reference, or else the one with the best mean."""
    return comparison.reference or comparison.best_first[0]


def verdict(comparison: Comparison) -> str:
    """Which methods really differ."""
    measure = subject(comparison)
    if not comparison.methods:
        return f"No run has a value for {measure} yet."
    best = comparison.best_first[0]
    mean = level(comparison, comparison.methods[best].mean)
    if len(comparison.methods) == 1:
        return f"On {measure}, only {spoken(best)} has results (mean {mean}), so there is nothing to compare."
    return f"On {measure}, {spoken(best)} has the best mean ({mean}). {capital(differences(comparison, best))}"


def differences(comparison: Comparison, named: str | None = None, p_values: bool = False, brief: bool = False) -> str:
    """The verdicts on the protagonist, which is `it` if it was just `named`. A `brief` tie has no detectable gap."""
    verdicts = {pair.verdict for pair in comparison.pairs}
    if verdicts == {"identical"}:
        return "the methods gave identical results."
    if verdicts <= {"identical", "too few repeats"}:
        return f"there are too few {_units(comparison)} to tell the methods apart."
    if not any(pair.winner for pair in comparison.pairs):
        reference = comparison.reference
        tested = f"no method differs from {spoken(reference)}" if reference else "no two methods differ"
        return f"{tested} beyond chance.{sensitivity(comparison, comparison.pairs)}"
    lead = protagonist(comparison)
    called = "it" if lead == named else f"the reference, {spoken(lead)}," if named else spoken(lead)
    text = _standing(comparison, lead, called, p_values)
    return text if brief else text + sensitivity(comparison, list(comparison.pairs_of(lead).values()))


def statistic(test: Anova | Friedman) -> str:
    if test.note:
        return f"none: {test.note}"
    return f"F{test.freedom} = {test.F:.2f}" if isinstance(test, Anova) else f"χ²({test.freedom}) = {test.chi2:.2f}"


def result(test: Anova | Friedman) -> str:
    return statistic(test) if test.p is None else f"{statistic(test)}, {p_phrase(test.p)}"


def ranking_verdict(ranking: Ranking, unit: str) -> str:
    ranks, measure = ranking.ranks, subject(ranking.ranks, ranking.measure)
    if not ranks.methods:
        return f"No {unit} has runs of every method yet, so the methods cannot be ranked on {measure}."
    best = ranks.best_first[0]
    if len(ranks.methods) == 1:
        return f"On {measure}, only {best} has results, so there is nothing to rank."
    text = f"Across {counted(len(ranking.ranked), unit)}, {spoken(best)} has the best mean rank on {measure}"
    text += f" ({ranks.methods[best].mean:.2f} among {len(ranks.methods)} methods)."
    if ranks.friedman.p is None:
        text += f" There is no Friedman test: {str(ranks.friedman.note).replace('repeat', unit)}."
    else:
        text += f" Friedman's test gives {result(ranks.friedman)}."
    text += f" Pair by pair, {differences(ranks, brief=True).replace('too few problems', f'too few {unit}s')}"
    if left_out := len(ranking.problems) - len(ranking.ranked):
        text += f" Left out for missing runs: {counted(left_out, unit)}."
    return text


def method_note(comparison: Comparison) -> str:
    direction = "Higher" if comparison.higher_is_better else "Lower"
    test = TESTS[comparison.design.test]
    note = f"{direction} is better. {capital(test)}, Holm's correction over {counted(len(comparison.pairs), 'pair')}."
    if comparison.design.test in ("wilcoxon", "rank_sum"):
        note += " A gap is the Hodges–Lehmann estimate, not the difference of the means."
    if len(comparison.pairs) > 1:
        note += " Intervals are not corrected."
    if comparison.design.test == "wilcoxon" and measure_name(comparison.measure).startswith("held-out"):
        note += " It covers the luck of the seeds, not that of the test items."
    return note


def seen_from(method: str, pair: Pair) -> tuple[float, tuple[float, float] | None]:
    """The difference and its interval, as `method` minus the other."""
    if method == pair.a:
        return pair.difference, pair.interval
    return -pair.difference, pair.interval and (-pair.interval[1], -pair.interval[0])


def outcome(method: str, pair: Pair) -> str:
    return pair.verdict if pair.winner is None else "better" if pair.winner == method else "worse"


def sensitivity(comparison: Comparison, pairs: list[Pair]) -> str:
    found = [pair.detectable for pair in pairs if pair.verdict == "no difference" and pair.detectable]
    if not found:
        return ""
    gap = gaps(comparison, min(found), max(found))
    return f" The smallest detectable gap is {gap}{', depending on the pair' if ' to ' in gap else ''}."


def _standing(comparison: Comparison, method: str, called: str, p_values: bool = False) -> str:
    phrases = {
        "better": "beats",
        "worse": "loses to",
        "identical": "is identical to",
        "no difference": "cannot be told from",
        "too few repeats": f"has too few {_units(comparison)} in common with",
    }
    pairs = comparison.pairs_of(method)
    parts, told = [], 0
    for kind, phrase in phrases.items():
        names = [name for name in comparison.best_first if name in pairs and outcome(method, pairs[name]) == kind]
        if not names:
            continue
        rivals = listing(list(map(spoken, names)))
        if len(names) > 2 and told + len(names) == len(pairs) and (len(names) > 3 or not told):
            rivals = "the rest" if told else "every other method"
        told += len(names)
        parts.append(f"{phrase} {rivals}")
        if p_values and kind in ("better", "worse"):
            largest = max(pairs[name].p_holm or 0 for name in names)
            parts[-1] += f" ({p_phrase(largest, '≤' if len(names) > 1 else '=')})"
    if not parts:
        return f"{called} shares no repeat with another method."
    text = f"{called} {'; it '.join(parts)}."
    if not any(pair.winner for pair in pairs.values()):
        others = [f"{spoken(pair.a)} and {spoken(pair.b)}" for pair in comparison.pairs if pair.winner]
        text += f" Among the others, {counted(len(others), 'pair')} can be told apart, such as {others[0]}."
    return text


def _units(comparison: Comparison) -> str:
    return "problems" if comparison.measure == "rank" else "repeats"
