"""A study folder in an object store: the study works on a local copy, whose changes are sent every few seconds."""

import shutil
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from launch.folder import StudyFolder
from launch.progress import messages
from mpoxray.errors import InputError
from mpoxray.remote import Remote

SEND_SECONDS = 5
LEASE = ".writer"
LEASE_SECONDS = 90  # a writer that has been silent for so long is taken to be dead
STUDY = "study.yaml"
LASTING = (".npz", ".yaml")  # runs and settings, from which all else can be rebuilt


@contextmanager
def working_folder(out: str) -> Iterator[Path]:
    """`out` itself, if it is a folder."""
    if "://" not in out:
        yield Path(out)
        return
    remote = Remote(out, "writing")
    try:
        lock = FileLock(remote.copy.parent / ".writer").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another mpoxray is writing to {out}. Wait, or give another --out.") from None
    with lock, _Mirror(remote).running():
        yield remote.copy


class _Mirror:
    def __init__(self, remote: Remote) -> None:
        self.remote = remote
        # The same machine may take over at once, since its own lock shows that the earlier writer is gone.
        self.name = f"{socket.gethostname()}:{remote.copy}"
        self.sent: dict[Path, int] = {}
        self.last_seen = remote.copy.parent / ".last-seen"  # the store's study.yaml as this machine knows it

    @contextmanager
    def running(self) -> Iterator[None]:
        if self.remote.read(STUDY) is None and self.remote.listing():
            raise InputError(f"{self.remote.uri} exists and is not a study. Give a new name as --out.")
        self._claim()
        time.sleep(1)  # of two that claim at once, the later stands, and the earlier sees that now
        self._claim()
        try:
            with _repeating(self._claim):  # a large study takes longer than the lease
                self._pull()
            try:
                with _repeating(self._send):
                    yield
            finally:
                self._send()
        finally:
            if self._holder() == self.name:
                self.remote.remove(LEASE)

    def _pull(self) -> None:
        """What was never sent is kept, unless the study has since been removed, replaced or changed elsewhere."""
        stored = self.remote.read(STUDY) or b""
        if not self.last_seen.is_file() or self.last_seen.read_bytes() != stored:
            shutil.rmtree(self.remote.copy, ignore_errors=True)
        self.last_seen.write_bytes(stored)
        held = self.remote.pull()
        self.sent = {path: stamp for path, stamp in self._files().items() if path in held}

    def _holder(self) -> str | None:
        since, _, name = (self.remote.read(LEASE) or b"0").decode().partition(" ")
        return name if time.time() - float(since) < LEASE_SECONDS else None

    def _claim(self) -> None:
        if (holder := self._holder()) not in (None, self.name):
            raise InputError(
                f"Another mpoxray, on {str(holder).partition(':')[0]}, is writing to {self.remote.uri}. "
                f"Wait, or give another --out. If it has died, its claim ends after {LEASE_SECONDS} s."
            )
        self.remote.write(LEASE, f"{time.time()} {self.name}".encode())

    def _files(self) -> dict[Path, int]:
        found = {}
        for path in StudyFolder(self.remote.copy).files().values():
            with suppress(FileNotFoundError):  # the losses of a run that has just finished
                found[path] = path.stat().st_mtime_ns
        return found

    def _send(self) -> None:
        self._claim()
        now, study = self._files(), self.remote.copy / STUDY
        if study not in now:  # not begun, or else the cache was removed under it, which must not empty the store
            return
        changed = {path for path, stamp in now.items() if stamp != self.sent.get(path)}
        first = {path for path in changed if path.name == STUDY}  # since a folder without it is refused
        if study in first:
            self.remote.write(STUDY, content := study.read_bytes())
            self.last_seen.write_bytes(content)
        self.remote.push(list(first - {study}))
        self.remote.push(list(changed - first))
        for path in self.sent.keys() - now.keys():
            if path.suffix not in LASTING:
                self.remote.remove(path.relative_to(self.remote.copy).as_posix())
        self.sent = now


@contextmanager
def _repeating(action: Callable[[], None]) -> Iterator[None]:
    """Every few seconds for the length of the block, which goes on if the store is out of reach."""

    def repeat() -> None:
        failing = False
        while not ended.wait(SEND_SECONDS):
            try:
                action()
                failing = False
            except (InputError, OSError) as error:
                if not failing:
                    messages.print(f"{error} The study goes on, and sends its runs when it can.")
                failing = True

    ended = threading.Event()
    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
