"""Calls to the head, for what the Jobs API lacks: files of any size in both directions, and a look around.

A short job (`desk.py`) answers. A request goes up as a package, and its answer comes down as a file among Ray's logs.
Each is a line of JSON, then any bytes.
"""

import json
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from launch.installation import mismatch
from launch.jobs.dashboard import Dashboard
from mpoxray.errors import InputError
from mpoxray.storage import scratch_folder

START_SECONDS = 120


def slip(desk: str, number: int) -> str:
    """The name of a request, of its answer, and of the line in the job's log that says the answer is there."""
    return f"{desk}-{number}.zip"  # Ray takes no package by another ending


class Line:
    def __init__(self, dashboard: Dashboard) -> None:
        self.dashboard = dashboard

    def __enter__(self) -> "Line":
        self.desk, self.calls = f"mpoxray-files-{secrets.token_hex(4)}", 0
        self.dashboard.submit(self.desk, f"exec mpoxray desk {self.desk}", {})
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(InputError):  # a desk that is left alone closes by itself
            self.dashboard.stop(self.desk)
            self.dashboard.forget(self.desk)

    def ask(self, action: str, content: bytes = b"", **arguments: Any) -> Any:
        with self.open(action, content, **arguments) as (answer, _):
            return answer

    @contextmanager
    def open(self, action: str, content: bytes = b"", **arguments: Any) -> Iterator[tuple[Any, IO[bytes]]]:
        """The answer, and the bytes that follow it."""
        if self.dashboard.job(self.desk).status == "SUCCEEDED":  # it closed while this end was reading much data
            self.__exit__()
            self.__enter__()
        self.calls += 1
        name = slip(self.desk, self.calls)
        self.dashboard.put_package(name, json.dumps([action, arguments]).encode() + b"\n" + content)
        node = self._wait_for(name)
        with tempfile.TemporaryFile(dir=scratch_folder()) as file:
            file.writelines(self.dashboard.log_file(node, name))
            file.seek(0)
            reply = json.loads(file.readline())
            if "refusal" in reply:
                raise InputError(reply["refusal"])
            yield reply["answer"], file

    def _wait_for(self, name: str) -> str:
        started = time.monotonic()
        while True:
            job, log = self.dashboard.job(self.desk), self.dashboard.log(self.desk)
            if job.node and name in log:
                return job.node
            if job.over:
                last = (log.strip() or job.message).rpartition("\n")[2]
                raise mismatch(f"The head cannot run this mpoxray from the PATH that Ray was started with ({last})")
            if job.status == "PENDING" and time.monotonic() - started > START_SECONDS:
                raise InputError(f"The cluster starts no job: {job.message} See `ray status` on the head.")
            time.sleep(0.1)
