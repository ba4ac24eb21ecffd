"""The tables of the statistics, for the terminal and the page alike."""

from collections.abc import Sequence
from dataclasses import astuple

from launch.report.blocks import Numeric, Table
from launch.report.sentences import method_note, outcome, protagonist, seen_from, statistic
from launch.report.wording import ABSENT, capital, heading, number, p_value, span, spoken, subject
from launch.statistics.comparison import Comparison, Tally
from launch.statistics.families import mask_of, searcher_of
from launch.statistics.omnibus import Anova, Friedman
from launch.statistics.pairs import Pair
from launch.statistics.ranking import Ranking
from launch.statistics.study import Stage

MISSING = Numeric("missing", None)
DETECTABLE = "Detectable: the smallest true gap that the test would find four times in five."


def overview(name: str, stage: Stage) -> Table:
    """What the search saw beside what a new item would get."""
    searches = {method: found for each in stage.of("fitness") for method, found in each.methods.items()}
    scores = {method: found for each in stage.of("accuracy") for method, found in each.methods.items()}
    rows = []
    for method, done in stage.runs.items():
        means, search, score = stage.means.get(method, {}), searches.get(method), scores.get(method)
        inner = [number(means.get("error" if name == "final" else "fitness"))]
        inner += [] if name == "final" else [number(search.deviation if search else None)]
        held_out = [number(means.get("accuracy")), span(score.interval if score else None)]
        rows.append([method, _runs(done, stage.planned), *inner, number(means.get("n_features"), 1), *held_out])
    if name == "final":
        titles, note = ["Inner error"], "Inner error: that of the chosen candidate, on training rows."
    else:
        titles, note = ["Fitness", "SD"], "Fitness (lower is better) is from training rows, and flatters a search."
    if len(stage.of("fitness")) > 1:
        note += " Names with + use a mask: they differ from the plain ones in features, not in searcher."
    header = ["Method", "Runs", *titles, "Features", "Held-out accuracy", "95% interval"]
    return Table("Means over repeats", header, rows, note)


def selection(stage: Stage) -> Table:
    """The measures by which papers on feature selection compare searchers."""
    rows = []
    for method, fitness in stage.comparisons["fitness"].methods.items():
        means = stage.means[method]
        values = (fitness.mean, fitness.best, fitness.worst, fitness.deviation, means.get("error"))
        size, stable = number(means.get("n_features"), 1), number(stage.stability.get(method), 2)
        rows.append([method, *map(number, values), size, stable])
    header = ["Method", "Mean fitness", "Best", "Worst", "SD", "Mean error", "Mean size", "Stability"]
    note = "The error is on training rows. Stability is 1 for one mask in every repeat, and about 0 for chance."
    return Table("Fitness, size and stability", header, rows, note)


def ablation(accuracy: Comparison) -> Table:
    """Tuning down the side and selection along the top."""
    cells = {(searcher_of(name), mask_of(name)): name for name in accuracy.values}
    tuners, masks = (list(dict.fromkeys(side)) for side in zip(*cells, strict=True))
    means = {key: accuracy.methods[name].mean for key, name in cells.items() if name in accuracy.methods}
    rows = [[tuner, *(number(means.get((tuner, mask))) for mask in masks)] for tuner in tuners]
    header = ["Tuning", *(f"With the {mask} mask" if mask else "With all features" for mask in masks)]
    return Table(
        "Ablation", header, rows, "Held-out accuracy with neither selection nor tuning, with each, and with both."
    )


def mean_table(title: str, means: dict[str, dict[str, float]], measures: Sequence[str], detail: bool = False) -> Table:
    measures = [measure for measure in measures if any(measure in row for row in means.values())]
    rows = [[method, *(number(row.get(measure)) for measure in measures)] for method, row in means.items()]
    return Table(title, ["Method", *map(heading, measures)], rows, detail=detail)


def descriptive(comparison: Comparison, quartiles: bool = True) -> Table:
    titles = ["Mean", "95% interval", "SD", "Best", "Median", "Worst", *(["Quartiles"] if quartiles else [])]
    rows = []
    for method, values in comparison.values.items():
        cells = [_runs(0, len(values)), *[number(None)] * len(titles)]
        if found := comparison.methods.get(method):
            spread = map(number, (found.deviation, found.best, found.median, found.worst))
            cells = [_runs(found.runs, len(values)), number(found.mean), span(found.interval), *spread]
            cells += [span(found.quartiles)] if quartiles else []
        rows.append([method, *cells])
    return Table(f"Summary of {subject(comparison)}", ["Method", "Runs", *titles], rows)


def omnibus(comparison: Comparison) -> Table:
    tests: dict[str, Anova | Friedman] = {"One-way ANOVA": comparison.anova}
    if comparison.design.paired:
        tests |= {"Repeated-measures ANOVA": comparison.repeated_anova, "Friedman": comparison.friedman}
    rows = [[name, statistic(test), p_value(test.p)] for name, test in tests.items()]
    held_out = comparison.design.test in ("corrected_t", "bootstrap")
    note = "On held-out scores these tests are too eager, since repeats share items. The verdicts allow for that."
    title = f"Overall tests of {subject(comparison)}"
    return Table(title, ["Test", "Statistic", "p"], rows, note if held_out else "", words=(0, 1))


def anova(comparison: Comparison) -> list[Table]:
    """The sums of squares behind the one-way test, where there is one."""
    test = comparison.anova
    if test.squares is None or test.freedom is None:
        return []
    sources = zip(("Between methods", "Within methods"), test.squares, test.freedom, strict=True)
    rows = [[source, number(squares), str(freedom), number(squares / freedom)] for source, squares, freedom in sources]
    rows = [rows[0] + [number(test.F, 2), p_value(test.p)], rows[1] + ["", ""]]
    rows.append(["Total", number(sum(test.squares)), str(sum(test.freedom)), "", "", ""])
    title = f"One-way ANOVA of {subject(comparison)}"
    return [Table(title, ["Source", "SS", "DF", "MS", "F", "p"], rows)]


def verdicts(comparison: Comparison, method: str | None = None, rivals: Sequence[str] | None = None) -> Table:
    """One method, by default the reference or the best, against its rivals."""
    method = method or protagonist(comparison)
    pairs = comparison.pairs_of(method)
    rows = []
    for rival in rivals or comparison.best_first:
        if pair := pairs.get(rival):
            difference, interval = seen_from(method, pair)
            gap = number(pair.detectable) if pair.verdict == "no difference" else ""
            rows.append([rival, outcome(method, pair), number(difference), span(interval), p_value(pair.p_holm), gap])
    header = ["Against", "Verdict", "Gap", "95% interval", "p (Holm)", "Detectable"]
    if not any(row[-1] for row in rows):
        header, rows = header[:-1], [row[:-1] for row in rows]
    title = f"Verdicts on {spoken(method)}, by {subject(comparison)}"
    note = verdict_note(comparison, list(pairs.values()))
    return Table(title, header, rows, note, words=(0, 1))


def verdict_note(comparison: Comparison, pairs: Sequence[Pair]) -> str:
    note = method_note(comparison)
    if comparison.reference:
        note += f" Wins / ties / losses of {comparison.reference}: {_record(comparison.tallies[comparison.reference])}."
    return f"{note} {DETECTABLE}" if any(pair.verdict == "no difference" for pair in pairs) else note


def all_pairs(comparison: Comparison) -> Table:
    rows = [
        [
            *(pair.a, pair.b, pair.verdict, number(pair.difference), span(pair.interval), number(pair.detectable)),
            *map(p_value, (pair.p_holm, pair.wilcoxon_p, pair.wilcoxon_p_holm, pair.rank_sum_p)),
            number(pair.effect, 2),
        ]
        for pair in comparison.pairs
    ]
    header = ["A", "B", "Verdict on A", "A − B", "95% interval", "Detectable", "Verdict's p (Holm)"]
    header += ["Signed-rank p", "with Holm", "Rank-sum p", "Effect"]
    note = f"{method_note(comparison)} Effect: rank-biserial correlation, from −1 to 1. {DETECTABLE}"
    return Table(f"Every pair on {subject(comparison)}", header, rows, note, words=(0, 1, 2), detail=True)


def standings(ranking: Ranking, unit: str) -> Table:
    ranks = ranking.ranks
    rows = []
    for method in dict.fromkeys([*ranks.best_first, *ranks.values]):
        found = ranks.methods.get(method)
        places = [MISSING, number(None), number(None)]
        if found:
            places = [number(found.mean, 2), *(Numeric(f"{rank:g}", rank) for rank in (found.best, found.worst))]
        rows.append([method, *places, _record(ranking.tallies.get(method))])
    rivals = f"{ranks.reference} (its own row: against all)" if ranks.reference else "every other method"
    note = f"Ranked by the {ranking.centre} on each {unit}. Wins, ties and losses: verdicts on each against {rivals}."
    note += " A tie is any verdict without a winner."
    header = ["Method", "Mean rank", "Best", "Worst", "Wins / ties / losses"]
    return Table(f"Ranks on {subject(ranking.ranks, ranking.measure)}", header, rows, note)


def problems(ranking: Ranking, unit: str) -> list[Table]:
    """Each problem's winner and tests, and each method's result on it."""
    methods = list(ranking.ranks.values)
    tests, centres = [], []
    for name, comparison in ranking.problems.items():
        centre = {method: getattr(found, ranking.centre) for method, found in comparison.methods.items()}
        centres.append([name, *(number(centre[method]) if method in centre else MISSING for method in methods)])
        if centre:
            best = (max if comparison.higher_is_better else min)(centre, key=centre.__getitem__)
            chances = map(p_value, (comparison.anova.p, comparison.friedman.p))
            tests.append([name, best, number(centre[best]), _record(comparison.tallies[best]), *chances])
    header = [capital(unit), "Best", capital(ranking.centre), "Its wins / ties / losses", "ANOVA p", "Friedman p"]
    measure = f"{ranking.centre} {subject(ranking.ranks, ranking.measure)}"
    return [
        Table(f"Best {measure} on each {unit}", header, tests, words=(0, 1), detail=len(tests) > 12),
        Table(capital(f"{measure} of every method"), [capital(unit), *methods], centres, detail=True),
    ]


def across(ranking: Ranking) -> Table:
    """The score of a stage's only method on each data set."""
    rows = [
        [name, str(found.runs), number(found.mean), span(found.interval)]
        for name, comparison in ranking.problems.items()
        for found in comparison.methods.values()
    ]
    return Table(capital(subject(ranking.ranks, ranking.measure)), ["Data set", "Runs", "Mean", "95% interval"], rows)


def _runs(done: int, planned: int) -> Numeric:
    return Numeric(str(done) if done == planned else f"{done}/{planned}" if done else "missing", done)


def _record(tally: Tally | None) -> Numeric:
    counts = astuple(tally) if tally else (None, None, None)
    return Numeric(" / ".join(map(str, counts)) if tally else ABSENT, *counts)
