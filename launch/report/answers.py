"""The opening of a study's report: its score, whether each step helped, and what the audit found."""

from statistics import fmean

import numpy as np

from launch.report.blocks import Answer, Block
from launch.report.sentences import differences, ranking_verdict, seen_from
from launch.report.wording import STAGES, gaps, level, listing, measure_name, spoken, subject
from launch.results import Results
from launch.statistics.comparison import Comparison
from launch.statistics.describe import Description
from launch.statistics.families import mask_of, searcher_of
from launch.statistics.pairs import Pair
from launch.statistics.ranking import Ranking
from launch.statistics.sample import complete
from launch.statistics.study import Stage, Summary
from mpoxray.data.wording import counted

NO_DIAGNOSIS = "This is a research tool. Its results are not a diagnosis."
SYNTHETIC = "Synthetic data: these scores show that the pipeline runs, and say nothing about real cases."
JUDGED = ("accuracy", "fitness", "n_features")  # the measures whose verdicts are told
MOST_FINDINGS = 4

Contrast = tuple[str, str]  # a method, and the one that it should improve on


def study_answer(results: Results, summary: Summary, verdicts: bool) -> list[Block]:
    """Without `verdicts`, it leaves to the stages which of their methods differ."""
    lines: list[Block] = [_headline(results, summary)] if "final" in summary.stages else []
    lines += [SYNTHETIC] if summary.synthetic else []
    lines += [gap for name, stage in summary.stages.items() for gap in _missing(name, stage)]
    for name, stage in summary.stages.items():
        compared = [found for found in stage.of("fitness", "accuracy") if found.pairs]
        if verdicts and (told := [f"On {subject(found)}, {differences(found, brief=True)}" for found in compared]):
            lines.append(Answer(f"Which methods differ in {STAGES.get(name, name).lower()}?", " ".join(told)))
    for name, stage in summary.stages.items():
        lines += [ranking_verdict(stage.ranking, "problem")] if stage.ranking else _benefits(name, stage)
    for name, stage in summary.stages.items():
        lines += _against_random(name, stage)
    return lines + ([_audit(results.findings), NO_DIAGNOSIS] if results.classes else [])


def ranking_answer(studies: list[Results], rankings: dict[str, dict[str, Ranking]]) -> list[Block]:
    lines: list[Block] = [
        Answer(f"{STAGES.get(name, name)}.", ranking_verdict(ranking, "data set"))
        for name, found in rankings.items()
        for ranking in judged(found)
        if len(ranking.tallies) > 1
    ]
    lines = lines or ["No stage has runs of two methods yet, so there is nothing to rank."]
    if synthetic := [results.title for results in studies if results.synthetic]:
        lines.append(f"Synthetic data: {listing(synthetic)}.")
    return [*lines, NO_DIAGNOSIS]


def judged(rankings: dict[str, Ranking]) -> list[Ranking]:
    return [ranking for measure in JUDGED for ranking in rankings.values() if ranking.measure == measure]


def _headline(results: Results, summary: Summary) -> str:
    if summary.headline is None:
        return "Stage final has no runs yet, so there is no headline score."
    scores = {name: found.methods for name, found in summary.stages["final"].comparisons.items()}
    text = f"The final model's held-out accuracy is {_share(*scores['accuracy'].values())}"
    text += f" over {counted(summary.headline.runs, 'repeat')}."
    if "balanced_accuracy" in scores:
        text += f" Balanced accuracy is {_share(*scores['balanced_accuracy'].values())}."
    if results.held_out:
        text += f" Always naming the largest class would give an accuracy of {_majority(results):.1%}."
    for external in summary.stages["final"].external.values():
        if "accuracy" in external:
            text += f" On the external data, accuracy is {external['accuracy']:.1%}."
    return text


def _majority(results: Results) -> float:
    """On the headline's own test items and weights: copies can make a class look larger or smaller than it counts."""
    tests = [results.held_out[run.repeat] for run in results.runs if run.stage == "final"]
    shares = [np.bincount(test.labels, test.weights / test.weights.sum(), len(results.classes)) for test in tests]
    return float(np.mean(shares, axis=0).max())


def _share(score: Description) -> str:
    if score.interval:
        return f"{score.mean:.1%} (95% interval {score.interval[0]:.1%} to {score.interval[1]:.1%})"
    reason = "the same in every repeat, so no interval" if score.deviation == 0 else "too few repeats for an interval"
    return f"{score.mean:.1%} ({reason})"


def _missing(name: str, stage: Stage) -> list[str]:
    short = [f"{method} ({stage.planned - done})" for method, done in stage.runs.items() if done < stage.planned]
    planned = stage.planned * len(stage.runs)
    absent = planned - sum(stage.runs.values())
    return [f"Stage {name} is missing {absent:,} of {counted(planned, 'run')}: {listing(short)}."] if short else []


def _audit(findings: list[str]) -> Answer:
    text = " ".join(findings[:MOST_FINDINGS]) or "Nothing."
    if len(findings) > MOST_FINDINGS:
        text += f" The report lists {len(findings) - MOST_FINDINGS} more under The data."
    return Answer("What did the data audit find?", text)


def _benefits(name: str, stage: Stage) -> list[Answer]:
    """Each question changes one thing, but for the last."""
    if "accuracy" not in stage.comparisons:
        return []
    accuracy, methods = stage.comparisons["accuracy"], list(stage.runs)
    if name == "select":
        answers = _helped("Did selection help?", accuracy, [(method, "all") for method in methods])
        return [Answer(answer.lead, answer.text + _savings(stage)) for answer in answers]
    if name == "finetune":  # against one of several backbones, a search would get the credit for choosing another
        searched = _searched(stage)
        plain = [method for method in methods if method not in searched]
        contrasts = [(method, plain[0]) for method in searched] if len(plain) == 1 else []
        return _helped("Did the search help in fine-tuning?", accuracy, contrasts)
    masked = [method for method in methods if mask_of(method)] if name == "tune" else []
    both = [(method, "untuned") for method in masked if searcher_of(method) != "untuned"]
    return [
        *_helped("Did tuning help?", accuracy, _same_features(methods, "untuned")),
        *_helped("Did the mask help in tuning?", accuracy, [(method, searcher_of(method)) for method in masked]),
        *_helped("Did both together help?", accuracy, both),
    ]


def _against_random(name: str, stage: Stage) -> list[Answer]:
    contrasts = _same_features(_searched(stage), "random")
    parts = []
    for measure in ("fitness", "accuracy"):
        if tested := _tested(stage.of(measure), contrasts):
            reply = _reply(tested)
            scope = _scope(stage.of(measure), contrasts, tested)
            parts.append(f"On {measure_name(measure)}: {reply[0].lower()}{reply[1:]}{scope}.")
    question = f"Did the searchers beat random search in {STAGES.get(name, name).lower()}?"
    return [Answer(question, " ".join(parts))] if parts else []


def _searched(stage: Stage) -> list[str]:
    return [method for method, means in stage.means.items() if means["evaluations"] > 1]


def _same_features(methods: list[str], searcher: str) -> list[Contrast]:
    others = [method for method in methods if searcher_of(method) != searcher]
    return [(method, searcher + method.removeprefix(searcher_of(method))) for method in others]


def _tested(comparisons: list[Comparison], contrasts: list[Contrast]) -> dict[Contrast, Pair]:
    return {
        (method, baseline): pair
        for comparison in comparisons
        for method, baseline in contrasts
        if (pair := comparison.pairs_of(baseline).get(method))
    }


def _scope(comparisons: list[Comparison], contrasts: list[Contrast], tested: dict[Contrast, Pair]) -> str:
    """A reference leaves the other pairs untested, and a reply must not seem to speak for them."""
    if len(tested) == len(contrasts) or not any(comparison.reference for comparison in comparisons):
        return ""
    return f" (only {listing(list(dict.fromkeys(method for method, _ in tested)))} tested)"


def _reply(tested: dict[Contrast, Pair]) -> str:
    better = [method for (method, _), pair in tested.items() if pair.winner == method]
    worse = [method for (method, baseline), pair in tested.items() if pair.winner == baseline]
    if better:
        return f"Yes, for {listing(better)}" + (f", but {listing(worse)} did worse" if worse else "")
    if worse:
        return f"No, and {listing(worse)} did worse"
    if all(pair.verdict == "too few repeats" for pair in tested.values()):
        return "Too few repeats to tell"
    return "Not detectably"


def _helped(question: str, accuracy: Comparison, contrasts: list[Contrast]) -> list[Answer]:
    """Told through the largest gain, among those that the test confirms if there are any."""
    means = {(a, b): both for a, b in contrasts if a != b and (both := _shared_means(accuracy, a, b))}
    if not (gains := {contrast: ours - theirs for contrast, (ours, theirs) in means.items()}):
        return []
    tested = _tested([accuracy], list(gains))
    won = [contrast for contrast, pair in tested.items() if pair.winner == contrast[0]]
    method, baseline = max(won or tested or gains, key=gains.__getitem__)
    ours, theirs = (level(accuracy, mean) for mean in means[method, baseline])
    text = f"{method} scores {ours} against {theirs} for {spoken(baseline)}"
    if len(gains) > 1:  # the best of several gains is flattered, and can hide a loss in all the others
        which = "At best" if gains[method, baseline] == max(gains.values()) else "For example"
        text = f"The change averages {gaps(accuracy, fmean(gains.values()), signed=True)}. {which}, {text}"
    if not tested:
        return [Answer(f"{question} Not tested, for want of the reference.", f"{text}.")]
    pair = tested[method, baseline]
    if interval := seen_from(method, pair)[1]:
        text += f" (95% interval of the gap: {gaps(accuracy, *interval, signed=True)}"
        text += f"; detectable: {gaps(accuracy, pair.detectable)})" if pair.detectable and not pair.winner else ")"
        if pair.winner is None and interval[0] * interval[1] > 0:
            text += f", which could be chance among {counted(len(accuracy.pairs), 'pair')}"
    return [Answer(f"{question} {_reply(tested)}{_scope([accuracy], list(gains), tested)}.", f"{text}.")]


def _shared_means(comparison: Comparison, *methods: str) -> list[float]:
    """Over the repeats that all of them have, as their test is. Empty where there is none."""
    if not set(methods) <= set(comparison.values):
        return []
    values = complete(np.array([comparison.values[method] for method in methods], dtype=float))
    return values.mean(axis=1).tolist() if values.size else []


def _savings(stage: Stage) -> str:
    """What the masks saved, which is a gain even where the score stays the same."""
    sizes = {method: means["n_features"] for method, means in stage.means.items() if "n_features" in means}
    total = sizes.pop("all", None)
    if total is None or not sizes:
        return ""
    fewest = min(sizes, key=sizes.__getitem__)
    return f" The smallest masks, those of {fewest}, keep {sizes[fewest]:,.0f} of {total:,.0f} features on average."
