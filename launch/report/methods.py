"""The methods paragraph, written from what study.yaml records."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import PurePath
from typing import Any

import yaml
from pydantic_core import to_jsonable_python

import searchers
from launch.report import citations
from launch.report.blocks import Block, Heading, Listing, Table, Verbatim
from launch.report.citations import SOURCES, Bibliography
from launch.report.wording import STAGES, listing
from launch.results import Results
from launch.statistics.study import Summary
from launch.study.finetune import Finetune
from launch.study.schema import Select
from mpoxray.data.wording import counted
from mpoxray.tuning import BRIER_SHARE

Settings = Mapping[str, Any]

MODELS = {
    "knn": "a nearest-neighbour classifier",
    "linear": "a linear classifier",
    "svm": "a support vector machine",
    "forest": "a forest of extremely randomised trees",
    "mlp": "a multi-layer perceptron",
    "cnn": "a one-dimensional convolutional network",
}
UNMASKED = {"all": "all features", "each": "one backbone's features"}
TRAINING = ("epochs", "patience", "optimiser", "learning_rate", "schedule", "loss", "batch_size", "dropout", "augment")
PATHS = ("source", "external", "sheet", "weights", "storage")  # the keys of a study file that hold them
BOOTSTRAP = "a t test whose variance is that of a bootstrap over the test set's groups, plus that between seeds"
VALIDATIONS = {"cv": "five grouped folds of the training part", "holdout": "a grouped fifth of the training part"}


def methods(results: Results, summary: Summary) -> list[Block]:
    study, cited = results.study, Bibliography()
    stages = {name: study[name] for name in results.methods if isinstance(study.get(name), dict)}
    if "final" in stages and (results.columns or len(study.get("features", {}).get("backbones", [])) < 2):
        masks = dict.fromkeys("all" if mask == "each" else mask for mask in stages["final"]["features"])
        stages["final"] = stages["final"] | {"features": list(masks)}  # there are no backbones to choose among
    told = [sentence for name, stage in stages.items() for sentence in _stage(name, stage, cited)]
    paragraphs = [" ".join(_protocol(results, summary)), " ".join(told), " ".join(_statistics(results, summary, cited))]
    blocks: list[Block] = [paragraph for paragraph in paragraphs if paragraph]
    if versions := study.get("versions"):
        blocks.append(f"Software: {', '.join(f'{name} {version}' for name, version in versions.items())}.")
    if rows := [row for name, stage in stages.items() for row in _searchers(name, stage, cited)]:
        header = ["Stage", "Method", "Population", "Evaluations", "Settings", "Source"]
        note = "Settings that the study leaves open are the defaults of the mpoxray that wrote this report."
        blocks.append(Table("Searchers", header, rows, note, words=(0, 1, 4, 5)))
    shown = yaml.safe_dump(_without_folders(to_jsonable_python(study)), sort_keys=False, allow_unicode=True)
    settings = Verbatim("The whole study file", shown)
    references: list[Block] = [Heading("References"), Listing(entries)] if (entries := cited.entries()) else []
    return [*blocks, *references, settings]


def _without_folders(value: Any, is_path: bool = False) -> Any:
    """A report gets shared, and the folders above a user's files are nobody's business."""
    if isinstance(value, dict):
        return {key: _without_folders(each, is_path or key in PATHS) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_folders(each, is_path) for each in value]
    return PurePath(value).name if is_path and isinstance(value, str) else value


def _protocol(results: Results, summary: Summary) -> Iterator[str]:
    repeats, seed = counted(results.repeats, "repeat"), results.study.get("seed")
    whole = all(done == stage.planned for stage in summary.stages.values() for done in stage.runs.values())
    missing = [] if whole else ["Some of its runs are missing."]
    if not results.classes:
        yield f"The study has {repeats} (seed {seed}) of each searcher on each function."
        yield from missing
        return
    items = counted(sum(results.classes.values()), "item")
    yield f"The data set {results.title} has {items} in {len(results.classes)} classes."
    if not results.columns and "features" in results.study:
        yield from _images(results.study)
    if results.fixed_test:
        yield f"The study has {repeats} (seed {seed}) on one fixed test set."
    else:
        yield f"The study has {repeats} (seed {seed}), each tested on one fold of a stratified five-fold split."
        yield "The split was drawn anew every five repeats."
    yield from missing
    yield "Items of one group, such as a patient or the copies of a photograph, were never on both sides of a split."
    yield "Within a repeat all methods shared the split and the inner folds."
    check = ", but for a check that drops a column which alone gives the label away" if results.columns else ""
    yield f"Every step that learns from data saw only the training part{check}."


def _images(study: Settings) -> Iterator[str]:
    features = study["features"]
    colours = f", each reduced to {features['colours']} colours by k-means" if features.get("colours") else ""
    yield f"Images were resized to {features['size']} × {features['size']} pixels{colours}."
    if study.get("select") or study.get("tune") or (study.get("final") and not study["final"].get("finetuned")):
        yield f"Their features came from the frozen backbone {' joined with '.join(features['backbones'])}."
    if features.get("views"):
        yield f"For frozen backbones, a training image had {counted(features['views'], 'augmented view')}."


def _stage(name: str, stage: Settings, cited: Bibliography) -> Iterator[str]:
    error = "balanced error" if stage.get("balanced") else "error"
    validation = VALIDATIONS.get(stage.get("validation", ""), "training rows")
    if stage.get("correlation") is not None:
        yield f"A filter kept the columns whose absolute correlation with the label reached {stage['correlation']}."
    if searched := stage.get("searchers"):
        who = "The study" if name == "functions" else STAGES.get(name, name)
        budget = counted(stage["evaluations"], "evaluation")
        yield f"{who} ran {_named(searched, cited)}, with {budget} a search."
    if name == "backbone":
        head = MODELS.get(stage["head"], stage["head"])
        yield f"The frozen backbones {listing(stage['compare'], 99)} were compared, each under {head}."
    elif name == "finetune":
        settings = ", ".join(f"{key} {stage[key]}" for key in TRAINING if stage.get(key) is not None)
        yield f"Fine-tuning trained {listing(stage['backbones'], 99)} ({settings}, unless searched)."
        if stage.get("join"):
            yield f"In each repeat, the {stage['join']} with the best validation fitness were joined by an LSTM."
        if stage.get("asha"):
            yield "ASHA stopped poor candidates early, so those searches are not exactly reproducible."
    elif name == "select":
        scorer, alpha = MODELS.get(stage["scorer"], stage["scorer"]), stage["alpha"]
        yield f"The fitness of a mask was {alpha:g} × the {error} of {scorer} on {validation},"
        yield f"plus {1 - alpha:.6g} × the share of features kept."
        yield f"Its held-out score is that of {MODELS[Select.model_construct(**stage).head]}."
    elif name == "tune":
        model = MODELS.get(stage["model"], stage["model"])
        yield f"The model in tuning was {model} on {_features(stage, 'and on')}."
        yield f"Its fitness was {1 - BRIER_SHARE} × the {error} plus {BRIER_SHARE} × the Brier score, on {validation}."
        if stage.get("resample") == "smoteenn":
            yield f"Its training rows were resampled with SMOTEENN ({cited.cite(citations.SMOTEENN)})."
    elif name == "functions":
        functions, sizes = counted(len(stage["ids"]), "BBOB function"), listing(list(map(str, stage["dimensions"])))
        yield f"The problems were {functions} (instance {stage['instance']}) in {sizes} dimensions."
    elif name == "final" and (among := stage.get("finetuned")):
        pinned = len(among) == 1 and among != ["best"]
        yield f"The final model was the fine-tuned {among[0] if pinned else 'one with the best validation fitness'}."
    elif name == "final" and stage.get("tuner"):
        yield f"The final model was fixed in advance as that of method {stage['tuner']} on {_features(stage, 'or')}."
    elif name == "final":
        heads = [head for head in stage["heads"] if head != "blend"]
        yield f"Each repeat chose its final model from {listing(heads)} on {_features(stage, 'or')},"
        if heads != stage["heads"]:
            yield "or as the mean of up to three of these,"
        yield "by the calibrated Brier score on training rows that no mask search saw, and then refitted it."
        if set(stage["features"]) - {*UNMASKED, "correlation"}:
            yield f"Its masks were searched anew, with {counted(stage['evaluations'], 'evaluation')} a search."
    # Fine-tuning records no space unless the study gave one.
    space = Finetune.model_construct(**stage).searched if name == "finetune" else stage.get("space")
    if searched and space:
        yield f"The search space was {'; '.join(f'{key} {_axis(spec)}' for key, spec in space.items())}."


def _features(stage: Settings, word: str) -> str:
    return f" {word} ".join(UNMASKED.get(mask, f"the {mask} mask") for mask in stage["features"])


def _axis(spec: Any) -> str:
    if isinstance(spec, Mapping):
        ((kind, (low, high)),) = spec.items()
        return f"from {low} to {high}{' (logarithmic)' if kind.startswith('log') else ''}"
    return f"among {', '.join(map(str, spec))}" if isinstance(spec, list) else f"fixed at {spec}"


def _statistics(results: Results, summary: Summary, cited: Bibliography) -> Iterator[str]:
    if all(len(names) < 2 for names in results.methods.values()):
        if results.classes and results.fixed_test:
            yield f"Intervals of held-out accuracy come from {BOOTSTRAP}."
        elif results.classes:
            yield f"Intervals of held-out accuracy allow for overlapping splits ({cited.cite(citations.CORRECTED_T)})."
        return
    measures = "Fitness and subset size were" if "select" in summary.stages else "Fitness was"
    yield f"{measures} compared by the signed-rank test ({cited.cite(citations.WILCOXON)})."
    if any(len(stage.of("fitness")) > 1 for stage in summary.stages.values()):
        yield "In tuning, fitness was compared only among methods with the same features."
    if results.classes and results.fixed_test:
        yield f"Held-out accuracy was compared by {BOOTSTRAP}."
    elif results.classes:
        yield f"Held-out accuracy was compared by the corrected resampled t test ({cited.cite(citations.CORRECTED_T)})."
    pairs = f"the pairs with {results.reference}, in stages that have it" if results.reference else "all pairs"
    yield f"The level was 5%, corrected for each stage and measure over {pairs} ({cited.cite(citations.HOLM)})."
    yield f"ANOVA and an overall rank test ({cited.cite(citations.FRIEDMAN)}) are given beside the verdicts."
    if any(stage.stability for stage in summary.stages.values()):
        yield f"The stability of masks is corrected for chance ({cited.cite(citations.STABILITY)})."


def _named(searched: list[Settings], cited: Bibliography) -> str:
    """Neighbours with one source share a citation."""
    names: list[str] = []
    for source, group in groupby(searched, lambda method: SOURCES.get(method["algorithm"])):
        alike = [method["name"] for method in group]
        names += [f"{' / '.join(alike)} ({cited.cite(source)})"] if source else alike
    return listing(names, len(names))


def _searchers(name: str, stage: Settings, cited: Bibliography) -> Iterator[list[str]]:
    for method in stage.get("searchers") or []:
        algorithm = method["algorithm"]
        # A user's own searcher is never imported: reading a study must run no code that it names.
        defaults = searchers.parameters(algorithm) if algorithm.removesuffix("-relative") in (*SOURCES, "ga") else {}
        coding = () if algorithm == "guided" else ("start", "transfer")  # it proposes bits, from its own rankings
        masks = {key: method.get(key) or stage.get(key) for key in (*coding, "max_features")}
        settings = {"algorithm": algorithm if algorithm != method["name"] else None} | defaults | method["parameters"]
        told = ", ".join(f"{key} {value}" for key, value in (settings | masks).items() if value is not None)
        own = algorithm == "guided" or algorithm.endswith("-relative")
        source = cited.cite(SOURCES[algorithm]) if algorithm in SOURCES else "mpoxray" if own else ""
        population = method.get("population") or stage["population"]
        yield [name, method["name"], str(population), str(stage["evaluations"]), told, source]
