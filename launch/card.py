"""The model card: what a saved model was trained on, how it scored, and what it is not for."""

import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from launch.report.wording import heading, listing, number, span
from launch.results import Results
from launch.statistics.study import Summary
from mpoxray.data.wording import counted
from mpoxray.inputs import used_columns
from mpoxray.predictor import Predictor, load
from mpoxray.storage import atomic

MOST_LISTED = 40
STORED = {"knn": "every training item", "svm": "many training items", "forest": "training items in its cuts"}


def write_card(results: Results, summary: Summary, folder: Path) -> None:
    blocks = [
        f"# Model card: {_literal(results.title)}",
        "**Not for diagnosis.** This model comes from a research tool and is no medical device. It gives one of its "
        "classes to any input, however unlike its data, and may do far worse on other people, cameras or clinics.",
        *_data(results),
        *_scores(results, summary),
        *_model(load(folder)),
        "## Use",
        "```\nmpoxray predict THIS_FOLDER INPUT...\n```",
        f"Saved by mpoxray {version('mpoxray')}. The folder needs no other file, and loading it runs no pickled code.",
    ]
    with atomic(folder / "README.md") as file:
        file.write(("\n\n".join(blocks) + "\n").encode(errors="backslashreplace"))


def _data(results: Results) -> list[str]:
    drawn = " The data is synthetic, so the scores say nothing about real cases." if results.synthetic else ""
    return [
        "## Data",
        f"The model was fitted to all {sum(results.classes.values()):,} items.{drawn}",
        "\n".join(f"- {_literal(name)}: {items:,}" for name, items in results.classes.items()),
    ]


def _scores(results: Results, summary: Summary) -> list[str]:
    stage = summary.stages["final"]
    if not (means := stage.means.get("final")):
        return ["## Held-out scores", "No held-out run has finished, so nothing is known of this model's accuracy."]
    intervals = {name: found.methods["final"].interval for name, found in stage.comparisons.items()}
    external = stage.external.get("final", {})
    table = [["Measure", "Mean", "95% interval", "External data"], ["---"] * 4]
    table += [
        [heading(name), number(means[name]), span(intervals.get(name)), number(external.get(name))]
        for name in ("accuracy", "balanced_accuracy", "sensitivity", "specificity", "roc_auc")
        if name in means
    ]
    about = f"are about {_literal(results.positive)}" if results.positive else "are means over the classes"
    return [
        "## Held-out scores",
        f"Over {counted(stage.runs['final'], 'repeat')} of the procedure that made this model, each scored on items "
        f"that it had not seen. Sensitivity and specificity {about}.",
        "\n".join(f"| {' | '.join(row if external else row[:3])} |" for row in table),
    ]


def _model(model: Predictor) -> list[str]:
    classifier = model.classifier
    if model.backbones:
        size, colours = model.decoding.size, model.decoding.colours
        lines = [
            f"Input: a photograph, resized whole to {size} × {size} pixels"
            + (f" and reduced to {colours} colours by k-means" if colours else ""),
            f"Backbone: {_literals(each.name for each in model.backbones)}, whose weights have a licence of their own",
            f"Features used: {len(classifier.columns):,}",
        ]
    else:
        used = [model.columns[place].name for place in used_columns(model)]
        lines = [f"Input: rows with these {len(used):,} of the {len(model.columns):,} columns: {_literals(used)}"]
    settings = classifier.settings.model_dump()
    members = settings.get("members") or [{"head": classifier.head, "settings": settings}]
    for member in members:
        told = ", ".join(f"{name} = {value}" for name, value in member["settings"].items())
        share = f", {member['share']:.0%} of a blend" if "share" in member else ""
        lines.append(f"Head: {member['head']}" + (f" ({told})" if told else "") + share)
    kept = next((text for head, text in STORED.items() if any(each["head"] == head for each in members)), None)
    privacy = [f"This head stores the features of {kept}. Share the model only as you would share the data."]
    return ["## Model", "\n".join(f"- {line}" for line in lines), *(privacy if kept else [])]


def _literals(texts: Iterable[str]) -> str:
    return listing(list(map(_literal, texts)), MOST_LISTED)


def _literal(text: str) -> str:
    """A code span, inside which Markdown and HTML mean nothing."""
    text = " ".join(text.split())
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"
