"""Rehearse clusters/lab.yaml on test hosts: `ray up`, a study of images, faults, and `ray down`.

    sudo .venv/bin/python clusters/rehearse.py IMAGES [STEP ...]

Needs Linux, root, sshd, rsync and iproute2. It first downloads one backbone and the package's build tools; from then
on nothing has a route off this machine. Each step fails unless its fetched runs.csv equals that of a local run.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
import yaml
from hosts import Host, isolate
from huggingface_hub.constants import HF_HOME
from sklearn.datasets import load_breast_cancer

from launch.folder import StudyFolder

CHECKOUT = Path(__file__).resolve().parents[1]
BACKBONE = "--set=features.backbones=mobilenetv3_small_100.lamb_in1k"
SMALL = ["select.evaluations=200", "tune.searchers=[scber]", "tune.evaluations=8", "final.evaluations=30"]
IMAGES = ["repeats=10", "select.searchers=[guided, psober, gwo]", *SMALL]
TUNED = ["repeats=1", "select=null", "tune=null", "final=null", "features.size=64"]
# With all of its layers learning at this size, rounding alone takes this network to another model.
TUNED += ["finetune={epochs: 2, unfrozen: 0.25, dropout: 0, augment: none, optimiser: sgd, refit: false}"]
TABLE = ["repeats=30", "select.searchers=[gwo, mine:Climb]", *SMALL, "final.heads=linear"]
MINE = '''
import pathlib, time
import searchers

class Climb(searchers.Searcher):
    """Pauses for the seconds in its host's file ~/pause, so that the study outlasts a fault."""

    def search(self):
        pause = pathlib.Path("~/pause").expanduser()
        yield self.rng.random(self.dimensions)
        while True:
            time.sleep(float(pause.read_text() or 0) if pause.exists() else 0)
            yield self.best_point + self.rng.normal(0, 0.3, self.dimensions)
'''


def until(condition: Callable[[], Any], seconds: int = 400) -> Any:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.5)
    return found


class Rehearsal:
    def __init__(self, work: Path, images: Path) -> None:
        self.work, key = work, work / "key"
        self.images = [f"--data={images}", BACKBONE, *(f"--set={each}" for each in IMAGES)]
        self.table = ["--data=tumours.csv", *(f"--set={each}" for each in TABLE)]
        self.seen: dict[str, str] = {}  # each stored run's file, and when it was written
        (work / "mine.py").write_text(MINE)
        load_breast_cancer(as_frame=True).frame[:200].to_csv(work / "tumours.csv", index=False)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        config = yaml.safe_load((CHECKOUT / "clusters/lab.yaml").read_text())
        config["auth"] = {"ssh_user": "root", "ssh_private_key": str(key)}  # all else is as shipped
        (work / "lab.yaml").write_text(yaml.safe_dump(config))
        hidden = [images, work, Path(HF_HOME)]
        self.hosts = [Host(name, work / name, key, work / "wheels", hidden) for name in ("head", "worker1", "worker2")]
        self.head = self.hosts[0]
        os.environ.update(HOME=str(work), TMPDIR=str(work), HF_HOME=HF_HOME, HF_HUB_OFFLINE="1")
        os.environ.update(PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}", RAY_USAGE_STATS_ENABLED="0")
        for host in self.hosts:
            host.boot()
            assert host.run(f"ls -A '{images}' 2>/dev/null; ip route show default") == ""

    def ray(self, command: str, *more: str) -> subprocess.Popen:
        with (self.work / "ray.log").open("a") as log:
            arguments = ["ray", command, self.work / "lab.yaml", *more]
            return subprocess.Popen(arguments, cwd=CHECKOUT, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def mpoxray(self, *arguments: str) -> str:
        return subprocess.check_output(["mpoxray", *arguments], cwd=self.work, text=True).strip()

    def get(self, path: str) -> dict:
        token = {"Authorization": f"Bearer {(self.work / '.ray/auth_token').read_text().strip()}"}
        return json.load(
            urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:8265/api/{path}", None, token))
        )

    def nodes(self) -> dict[str, str]:
        try:
            nodes = self.get("v0/nodes")["data"]["result"]["result"]
        except OSError:
            return {}
        return {node["node_id"]: node["node_ip"] for node in nodes if node["state"] == "ALIVE"}

    def tasks(self) -> Counter[str]:
        """Of runs, by the address of their node."""
        nodes, tasks = self.nodes(), self.get("v0/tasks?limit=10000")["data"]["result"]["result"]
        return Counter(
            nodes[task["node_id"]] for task in tasks if " repeat " in task["name"] and task["node_id"] in nodes
        )

    def stored(self, out: str) -> int:
        """Counts the stored runs, and fails if one has been written a second time."""
        listing = self.head.run(f"cd; find {out} -name '*.npz' -printf '%p %T@\\n' 2>/dev/null || true")
        files = dict(line.split() for line in listing.splitlines())
        assert all(self.seen.setdefault(name, written) == written for name, written in files.items())
        return len(files)

    def pause(self, seconds: float) -> None:
        for host in self.hosts:
            (host.home / "pause").write_text(str(seconds))

    def start(self, out: str, pause: float = 0.015) -> str:
        """Submit the slow study, and wait until it has stored some more runs."""
        self.pause(pause)
        before, job = self.stored(out), self.mpoxray("submit", *self.table, f"--out={out}", "--detach")
        until(lambda: self.stored(out) > before)
        return job

    def outcome(self, job: str, out: str) -> str:
        until(lambda: self.stored(out) >= 0 and self.get(f"jobs/{job}")["status"] not in ("PENDING", "RUNNING"))
        return self.get(f"jobs/{job}")["status"]

    def finish(self, job: str, study: list[str], out: str) -> None:
        self.pause(0)
        assert self.outcome(job, out) == "SUCCEEDED", self.mpoxray("logs", job)
        local = self.work / ("local-images" if study is self.images else "local-table")
        if not (local / "report.html").exists():
            self.mpoxray("run", *study, f"--out={local}")
        fetched = self.work / self.mpoxray("fetch", job)
        there, here = (pd.read_csv(each / "runs.csv", dtype=str).drop(columns="seconds") for each in (fetched, local))
        pd.testing.assert_frame_equal(there, here)
        print(f"  {len(there)} rows equal the local run's; none of {self.stored(out)} stored runs was written twice")

    def up(self) -> None:
        assert self.ray("up", "--yes", "--no-config-cache").wait() == 0, (self.work / "ray.log").read_text()
        self.tunnel = self.ray("dashboard")
        until(lambda: len(self.nodes()) == 3)

    def study(self) -> None:
        job = self.mpoxray("submit", *self.images, "--out=/mnt/home/images", "--detach")
        self.finish(job, self.images, "/mnt/home/images")
        print(f"  tasks by node: {dict(self.tasks())}")
        assert len(self.tasks()) == 3

    def finetuning(self) -> None:
        """Two workers, each on a node of its own, against one worker here. /var/tmp stands for a shared folder."""
        study, out = [self.images[0], *(f"--set={each}" for each in TUNED)], "/mnt/home/tuned"
        with tempfile.TemporaryDirectory(dir="/var/tmp") as shared:
            crew = ["--set=finetune.workers=2", f"--set=finetune.storage={shared}"]
            job = self.mpoxray("submit", *study, *crew, f"--out={out}", "--detach")
            assert self.outcome(job, out) == "SUCCEEDED", self.mpoxray("logs", job)
        self.mpoxray("run", *study, "--out=local-tuned")
        folders = (self.work / name for name in (self.mpoxray("fetch", job), "local-tuned"))
        two, one = (StudyFolder(each).results().runs[0].probabilities for each in folders)
        print(f"  the probabilities of {len(one)} test images differ by {abs(two - one).max():.1g} at most")
        assert abs(two - one).max() < 0.001

    def nodes_come_and_go(self) -> None:
        """A worker process is killed, a node loses power, and the node comes back."""
        _, stays, leaves = self.hosts
        job = self.start(out := "/mnt/home/nodes", pause=0.05)
        until(lambda: stays.processes(" repeat "))[0].kill()
        until(lambda: leaves.processes(" repeat "))
        leaves.cut_power()
        until(lambda: self.stored(out) and len(self.nodes()) == 2)
        leaves.boot()
        until(lambda: self.stored(out) and leaves.processes(" repeat "))
        self.finish(job, self.table, out)

    def driver_killed(self) -> None:
        """Twenty times. After the first it is started by ssh on the head, as `ray exec` does."""
        job = self.start(out := "/mnt/home/kills", pause=0.05)
        moments, counts = random.Random(0), []
        for kill in range(20):
            until(lambda: self.head.processes("bin/mpoxray run"))
            if storing := kill % 3 == 1:  # or on a slow machine every kill might fall in the start-up
                until(lambda: self.stored(out) > counts[-1])
            time.sleep(moments.uniform(0, 1 if storing else 10))
            (driver,) = self.head.processes("bin/mpoxray run")
            driver.kill()
            counts.append(self.stored(out))
            if len(counts) < 20:
                subprocess.Popen(self.head.ssh(self.get(f"jobs/{job}")["entrypoint"]), stderr=subprocess.DEVNULL)
        print(f"  runs stored at each kill: {counts}")
        self.finish(self.start(out, pause=0), self.table, out)

    def disk_full(self) -> None:
        self.head.run("mkdir -p ~/small && mount -t tmpfs -o size=32m none ~/small")
        job = self.start(out := "/mnt/home/small/full")
        self.head.run("cat /dev/zero >~/small/ballast 2>/dev/null || true")
        assert self.outcome(job, out) == "FAILED"
        log = self.mpoxray("logs", job)
        assert "is full" in log and "Traceback" not in log, log
        print(f"  {log.splitlines()[-1]}")
        self.head.run("rm ~/small/ballast")
        self.finish(self.start(out), self.table, out)

    def head_restarted(self) -> None:
        self.start(out := "/mnt/home/restart")
        self.head.cut_power()
        self.close_tunnel()
        self.head.boot()
        self.up()
        self.finish(self.start(out), self.table, out)

    def close_tunnel(self) -> None:
        for process in [*psutil.Process(self.tunnel.pid).children(recursive=True), self.tunnel]:
            process.kill()

    def down(self) -> None:
        assert self.ray("down", "--yes").wait() == 0
        until(lambda: not any(host.processes("raylet/raylet") for host in self.hosts))


STEPS = ("study", "finetuning", "nodes_come_and_go", "driver_killed", "disk_full", "head_restarted")


def prepare() -> Path:
    """Download what is needed, then leave the network."""
    if "MPOXRAY_REHEARSAL" not in os.environ:
        work = os.environ["MPOXRAY_REHEARSAL"] = tempfile.mkdtemp(prefix="rehearsal-")
        tools = [sys.executable, "-m", "pip", "download", "--quiet", f"--dest={work}/wheels", "hatchling", "editables"]
        subprocess.run(tools, check=True)
        subprocess.run([Path(sys.executable).with_name("mpoxray"), "cache", "fetch", BACKBONE], check=True)
    isolate()
    return Path(os.environ["MPOXRAY_REHEARSAL"])


def main() -> None:
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir() or not set(sys.argv[2:]) <= set(STEPS):
        sys.exit(f"{__doc__}\nSteps: {', '.join(STEPS)}")
    if any(Path(sys.prefix).is_relative_to(each) for each in ("/tmp", "/mnt")):
        sys.exit("The test hosts borrow this Python's libraries, and have their own /tmp and /mnt. Install elsewhere.")
    work = prepare()
    print(f"Working in {work}, which is kept if a step fails.")
    rehearsal = Rehearsal(work, Path(sys.argv[1]).resolve())
    for step in ["up", *(sys.argv[2:] or STEPS), "down"]:
        started = time.monotonic()
        getattr(rehearsal, step)()
        print(f"{step}: passed in {time.monotonic() - started:.0f} s", flush=True)
    shutil.rmtree(work)


if __name__ == "__main__":
    main()
