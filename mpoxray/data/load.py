"""From what the user points at to a data set."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from mpoxray.data.dataset import DataOptions, Dataset, Progress, silent
from mpoxray.data.entries import check_usable
from mpoxray.data.imageset import read_images
from mpoxray.data.matrices import MATRIX_SUFFIXES
from mpoxray.data.pixels import is_image, visible_files
from mpoxray.data.sheets import SHEET_SUFFIXES
from mpoxray.data.sources import locate
from mpoxray.data.tableset import read_table
from mpoxray.data.wording import some
from mpoxray.errors import InputError


def load_dataset(source: str | Path, options: DataOptions, progress: Progress = silent) -> Dataset:
    """Read, group and check an image set or a table. What cannot be split and scored raises `InputError`."""
    check = partial(check_usable, external=options.external is not None)
    dataset = read_dataset(source, options, progress, check)
    check(dataset)
    return dataset


def read_dataset(
    source: str | Path,
    options: DataOptions,
    progress: Progress = silent,
    check: Callable[[Dataset], None] = lambda dataset: None,
) -> Dataset:
    """The data set as it is, even if too small to split. `check` may refuse an image set before the slow work."""
    path = _content(locate(source, options.folder, progress), source)
    external = None
    if options.external is not None:
        external = _content(locate(options.external, None, progress), options.external)
        if external.is_dir() != path.is_dir():
            raise InputError(f"'{source}' and '{options.external}' must both be image sets, or both be tables.")
    return (
        read_images(path, external, options, progress, check) if path.is_dir() else read_table(path, external, options)
    )


def _content(path: Path, source: str | Path) -> Path:
    """The folder if it holds images, and otherwise the file of its one table."""
    if path.is_file():
        if is_image(path):
            raise InputError(f"'{source}' is one image. Give the folder that holds a folder for each class.")
        if path.suffix.lower() in {".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar"}:
            raise InputError(f"'{source}' is an archive other than a zip. Unpack it, and give the folder or file.")
        return path
    files = visible_files(path)
    if any(map(is_image, files)):
        return path
    tables = [file for file in files if file.suffix.lower() in SHEET_SUFFIXES | MATRIX_SUFFIXES]
    if len(tables) == 1:
        return tables[0]
    names = some((file.relative_to(path).as_posix() for file in tables or files), 8)
    if tables:
        raise InputError(f"'{source}' holds several tables: {names}. Pick one with data.folder.")
    found = f"holds no images and no table, only {names}" if files else "is empty"
    raise InputError(f"'{source}' {found}. Give a folder that holds a folder of images for each class, or a table.")
