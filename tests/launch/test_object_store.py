"""Studies and data at s3://, on SeaweedFS."""

import json
import os
import shutil
import subprocess
import textwrap
from types import SimpleNamespace

import pandas as pd
import pytest

from mpoxray.remote import Remote

KEYS = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": "a-secret-for-tests", "AWS_DEFAULT_REGION": "us-east-1"}
STORE = """
import os, sys, time
from pyarrow import fs
store = fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], allow_bucket_creation=True)
def put(name, content):
    with store.open_output_stream(name) as file:
        file.write(content)
"""
FILL = """
for _ in range(100):
    try:
        store.create_dir("lab")
        put("lab/data/planted.csv", open(sys.argv[1], "rb").read())
        break
    except OSError:
        time.sleep(0.5)
put("lab/busy/.writer", f"{time.time() + 600} elsewhere:/cache".encode())
"""


@pytest.fixture(scope="module")
def store(island, planted_table):
    if not shutil.which("weed") and not os.environ.get("CI"):
        pytest.skip("needs SeaweedFS's `weed`")
    keys = {"accessKey": KEYS["AWS_ACCESS_KEY_ID"], "secretKey": KEYS["AWS_SECRET_ACCESS_KEY"]}
    users = {"identities": [{"name": "tests", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}]}
    (island.home / "users.json").write_text(json.dumps(users))
    options = ["-ip=127.0.0.1", "-dir=.", "-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-volume.max=32"]
    options += ["-master.raftHashicorp", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    island.start("weed", "server", *options, "-s3", "-s3.config=users.json", stderr=subprocess.DEVNULL)
    island.environment |= KEYS | {"AWS_ENDPOINT_URL": "http://127.0.0.1:8333"}
    island.run("python", "-c", STORE + FILL, planted_table)
    return island


def test_a_study_in_the_store_is_resumed_and_fetched_by_machines_that_share_nothing(store, tmp_path):
    def on(machine, *arguments):
        return store.run("mpoxray", *arguments, env={"MPOXRAY_CACHE": str(tmp_path / machine)})

    settings = ["repeats=2", "select={searchers: gwo, evaluations: 30}", "tune=null", "final=null"]
    on("first", "run", "--data=s3://lab/data/planted.csv", "--out=s3://lab/study", *(f"--set={s}" for s in settings))
    resumed = on("second", "run", "--out=s3://lab/study")
    assert "4 of 4 runs are stored already" in resumed.stderr
    assert "dashboard" not in resumed.stderr
    on("third", "fetch", "s3://lab/study", f"--out={tmp_path / 'fetched'}")
    (original,) = (tmp_path / "first").glob("remote/*/study/runs.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "fetched" / "runs.csv"), pd.read_csv(original))
    assert (tmp_path / "fetched" / "report.html").stat().st_size


def test_another_writer_wrong_keys_and_keys_in_the_uri_are_refused(store):
    def refusal(out, **environment):
        return store.run("mpoxray", "run", "bbob", f"--out={out}", code=2, env=environment).stderr

    assert "Another mpoxray, on elsewhere, is writing to s3://lab/busy" in refusal("s3://lab/busy")
    assert "s3://lab/new cannot be used" in refusal("s3://lab/new", AWS_SECRET_ACCESS_KEY="wrong")
    assert "hunter2" not in refusal("s3://me:hunter2@lab/new")


MIRROR = """
import shutil
from pathlib import Path
from launch import mirror
from launch.folder import StudyFolder
from mpoxray.errors import InputError
from mpoxray.remote import download
mirror.time.sleep = lambda seconds: None
URI = "s3://lab/" + sys.argv[1]
def on(machine):
    os.environ["MPOXRAY_CACHE"] = f"{sys.argv[1]}-{machine}"
    return mirror.working_folder(URI)
def lay(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("format: 1")
def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*") if path.is_file()}
"""


def mirrored(store, name, code):
    store.run("python", "-c", STORE + MIRROR + textwrap.dedent(code), name)


def test_the_mirror_sends_no_checkpoints_and_removes_no_runs(store):
    code = """
    with on("a") as folder:
        lay(folder, "study.yaml", "runs/a.npz", "runs/b.json", "model/run.txt", "checkpoints/a/weights")
    with on("a") as folder:
        shutil.rmtree(folder / "runs")
    assert names(download(URI)) == {"study.yaml", "runs/a.npz", "model/run.txt"}
    with on("a") as folder:
        shutil.rmtree(folder)
    assert names(download(URI)) == {"study.yaml", "runs/a.npz", "model/run.txt"}
    """
    mirrored(store, "mes études", code)


def test_the_mirror_keeps_unsent_runs_but_nothing_of_a_study_that_was_removed_or_replaced(store):
    code = """
    with on("a") as first:
        pass
    lay(first, "study.yaml", "runs/unsent.npz")
    with on("a"):
        pass
    assert names(download(URI)) == {"study.yaml", "runs/unsent.npz"}
    with on("b"):
        pass
    store.delete_dir("lab/anew")
    with on("b") as folder:
        assert StudyFolder(folder).record() == {}
        lay(folder, "runs/other.npz")
        (folder / "study.yaml").write_text("{format: 1, seed: 1}")
    with on("a"):
        pass
    assert names(download(URI)) == {"study.yaml", "runs/other.npz"}
    """
    mirrored(store, "anew", code)


@pytest.mark.parametrize("name", ["data", "data/planted.csv"])
def test_other_files_in_the_store_are_refused_as_out_and_left_alone(store, name):
    code = """
    import pytest
    with pytest.raises(InputError, match="is not a study"), on("a"):
        pass
    assert not names(Path(os.environ["MPOXRAY_CACHE"]))
    found = store.get_file_info(fs.FileSelector("lab/data", recursive=True))
    assert [info.path for info in found] == ["lab/data/planted.csv"]
    """
    mirrored(store, name, code)


def test_a_name_with_spaces_and_accents_is_no_part_of_what_pyarrow_parses(monkeypatch):
    for variable in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr("pyarrow.fs.FileSystem", SimpleNamespace(from_uri=lambda uri: [uri]))
    remote = Remote("s3://lab/mes études/#1/", "reading")
    assert (remote.files, remote.root) == ("s3://lab", "lab/mes études/#1")
