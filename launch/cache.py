"""`mpoxray cache`: see it, clear it, or fill it with weights ahead of time."""

import re
import shutil
from pathlib import Path

import typer

from launch.options import Overrides, Recipe

app = typer.Typer(help="Show or clear the cache, or fetch weights ahead of time.", no_args_is_help=True)


@app.command()
def show() -> None:
    """Print where the cache and the scratch folder are, and what they hold."""
    from mpoxray.storage import cache_folder, cached_parts, scratch_folder

    for title, folder, parts in [
        ("Cache (MPOXRAY_CACHE)", cache_folder(), cached_parts()),
        ("Scratch (MPOXRAY_SCRATCH)", scratch_folder(), _leftovers()),
    ]:
        print(f"{title}: {folder}")
        for part in parts:
            print(f"  {part.name:32} {_megabytes(part):10,.1f} MB")


@app.command()
def clear() -> None:
    """Remove the cache, and the scratch folders of killed studies. Studies and published weights stay."""
    from mpoxray.storage import cache_held, cached_parts

    with cache_held(alone=True):
        parts = [*cached_parts(), *_leftovers()]
        freed = sum(map(_megabytes, parts))
        for part in parts:
            shutil.rmtree(part, ignore_errors=True)
    print(f"Freed {freed:,.1f} MB.")


@app.command()
def fetch(recipe: Recipe = None, overrides: Overrides = None) -> None:
    """Download a study's weights now, for machines that reach no model hub, and print their files."""
    from launch.study.reading import read_study
    from launch.weights import published_files

    for path in published_files(read_study(recipe, overrides or [])).values():
        print(path)


def _leftovers() -> list[Path]:
    """A scratch folder is named after its process."""
    import psutil

    from mpoxray.storage import SCRATCH_PREFIX, scratch_folder

    ours = re.compile(rf"{re.escape(SCRATCH_PREFIX)}(\d+)-\w+")  # whole, or host `gpu` would take those of `gpu-17`
    return [
        path
        for path in scratch_folder().glob("*")
        if (named := ours.fullmatch(path.name)) and not psutil.pid_exists(int(named[1]))
    ]


def _megabytes(folder: Path) -> float:
    files = (path.lstat() for path in folder.rglob("*") if path.is_file())
    return sum({each.st_ino: each.st_size for each in files}.values()) / 1e6  # uploads are hard links
