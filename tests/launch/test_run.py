"""The command line from end to end, on a real Ray."""

import io
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import mpoxray
from launch import cli
from launch.folder import StudyFolder
from mpoxray.metrics import METRICS

MPOXRAY = str(Path(sys.executable).with_name("mpoxray"))

MINE = """
import searchers

class Climb(searchers.Searcher):
    def search(self):
        yield self.rng.random(self.dimensions)
        while True:
            yield self.best_point + self.rng.normal(0, 0.3, self.dimensions)
"""
BROKEN = """
import os, searchers

class Raises(searchers.Searcher):
    def search(self):
        yield 1 / 0

class Dies(searchers.Searcher):
    def search(self):
        yield os._exit(1)
"""


def command(data, out, *overrides):
    sources = [part for each in data for part in ("--data", str(each))]
    return ["run", *sources, "--out", str(out), *(part for each in overrides for part in ("--set", each))]


def run(arguments, code=0, **options):
    done = subprocess.run([MPOXRAY, *arguments], capture_output=True, text=True, timeout=400, **options)
    assert done.returncode == code, done.stderr
    return done


def results(out):
    return pd.read_csv(out / "runs.csv").drop(columns="seconds")


def stored(out):
    return {path.name: path.stat().st_mtime_ns for path in (out / "runs").glob("*.npz")}


def test_a_study_of_images_leaves_its_tables_report_and_summary(image_study):
    out, done = image_study
    runs, splits = pd.read_csv(out / "runs.csv"), pd.read_csv(out / "splits.csv")
    assert runs.groupby("stage").size().to_dict() == {"select": 15, "tune": 20, "final": 5}
    assert runs[[*METRICS, "fitness", "n_features", "seconds"]].notna().all(axis=None)
    assert runs.query("stage == 'final'").accuracy.mean() > 0.5
    assert splits.query("role == 'test'")["item"].value_counts().tolist() == [1] * 45
    assert "Wilcoxon" in done.stdout
    assert "Scheduler" not in done.stdout
    assert "ANOVA" in (out / "report.html").read_text()
    assert "Ray dashboard: http://127.0.0.1:" in done.stderr
    assert not re.search(r"INFO|WARNING|Warning|\.cc:|pid=", done.stderr), done.stderr


def test_the_model_moves_and_predicts_without_its_study(image_study, drawn_images, tmp_path):
    shutil.copytree(image_study[0] / "model", tmp_path / "moved")
    table = pd.read_csv(io.StringIO(run(["predict", str(tmp_path / "moved"), str(drawn_images)]).stdout))
    assert list(table) == ["item", "label", "clear", "pustules", "vesicles"]
    assert np.mean([Path(item).parent.name for item in table["item"]] == table.label) > 0.6
    alone = mpoxray.load(image_study[0]).predict(table["item"][20])
    np.testing.assert_allclose(alone.iloc[0, 2:].to_numpy(float), table.iloc[20, 2:].to_numpy(float), atol=1e-4)


def test_a_finished_study_reruns_without_ray_and_refuses_other_data(image_study, planted_table, drawn_images):
    out = image_study[0]
    before = stored(out)
    assert "dashboard" not in run(command([], out)).stderr
    assert "differs in the number of items (45 then, 150 now)" in run(command([planted_table], out), 2).stderr
    assert "differs in the seed" in run(command([drawn_images], out, "seed=1"), 2).stderr
    assert stored(out) == before


def test_stopped_and_killed_on_two_cores_equals_unbroken_on_one(planted_table, small, tmp_path):
    settings = ["repeats=4", *small, "final.heads=linear"]
    whole = subprocess.Popen([MPOXRAY, *command([planted_table], tmp_path / "whole", *settings), "--cpus", "1"])
    out, kept = tmp_path / "broken", {}
    for stop in (signal.SIGINT, signal.SIGKILL):
        process = psutil.Popen([MPOXRAY, *command([planted_table], out, *settings)], start_new_session=True)
        while len(stored(out)) <= len(kept):
            assert process.poll() is None
            time.sleep(0.005)
        family = process.children(recursive=True)
        os.killpg(process.pid, stop) if stop == signal.SIGINT else process.kill()
        assert process.wait(60) in (130, -signal.SIGKILL)
        alive = psutil.wait_procs(family, timeout=20)[1]
        assert [each.cmdline() for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
        kept = stored(out)
    assert whole.wait(400) == 0  # it shared the machine with them
    assert len(kept) < len(stored(tmp_path / "whole"))
    run(command([planted_table], out, *settings))
    assert kept.items() <= stored(out).items()
    pd.testing.assert_frame_equal(results(out), results(tmp_path / "whole"), check_exact=True)
    new = pd.DataFrame({"b": [2, -2], "A": [2, -2], "colour": ["red", "blue"]} | {f"noise {n}": 0 for n in range(12)})
    assert mpoxray.load(out).predict(new).label.tolist() == ["yes", "no"]


def test_a_users_algorithm_runs_on_several_data_sets_and_an_edit_recomputes_it_alone(planted_table, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    pd.read_csv(planted_table, keep_default_na=False)[:100].to_csv(tmp_path / "été 中.csv", index=False)
    settings = [
        "repeats=3",
        "select.searchers=[mine:Climb, {name: louvé, algorithm: gwo}]",
        "select.evaluations=40",
        "tune=null",
        "final=null",
    ]
    arguments, out = command([planted_table, "été 中.csv"], "out", *settings), tmp_path / "out" / "été 中"
    assert "across 2 data sets" in run(arguments, cwd=tmp_path).stdout
    files, before = stored(out), results(out)
    (tmp_path / "mine.py").write_text(MINE.replace("0.3", "0.01"))
    run(arguments, cwd=tmp_path)
    assert files.items() <= stored(out).items()
    assert len(stored(out)) == len(files) + 3
    assert set(before.method[before.fitness != results(out).fitness]) == {"Climb"}


def test_on_benchmark_functions_a_searcher_that_raises_or_dies_fails_alone(tmp_path):
    (tmp_path / "broken.py").write_text(BROKEN)
    searchers = "functions.searchers=[gwo, broken:Raises, broken:Dies, random]"
    done = run(command([], "out", "repeats=1", searchers, "functions.ids=1", "functions.dimensions=3"), 1, cwd=tmp_path)
    assert "2 of 4 runs failed" in done.stderr
    log = (tmp_path / "out" / "failures.log").read_text()
    assert "ZeroDivisionError" in log
    assert "worker died" in log
    fitness = results(tmp_path / "out").set_index("method").fitness
    assert list(fitness.index) == ["gwo", "random"]
    assert 0 < fitness["gwo"] < fitness["random"] / 10


@pytest.fixture
def refusal(monkeypatch, capsys):
    """Run a command that must be refused before Ray starts, and give its message."""

    def refuse(arguments):
        monkeypatch.setattr("launch.run.connect", lambda *_: pytest.fail("Ray was started"))
        monkeypatch.setattr(sys, "argv", ["mpoxray", *arguments])
        with pytest.raises(SystemExit, match="2"):
            cli.main()
        out, err = capsys.readouterr()
        assert (out, err.count("\n")) == ("", 1)
        return err

    return refuse


def test_unusable_data_is_refused(refusal, drawn_images, tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    assert "no folder or file" in refusal(command([data], out))
    data.mkdir()
    assert "is empty" in refusal(command([data], out))
    shutil.copytree(drawn_images / "clear", data / "clear")
    assert "one class" in refusal(command([data], out))
    (data / "rare").mkdir()
    shutil.copy(drawn_images / "pustules" / "pustules-0.png", data / "rare")
    assert "'rare'" in refusal(command([data], out))
    assert not out.exists()


def test_an_unknown_backbone_and_weights_out_of_reach_are_refused(refusal, drawn_images, tmp_path):
    assert "Did you mean 'resnet18'" in refusal(command([drawn_images], tmp_path, "features.backbones=resnt18"))
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    message = run(command([drawn_images], tmp_path / "out"), 2, env=offline).stderr
    assert "could not be downloaded" in message
    assert message.count("\n") == 1


def test_a_folder_of_other_files_and_a_second_writer_are_refused(refusal, planted_table, tmp_path):
    with StudyFolder(tmp_path / "busy").locked():
        assert "Another mpoxray is writing" in refusal(command([planted_table], tmp_path / "busy"))
    (tmp_path / "study.yaml").write_text("repeats: 2")
    assert "is not a study folder" in refusal(command([planted_table], tmp_path))
    assert (tmp_path / "study.yaml").read_text() == "repeats: 2"


def test_help_loads_no_heavy_library():
    code = "import sys, launch.cli; print({'ray', 'torch', 'numpy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
