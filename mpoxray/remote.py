"""Files behind a URI such as s3://bucket/study, copied to and from this machine through pyarrow."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from filelock import FileLock

from mpoxray.errors import InputError
from mpoxray.storage import atomic, cache_folder

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo

THREADS = 16  # a request to an object store is mostly waiting


def is_uri(place: str) -> bool:
    return place.startswith(("s3://", "gs://"))


def check_uri(uri: str) -> None:
    """A URI ends up in logs and reports, so it may hold no keys; and neither may the refusal repeat it."""
    scheme, _, root = uri.partition("://")
    if not is_uri(uri):
        raise InputError(f"{scheme}:// cannot be used. Give a path, s3://BUCKET/NAME or gs://BUCKET/NAME.")
    bucket, *steps = root.rstrip("/").split("/")
    if "?" in root or not re.fullmatch(r"[\w.-]+", bucket, re.ASCII) or not steps or {"", ".", ".."} & set(steps):
        raise InputError(
            f"Write the URI as {scheme}://BUCKET/NAME. Keys and the server go in AWS_ACCESS_KEY_ID, "
            "AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL."
        )


class Remote:
    """A folder or file in an object store, and its working copy in the cache."""

    def __init__(self, uri: str, purpose: str) -> None:
        from pyarrow import fs

        check_uri(uri)
        self.uri = uri.rstrip("/")
        scheme, _, self.root = self.uri.partition("://")
        bucket = f"{scheme}://{self.root.partition('/')[0]}"  # alone, since from_uri takes no space or accent
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        with self.explained():
            own = scheme == "s3" and endpoint  # from_uri would ask AWS for the bucket's region
            self.files = fs.S3FileSystem(endpoint_override=endpoint) if own else fs.FileSystem.from_uri(bucket)[0]
        name = hashlib.sha256(f"{purpose} {endpoint} {self.uri}".encode()).hexdigest()[:24]
        self.copy = cache_folder("remote", name) / PurePosixPath(self.root).name

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.filename:  # of this machine's disk
                raise
            raise InputError(
                f"{self.uri} cannot be used ({' '.join(str(error).split())[:300]}). "
                "Check the bucket, the keys and AWS_ENDPOINT_URL."
            ) from None

    def listing(self) -> list["FileInfo"]:
        """The store's files. Hidden names are left out, and so is `..`, which a key may hold."""
        from pyarrow import fs

        with self.explained():
            found = [self.files.get_file_info(self.root)]
            if not found[0].is_file:
                found = self.files.get_file_info(fs.FileSelector(self.root, recursive=True, allow_not_found=True))
        return [info for info in found if info.is_file and "/." not in info.path.removeprefix(self.root)]

    def pull(self) -> set[Path]:
        """Bring the working copy up to date, and return the files of it that the store has."""

        def fetch(info: "FileInfo") -> Path:
            path, stamp = self.copy / info.path.removeprefix(self.root).lstrip("/"), info.mtime_ns
            if not path.is_file() or (path.stat().st_size, path.stat().st_mtime_ns) != (info.size, stamp):
                path.parent.mkdir(parents=True, exist_ok=True)
                with self.files.open_input_stream(info.path, compression=None) as source, atomic(path) as file:
                    shutil.copyfileobj(source, file, 2**23)
                os.utime(path, ns=(stamp, stamp))
            return path

        with self.explained(), ThreadPoolExecutor(THREADS) as pool:
            return set(pool.map(fetch, self.listing()))

    def push(self, paths: list[Path]) -> None:
        """Send these files of the working copy. Each appears whole or not at all."""

        def send(path: Path) -> None:
            with suppress(FileNotFoundError):  # removed since it was listed
                self.write(path.relative_to(self.copy).as_posix(), path.read_bytes())

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(send, paths))

    def read(self, name: str) -> bytes | None:
        with self.explained():
            try:
                with self.files.open_input_stream(f"{self.root}/{name}", compression=None) as file:
                    return file.read()
            except FileNotFoundError:
                return None

    def write(self, name: str, content: bytes) -> None:
        with self.explained(), self.files.open_output_stream(f"{self.root}/{name}", compression=None) as file:
            file.write(content)

    def remove(self, name: str) -> None:
        with self.explained():
            if self.files.get_file_info(f"{self.root}/{name}").is_file:
                self.files.delete_file(f"{self.root}/{name}")


def download(uri: str) -> Path:
    """A copy of the folder or file as the store has it now. What is unchanged is not fetched again."""
    remote = Remote(uri, "reading")
    with FileLock(remote.copy.parent / ".download"):
        held = remote.pull()
        if not held:
            raise InputError(f"There is nothing at {uri}. Check the bucket and the name.")
        for path in remote.copy.rglob("*"):
            if path.is_file() and path not in held:
                path.unlink()
    return remote.copy
