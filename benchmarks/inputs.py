"""What the benchmarks share: data as rows with the protocol's splits, the command line, and Markdown tables.

DATA is a table, a folder of images, which become MobileNetV3 features, or one of the names in GENERATED.
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from launch.study.reading import read_study
from launch.subject import Subject
from launch.work import Material
from mpoxray.data.dataset import Table
from mpoxray.data.load import load_dataset
from mpoxray.features.backbone import Backbone
from mpoxray.storage import scratch
from mpoxray.training import Trainer

GENERATED = {
    "usual": {"n_samples": 770, "n_features": 1024, "n_informative": 30, "n_redundant": 300, "n_classes": 4},
    "wide": {"n_samples": 60, "n_features": 7000, "n_informative": 5, "n_redundant": 50},
    "tall": {"n_samples": 25_000, "n_features": 10, "n_informative": 5},
    "large": {"n_samples": 7700, "n_features": 1024, "n_informative": 30, "n_redundant": 300, "n_classes": 4},
    "many": {"n_samples": 1500, "n_features": 100, "n_informative": 15, "n_classes": 30, "class_sep": 2},
    "uneven": {"n_samples": 1000, "n_features": 200, "n_informative": 10, "weights": [0.95]},
}


def as_file(source: Path, folder: Path) -> Path:
    """The source itself, or the generated table of that name."""
    if str(source) not in GENERATED:
        return source
    values, labels = make_classification(**GENERATED[str(source)], random_state=0)
    np.savez(file := folder / f"{source}.npz", X=values, label=labels)
    return file


def material(source: Path, repeats: int = 30) -> Material:
    study = read_study(None, [f"repeats={repeats}"])
    with scratch() as folder:
        dataset = load_dataset(as_file(source, folder), study.data)
    if isinstance(dataset.content, Table):
        values = dataset.content.values
    else:
        backbone, paths = Backbone.pretrained("mobilenetv3-small", 224), dataset.content.paths
        values = np.concatenate([backbone.embed(paths[start : start + 16]) for start in range(0, len(paths), 16)])
    return Subject(study, dataset, None).material(values)


def held_out_accuracy(data: Material, repeat: int, mask: np.ndarray, head: str) -> float:
    held, classifier = data.rows.take(data.tests[repeat]), Trainer(data.training(repeat), mask, 0).fit(head, {})
    return held.shares() @ (classifier.raw(held.values).argmax(axis=1) == held.labels)


def timed_command(*command: object) -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def timed_study(data: Path, out: Path, settings: list[str]) -> float:
    """The seconds of a whole `mpoxray run`."""
    program = Path(sys.executable).with_name("mpoxray")
    return timed_command(program, "run", f"--data={data}", f"--out={out}", *(f"--set={each}" for each in settings))


def print_table(table: pd.DataFrame) -> None:
    rows = [[table.index.name or "", *table.columns], ["---"] + ["--:"] * table.shape[1], *table.itertuples()]
    print("".join(f"| {' | '.join(map(str, row))} |\n" for row in rows), flush=True)
