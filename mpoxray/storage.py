"""Where cached work lives, and how files are written so that a kill leaves no half of one."""

import errno
import fcntl
import os
import socket
import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from mpoxray.errors import InputError

MARK = ".mpoxray"  # in each folder that we made, since MPOXRAY_CACHE may hold other things too
SCRATCH_PREFIX = f"mpoxray-{socket.gethostname()}-"  # machines may share a scratch folder
_SYNCER = ThreadPoolExecutor(1)  # Python waits for it before it exits


def cache_folder(*parts: str) -> Path:
    """A folder of the cache, which `MPOXRAY_CACHE` places. Everything in it can be computed again."""
    root = Path(os.environ.get("MPOXRAY_CACHE") or user_cache_path("mpoxray")).expanduser().absolute()
    new = parts and not (root / parts[0]).exists()
    folder = _made(root.joinpath(*parts), "MPOXRAY_CACHE")
    if new:
        (root / parts[0] / MARK).touch()
    return folder


def cached_parts() -> list[Path]:
    return sorted(mark.parent for mark in cache_folder().glob(f"*/{MARK}"))


@contextmanager
def cache_held(alone: bool = False) -> Iterator[None]:
    """Any number of studies hold the cache together, and clearing holds it alone."""
    with (cache_folder() / ".in-use").open("a+") as file:
        with suppress(OSError):  # some network file systems have no locks
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            except BlockingIOError:
                raise InputError("A study is using the cache. Clear it when that has ended.") from None
        yield


def scratch_folder() -> Path:
    """Where a study keeps what it removes at its end. `MPOXRAY_SCRATCH` places it."""
    folder = Path(os.environ.get("MPOXRAY_SCRATCH") or tempfile.gettempdir())
    return _made(folder.expanduser().absolute(), "MPOXRAY_SCRATCH")


@contextmanager
def scratch() -> Iterator[Path]:
    """A new folder in it, named so that `mpoxray cache clear` can tell when its process has been killed."""
    prefix = f"{SCRATCH_PREFIX}{os.getpid()}-"
    with tempfile.TemporaryDirectory(prefix=prefix, dir=scratch_folder(), ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _made(folder: Path, variable: str) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be made ({error.strerror}). Name another place in {variable}.") from None
    return folder


@contextmanager
def atomic(path: Path, wait: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole.

    Unless we `wait` for the disk, it is synced a moment later, and its reader must notice what a power cut has torn.
    """
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            if wait:
                os.fsync(file.fileno())
        draft.replace(path)
        if not wait:
            _SYNCER.submit(_sync, path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):  # a failed write does not say where
            error.filename = error.filename or str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
