"""The size of each exported file, its agreement with the original, and the 8-bit file's held-out accuracy.

    python benchmarks/export_fidelity.py STUDY [--repeats N]

STUDY is a finished study of images with a frozen backbone and no blend, and its data is in place. The model has seen
every image, so it can show agreement only. For accuracy, the head that each repeat chose is fitted again to that
repeat's training part, exported, and scored on its test part. The TFLite figures need the extra `tflite`.
"""

import argparse
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import mpoxray
from launch.folder import StudyFolder
from launch.results import Results
from mpoxray.data.dataset import DataOptions, Dataset
from mpoxray.data.load import load_dataset
from mpoxray.export.exporting import export, find_format
from mpoxray.inputs import Batch, batches
from mpoxray.predictor import Predictor
from mpoxray.rows import Rows
from mpoxray.training import Trainer


def held_out(model: Predictor, results: Results, dataset: Dataset, inputs: list[Batch], repeats: int) -> None:
    pixels = np.concatenate([batch.values for batch in inputs])
    features = np.block([[backbone.embed_pixels(batch.values) for backbone in model.backbones] for batch in inputs])
    rows, scores = Rows.plain(features, dataset.labels, dataset.groups), []
    for run in [run for run in results.runs if run.stage == "final"][:repeats]:
        test = results.held_out[run.repeat]
        tested = np.isin(dataset.items, test.items)
        settings = {key: each for key, each in run.settings.items() if key not in ("features", "head")}
        trainer = Trainer(rows.take(~tested & np.isin(dataset.roles, ["pool", "test"])), run.mask, run.seed)
        refitted = Predictor(trainer.fit(run.settings["head"], settings), model.classes, list(model.backbones), [])
        content = export(refitted, "tflite", inputs[:2], quantise=True).content
        outputs = (
            refitted.classifier.probabilities(features[tested]),
            find_format("tflite").open(content)(pixels[tested]),
        )
        scores.append([np.average(each.argmax(axis=1) == test.labels, weights=test.weights) for each in outputs])
        print(
            f"repeat {run.repeat}, {run.settings['head']}: study {run.metrics['accuracy']:.4f}, "
            f"refitted {scores[-1][0]:.4f}, 8-bit {scores[-1][1]:.4f} ({len(content):,} bytes)",
            flush=True,
        )
    print("held-out accuracy: original {:.4f}, 8-bit TFLite {:.4f}".format(*np.mean(scores, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    model, results = mpoxray.load(arguments.study), StudyFolder(arguments.study).results()
    dataset = load_dataset(results.study["source"][0], DataOptions(**results.study["data"]))
    inputs, has_extra = list(batches(model, dataset.content.paths)), bool(find_spec("litert_torch"))
    for kind, quantise in [("onnx", False), *([("tflite", False), ("tflite", True)] if has_extra else [])]:
        done = export(model, kind, inputs, quantise)
        print(f"{kind}, {'8-bit' if quantise else 'float'}: {len(done.content):,} bytes; {done.agreement}", flush=True)
    if has_extra and arguments.repeats:
        held_out(model, results, dataset, inputs, arguments.repeats)


if __name__ == "__main__":
    main()
