"""The runs of a study, each keyed by everything that its result depends on."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from launch.study.finetune import JOINED, Finetune
from launch.study.methods import MaskMethod, Method
from launch.study.schema import Select, Study, Tune
from launch.study.sections import Searches
from launch.study.sources import source_digest
from mpoxray.selection.search import MaskOptions
from mpoxray.tuning import TuningOptions

EVERYTHING = -1  # the repeat that trains on all the data, for the saved model
Spec = dict[str, Any]
Kind = tuple[str, str, str, Spec]  # the stage, method, problem and settings of a run


@dataclass(frozen=True)
class Task:
    stage: str
    method: str
    repeat: int
    spec: Spec  # the settings of this run, and no others; plain JSON
    problem: str = ""
    needs: str | None = None  # the key of the run whose mask this one takes
    among: tuple[str, ...] = ()  # the keys of the fine-tuned runs among which this one chooses
    key: str = field(default="", compare=False)

    @property
    def finetuned(self) -> bool:
        return self.stage == "finetune" or bool(self.among)

    def __str__(self) -> str:
        which = "on all the data" if self.repeat == EVERYTHING else f"repeat {self.repeat}"
        return " ".join(
            filter(None, [self.stage, self.method if self.method != self.stage else "", self.problem, which])
        )


def plan(study: Study, inputs: str, backbones: Mapping[str, str] | None = None) -> list[Task]:
    """Repeat by repeat, so that an unfinished study has whole repeats.

    `inputs` identifies the data, and `backbones` each backbone's weights and preprocessing.
    """
    tasks: list[Task] = []
    kinds = _kinds(study, images=bool(backbones))
    for repeat in [*range(study.repeats), EVERYTHING]:
        keys: dict[tuple[str, str], str] = {}
        for stage, method, problem, spec in kinds if repeat != EVERYTHING else _for_the_model(kinds):
            needs = keys.get(("select", method.partition("+")[2])) if stage == "tune" else None
            among = tuple(keys["finetune", name] for name in spec.get("among", []))
            task = Task(stage, method, repeat, spec, problem, needs, among)
            text = json.dumps([vars(task), study.seed, study.split, inputs, _sees(task, study, backbones)], default=str)
            keys[stage, method] = hashlib.sha256(text.encode()).hexdigest()[:24]
            tasks.append(replace(task, key=keys[stage, method]))
    return tasks


def _for_the_model(kinds: list[Kind]) -> list[Kind]:
    """Stage `final`, and the fine-tuned runs among which it chooses."""
    needed: list[Kind] = []
    for kind in reversed(kinds):
        wanted = [name for *_, spec in needed for name in spec.get("among", [])]
        if kind[0] == "final" or (kind[0] == "finetune" and kind[1] in wanted):
            needed.insert(0, kind)
    return needed


def _sees(task: Task, study: Study, backbones: Mapping[str, str] | None) -> list[Any]:
    """The backbones and views of this run alone, so that adding a backbone to a study keeps the others' runs."""
    if not backbones or task.among:
        return []
    views = [study.features.views, study.features.augment] if study.features.views and not task.finetuned else []
    return [backbones[name] for name in task.spec.get("backbones", study.main_backbones)] + views


def _kinds(study: Study, images: bool) -> list[Kind]:
    """The runs of one repeat."""
    kinds: list[Kind] = []
    if functions := study.functions:
        efforts = {method.name: _effort(functions, method) for method in functions.searchers}
        for number, size, name in product(dict.fromkeys(functions.ids), dict.fromkeys(functions.dimensions), efforts):
            spec = {"function": [number, size, functions.instance], "effort": efforts[name]}
            kinds.append(("functions", name, f"f{number:02}-d{size:02}", spec))
    if stage := study.backbone:
        kinds += [("backbone", name, "", {"backbones": name.split("+"), "head": stage.head}) for name in stage.compare]
    if select := study.select:
        kinds += [("select", name, "", _masking(select, name) | {"head": select.head}) for name in select.methods]
    if tune := study.tune:
        kinds += [("tune", name, "", _tuning(tune, name.partition("+")[0])) for name in study.methods["tune"]]
    if finetune := study.finetune:
        kinds += [("finetune", name, "", _finetuning(finetune, name)) for name in finetune.methods]
    if (final := study.final) and final.finetuned and finetune:
        kinds.append(
            ("final", "final", "", {"among": finetune.methods if "best" in final.finetuned else final.finetuned})
        )
    elif final:
        masks = study.masks.model_copy(update={"evaluations": final.evaluations})
        alone = study.main_backbones if images and study.main_backbones[1:] else ["all"]
        fixed = {"all": ["all"], "each": alone}
        spec = {
            "masks": {
                name: {} if given in fixed else _masking(masks, name)
                for given in final.features
                for name in fixed.get(given, [given])
            }
        }
        pinned = {"tuner": final.tuner, "tuning": _tuning(tune, final.tuner)} if tune and final.tuner else None
        kinds.append(("final", "final", "", spec | (pinned or {"heads": final.heads})))
    return kinds


def _masking(select: Select, name: str) -> Spec:
    options = select.model_dump(include=set(MaskOptions.model_fields))
    spec: Spec = {"scorer": source_digest(select.scorer)}
    if name in ("all", "correlation"):
        options |= MaskOptions().model_dump(include={"start", "max_features", "transfer"})
        return spec | {"options": options} | ({"correlation": select.correlation} if name == "correlation" else {})
    method = select.method(name) if name in select.names else MaskMethod.model_validate(name)
    options |= method.model_dump(include=set(options), exclude_none=True)
    transfer = source_digest(options["transfer"])
    return spec | {"options": options, "transfer": transfer, "effort": _effort(select, method)}


def _tuning(tune: Tune, name: str) -> Spec:
    spec = {"options": tune.model_dump(include=set(TuningOptions.model_fields))}
    return spec if name == "untuned" else spec | {"effort": _effort(tune, tune.method(name))}


def _finetuning(stage: Finetune, name: str) -> Spec:
    spec: Spec = {"settings": stage.fixed, "refit": stage.refit}
    if name in stage.backbones:
        return spec | {"backbones": [name]}
    if name == JOINED and stage.join:
        return spec | {"among": stage.backbones, "join": stage.join}
    search = {"space": stage.searched, "effort": _effort(stage, stage.method(name))}
    return spec | search | {"backbones": stage.backbones, "asha": stage.most_epochs if stage.asha else None}


def _effort(stage: Searches, method: Method) -> Spec:
    return {
        "searcher": method.algorithm,
        "evaluations": stage.evaluations,
        "population": method.population or stage.population,
        "parameters": dict(sorted(method.parameters.items())),
        "source": source_digest(method.algorithm),
    }
