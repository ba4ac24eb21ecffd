"""`mpoxray fetch`: copy a study folder from the cluster, or from an object store, to this machine."""

import json
import shutil
import tarfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO

from launch.folder import StudyFolder
from launch.jobs.dashboard import Dashboard
from launch.jobs.files import Contents, below, changed_files, file_digest, folder_digests
from launch.jobs.line import Line
from launch.progress import messages
from mpoxray.errors import InputError
from mpoxray.remote import download, is_uri
from mpoxray.storage import atomic

FETCHED = ".fetched"  # the digest of each file as the last fetch left it

Files = Iterator[tuple[str, IO[bytes]]]


def fetch(address: str | None, name: str | None, out: Path | None) -> Path:
    """`name` is a job or a study. The cluster need not know it as a job: its head may have been restarted."""
    if name and is_uri(name):
        return _from_store(name, _destination(name, out))
    dashboard = Dashboard(address)
    if name is None or any(job.goes_by(name) for job in dashboard.studies()):
        job = dashboard.find(name)
        name = job.metadata["study"]
        if job.status != "SUCCEEDED":
            messages.print(f"Job {job.id} is {job.status.lower()}, so this may be only a part of the study.")
    folder = _destination(name, out)
    held = folder_digests(folder)
    with Line(dashboard) as line, line.open("enclose", study=name, held=held) as (contents, file):
        _update(folder, held, Contents(**contents), _members(file))
    return folder.path


def _destination(study: str, out: Path | None) -> StudyFolder:
    folder = StudyFolder(out or Path(Path(study).name if study.startswith(("/", "~")) or is_uri(study) else study))
    folder.record()  # refuses a folder of other things
    return folder


def _from_store(uri: str, folder: StudyFolder) -> Path:
    copy, held = StudyFolder(download(uri)), folder_digests(folder)
    if not copy.study_file.is_file():
        raise InputError(f"There is no study at {uri}. Check the bucket and the name.")
    _update(folder, held, Contents.of(copy), _opened(changed_files(copy, held)))
    return folder.path


def _members(file: IO[bytes]) -> Files:
    with tarfile.open(fileobj=file, mode="r|") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, content


def _opened(paths: dict[str, Path]) -> Files:
    for name, path in paths.items():
        with path.open("rb") as content:
            yield name, content


def _update(folder: StudyFolder, held: dict[str, str], theirs: Contents, changed: Files) -> None:
    """Only what the last fetch of the same settings wrote is overwritten. All else in the way goes to `earlier/`."""
    for study, fingerprint in theirs.fingerprints.items():
        StudyFolder(folder.path if study == "." else below(folder.path, study)).check(fingerprint)
    with folder.locked():
        record = folder.path / FETCHED
        fetched: dict[str, str] = json.loads(record.read_bytes()) if record.is_file() else {}
        aside = next(place for n in count(1) if not (place := folder.path / "earlier" / f"before-fetch-{n}").exists())

        def set_aside(name: str) -> None:
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            (folder.path / name).rename(aside / name)

        for name in _withdrawn(held, fetched, theirs):
            set_aside(name)
        digests = {name: held[name] for name in theirs.names if name in held}
        for name, content in changed:  # study.yaml comes first
            same_settings = name != "study.yaml" and digests.get("study.yaml") == fetched.get("study.yaml")
            path = below(folder.path, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic(path) as file:
                shutil.copyfileobj(content, file)
                if path.exists() and not (same_settings and file_digest(path) == fetched.get(name)):
                    set_aside(name)
            digests[name] = file_digest(path)
        folder.write(FETCHED, json.dumps(digests))
    if aside.exists():
        messages.print(f"Files that were changed here, or belong to other settings, are kept in {aside}.")


def _withdrawn(held: dict[str, str], fetched: dict[str, str], theirs: Contents) -> list[str]:
    """What the study no longer has, and `predict` or a reader would take for its own. Runs are keyed, so they stay."""
    models = {PurePosixPath(study, "model") for study in theirs.fingerprints}
    folders = {name: PurePosixPath(name).parent for name in held.keys() - set(theirs.names)}
    return [name for name, folder in folders.items() if folder in models or (name in fetched and folder.name != "runs")]
