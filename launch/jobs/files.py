"""Files by their content, so that both ends can tell what need not be sent."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from launch.folder import StudyFolder
from mpoxray.errors import InputError


@dataclass(frozen=True)
class Contents:
    """What a study folder holds."""

    names: list[str]
    fingerprints: dict[str, dict[str, Any]]  # by folder: "." for the study, and a name for each of several data sets

    @classmethod
    def of(cls, folder: StudyFolder) -> "Contents":
        files = folder.files()
        studies = [PurePosixPath(name).parent for name, path in files.items() if path.name == "study.yaml"]
        own = [study for study in studies if len(study.parts) < 2]
        return cls(list(files), {str(each): StudyFolder(folder.path / each).record()["fingerprint"] for each in own})


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digests(folder: StudyFolder) -> dict[str, str]:
    found = {}
    for name, path in folder.files().items():
        with suppress(FileNotFoundError):  # the study may be running
            found[name] = file_digest(path)
    return found


def changed_files(folder: StudyFolder, held: dict[str, str]) -> dict[str, Path]:
    """The files that differ from those whose digests the other end holds."""
    return {name: folder.path / name for name, each in folder_digests(folder).items() if held.get(name) != each}


def below(folder: Path, name: str) -> Path:
    """Where a name that came from the other machine lies in `folder`."""
    relative = PurePosixPath(name)
    if not relative.parts or relative.is_absolute() or ".." in relative.parts:
        raise InputError(f"'{name}' leads out of its folder. Give a plain name, such as runs/first.")
    return folder / relative
