"""Ray's Jobs API over HTTP. Ray's own client has no timeouts, and lets RAY_ADDRESS override the address given."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import requests

from launch.cluster import TOKEN
from launch.installation import mismatch
from mpoxray.errors import InputError

FORWARDED = "http://127.0.0.1:8265"  # where `ray dashboard` puts a cluster's
TIMEOUT = (5, 120)  # seconds to connect, and to wait for an answer


@dataclass(frozen=True)
class Job:
    id: str
    status: str
    started: float
    ended: float | None
    metadata: dict[str, str]
    message: str
    node: str | None
    code: int | None

    @property
    def over(self) -> bool:
        return self.status not in ("PENDING", "RUNNING")

    def goes_by(self, name: str) -> bool:
        return name == self.id or study_name(name) == self.metadata["study"]

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Job":
        return cls(
            id=fields["submission_id"],
            status=fields["status"],
            started=(fields["start_time"] or 0) / 1000,
            ended=fields["end_time"] / 1000 if fields["end_time"] else None,
            metadata=fields["metadata"] or {},
            message=fields["message"] or "",
            node=fields["driver_node_id"],
            code=fields["driver_exit_code"],
        )


class Dashboard:
    def __init__(self, address: str | None) -> None:
        given = (os.environ.get(name, "") for name in ("RAY_API_SERVER_ADDRESS", "RAY_ADDRESS"))
        address = address or next((each for each in given if each.startswith("http")), FORWARDED)
        self.address = (address if "://" in address else f"http://{address}").rstrip("/")
        self.session = requests.Session()
        # A proxy cannot reach a port that is forwarded to this machine, and would be shown the token.
        self.session.trust_env = not re.match(r"\w+://(127\.0\.0\.1|localhost|\[::1\])(:|/|$)", self.address)
        if token := _token():
            self.session.headers["Authorization"] = f"Bearer {token}"
        try:
            self.ray = self._call("GET", "/api/version", timeout=5).json()["ray_version"]
        except (ValueError, KeyError, TypeError) as error:
            raise error if isinstance(error, InputError) else self._no_dashboard("it is another server") from None

    def require_same_ray(self) -> None:
        if self.ray != version("ray"):
            raise mismatch(f"The cluster has Ray {self.ray}, not {version('ray')}")

    def submit(self, name: str, command: str, metadata: dict[str, str]) -> None:
        grace = {"env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": "60"}}  # for a stopped study to write its tables
        job = {"submission_id": name, "entrypoint": command, "metadata": metadata, "runtime_env": grace}
        self._call("POST", "/api/jobs/", json=job)

    def studies(self) -> list[Job]:
        """The jobs that `mpoxray submit` made, oldest first."""
        jobs = [Job.of(each) for each in self._call("GET", "/api/jobs/").json() if each["submission_id"]]
        return sorted((job for job in jobs if "study" in job.metadata), key=lambda job: job.started)

    def find(self, name: str | None) -> Job:
        """The job with this id, or else the latest of this study, or with no name the latest of all."""
        for job in reversed(self.studies()):
            if name is None or job.goes_by(name):
                return job
        which = f"no job or study '{name}'" if name else "no study yet"
        raise InputError(f"{self.address} has {which}. `mpoxray jobs` lists those since the head last started.")

    def job(self, name: str) -> Job:
        return Job.of(self._call("GET", f"/api/jobs/{name}").json())

    def log(self, name: str) -> str:
        return self._call("GET", f"/api/jobs/{name}/logs").json()["logs"]

    def follow(self, name: str) -> Iterator[str]:
        """The log, piece by piece, until the job is over."""
        seen, over = 0, False
        while not over:
            over = self.job(name).over
            log = self.log(name)
            yield log[seen:]
            seen = max(seen, len(log))
            time.sleep(0 if over else 1)

    def stop(self, name: str) -> None:
        self._call("POST", f"/api/jobs/{name}/stop")
        while not self.job(name).over:
            time.sleep(0.1)

    def forget(self, name: str) -> None:
        self._call("DELETE", f"/api/jobs/{name}")

    def link(self, name: str) -> str:
        return f"{self.address}/#/jobs/{name}"

    def put_package(self, name: str, content: bytes) -> None:
        self._call("PUT", f"/api/packages/gcs/{name}", data=content, timeout=900)

    def log_file(self, node: str, name: str) -> Iterator[bytes]:
        query = {"node_id": node, "filename": name, "lines": -1, "timeout": 86_400}
        try:
            yield from self._call("GET", "/api/v0/logs/file", params=query, stream=True).iter_content(2**20)
        except requests.RequestException:
            raise self._no_dashboard("the connection broke") from None

    def _call(self, method: str, path: str, timeout: Any = TIMEOUT, **options: Any) -> requests.Response:
        try:
            response = self.session.request(method, self.address + path, timeout=timeout, **options)
        except requests.RequestException as error:
            raise self._no_dashboard(
                "it timed out" if isinstance(error, requests.Timeout) else "no connection"
            ) from None
        if response.status_code in (401, 403):
            fault = "refuses this machine's token" if _token() else "asks for a token, and this machine has none"
            raise InputError(
                f"{self.address} {fault}. The cluster's is in ~/{TOKEN.as_posix()} where `ray up` ran, and on the "
                "head: copy that file, name it in RAY_AUTH_TOKEN_PATH, or put it in RAY_AUTH_TOKEN."
            )
        if not response.ok and path == "/api/version":
            raise self._no_dashboard("it is another server")
        if not response.ok:
            last = response.text.strip().rpartition("\n")[2][:300]
            raise InputError(f"{self.address} answers {response.status_code}: {last}")
        return response

    def _no_dashboard(self, reason: str) -> InputError:
        return InputError(
            f"No Ray dashboard answers at {self.address} ({reason}). "
            "Keep `ray dashboard cluster.yaml` running in another terminal, or mend --address."
        )


def study_name(out: str) -> str:
    """One spelling for `runs/a`, `./runs/a` and `runs/a/`."""
    return out.rstrip("/") if "://" in out else Path(out).as_posix()


def _token() -> str:
    """From where Ray looks for it."""
    path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / TOKEN).expanduser()
    return (os.environ.get("RAY_AUTH_TOKEN") or (path.read_text() if path.is_file() else "")).strip()
