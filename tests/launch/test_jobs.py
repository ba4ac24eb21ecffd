"""`submit` and `fetch` against the real desk, with the dashboard between them replaced so that no Ray is needed."""

import io
import json
import shlex
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest
import yaml

from launch import cache
from launch.cluster import Cluster
from launch.folder import StudyFolder
from launch.installation import own_code
from launch.jobs import desk, submit
from launch.jobs.dashboard import Dashboard, Job
from launch.jobs.fetch import fetch
from launch.jobs.line import Line
from launch.jobs.upload import Upload
from launch.study.reading import read_study
from mpoxray.data.dataset import DataOptions
from mpoxray.errors import InputError
from mpoxray.storage import SCRATCH_PREFIX


class Head(Dashboard):
    def __init__(self, home):
        self.home, self.jobs, self.commands, self.replies = home, {}, {}, {}
        self.address, self.desk = "http://head", desk.Desk(home)

    def require_same_ray(self):
        pass

    def submit(self, name, command, metadata):
        self.jobs[name] = Job(name, "SUCCEEDED" if metadata else "RUNNING", 0, None, metadata, "", "node", None)
        self.commands[name] = command

    def studies(self):
        return [job for job in self.jobs.values() if job.metadata]

    def job(self, name):
        return self.jobs[name]

    def stop(self, name):
        pass

    def forget(self, name):
        del self.jobs[name]

    def put_package(self, name, content):
        if not self.jobs[name.rpartition("-")[0]].over:
            self.desk.answer(content, self.replies.setdefault(name, io.BytesIO()))

    def log(self, name):
        return "\n".join(self.replies)

    def log_file(self, node, name):
        return [self.replies[name].getvalue()]

    def arguments(self, job):
        """What `mpoxray run` gets once a real shell has read the job's command."""
        printer = shlex.join([sys.executable, "-Sc", "import json, sys; print(json.dumps(sys.argv[1:]))"])
        command = self.commands[job].replace("mpoxray run", printer, 1)
        return json.loads(subprocess.run(command, shell=True, capture_output=True, check=True).stdout)


@pytest.fixture
def head(tmp_path, monkeypatch):
    for name in ("head", "laptop"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "laptop")
    monkeypatch.setattr("sys.path", sys.path.copy())
    monkeypatch.setenv("MPOXRAY_STUDIES", str(tmp_path / "head"))
    monkeypatch.setattr("ray.nodes", list)
    monkeypatch.setattr(desk, "survey", lambda cpus: Cluster(1, 0, None, ""))
    monkeypatch.setattr(submit, "own_code", list)
    head = Head(tmp_path / "head")
    monkeypatch.setattr("launch.jobs.fetch.Dashboard", lambda address: head)
    return head


def lay(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def held(folder):
    return {name: path.read_text() for name, path in StudyFolder(folder).files().items()}


def record(repeats=1, **fingerprint):
    return yaml.safe_dump({"format": 1, "repeats": repeats, "fingerprint": fingerprint})


def aside(files):
    return {f"earlier/before-fetch-1/{name}": text for name, text in files.items()}


def test_a_running_study_is_fetched_again_and_again_without_its_checkpoints(head):
    files = {"study.yaml": record(), "runs.csv": "a", "runs/a.npz": "a", "figures/été 1.png": "a"}
    lay(head.home / "mes études", files | {"checkpoints/a/weights": "large"})
    assert held(out := fetch(None, "mes études/", None)) == files
    assert not (out / "checkpoints").exists()
    lay(head.home / "mes études", later := {"runs.csv": "ab", "runs/b.npz": "b"})
    assert held(fetch(None, "mes études", None)) == files | later


def test_a_study_in_an_object_store_is_fetched_by_the_same_rules(head, monkeypatch):
    monkeypatch.setattr("launch.jobs.fetch.download", lambda uri: head.home / "s")
    lay(head.home / "s", files := {"study.yaml": record(), "runs.csv": "a"})
    lay(fetch(None, "s3://lab/s/", None), {"runs.csv": "edited"})
    assert held(fetch(None, "s3://lab/s", None)) == files | aside({"runs.csv": "edited"})


def test_a_file_that_was_edited_here_is_kept_and_one_that_was_added_stays(head):
    lay(head.home / "s", files := {"study.yaml": record(), "tables/all.tex": "as written"})
    lay(fetch(None, "s", None), {"tables/all.tex": "edited", "notes.txt": "mine"})
    assert held(fetch(None, "s", None)) == files | {"notes.txt": "mine"} | aside({"tables/all.tex": "edited"})


def test_a_local_study_of_the_same_data_loses_nothing_and_its_model_is_not_taken_for_the_fetched_ones(head):
    local = {"study.yaml": record(30), "runs.csv": "local", "model/run.txt": "local"}
    lay(Path("s"), local | {"runs/local.npz": "local"})
    lay(head.home / "s", files := {"study.yaml": record(5), "runs.csv": "theirs"})
    assert held(fetch(None, "s", None)) == files | aside(local) | {"runs/local.npz": "local"}


def test_a_study_that_began_anew_under_its_name_does_not_destroy_the_fetched_one(head):
    first = {"study.yaml": record(30), "runs.csv": "first", "explanations/a.png": "first"}
    lay(head.home / "s", first | {"runs/a.npz": "a"})
    fetch(None, "s", None)
    shutil.rmtree(head.home / "s")
    lay(head.home / "s", second := {"study.yaml": record(5), "runs.csv": "second"})
    assert held(fetch(None, "s", None)) == second | aside(first) | {"runs/a.npz": "a"}


@pytest.mark.parametrize("place", ["study.yaml", "sonar/study.yaml"])
def test_other_data_is_refused_in_any_of_a_studys_data_sets(head, place):
    lay(Path("s"), local := {"study.yaml": record()} | {place: record(items=10)})
    lay(head.home / "s", {"study.yaml": record(2)} | {place: record(items=11)})
    with pytest.raises(InputError, match=r"10 then, 11 now"):
        fetch(None, "s", None)
    assert held(Path("s")) == local


def test_a_users_text_reaches_the_command_as_it_is_and_any_spelling_finds_the_study(head, planted_table):
    odd = "l'été $(touch x); `touch x` \"&"
    table = Path(shutil.copy(planted_table, f"{odd}.csv"))
    job = submit.submit(head, None, [str(table)], f"./{odd}", [], None)
    _, data, out = head.arguments(job)
    assert Path(data.removeprefix("--data=")).read_bytes() == table.read_bytes()
    assert out == f"--out={head.home / odd}"
    assert not Path("x").exists()
    assert [head.find(name).id for name in (odd, f"./{odd}", f"{odd}/")] == [job] * 3


def test_with_no_recipe_a_study_goes_on_with_its_own_settings_and_the_heads_files(head):
    lay(head.home, dict.fromkeys(["data/a.png", "other/a.png", "sheet.csv", "net.pt"], ""))
    places = {"data.external": "other", "data.sheet": "sheet.csv", "features.weights.resnet18": "net.pt"}
    study = read_study("ber-googlenet", [f"{key}={head.home / name}" for key, name in places.items()])
    (head.home / "s").mkdir()
    StudyFolder(head.home / "s").describe(study.model_dump(), [str(head.home / "data")], {})
    settings, data, _ = head.arguments(submit.submit(head, None, [], "s", ["repeats=50"], None))
    assert read_study(settings, []) == study.model_copy(update={"repeats": 50})
    assert data == f"--data={head.home / 'data'}"
    settings, *_ = head.arguments(submit.submit(head, "default", [], "s", [], None))
    assert read_study(settings, []) == read_study("default", [])


@pytest.mark.parametrize("uri", ["s3://me:hunter2@lab/x", "s3://me:hun/ter2@lab/x", "s3://lab/x?key=2", "ftp://lab/x"])
def test_a_uri_with_keys_or_of_another_kind_starts_no_job(head, uri):
    for sources, out, overrides in (
        ([uri], "s", []),
        (["cluster:/"], uri, []),
        (["cluster:/"], "s", [f"data.external={uri}"]),
    ):
        with pytest.raises(InputError, match="s3://BUCKET/NAME") as refusal:
            submit.submit(head, None, sources, out, overrides, None)
        assert "2" not in str(refusal.value)
    assert not head.studies()


def test_the_sheet_that_is_sent_is_the_one_that_a_local_study_reads(head):
    lay(Path(), {"a/photos/labels.csv": "inside", "a/beside.csv": "beside", "labels.csv": "here", "here.csv": "here"})
    with Line(head) as line:
        sent = [
            submit._send_sheet(DataOptions(sheet=name), ["a/photos"], Upload(line))
            for name in ("labels.csv", "../beside.csv", "here.csv")
        ]
    assert [Path("a/photos", each).read_text() for each in sent] == ["inside", "beside", "here"]


def test_a_read_only_folder_with_a_link_to_nothing_is_sent_after_a_long_pause(head):
    lay(Path("été"), {"a b/c.png": "pixels"})
    Path("été/gone").symlink_to("nowhere")
    Path("été").chmod(0o555)
    with Line(head) as line:
        head.jobs[line.desk] = replace(head.jobs[line.desk], status="SUCCEEDED")
        assert held(Path(Upload(line).data(Path("été").resolve()))) == {"a b/c.png": "pixels"}
    assert not head.jobs


def test_a_forwarded_dashboard_is_not_sought_through_a_proxy(monkeypatch):
    asked = []

    class Version(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)  # a proxy is asked for the whole URL
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"ray_version": "2"}')

    with HTTPServer(("127.0.0.1", 0), Version) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        for name, value in {"http_proxy": f"http://127.0.0.1:{server.server_port}", "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("RAY_AUTH_TOKEN", "a-token-for-tests")
        Dashboard(f"127.0.0.1:{server.server_port}")
    assert asked == ["/api/version"]


def test_the_scratch_of_a_host_with_a_longer_name_is_no_leftover(tmp_path, monkeypatch):
    monkeypatch.setenv("MPOXRAY_SCRATCH", str(tmp_path))
    monkeypatch.setattr("psutil.pid_exists", lambda pid: False)
    for name in ("17-4242-ab_c", "4242-ab_c"):
        (tmp_path / f"{SCRATCH_PREFIX}{name}").mkdir()
    assert cache._leftovers() == [tmp_path / f"{SCRATCH_PREFIX}4242-ab_c"]


def test_a_users_module_is_sent_whatever_its_folder_is_called(tmp_path, monkeypatch):
    paths = [tmp_path / folder / "mine.py" for folder in ("my-packages", "site-packages")]
    for number, path in enumerate(paths):
        monkeypatch.setitem(sys.modules, f"mine{number}", module_from_spec(spec_from_file_location("mine", path)))
    assert [path in own_code() for path in paths] == [True, False]
