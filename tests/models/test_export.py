import io
import json
import sys
import zipfile
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from mpoxray.classifier import Classifier
from mpoxray.data.dataset import Column
from mpoxray.errors import InputError
from mpoxray.export import exporting
from mpoxray.export.exporting import export, find_format
from mpoxray.export.portable import Portable
from mpoxray.final import choose
from mpoxray.heads import HEADS
from mpoxray.predictor import Predictor, load
from mpoxray.rows import Rows

needs_extra = pytest.mark.skipif(not find_spec("litert_torch"), reason="the extra `tflite` is not installed")
formats = pytest.mark.parametrize("kind", ["onnx", pytest.param("tflite", marks=needs_extra)])


@pytest.fixture(scope="module")
def symptoms(tmp_path_factory):
    """Few distinct rows, so that neighbours tie all the time."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"fever": rng.integers(0, 2, 150), "days": rng.integers(0, 9, 150), "unused": 1.5})
    table["site"] = rng.choice(["arm", "face", "leg"], len(table))
    table["label"] = np.where(table.fever + table.days / 8 + rng.normal(0, 0.5, len(table)) > 1, "=1+1", "né")
    table.loc[::13, "days"] = None
    path = tmp_path_factory.mktemp("symptoms") / "symptoms.csv"
    table.to_csv(path, index=False)
    return path


def about(kind, content):
    if kind == "tflite":
        return json.loads(zipfile.ZipFile(io.BytesIO(content)).read("about.json"))
    import onnx

    return {entry.key: json.loads(entry.value) for entry in onnx.load_from_string(content).metadata_props}


@formats
@pytest.mark.parametrize("head", HEADS)
def test_every_head_exports_with_its_mask_blanks_and_ties(kind, head, symptoms, fit_table):
    model, dataset = fit_table(symptoms, head, drop="unused")
    content, values = export(model, kind).content, dataset.content.values
    run = find_format(kind).open(content)
    np.testing.assert_allclose(run(values.astype(np.float32)), model.classifier.probabilities(values), atol=1e-4)
    assert about(kind, content)["labels"] == dataset.classes
    assert [column["used"] for column in about(kind, content)["columns"]] == [True, True, False, True]
    assert model.classifier.mean.dtype == torch.float64


@formats
def test_a_blend_is_saved_and_exported(kind, tmp_path):
    values = np.random.default_rng(0).normal(size=(120, 2))
    maskers = {name: lambda _, name=name: np.array(["a", "b"]) == name for name in "ab"}
    won = choose(Rows.plain(values, values.sum(axis=1) > 0), maskers, ["svm", "blend"], 0)
    Predictor(won.classifier, ["no", "yes"], [], [Column(name, "number") for name in "ab"]).save(tmp_path)
    run = find_format(kind).open(export(model := load(tmp_path), kind).content)
    assert model.classifier.head == "blend"
    np.testing.assert_allclose(run(values.astype(np.float32)), won.classifier.probabilities(values), atol=1e-4)


@formats
def test_one_file_goes_from_pixels_to_probabilities(kind, image_model, drawn_images, command, tmp_path):
    model, out = image_model("svm"), tmp_path / f"model.{kind}"
    model.save(tmp_path / "model")
    printed = command("export", tmp_path / "model", "--format", kind, "--out", out, "--check", drawn_images)
    assert "label on 45 of 45 items" in printed.out and not printed.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", out.name]
    assert b"site-packages" not in out.read_bytes()
    file = drawn_images / "pustules" / "pustules-3.png"
    found = find_format(kind).open(out.read_bytes())(np.array(Image.open(file))[None])
    np.testing.assert_allclose(found, model.predict(file).iloc[:, 2:], atol=1e-4)


@formats
def test_two_backbones_joined_by_the_lstm_export(kind, image_model):
    backbone, rng = image_model().backbones[0], np.random.default_rng(0)
    width = 2 * backbone.network.num_features
    arrays = {"columns": np.arange(width), "mean": np.zeros(width), "factor": np.ones(width), "temperature": 0.1}
    for depth, shape in enumerate([(width, 24), (8, 24), (8, 24), (8, 24), (8, 2)]):
        arrays |= {f"fitted.weight_{depth}": rng.normal(size=shape), f"fitted.bias_{depth}": np.zeros(shape[1])}
    model = Predictor(Classifier("lstm", {}, arrays), ["a", "b"], [backbone, backbone], [])
    assert export(model, kind).agreement.largest_gap < 1e-4


@needs_extra
def test_eight_bit_weights_make_a_smaller_file(image_model):
    full, small = (export(image_model(), "tflite", quantise=quantise).content for quantise in (False, True))
    assert len(small) < 0.4 * len(full)
    assert zipfile.ZipFile(io.BytesIO(small)).read("labels.txt") == b"clear\npustules\nvesicles\n"


@pytest.mark.parametrize("spoil", [np.fliplr, lambda chances: chances * 0.9, lambda chances: chances * np.nan])
def test_a_file_that_disagrees_is_not_written(spoil, symptoms, fit_table, command, tmp_path, monkeypatch):
    model = fit_table(symptoms)[0]
    model.save(tmp_path)
    faulty = replace(
        find_format("onnx"), convert=lambda *_: b"", open=lambda _: lambda values: spoil(model.probabilities(values))
    )
    monkeypatch.setattr(exporting, "find_format", lambda _: faulty)
    (tmp_path / "old.onnx").write_text("kept")
    assert "not faithful" in command("export", tmp_path, "--out", tmp_path / "old.onnx", code=2).err
    assert (tmp_path / "old.onnx").read_text() == "kept"


def test_what_cannot_be_exported_gets_the_reason(image_model, symptoms, fit_table, command, tmp_path, monkeypatch):
    fitted, model = image_model(), fit_table(symptoms)[0]
    with pytest.raises(InputError, match="colour segmentation"):
        export(Predictor(fitted.classifier, fitted.classes, list(fitted.backbones), [], colours=20), "onnx")

    model.save(tmp_path)
    monkeypatch.setitem(sys.modules, "mpoxray.export.tflite", None)
    for arguments, cause in [
        (["--out", tmp_path / "m.tflite"], "pip install -e '.[tflite]'"),
        (["--out", tmp_path / "m.bin"], "--format"),
        (["--out", tmp_path / "m.tflite", "--format", "onnx"], "ends in .tflite"),
        (["--out", tmp_path / "m.bin", "--format", "onx"], "Did you mean 'onnx'"),
        (["--out", tmp_path / "model.safetensors", "--format", "onnx"], "is the input"),
        (["--out", tmp_path / "m.onnx", "--quantise"], "Only TFLite"),
        (["--out", tmp_path / "m.onnx", "--check", tmp_path / "absent.csv"], "no file"),
    ]:
        assert cause in command("export", tmp_path, *arguments, code=2).err

    monkeypatch.setattr(Portable, "forward", lambda self, inputs: torch.linalg.eig(inputs @ inputs.T))
    with pytest.raises(InputError, match=r"cannot be exported to onnx: .*eig"):
        export(model, "onnx")
