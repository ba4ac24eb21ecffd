"""The statistics of a whole study, as summary.json holds them."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from launch.results import Results
from launch.statistics.comparison import Comparison, compare
from launch.statistics.design import BOOTSTRAPPED, Design, Interval, bootstrap
from launch.statistics.families import families
from launch.statistics.ranking import Ranking, rank, rank_functions
from launch.statistics.sample import SEARCH_MEASURES, by_method, run_table, sample_of
from launch.statistics.stability import masks_by_method, stability
from mpoxray.metrics import METRICS

FIVE_FOLD = 1 / 4  # test items for each training item


@dataclass(frozen=True)
class Headline:
    measure: str
    mean: float
    interval: Interval | None
    runs: int


@dataclass(frozen=True)
class Stage:
    planned: int  # runs of each method
    runs: dict[str, int]  # done, by method
    means: dict[str, dict[str, float]]  # by method and measure, over the runs that define it
    external: dict[str, dict[str, float]]  # likewise, on `data.external`
    comparisons: dict[str, Comparison]  # by measure; the fitness of a family with a mask is `fitness+MASK`
    ranking: Ranking | None  # of benchmark functions
    stability: dict[str, float | None] = field(default_factory=dict)  # of each method's masks

    def of(self, *measures: str) -> list[Comparison]:
        """The comparisons of these measures, in their order."""
        return [found for measure in measures for found in self.comparisons.values() if found.measure == measure]


@dataclass(frozen=True)
class Summary:
    title: str
    synthetic: bool
    repeats: int
    fixed_test: bool
    test_to_train: float
    reference: str | None
    headline: Headline | None
    findings: list[str]
    stages: dict[str, Stage]


def summarise(results: Results) -> Summary:
    runs = run_table(results.runs)
    stages = {name: _stage(results, name, runs[runs["stage"] == name]) for name in results.methods}
    headline = None
    if "final" in stages and (accuracy := stages["final"].comparisons.get("accuracy")):
        final = next(iter(accuracy.methods.values()))
        headline = Headline(accuracy.measure, final.mean, final.interval, final.runs)
    return Summary(
        title=results.title,
        synthetic=results.synthetic,
        repeats=results.repeats,
        fixed_test=results.fixed_test,
        test_to_train=_test_to_train(results),
        reference=results.reference,
        headline=headline,
        findings=results.findings,
        stages=stages,
    )


def rank_studies(studies: list[Results]) -> dict[str, dict[str, Ranking]]:
    """By stage and measure, the methods of one study ranked across the data sets that it ran on."""
    found: dict[str, dict[str, dict[str, Comparison]]] = defaultdict(lambda: defaultdict(dict))
    seen: Counter[str] = Counter()
    for results in studies:
        seen[results.title] += 1
        title = results.title if seen[results.title] == 1 else f"{results.title} ({seen[results.title]})"
        for name, stage in summarise(results).stages.items():
            for measure, comparison in stage.comparisons.items():
                found[name][measure][title] = comparison
    return {
        name: {measure: rank(problems, "mean", studies[0].reference) for measure, problems in measures.items()}
        for name, measures in found.items()
    }


def means(runs: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Of each measure that a method's runs define."""
    measures = [name for name in (*SEARCH_MEASURES, *METRICS) if name in runs]
    table = runs[measures].replace([np.inf, -np.inf], np.nan).groupby(runs["method"], sort=False).mean()
    return {str(method): row.dropna().to_dict() for method, row in table.iterrows()}


def _stage(results: Results, name: str, runs: pd.DataFrame) -> Stage:
    methods, repeats = results.methods[name], range(results.repeats)
    runs = runs[runs["method"].isin(methods) & runs["repeat"].isin(repeats)]
    counts = runs["method"].value_counts()
    done = {method: int(counts.get(method, 0)) for method in methods}
    if name == "functions":
        ranking = rank_functions(runs, methods, repeats, results.reference) if len(runs) else None
        return Stage(results.repeats * _problems(results, runs), done, {}, {}, {}, ranking)

    comparisons = {}
    # Stage `final` searches nothing: what it stores as fitness is the inner error of the candidate that it chose.
    for family in families(name, methods) if name != "final" else []:
        sample = sample_of(by_method(runs, "fitness", family.methods, repeats), "fitness")
        if np.isfinite(sample.values).any():
            reference = results.reference if family.mask is None else family.member(results.reference)
            comparisons[family.key] = compare(sample, Design(), reference, family.mask)
    for measure in (*(["n_features"] if name == "select" else []), *BOOTSTRAPPED):
        if np.isfinite(runs[measure]).any():
            sample = sample_of(by_method(runs, measure, methods, repeats), measure)
            design = _held_out_design(results, name, measure) if measure in METRICS else Design()
            comparisons[measure] = compare(sample, design, results.reference)
    external = [{"method": run.method} | run.external for run in results.runs if run.stage == name and run.external]
    external_means = means(pd.DataFrame(external)) if external else {}
    masks = masks_by_method(run for run in results.runs if run.stage == name == "select")
    stable = {method: stability(masks[method]) for method in methods if method in masks}
    return Stage(results.repeats, done, means(runs), external_means, comparisons, None, stable)


def _problems(results: Results, runs: pd.DataFrame) -> int:
    """Those planned, since a problem without a run is missing too."""
    if planned := results.study.get("functions"):
        return len(set(planned["ids"])) * len(set(planned["dimensions"]))
    return max(runs["problem"].nunique(), 1)


def _held_out_design(results: Results, stage: str, measure: str) -> Design:
    if not results.fixed_test:
        return Design("corrected_t", _test_to_train(results))
    hits = defaultdict(list)
    for run in results.runs:
        if run.stage == stage and run.metrics:
            if run.probabilities is None:
                return Design()  # nothing to resample, so the verdict covers the seeds only, and the report says so
            hits[run.method].append(run.probabilities.argmax(axis=1) == results.held_out[run.repeat].labels)
    return bootstrap(results.held_out[0], {method: np.mean(rows, axis=0) for method, rows in hits.items()}, measure)


def _test_to_train(results: Results) -> float:
    training = sum(held_out.training_items for held_out in results.held_out)
    return sum(len(held_out.labels) for held_out in results.held_out) / training if training else FIVE_FOLD
