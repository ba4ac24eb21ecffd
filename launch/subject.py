"""A data set under a study's protocol: its splits, its rows, and what identifies it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from launch.cluster import Cluster
from launch.folder import StudyFolder, digest
from launch.progress import Meter
from launch.results import HeldOut, Results, Run
from launch.spreadsheet import csv_text
from launch.study.schema import Study
from launch.work import Material
from mpoxray.data.dataset import Dataset, Table
from mpoxray.errors import InputError
from mpoxray.rows import Bits, Floats, Rows
from mpoxray.selection.correlation import correlations
from mpoxray.splits import outer_tests

if TYPE_CHECKING:
    from launch.extraction import Extraction
    from launch.finetuning.stage import Finetuning
    from launch.ledger import Ledger

MOST_CORRELATED = 40  # columns that a heat map can show


@dataclass(frozen=True)
class Subject:
    study: Study
    dataset: Dataset
    extraction: "Extraction | None"

    def __post_init__(self) -> None:
        if isinstance(self.dataset.content, Table) and (self.study.backbone or self.study.finetune):
            raise InputError(
                "The stages backbone and finetune take images, and this data is a table. "
                "Choose another recipe, or set them to null."
            )

    @cached_property
    def tests(self) -> Bits:
        return outer_tests(self.dataset, self.study.repeats, self.study.split == "fixed", self.study.seed)

    @property
    def usable(self) -> Bits:
        return np.isin(self.dataset.roles, ["pool", "test"])

    @cached_property
    def weights(self) -> Floats:
        """Copies of one photograph, in one role, share a weight of 1."""
        roles = np.unique(self.dataset.roles, return_inverse=True)[1]
        shared = self.dataset.originals * (roles.max() + 1) + roles
        return 1 / np.bincount(shared)[shared]

    @cached_property
    def fingerprint(self) -> dict[str, Any]:
        dataset = self.dataset
        return {
            "items": len(dataset.items),
            "classes": dataset.classes,
            "content": dataset.fingerprint,
            "groups": digest(dataset.groups.tolist(), dataset.roles.tolist(), dataset.originals.tolist()),
            "seed": self.study.seed,
            "split": self.study.split,
        }

    @property
    def inputs(self) -> str:
        return digest(self.fingerprint, self.dataset.positive)

    @property
    def backbone_keys(self) -> dict[str, str]:
        return self.extraction.keys if self.extraction else {}

    def values(self, cluster: Cluster, meter: Meter) -> np.ndarray:
        """A table's encoded columns, or the features of the images."""
        if isinstance(content := self.dataset.content, Table):
            return content.values
        assert self.extraction
        return self.extraction.features(content, cluster, meter)

    def material(self, values: np.ndarray) -> Material:
        """From what `values` gave."""
        if not self.extraction:
            return self.plain_material(values)
        views, columns = np.split(values, len(values) // len(self.dataset.items)), self.extraction.columns()
        main = sum(len(columns[name]) for name in self.study.main_backbones)  # these come first
        names = "+".join(self.study.methods.get("backbone", [])).split("+")
        compared = {name: [view[:, columns[name]] for view in views] for name in columns if name in names}
        material = self.plain_material(views[0][:, :main])
        return replace(material, views=[view[:, :main] for view in views[1:]], compared=compared, owned=columns)

    def plain_material(self, values: np.ndarray) -> Material:
        dataset = self.dataset
        rows = replace(Rows.plain(values, dataset.labels, dataset.groups), weights=self.weights)
        if isinstance(dataset.content, Table):
            rows = replace(rows, sources=dataset.content.sources)
        return Material(rows, self.usable, self.tests, dataset.roles == "external", dataset.positive)

    def finetuning(self, ledger: "Ledger", cluster: Cluster) -> "Finetuning | None":
        """Takes the fine-tuning that is left to do out of the ledger's queue, if there is any."""
        if not any(task.finetuned for task in ledger.ready):
            return None
        from launch.finetuning.stage import Finetuning

        return Finetuning(self, ledger, cluster)

    def write_splits(self, folder: StudyFolder) -> None:
        items, groups, usable = self.dataset.items, self.dataset.groups.tolist(), np.flatnonzero(self.usable).tolist()
        rows = (
            (repeat, items[item], groups[item], "test" if test[item] else "train")
            for repeat, test in enumerate(self.tests.tolist())
            for item in usable
        )
        folder.write("splits.csv", csv_text(["repeat", "item", "group", "role"], rows))

    def describe(self, results: Results) -> Results:
        dataset, content, usable = self.dataset, self.dataset.content, self.usable
        if isinstance(content, Table):
            results = replace(results, columns=[column.name for column in content.columns])
            if "correlation" in results.methods.get("select", []) and len(content.columns) <= MOST_CORRELATED:
                training = self.material(content.values).training(0)
                results = replace(results, correlations=correlations(training, dataset.positive))
        return replace(
            results,
            fixed_test=self.study.split == "fixed" or "test" in dataset.roles,
            held_out=[self._held_out(test) for test in self.tests],
            classes=dict(zip(dataset.classes, np.bincount(dataset.labels[usable]).tolist(), strict=True)),
            positive=None if dataset.positive is None else dataset.classes[dataset.positive],
            findings=dataset.findings,
        )

    def _held_out(self, test: Bits) -> HeldOut:
        dataset, training = self.dataset, int((self.usable & ~test).sum())
        items = [dataset.items[item] for item in np.flatnonzero(test)]
        return HeldOut(dataset.labels[test], dataset.groups[test], self.weights[test], training, items)

    def save_model(self, run: Run, folder: Path) -> None:
        from mpoxray.classifier import Classifier
        from mpoxray.features.backbone import Backbone
        from mpoxray.predictor import Predictor, assemble

        classes, content, features = self.dataset.classes, self.dataset.content, self.study.features
        if "backbone" in run.settings:  # fine-tuned, so its state holds the backbones too
            empty = [Backbone(name, features.size, features.pooling) for name in run.settings["backbone"].split("+")]
            predictor = assemble(run.settings["head"], {}, run.state, classes, empty, [], features.colours)
        else:
            settings = {key: each for key, each in run.settings.items() if key not in ("features", "head")}
            backbones, kept = (
                self.extraction.needed(run.state["columns"]) if self.extraction else ([], run.state["columns"])
            )
            classifier = Classifier(run.settings["head"], settings, run.state | {"columns": kept})
            columns = content.columns if isinstance(content, Table) else []
            predictor = Predictor(classifier, classes, backbones, columns, features.colours if backbones else None)
        predictor.save(folder)
