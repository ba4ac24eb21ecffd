"""Jobs on a real Ray of two nodes, which cannot see the user's files."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import psutil
import pytest

import launch
from launch.study.plan import plan
from launch.study.reading import read_study
from launch.work import Order, perform

HEAD = "192.0.2.2:6379"
MINE = """
import pathlib, time
import searchers

class Climb(searchers.Searcher):
    def search(self):
        yield self.rng.random(self.dimensions)
        while True:
            time.sleep(0.025 * pathlib.Path("~/slow").expanduser().exists())
            yield self.best_point + self.rng.normal(0, 0.1, self.dimensions)
"""
GET = """
import os, sys, urllib.request as web
token = {"Authorization": "Bearer " + os.environ["RAY_AUTH_TOKEN"]}
print(web.urlopen(web.Request(sys.argv[1], None, token)).read().decode())
"""
FUNCTIONS = ["repeats=200", "functions={searchers: [gwo, climber:Climb], ids: 1, dimensions: 3, evaluations: 100}"]


class Lab:
    def __init__(self, island, laptop, hidden):
        self.island, self.laptop, self.hidden = island, laptop, [laptop, *hidden]
        self.studies = island.home / "mpoxray-studies"

    def node(self, *options):
        """Each has its own processes, so that it can be switched off, and sees nothing in the hidden folders."""
        hide = "".join(f"mount -t tmpfs none '{folder}' && " for folder in self.hidden)
        own = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", f'{hide}"$@"', "sh"]
        start = ["ray", "start", "--block", "--num-cpus=1", '--resources={"TPU": 0}', *options]
        cache = {"MPOXRAY_CACHE": str(self.island.home / "cache")}
        return self.island.start(*own, *start, env=cache, stdout=subprocess.DEVNULL)

    def add_worker(self):
        known = self.nodes()
        self.worker = self.node(f"--address={HEAD}", "--dashboard-agent-listen-port=0")
        (node,) = self.island.until(lambda: self.nodes() - known)
        return node

    def mpoxray(self, *arguments, **options):
        return self.island.run("mpoxray", *arguments, cwd=self.laptop, **options)

    def get(self, url):
        process = self.island.start("python", "-Sc", GET, url, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        return process.communicate()[0]

    def state(self, kind):
        text = self.get(f"http://127.0.0.1:8265/api/v0/{kind}?limit=10000&detail=1")
        return json.loads(text)["data"]["result"]["result"] if text else []

    def nodes(self):
        return {node["node_id"] for node in self.state("nodes") if node["state"] == "ALIVE"}

    def working(self):
        return {
            task["node_id"]
            for task in self.state("tasks")
            if task["name"].startswith(("functions Climb", "functions gwo"))
        }

    def stored(self, name):
        return {path.name: path.stat().st_mtime_ns for path in (self.studies / name).glob("runs/*.npz")}


@pytest.fixture(scope="module")
def lab(island, tmp_path_factory, drawn_images, tiny_backbone):
    weights = Path(tiny_backbone[-1].rpartition(" ")[2]).parent
    lab = Lab(island, tmp_path_factory.mktemp("laptop"), [drawn_images, weights])
    (lab.laptop / "climber.py").write_text(MINE)
    with tempfile.TemporaryDirectory(
        dir="/tmp", ignore_cleanup_errors=True
    ) as short:  # Ray's sockets need a short path
        lab.node("--head", "--port=6379", "--metrics-export-port=8080", f"--temp-dir={short}")
        island.until(lab.nodes)
        lab.first_worker = lab.add_worker()
        yield lab
        island.sink()


def sets(settings):
    return [f"--set={each}" for each in settings]


def test_a_submitted_study_of_images_equals_a_local_one_and_is_sent_and_computed_once(
    lab, image_study, drawn_images, tiny_backbone, small
):
    study = ["submit", f"--data={drawn_images}", "--out=my runs/it's", *sets(["repeats=5", *small, *tiny_backbone])]
    done = lab.mpoxray(*study)
    job = done.stdout.split()[0]
    assert f"Dashboard: http://127.0.0.1:8265/#/jobs/{job}" in done.stderr
    assert "Wilcoxon" in done.stdout
    assert "Warning" not in done.stdout
    assert lab.mpoxray("jobs").stdout.splitlines()[1].split()[-3:] == ["default", "drawn", "5"]

    fetched = lab.laptop / lab.mpoxray("fetch", job).stdout.strip()
    there, here = (pd.read_csv(each / "runs.csv").drop(columns="seconds") for each in (fetched, image_study[0]))
    pd.testing.assert_frame_equal(there, here, check_exact=True)
    assert {path.name for path in fetched.rglob("[!.]*")} == {path.name for path in image_study[0].rglob("[!.]*")}

    before, again = lab.stored("my runs/it's"), lab.mpoxray(*study)
    assert "Sent 0.0 MB" in again.stderr
    assert "Sent 0.0 MB" not in done.stderr
    assert lab.stored("my runs/it's") == before


def test_a_study_shares_the_cluster_and_outlives_a_stop_a_worker_and_a_node(lab, monkeypatch):
    until, slow = lab.island.until, lab.island.home / "slow"
    study, seen = ["submit", "--out=faults", *sets(FUNCTIONS), "--detach"], {}

    def progress():
        count = len(seen)
        until(lambda: len(lab.stored("faults")) > count)
        assert all(seen.setdefault(name, written) == written for name, written in lab.stored("faults").items())

    slow.touch()
    job = lab.mpoxray(*study).stdout.strip()
    progress()
    assert f"Job {job} is writing to faults" in lab.mpoxray(*study, code=2).stderr
    until(lambda: lab.first_worker in lab.working())
    metrics = {"ray_mpoxray_best_fitness", "ray_mpoxray_evaluations_per_second"}
    until(lambda: metrics <= set(lab.get("http://192.0.2.2:8080/metrics").split()))
    assert {actor["repr_name"] for actor in lab.state("actors")} >= {"runs of BBOB functions"}
    lab.mpoxray("submit", "--out=beside", "--cpus=1", *sets([*FUNCTIONS, "repeats=2"]))
    assert len(lab.stored("beside")) == 4
    assert len(lab.stored("faults")) < 400  # the first study gave up a core, and did not make the second wait
    lab.mpoxray("stop", "faults")
    assert "Stopped. The finished runs are kept" in lab.mpoxray("logs", job).stdout
    assert len(pd.read_csv(lab.studies / "faults" / "runs.csv")) == len(lab.stored("faults"))

    job = lab.mpoxray(*study).stdout.strip()
    seen |= lab.stored("faults")
    progress()
    busy = until(lambda: [each for each in lab.worker.children(recursive=True) if _is_trial(each)])
    busy[0].kill()
    progress()
    lab.worker.children()[0].kill()
    added = lab.add_worker()
    until(lambda: added in lab.working())
    slow.unlink()
    lab.mpoxray("logs", "--follow")
    assert seen.items() <= lab.stored("faults").items()

    monkeypatch.chdir(lab.laptop)
    monkeypatch.syspath_prepend(lab.laptop)
    alone = [perform(Order(task, 0), None) for task in plan(read_study(None, FUNCTIONS), "")]
    runs = pd.read_csv(lab.laptop / lab.mpoxray("fetch").stdout.strip() / "runs.csv", converters={"fitness": float})
    assert runs.fitness.tolist() == [run.fitness for run in alone]


def _is_trial(process):
    try:
        return "".join(process.cmdline()).startswith(("ray::ImplicitFunc", "ray::functions"))
    except psutil.Error:
        return False


def test_a_file_beyond_the_limit_of_the_jobs_api_arrives_whole_with_the_sheet_beside_its_folder(lab):
    (lab.laptop / "big" / "data").mkdir(parents=True)
    files = {"big/data/large": os.urandom(2**20) * 128, "big/data/empty": b"", "big-labels.csv": b"image,label"}
    for name, content in files.items():
        (lab.laptop / name).write_bytes(content)
    code = """
from pathlib import Path
from launch.jobs import dashboard, line, upload
with line.Line(dashboard.Dashboard(None)) as opened:
    sender = upload.Upload(opened)
    print(sender.data(Path("big").resolve()))
    Path("big/data/new").write_text("123")
    sender.data(Path("big").resolve())
    print(sender.sent)
"""
    folder, sent = lab.island.run("python", "-c", code, cwd=lab.laptop).stdout.splitlines()
    assert all((Path(folder).parent / name).read_bytes() == content for name, content in files.items())
    assert int(sent) == sum(map(len, files.values())) + 3


def test_what_cannot_work_is_refused_in_a_line(lab, tmp_path):
    def refusal(*arguments, **environment):
        message = lab.mpoxray(*arguments, code=2, env=environment).stderr
        assert message.count("\n") == 1, message
        return message

    assert "No Ray dashboard answers at http://127.0.0.1:9 " in refusal("jobs", "--address=127.0.0.1:9")
    assert "asks for a token, and this machine has none" in refusal("jobs", RAY_AUTH_TOKEN="")
    assert "refuses this machine's token" in refusal("jobs", RAY_AUTH_TOKEN="another")
    assert "no job or study 'lost'" in refusal("logs", "lost")
    assert "cannot be joined" in refusal("run", "bbob", "--out=nowhere", "--set=repeats=1", RAY_ADDRESS="127.0.0.1:9")
    assert "The head has no folder or file '/absent'" in refusal("submit", "--out=x", "--data=cluster:/absent")
    gpus = refusal("submit", "--out=x", "--data=cluster:/", "--set=finetune={gpus: 1, workers: 64}")
    assert "1 GPU, which this cluster can never give" in gpus

    for package in ("launch", "mpoxray", "searchers"):
        shutil.copytree(Path(launch.__file__).parents[1] / package, tmp_path / package)
    with (tmp_path / "searchers" / "base.py").open("a") as file:
        file.write("# edited\n")
    assert "its searchers/base.py differs" in refusal("submit", "bbob", "--out=x", PYTHONPATH=str(tmp_path))
    assert not (lab.studies / "x").exists()
