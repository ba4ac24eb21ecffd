"""The head's end of `line.py`: it takes uploads, packs study folders, and says what the cluster has."""

import io
import json
import logging
import os
import shutil
import tarfile
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import IO, Any

import ray
from ray.experimental.internal_kv import _internal_kv_del, _internal_kv_get

from launch.cluster import survey
from launch.folder import StudyFolder, digest
from launch.installation import Installation
from launch.jobs.files import Contents, below, changed_files, file_digest
from launch.jobs.line import slip
from launch.weights import adopt
from mpoxray.errors import InputError
from mpoxray.remote import Remote, download, is_uri
from mpoxray.storage import cache_folder, cache_held

IDLE_SECONDS = 900


def serve(name: str) -> None:
    ray.init(os.environ["RAY_ADDRESS"], log_to_driver=False, logging_level=logging.CRITICAL)
    logs = Path(ray._private.worker.global_worker.node.get_logs_dir_path())
    with cache_held(), tempfile.TemporaryDirectory(dir=cache_folder("uploads")) as drafts:
        desk = Desk(Path(drafts))
        try:
            for number in count(1):
                key, since = f"gcs://{slip(name, number)}", time.monotonic()
                while (request := _internal_kv_get(key)) is None:
                    if time.monotonic() - since > IDLE_SECONDS:
                        return
                    time.sleep(0.05)
                _internal_kv_del(key)  # or the upload would pile up in the head's memory
                with (logs / slip(name, number)).open("wb") as reply:
                    desk.answer(request, reply)
                print(slip(name, number), flush=True)
        finally:
            for path in logs.glob(f"{name}-*.zip"):
                path.unlink()


class Desk:
    """Uploads are kept by content, so that no file is sent twice."""

    def __init__(self, drafts: Path) -> None:
        self.drafts, self.blobs = drafts, cache_folder("uploads", "files")
        self.content = b""  # what came with the request
        self.enclosed: dict[str, Path] = {}  # what goes with the answer

    def answer(self, request: bytes, reply: IO[bytes]) -> None:
        header, _, self.content = request.partition(b"\n")
        action, arguments = json.loads(header)
        self.enclosed = {}
        try:
            outcome = {"answer": getattr(self, action)(**arguments)}
        except InputError as error:
            outcome = {"refusal": str(error)}
        except OSError as error:
            outcome = {"refusal": f"On the head: {error}. Mend that, and give the same command."}
        reply.write(json.dumps(outcome).encode() + b"\n")
        with tarfile.open(fileobj=reply, mode="w|") as archive:
            for name, path in self.enclosed.items():
                with suppress(FileNotFoundError):  # the study may be running, so a file may also shrink
                    entry, content = tarfile.TarInfo(name), path.read_bytes()
                    entry.size = len(content)
                    archive.addfile(entry, io.BytesIO(content))

    def installation(self) -> dict[str, Any]:
        return asdict(Installation.here())

    def stored(self, study: str) -> dict[str, Any]:
        """Where the study lies, and the text of its study.yaml if it has begun."""
        if is_uri(place := _place(study)):
            content = Remote(place, "reading").read("study.yaml") or b""
        else:
            folder = StudyFolder(Path(place))
            content = folder.study_file.read_bytes() if folder.record() else b""
        return {"place": place, "text": content.decode()}

    def look(self, paths: list[str], cpus: int | None) -> dict[str, Any]:
        for path in paths:
            if not Path(path).expanduser().exists():
                raise InputError(f"The head has no folder or file '{path}'. Check the path.")
        offers = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return {"cluster": asdict(survey(cpus)), "offers": offers}

    def lacks(self, digests: list[str]) -> list[str]:
        return [each for each in digests if not (self.blobs / each).is_file()]

    def take(self, pieces: list[tuple[str, int, bool]]) -> None:
        """Each piece is its file's digest, its length, and whether it is the last."""
        start = 0
        for name, length, last in pieces:
            draft = below(self.drafts, name)
            with draft.open("ab") as file:
                file.write(self.content[start : start + length])
            start += length
            if last:
                if file_digest(draft) != name:
                    raise InputError("A file changed while it was being sent. Give the same command again.")
                draft.replace(self.blobs / name)
        os.sync()  # one flush for the many files, or a head that lost power would take halves for wholes

    def lay_out(self, files: dict[str, str]) -> str:
        folder, draft = cache_folder("uploads", "folders") / digest(sorted(files.items())), self.drafts / "folder"
        if not folder.is_dir():
            for name, blob in files.items():
                path = below(draft, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.hardlink_to(self.blobs / blob)
            with suppress(OSError):  # another submission has just made it
                draft.rename(folder)
            shutil.rmtree(draft, ignore_errors=True)
        return str(folder)

    def adopt_weights(self, folder: str) -> None:
        adopt(Path(folder))

    def enclose(self, study: str, held: dict[str, str]) -> dict[str, Any]:
        """Encloses the files that differ from those `held`, and answers with the study's `Contents`."""
        place = _place(study)
        folder = StudyFolder(download(place) if is_uri(place) else Path(place))
        if not folder.study_file.is_file():
            raise InputError(f"The cluster has no study at {place}. Give the job's id, or its --out.")
        self.enclosed = changed_files(folder, held)
        return asdict(Contents.of(folder))


def _place(study: str) -> str:
    """A relative name lies in the cluster's storage, which `MPOXRAY_STUDIES` places."""
    if is_uri(study):
        return study
    if study.startswith(("/", "~")):
        return str(Path(study).expanduser())
    root = os.environ.get("MPOXRAY_STUDIES") or "~/mpoxray-studies"
    name = below(Path(), study).as_posix()
    return f"{root.rstrip('/')}/{name}" if is_uri(root) else str(Path(root).expanduser() / name)
