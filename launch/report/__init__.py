"""A study's statistics as a page with its figures and tables, as summary.json, and as a digest in the terminal.

The outlines are imported where they are used, since only a page is worth the time that matplotlib takes to load.
"""

from pathlib import Path

from pydantic_core import to_json
from rich.console import Console

from launch.report.digest import ranking_digest, study_digest
from launch.report.files import save
from launch.report.photographs import image_root
from launch.report.terminal import print_sections
from launch.results import Results
from launch.statistics.comparison import Comparison
from launch.statistics.ranking import Ranking
from launch.statistics.study import Summary, rank_studies, summarise
from mpoxray.data.wording import counted
from mpoxray.errors import InputError


def write(
    results: Results, folder: Path, summary: Summary | None = None, *, thumbnails: bool = False, out: Path | None = None
) -> None:
    """Write the report of the study in `folder` there, or else to `out`. `show` can be given the same `summary`."""
    from launch.report.outline import study_outline

    summary = summary or summarise(results)
    sections = study_outline(results, summary, folder, image_root(results) if thumbnails else None)
    save(_title(results), sections, as_json(summary), out or folder)


def show(results: Results, console: Console, summary: Summary | None = None) -> None:
    print_sections(_title(results), study_digest(results, summary or summarise(results)), console)


def write_ranking(studies: list[Results], folder: Path) -> None:
    """The report of one study that ran on several data sets."""
    from launch.report.outline import ranking_outline

    rankings = rank_studies(studies)
    summary = as_json({"data_sets": [results.title for results in studies], "stages": rankings})
    save(_ranking_title(studies), ranking_outline(studies, rankings), summary, folder)


def show_ranking(studies: list[Results], console: Console) -> None:
    print_sections(_ranking_title(studies), ranking_digest(studies, rank_studies(studies)), console)


def write_file(title: str, found: Comparison | Ranking, assumed: list[str], summary: object, folder: Path) -> None:
    """The report of a results file."""
    from launch.report.outline import file_outline

    check_out(folder)
    save(title, file_outline(found, assumed), as_json(summary), folder)


def check_out(folder: Path) -> None:
    if (folder / "study.yaml").exists():
        raise InputError(f"{folder} holds a study, whose own report would be replaced. Give another --out.")


def as_json(record: object) -> bytes:
    return to_json(record, inf_nan_mode="null") + b"\n"


def _title(results: Results) -> str:
    return f"{results.title}{' (synthetic)' if results.synthetic else ''}: {counted(results.repeats, 'repeat')}"


def _ranking_title(studies: list[Results]) -> str:
    return f"Methods ranked across {counted(len(studies), 'data set')}"
