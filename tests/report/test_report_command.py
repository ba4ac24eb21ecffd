import io
import json
import re
from base64 import b64decode
from dataclasses import replace

import pytest
from PIL import Image

from launch.folder import StudyFolder
from launch.report.command import run_report
from mpoxray.errors import InputError

SKILLS = {"select": {"all": 1, "gwo": 2}}


def store(results, path, source="nowhere", missing=0):
    path.mkdir(parents=True)
    folder = StudyFolder(path)
    folder.describe({"seed": 0, "data": {}}, [str(source)], {})
    folder.write_plan(replace(results, runs=[]), [str(key) for key in range(len(results.runs))])
    for key, run in list(enumerate(results.runs))[missing:]:
        folder.store(str(key), run)
    return path


def photographs(folder):
    found = re.findall(r'alt="([^"]*)" src="data:image/jpeg;base64,([^"]*)"', (folder / "report.html").read_text())
    return {name: Image.open(io.BytesIO(b64decode(content))) for name, content in found}


def test_a_partial_study_shows_explanations_but_thumbnails_only_on_request(study, tmp_path, capsys):
    folder = store(study(SKILLS, repeats=2), tmp_path / "study", tmp_path / "images", missing=1)
    (folder / "explanations").mkdir()
    Image.new("RGB", (3000, 1500)).save(folder / "explanations/lime.png")
    (folder / "explanations/cut.png").write_bytes(b"\x89PNG")
    run_report([folder], None, thumbnails=False)
    assert "missing 1 of 4 runs" in capsys.readouterr().out
    assert {name: image.size for name, image in photographs(folder).items()} == {"lime": (1000, 500)}
    with pytest.raises(InputError, match="--thumbnails reads the images"):
        run_report([folder], None, thumbnails=True)

    (tmp_path / "images").mkdir()
    for item in range(120):
        Image.new("L", (8, 8), 2 * item).save(tmp_path / f"images/{item}.png")
    run_report([folder], tmp_path / "shared", thumbnails=True)
    shown = photographs(tmp_path / "shared")
    del shown["lime"]
    assert len(shown) == 12
    assert all(abs(image.getpixel((0, 0))[0] - 2 * int(name[:-4])) <= 1 for name, image in shown.items())
    assert list(photographs(folder)) == ["lime"]


def test_several_studies_are_ranked(study, tmp_path, monkeypatch):
    folders = [store(study(SKILLS, repeats=2, title=name), tmp_path / name) for name in "ab"]
    monkeypatch.chdir(tmp_path)
    run_report(folders, None, thumbnails=False)
    summary = json.loads((tmp_path / "ranking/summary.json").read_text())
    assert summary["stages"]["select"]["accuracy"]["ranks"]["values"] == {"all": [2, 2], "gwo": [1, 1]}
    with pytest.raises(InputError, match="holds a study"):
        run_report(folders, folders[0], thumbnails=False)
    with pytest.raises(InputError, match="holds no study"):
        run_report([tmp_path], None, thumbnails=False)


def test_benchmark_functions_are_not_ranked_as_a_data_set(study, functions, tmp_path):
    folders = [store(study(SKILLS, repeats=1), tmp_path / "a"), store(functions(1, repeats=1), tmp_path / "b")]
    with pytest.raises(InputError, match="b holds benchmark functions"):
        run_report(folders, tmp_path / "ranking", thumbnails=False)
