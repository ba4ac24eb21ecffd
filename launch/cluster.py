"""The Ray that a study runs on: the cluster that this process is on, or else one of our own, on loopback alone."""

import logging
import os
import secrets
import site
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
import yaml

from launch.installation import Installation, mismatch, own_code
from mpoxray.errors import InputError
from mpoxray.storage import atomic, cache_folder, scratch

TOKEN = Path(".ray", "auth_token")
BOOTSTRAP = "ray_bootstrap_config.yaml"
# One thread a run: workers do not fight over cores, and sums come out the same with any number of workers.
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# Every trial runs in a new thread, and with a heap for each thread a worker keeps the freed memory of many.
ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}
ENVIRONMENT = ONE_THREAD | ONE_HEAP | {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0", "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1"}
QUIET = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",  # or Ray sends one message to say that reports are off
}


@dataclass(frozen=True)
class Cluster:
    cpus: int  # there when the study started, and within --cpus
    gpus: int
    dashboard: str | None
    token: str  # where to find what the dashboard asks for
    most_cpus: int = 0  # with every node that the autoscaler may add; 0 if the cluster has no autoscaler
    most_gpus: int = 0  # with those nodes too; a request for more can never be met
    limit: int | None = None  # --cpus, on a cluster that has more
    joined: bool = False  # its nodes may share no folder, and other studies may be on it

    def cores(self, wanted: float) -> int:
        """This study's share of the cores now. An autoscaler is asked for as many as are `wanted`, if it has them."""
        if not self.joined:
            return self.cpus
        import ray
        from ray._private.state import state

        drivers = [job["Entrypoint"] for job in state.job_table() if not job["IsDead"]]
        studies = max(1, sum("mpoxray run" in each or "mpoxray demo" in each for each in drivers))
        cores = max(ray.cluster_resources().get("CPU", 0), min(wanted, self.most_cpus))
        return max(1, min(int(cores) // studies, self.limit or int(cores)))


def for_ray(name: str) -> str:
    """Ray takes only ASCII as a metric's label or a trainable's name."""
    return name.encode("ascii", "backslashreplace").decode()


def connect(cpus: int | None = None) -> AbstractContextManager[Cluster]:
    address = own_address()
    return joined(address, cpus) if address else embedded(cpus)


def own_address() -> str | None:
    """Of the cluster that this process is on. A job is told it; the head of `ray up` keeps its cluster file."""
    address = os.environ.get("RAY_ADDRESS")
    if address:
        return None if address == "local" or "://" in address else address  # a URL is where a laptop submits to
    config = Path.home() / BOOTSTRAP
    return "auto" if config.is_file() and "provider" in (yaml.safe_load(config.read_bytes()) or {}) else None


@contextmanager
def joined(address: str, cpus: int | None = None) -> Iterator[Cluster]:
    """Use a running cluster for the length of the block. The user's own modules are sent to its workers."""
    import ray

    with patch.dict(os.environ, ENVIRONMENT, RAY_OVERRIDE_JOB_RUNTIME_ENV="1"):
        try:
            if address != "auto":  # Ray would go on trying for minutes
                host, _, port = address.rpartition(":")
                socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
            code = {"py_modules": [str(path) for path in own_code()]} if own_code() else {}
            ray.init(
                address,
                runtime_env={"env_vars": ONE_THREAD | ONE_HEAP} | code,
                log_to_driver=False,
                logging_level=logging.CRITICAL,
            )
        except (OSError, ValueError, RuntimeError, ray.exceptions.AuthenticationError) as error:
            raise InputError(
                f"The Ray cluster at '{address}' cannot be joined ({' '.join(str(error).split())[:300]}). "
                "Mend RAY_ADDRESS, or set it to 'local' to run on this machine alone."
            ) from None
        try:
            yield survey(cpus)
        finally:
            ray.shutdown()


def survey(cpus: int | None = None) -> Cluster:
    """Of the cluster that this process has joined."""
    import ray
    from ray._private.state import state

    _check_nodes()
    now, most = ray.cluster_resources(), state.get_max_resources_from_cluster_config() or {}
    cores, gpus = int(now.get("CPU", 0)), int(now.get("GPU", 0))
    return Cluster(
        cpus=max(1, min(cores, cpus or cores)),
        gpus=gpus,
        dashboard=None,
        token="",
        most_cpus=int(most.get("CPU", 0)),
        most_gpus=max(gpus, int(most.get("GPU", 0))),
        limit=cpus,
        joined=True,
    )


def _check_nodes() -> None:
    """Ray compares its own version and Python's. Other code that differs would give other numbers, in silence."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    def compare_versions() -> Installation:
        from launch.installation import Installation

        return Installation.here()

    ask: Any = ray.remote(num_cpus=0)(compare_versions)
    answers = {
        node["NodeManagerAddress"]: ask.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote()
        for node in ray.nodes()
        if node["Alive"] and node["NodeID"] != ray.get_runtime_context().get_node_id()
    }
    for node, answer in answers.items():
        try:
            Installation.here().require(ray.get(answer, timeout=30), f"Node {node}")
        except ray.exceptions.RayTaskError:
            raise mismatch(f"Node {node} cannot import mpoxray") from None
        except ray.exceptions.RayError:
            continue  # a node that is just leaving; any worker checks for itself before its first run


@contextmanager
def embedded(cpus: int | None = None) -> Iterator[Cluster]:
    """Run Ray, with its dashboard, for the length of the block."""
    import ray
    from ray._private import ray_constants

    ray_constants.ENABLE_RAY_CLUSTER = False  # this process read the loopback setting when it imported Ray
    home = _private_home()
    with patch.dict(os.environ, ENVIRONMENT | QUIET), _session_folder() as folder:
        try:
            with patch.dict(os.environ, HOME=str(home), PYTHONUSERBASE=site.getuserbase()):
                context = ray.init(
                    address="local",
                    num_cpus=cpus,
                    resources={"TPU": 0},  # detecting TPUs asks a cloud metadata address
                    include_dashboard=True,
                    log_to_driver=False,
                    logging_level=logging.CRITICAL,
                    _temp_dir=str(folder),
                )
            resources = ray.cluster_resources()
            with _watchdog():
                yield Cluster(
                    cpus=int(resources["CPU"]),
                    gpus=int(resources.get("GPU", 0)),
                    most_gpus=int(resources.get("GPU", 0)),
                    dashboard=f"http://{context.dashboard_url}" if context.dashboard_url else None,
                    token=_token_place(home),
                )
        finally:
            ray.shutdown(wait_for_processes=True)


@contextmanager
def _session_folder() -> Iterator[Path]:
    """For Ray's logs and spilled objects. Its sockets lie there too, and their paths hold only 100 characters."""
    with scratch() as folder, tempfile.TemporaryDirectory(prefix="mx", dir="/tmp") as short:
        Path(short, "r").symlink_to(folder)
        yield Path(short, "r")


@contextmanager
def _watchdog() -> Iterator[None]:
    """Should this process be killed, end Ray's two agents. Its other processes die with us; these linger a minute."""
    raylets = [child for child in psutil.Process().children() if child.name() == "raylet"]
    agents = [
        str(child.pid)
        for raylet in raylets
        for child in raylet.children()
        if any(part.endswith(("Agent", "agent.py", "agent/main.py")) for part in _command(child))
    ]
    script = ["sh", "-c", 'read -r _; kill -KILL "$@" 2>/dev/null', "mpoxray-watchdog", *agents]
    with subprocess.Popen(script, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


def _command(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.Error:  # a worker that has just ended
        return []


def _private_home() -> Path:
    """A home folder for Ray's processes. A head that finds this file in it does not probe cloud metadata addresses."""
    home = cache_folder("ray-home")
    with atomic(home / BOOTSTRAP) as file:
        file.write(b"{}")
    token = home / TOKEN
    if not token.exists():  # Ray would make one too, but not in silence
        token.parent.mkdir(mode=0o700, exist_ok=True)
        token.touch(mode=0o600)
        token.write_text(secrets.token_hex(32))
    return home


def _token_place(home: Path) -> str:
    if "RAY_AUTH_TOKEN" in os.environ:
        return "$RAY_AUTH_TOKEN"
    return os.environ.get("RAY_AUTH_TOKEN_PATH", str(home / TOKEN))
