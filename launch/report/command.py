"""`mpoxray report`: a report from the runs that are stored so far, without the data and without Ray."""

import sys
from pathlib import Path

from rich.console import Console

from launch import report
from launch.folder import StudyFolder
from launch.statistics.study import summarise
from mpoxray.errors import InputError

RANKING = Path("ranking")


def run_report(folders: list[Path], out: Path | None, thumbnails: bool) -> None:
    """One study gets its report. Several are ranked, and a study of several data sets gets both."""
    places = {place.resolve(): place for folder in folders for place in _studies(folder)}
    studies = {place: StudyFolder(place).results() for place in places.values()}
    own = len(folders) == 1 and (out is None or out.resolve() == folders[0].resolve())
    out = folders[0] if own else out or RANKING
    if not own:
        report.check_out(out)
    if len(studies) == 1:
        ((place, results),) = studies.items()
        summary = summarise(results)
        report.write(results, place, summary, thumbnails=thumbnails, out=out)
        report.show(results, Console(), summary)
    else:
        if functions := [place for place, results in studies.items() if "functions" in results.methods]:
            raise InputError(f"{functions[0]} holds benchmark functions, which its own report ranks. Give it alone.")
        if thumbnails and not own:
            raise InputError("A ranking shows no images. Give --thumbnails with one study at a time.")
        for place, results in studies.items() if own else []:
            report.write(results, place, thumbnails=thumbnails)
        report.write_ranking(list(studies.values()), out)
        report.show_ranking(list(studies.values()), Console())
    print(f"Report: {out / 'report.html'}", file=sys.stderr)


def _studies(folder: Path) -> list[Path]:
    """The folder itself, or those of the data sets that its study ran on."""
    if (folder / "plan.json").is_file():
        return [folder]
    if (folder / "study.yaml").is_file():
        places = [folder / Path(source).stem for source in StudyFolder(folder).record()["source"]]
        if started := [place for place in places if (place / "plan.json").is_file()]:
            return started
    raise InputError(f"{folder} holds no study. Give the folder that was the --out of `mpoxray run`.")
