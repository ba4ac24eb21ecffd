"""Stage `finetune` from its first check to its last checkpoint."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import ray
from ray import tune

from launch.cluster import Cluster
from launch.dispatch import run_tuner
from launch.finetuning.agenda import Agenda
from launch.finetuning.resources import allot, describe, require_shared
from launch.finetuning.training import Supplies
from launch.finetuning.trial import Depot, finetune
from launch.folder import digest
from launch.ledger import Ledger
from launch.progress import Meter, messages
from launch.study.plan import Task
from launch.subject import Subject
from launch.workers import nodes
from mpoxray.data.dataset import Images
from mpoxray.data.wording import counted
from mpoxray.features.decoding import Decoding, Pixels


class Finetuning:
    """Made before any stage works: it takes its runs from the ledger, and refuses what the cluster cannot do."""

    def __init__(self, subject: Subject, ledger: Ledger, cluster: Cluster) -> None:
        assert subject.study.finetune
        self.subject, self.stage, self.ledger, self.cluster = subject, subject.study.finetune, ledger, cluster
        self.tasks = [task for task in ledger.ready if task.finetuned]
        for task in self.tasks:
            ledger.ready.remove(task)
        self.trainings = sum(map(_trainings, self.tasks))
        population = self.stage.population
        at_once = sum(population if "effort" in task.spec else not task.among for task in self.tasks)
        self.crew, self.slots = allot(self.stage, cluster, [node["Resources"] for node in nodes()], max(1, at_once))
        self.storage = ledger.folder.path.resolve() / "checkpoints"
        if self.stage.storage:  # studies may share it
            self.storage = Path(self.stage.storage).expanduser().resolve() / f"mpoxray-{digest(str(self.storage))}"
        require_shared(self.storage)
        messages.print(
            f"Fine-tuning means {counted(self.trainings, 'training')} of up to {self.stage.most_epochs} epochs, "
            f"{min(self.slots, max(1, at_once))} at a time, each on {describe(self.crew)}."
        )
        if self.stage.asha and self.stage.searchers:
            messages.print("ASHA's cuts depend on timing, so this stage is not reproducible.")

    def run(self, meter: Meter) -> None:
        keys = {task.key for task in self.tasks}
        for folder in self.storage.iterdir():  # of runs that the study no longer plans
            if folder.name not in keys:
                shutil.rmtree(folder, ignore_errors=True)
        if self.trainings:
            self._train(meter)
        else:  # only `final` is left, which chooses among stored runs
            Agenda(self.tasks, self.ledger, self.storage, 1).suggest("")
        with suppress(OSError):
            self.storage.rmdir()

    def _train(self, meter: Meter) -> None:
        depot = self._depot(meter)
        reserve = depot.in_place and not self.cluster.joined  # a trial that waits keeps Tune from giving up an actor
        agenda = Agenda(self.tasks, self.ledger, self.storage, self.slots + reserve)

        def show(note: str) -> None:
            self.ledger.changed()
            meter("trainings", agenda.trained, self.trainings, note)
            meter.log()

        agenda.changed, self.ledger.workers, self.ledger.cores_each = (
            show,
            self.slots,
            self.crew.workers * self.crew.cpus,
        )
        # A trial that only drives Ray Train holds no core, or it would wait for ever for those of its workers.
        driver = (
            {"CPU": float(self.crew.cpus)} if depot.in_place else {f"node:{ray.util.get_node_ip_address()}": 0.0001}
        )
        trainable = tune.with_resources(
            tune.with_parameters(finetune, depot=depot), tune.PlacementGroupFactory([driver])
        )
        run_tuner(trainable, agenda, [])

    def _depot(self, meter: Meter) -> Depot:
        subject, images = self.subject, self.subject.dataset.content
        assert subject.extraction and isinstance(images, Images)
        decoding, backbones = subject.extraction.decoding, subject.extraction.backbones
        material = subject.plain_material(np.arange(len(images.paths))[:, None])
        return Depot(
            Supplies(material, decoding.colours, self.stage.checkpoint_seconds),
            {name: ray.put(backbones[name]) for name in self.stage.backbones},
            ray.put(_decode(images, decoding, self.cluster.cpus, meter)),
            self.crew,
            self.storage,
        )


def _trainings(task: Task) -> int:
    return 0 if task.stage == "final" else task.spec.get("effort", {}).get("evaluations", 1) + task.spec["refit"]


def _decode(images: Images, decoding: Decoding, threads: int, meter: Meter) -> Pixels:
    """Once for every training of the study."""
    pixels = np.empty((len(images.paths), decoding.size, decoding.size, 3), np.uint8)
    with ThreadPoolExecutor(min(threads, 16)) as pool:
        for row, image in enumerate(pool.map(decoding.pixels, ([path] for path in images.paths))):
            pixels[row] = image[0]
            meter.step("decoding", row + 1, len(pixels))
    return pixels
