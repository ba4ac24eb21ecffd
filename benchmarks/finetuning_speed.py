"""A fine-tuning search as a whole command, beside Ray Tune and Ray Train with a plain timm loop.

    python benchmarks/finetuning_speed.py IMAGES [--backbone resnet18] [--size 128] [--epochs 2] [--candidates 7]

A random search sets the learning rate and the unfrozen share, beside one training at the defaults. The peer gets the
same candidates and rows: a Tune trial for each core drives a one-worker TorchTrainer, in float32. Ours is in bfloat16
where its check passes. It starts from an empty cache, and also groups the images, scores the winner on the test items
and writes the report.
"""

import argparse
import os
import pickle
import sys
from pathlib import Path

import numpy as np
import timm
import torch
from inputs import timed_command, timed_study
from ray import train, tune
from ray.train.torch import TorchTrainer, prepare_model
from torch.utils.data import DataLoader
from training_speed import BATCH, Files

from launch.cluster import embedded
from launch.study.plan import plan
from launch.study.reading import read_study
from launch.subject import Subject
from launch.work import Order
from mpoxray.data.load import load_dataset
from mpoxray.features.names import SHORT_NAMES
from mpoxray.finetuning.frozen import freeze
from mpoxray.splits import Folds
from mpoxray.storage import scratch
from searchers.space import Space

PARTS = ("train", "validation")
SPACE = "{learning_rate: {log: [1e-4, 1e-2]}, unfrozen: {uniform: [0.25, 1]}}"


def peer(job: dict, storage: str) -> None:
    def loop(config: dict) -> None:
        model = timm.create_model(job["backbone"], True, num_classes=job["classes"])
        freeze(model, config["unfrozen"])
        learning, held = (Files(*job[part], model.pretrained_cfg, part == "train", job["size"]) for part in PARTS)
        model = prepare_model(model).eval()  # batch norm is frozen, as ours is
        optimiser = torch.optim.AdamW(
            [each for each in model.parameters() if each.requires_grad], config["learning_rate"]
        )
        for _ in range(job["epochs"]):
            for images, labels in DataLoader(learning, BATCH, shuffle=True):
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(model(images), labels).backward()
                optimiser.step()
            with torch.no_grad():
                wrong = sum((model(images).argmax(1) != labels).sum() for images, labels in DataLoader(held, BATCH))
            train.report({"error": wrong.item() / len(held)})

    def drive(config: dict) -> None:
        place = train.RunConfig(name=tune.get_context().get_trial_id(), storage_path=storage)
        TorchTrainer(loop, train_loop_config=config["candidate"], run_config=place).fit()

    with embedded() as cluster:
        results = tune.Tuner(
            # A driver holds no core, so that every core trains.
            tune.with_resources(drive, tune.PlacementGroupFactory([{"memory": 2**20}])),
            param_space={"candidate": tune.grid_search(job["candidates"])},
            tune_config=tune.TuneConfig(max_concurrent_trials=cluster.cpus),
            run_config=tune.RunConfig(storage_path=storage, verbose=0),
        ).fit()
        assert not results.errors, results.errors[0]


def peers_job(images: Path, settings: list[str]) -> dict:
    """The candidates and rows of our own search."""
    study = read_study(None, settings)
    dataset, task, stage = load_dataset(images, study.data), plan(study, "")[-1], study.finetune
    rows = Subject(study, dataset, None).plain_material(np.arange(len(dataset.items))[:, None]).training(0)
    order, space = Order(task, study.seed), Space.parse(stage.searched)
    held = Folds.make(rows, "holdout", order.shared_seed).validated
    parts = [rows.take(~held), rows.take(held)]
    points = order.effort(task.spec["effort"], task.stage, task.method).create(space.dimensions).ask()
    return {
        "backbone": SHORT_NAMES.get(stage.backbones[0], stage.backbones[0]),
        "classes": rows.classes,
        "size": study.features.size,
        "epochs": stage.epochs,
        "candidates": [{"learning_rate": stage.learning_rate, "unfrozen": stage.unfrozen}, *map(space.decode, points)],
        **{
            name: ([dataset.content.paths[int(item)] for item in part.values[:, 0]], part.labels.tolist())
            for name, part in zip(PARTS, parts, strict=True)
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", type=Path)
    parser.add_argument("--backbone", default="resnet18")
    parser.add_argument("--size", type=int, default=128)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--candidates", type=int, default=7)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        return peer(pickle.loads(options.images.read_bytes()), str(options.images.parent))
    search = f"searchers: random, evaluations: {options.candidates}, population: {options.candidates}, space: {SPACE}"
    stage = f"finetune={{backbones: {options.backbone}, epochs: {options.epochs}, refit: false, {search}}}"
    settings = ["repeats=1", "select=null", "tune=null", "final=null", f"features.size={options.size}", stage]
    with scratch() as folder:
        os.environ.update(MPOXRAY_CACHE=str(folder / "cache"), PYTHONPATH=str(Path(__file__).resolve().parent))
        ours = timed_study(options.images, folder / "study", settings)
        (job := folder / "job.pickle").write_bytes(pickle.dumps(peers_job(options.images.resolve(), settings)))
        theirs = timed_command(sys.executable, __file__, job, "--peer")
    print(f"mpoxray {ours:.0f} s, Tune and Train {theirs:.0f} s, ratio {theirs / ours:.1f}")


if __name__ == "__main__":
    main()
