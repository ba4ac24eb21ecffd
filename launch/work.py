"""What one run does. Plain functions: Ray only decides where they are called."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from launch.results import Run
from launch.study.plan import EVERYTHING, Spec, Task
from mpoxray import metrics
from mpoxray.functions import bbob
from mpoxray.rows import Bits, Floats, Indices, Rows
from mpoxray.search import Effort
from mpoxray.selection.correlation import correlation_filter
from mpoxray.selection.search import MaskOptions, MaskProblem, Selection
from mpoxray.splits import derive_seed
from mpoxray.training import Trainer
from mpoxray.tuning import Tuned, TuningOptions, TuningProblem
from searchers import Searcher

if TYPE_CHECKING:
    from mpoxray.classifier import Classifier


@dataclass(frozen=True)
class Material:
    """The rows of all items, and the part that each plays."""

    rows: Rows
    usable: Bits  # neither left out nor external
    tests: Bits  # repeats × items
    external: Bits
    positive: int | None
    views: Sequence[Floats] = ()  # for each augmented view, the values of all items
    compared: Mapping[str, Sequence[NDArray]] = field(default_factory=dict)  # by backbone: its values, then its views'
    owned: Mapping[str, Indices] = field(default_factory=dict)  # by backbone: its columns in `rows`

    def training(self, repeat: int) -> Rows:
        """A view shares its original's group, and so its inner fold. It is learnt from, but never scored."""
        items = self.usable if repeat == EVERYTHING else self.usable & ~self.tests[repeat]
        rows = self.rows.take(items)
        if not self.views:
            return rows
        viewed = rows.take(np.tile(np.arange(len(rows)), 1 + len(self.views)))
        viewed.values[len(rows) :], viewed.weights[len(rows) :] = np.vstack([view[items] for view in self.views]), 0
        return viewed

    def of_backbones(self, names: list[str]) -> "Material":
        values, *views = (
            np.hstack(parts, dtype=float) for parts in zip(*map(self.compared.__getitem__, names), strict=True)
        )
        return replace(self, rows=replace(self.rows, values=values, sources=np.arange(values.shape[1])), views=views)


@dataclass(frozen=True)
class Order:
    """A task, with what earlier runs hand to it."""

    task: Task
    seed: int  # the study's
    mask: Bits | None = None
    replay: Sequence[float] = ()
    progress: Callable[[Searcher], None] | None = None

    def seed_of(self, stage: str, method: str) -> int:
        return derive_seed(self.seed, stage, method, self.task.repeat)

    @property
    def shared_seed(self) -> int:
        """Of the inner folds and the networks' starts, which all methods of a repeat share."""
        return self.seed_of("inner", "")

    def effort(self, spec: Spec, stage: str, method: str) -> Effort:
        effort = Effort(
            **{key: each for key, each in spec.items() if key != "source"}, seed=self.seed_of(stage, method)
        )
        # `final` makes several searches, so one list of losses cannot resume it.
        return replace(effort, replay=self.replay, progress=self.progress) if stage == self.task.stage else effort


def perform(order: Order, material: Material | None) -> Run:
    task = order.task
    blank = Run(task.stage, task.method, task.repeat, order.seed_of(task.stage, task.method), task.problem)
    if material is None:
        started = time.perf_counter()
        return replace(blank, **_function(order), seconds=time.perf_counter() - started)
    import mpoxray.classifier  # noqa: F401  # loading torch is no part of a run's time

    started = time.perf_counter()
    if task.stage == "backbone":
        material = material.of_backbones(task.spec["backbones"])
    # A stage is handed the training rows and nothing else.
    stage = partial(_final, owned=material.owned) if task.stage == "final" else STAGES[task.stage]
    classifier, found = stage(order, material.training(task.repeat))
    found |= {"n_features": len(classifier.columns) if "mask" not in found else int(found["mask"].sum())}
    if task.repeat == EVERYTHING:
        found["state"] = {name: tensor.numpy() for name, tensor in classifier.state_dict().items()}
    else:
        found |= held_out(classifier.probabilities, material, task.repeat)
    return replace(blank, **found, history=classifier.history, seconds=time.perf_counter() - started)


def held_out(probabilities: Callable[[Floats], NDArray], material: Material, repeat: int) -> dict[str, Any]:
    def score(items: Bits) -> tuple[np.ndarray, dict[str, float]]:
        rows = material.rows.take(items)
        chances = probabilities(rows.values).astype(np.float32)
        return chances, metrics.score(rows.labels, chances, rows.weights, material.positive)

    chances, scores = score(material.tests[repeat])
    external = score(material.external)[1] if material.external.any() else {}
    return {"probabilities": chances, "metrics": scores, "external": external}


def _function(order: Order) -> dict[str, Any]:
    task = order.task
    effort = order.effort(task.spec["effort"], task.stage, task.method)
    searcher = effort.create(task.spec["function"][1])
    effort.spend(searcher, bbob(*task.spec["function"]))
    curve = np.minimum.accumulate(searcher.losses)
    return {"fitness": searcher.best_loss, "losses": curve, "evaluations": searcher.spent}


def _searched(found: Selection | Tuned) -> dict[str, Any]:
    return {"fitness": found.fitness, "error": found.error, "losses": found.losses, "evaluations": len(found.losses)}


def _choose_mask(order: Order, name: str, spec: Spec, rows: Rows) -> Selection:
    problem = MaskProblem(rows, MaskOptions(**spec["options"]), order.shared_seed)
    if "effort" in spec:
        return problem.search(order.effort(spec["effort"], "select", name))
    return problem.rate(correlation_filter(rows, spec.get("correlation", 0)))  # at 0 every column passes


def _choose_settings(order: Order, name: str, spec: Spec, rows: Rows, mask: Bits) -> Tuned:
    problem = TuningProblem(rows, mask, TuningOptions(**spec["options"]), order.shared_seed)
    return problem.search(order.effort(spec["effort"], "tune", name)) if "effort" in spec else problem.untuned()


def _backbone(order: Order, rows: Rows) -> tuple["Classifier", dict[str, Any]]:
    options = TuningOptions(model=order.task.spec["head"], validation="cv")
    tuned = TuningProblem(rows, np.ones(rows.bits, dtype=bool), options, order.shared_seed).untuned()
    return tuned.classifier, _searched(tuned)


def _select(order: Order, rows: Rows) -> tuple["Classifier", dict[str, Any]]:
    found = _choose_mask(order, order.task.method, order.task.spec, rows)
    classifier = Trainer(rows, found.mask, order.shared_seed).fit(order.task.spec["head"], {})
    return classifier, _searched(found) | {"mask": found.mask}


def _tune(order: Order, rows: Rows) -> tuple["Classifier", dict[str, Any]]:
    mask = np.ones(rows.bits, dtype=bool) if order.mask is None else order.mask
    tuned = _choose_settings(order, order.task.method, order.task.spec, rows, mask)
    return tuned.classifier, _searched(tuned) | {"mask": mask, "settings": tuned.classifier.settings.model_dump()}


def _final(order: Order, rows: Rows, owned: Mapping[str, Indices]) -> tuple["Classifier", dict[str, Any]]:
    from mpoxray.final import Winner, choose

    def masker(name: str, part: Rows) -> Bits:
        if spec["masks"][name]:
            return _choose_mask(order, name, spec["masks"][name], part).mask
        return np.ones(part.bits, bool) if name == "all" else np.isin(np.arange(part.bits), owned[name])

    spec = order.task.spec
    if "tuner" in spec:
        (features,) = spec["masks"]
        mask, name = masker(features, rows), f"{spec['tuner']}+{features}".removesuffix("+all")
        tuned = _choose_settings(order, name, spec["tuning"], rows, mask)
        won = Winner(features, mask, tuned.classifier, tuned.error)
    else:
        won = choose(rows, {name: partial(masker, name) for name in spec["masks"]}, spec["heads"], order.shared_seed)
    settings = {"features": won.features, "head": won.classifier.head} | won.classifier.settings.model_dump()
    return won.classifier, {"fitness": won.error, "error": won.error, "mask": won.mask, "settings": settings}


STAGES = {"backbone": _backbone, "select": _select, "tune": _tune}
