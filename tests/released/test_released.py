"""Each folder here was written by the release that it is named after. Never write one anew."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import mpoxray
from launch.run import run_study

releases = pytest.mark.parametrize("release", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)


@releases
def test_its_model_predicts_as_it_did(release):
    found = mpoxray.load(release / "study").predict(release / "table.csv")
    pd.testing.assert_frame_equal(found.astype({"item": int}), pd.read_csv(release / "predictions.csv"), atol=1e-4)


@releases
def test_its_study_resumes_with_every_run_in_place(release, tmp_path, monkeypatch):
    monkeypatch.setattr("launch.run.connect", lambda *_: pytest.fail("a stored run was to be computed again"))
    monkeypatch.setattr("launch.run._stop_on_sigterm", lambda: None)
    study = shutil.copytree(release / "study", tmp_path / "study")
    assert run_study(None, [str(release / "table.csv")], str(study), [], None) == 0
    pd.testing.assert_frame_equal(pd.read_csv(study / "runs.csv"), pd.read_csv(release / "study/runs.csv"))
    assert "held-out accuracy" in (study / "report.html").read_text()
    assert mpoxray.load(study).classes == ["no", "yes"]
