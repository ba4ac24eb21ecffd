"""From a path, a zip, `s3://` or `kaggle:owner/name` to a folder or file on this machine."""

import hashlib
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from contextlib import redirect_stdout
from pathlib import Path, PurePosixPath

from filelock import FileLock

from mpoxray.data import limits
from mpoxray.data.dataset import Progress, silent
from mpoxray.errors import InputError, unknown
from mpoxray.remote import download, is_uri
from mpoxray.storage import cache_folder


def locate(source: str | Path, folder: str | None, progress: Progress = silent) -> Path:
    """`folder` picks a folder or file inside the source."""
    name = str(download(str(source)) if is_uri(str(source)) else source)
    path = _download(name.removeprefix("kaggle:")) if name.startswith("kaggle:") else Path(name).expanduser()
    if not name or not path.exists():
        raise InputError(f"There is no folder or file '{source}'. Check the path.")
    if path.is_file() and path.suffix.lower() == ".zip":
        path = _unpack(path, progress)
    if folder is None:
        return path.absolute()
    if not path.is_dir():
        raise InputError(f"data.folder picks a part of a folder or zip, but '{source}' is one file. Remove it.")
    if not (path / folder).exists():
        raise unknown("data.folder", folder, sorted(child.name for child in path.iterdir()))
    return (path / folder).absolute()


def _download(handle: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(/versions/\d+)?", handle):
        raise InputError(f"'kaggle:{handle}' names no data set. Write kaggle:OWNER/NAME, as in its web address.")
    try:
        with redirect_stdout(sys.stderr):  # kagglehub logs to stdout, where our results go
            import kagglehub

            return Path(kagglehub.dataset_download(handle))
    except Exception as error:  # its errors share no base class
        raise InputError(
            f"Cannot download 'kaggle:{handle}' ({error}). "
            "Check the name and the connection, or download the zip yourself and give its path."
        ) from error


def _unpack(path: Path, progress: Progress) -> Path:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
            size = sum(member.file_size for member in members)
            limits.check(len(members), limits.FILES, "files", f"The archive '{path}'")
            limits.check(size, limits.ARCHIVE_BYTES, "bytes", f"Unpacked, the archive '{path}'")
            names = [_member_path(member, path) for member in members]
            listing = repr([(member.filename, member.file_size, member.CRC) for member in members])
            target = cache_folder("archives") / hashlib.sha256(listing.encode()).hexdigest()[:32]
            with FileLock(target.with_suffix(".lock")):
                if target.is_dir():
                    return target
                if size > shutil.disk_usage(target.parent).free:
                    raise InputError(
                        f"'{path}' needs {size:,} bytes in '{target.parent}'. Free them, or move MPOXRAY_CACHE."
                    )
                with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                    draft = Path(scratch, "draft")
                    draft.mkdir()
                    for done, (member, name) in enumerate(zip(members, names, strict=True), 1):
                        (draft / name).parent.mkdir(parents=True, exist_ok=True)
                        # Only plain files are written, so a stored link cannot lead a later member outside.
                        with archive.open(member) as packed, (draft / name).open("xb") as file:
                            shutil.copyfileobj(packed, file)
                        progress("Unpacking", done, len(members))
                    draft.rename(target)
            return target
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError(f"Cannot unpack '{path}' ({error}). Download it again, or unpack it yourself.") from error


def _member_path(member: zipfile.ZipInfo, archive: Path) -> PurePosixPath:
    name = PurePosixPath(member.filename.replace("\\", "/"))
    if name.is_absolute() or ".." in name.parts or re.match(r"[A-Za-z]:", str(name)):
        raise InputError(
            f"The archive '{archive}' would write '{member.filename}' outside its folder, so it is not used."
        )
    return name
