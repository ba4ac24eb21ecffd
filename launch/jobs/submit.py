"""`mpoxray submit`: check a study here, send the cluster what it lacks, and start `mpoxray run` there."""

import re
import secrets
import shlex
from pathlib import Path

import yaml

from launch.cluster import Cluster
from launch.installation import Installation, own_code
from launch.jobs.dashboard import Dashboard, study_name
from launch.jobs.line import Line
from launch.jobs.upload import Upload
from launch.progress import messages, meter
from launch.run import check_sources, load_subject
from launch.study.reading import read_study
from launch.study.schema import Study
from launch.weights import published_files
from mpoxray.data.dataset import DataOptions
from mpoxray.data.sources import locate
from mpoxray.errors import InputError
from mpoxray.remote import check_uri, is_uri
from mpoxray.storage import scratch

ON_CLUSTER = "cluster:"


def submit(
    dashboard: Dashboard, recipe: str | None, sources: list[str], out: str, overrides: list[str], cpus: int | None
) -> str:
    """Returns the job's id."""
    dashboard.require_same_ray()
    out = study_name(out)
    _check_uris([out, *sources])
    for job in dashboard.studies():
        if job.metadata["study"] == out and not job.over:
            raise InputError(f"Job {job.id} is writing to {out}. Follow it with `mpoxray logs`, or stop it.")
    with Line(dashboard) as line:
        Installation.here().require(Installation(**line.ask("installation")), "The head", libraries=False)
        stored = line.ask("stored", study=out)
        study, sources = _read(recipe, overrides, sources, stored["text"])
        name = Path(recipe or ("resumed" if stored["text"] else "default")).stem
        check_sources(study, sources)
        named = [*sources, study.data.external or "", *_files(study)]
        _check_uris(named)
        paths = [each.removeprefix(ON_CLUSTER) for each in named if each.startswith(ON_CLUSTER)]
        found = line.ask("look", paths=paths, cpus=cpus)
        if study.finetune:
            from launch.finetuning.resources import allot

            allot(study.finetune, Cluster(**found["cluster"]), found["offers"], 1)  # refuses what it can never give
        images = _validate(study, sources)

        upload = Upload(line)
        command = ["mpoxray", "run", _send_study(study, name, sources, upload)]
        command += [f"--data={_send(source, upload)}" for source in sources]
        if images and (weights := published_files(study)):
            line.ask("adopt_weights", folder=upload.folder(weights))
    messages.print(f"Sent {upload.sent / 1e6:,.1f} MB; the cluster had {upload.spared / 1e6:,.1f} MB already.")
    command += [f"--out={stored['place']}", *([f"--cpus={cpus}"] if cpus else [])]
    job_id = f"{re.sub(r'[^A-Za-z0-9]+', '-', Path(out).name).strip('-')[:40] or 'study'}-{secrets.token_hex(3)}"
    data = ", ".join(Path(source).name for source in sources) or "BBOB functions"
    metadata = {"study": out, "recipe": name, "data": data, "repeats": str(study.repeats)}
    dashboard.submit(job_id, f"exec {shlex.join(command)}", metadata)
    return job_id


def _is_local(source: str) -> bool:
    return not (is_uri(source) or source.startswith((ON_CLUSTER, "kaggle:")))


def _check_uris(places: list[str]) -> None:
    """Here, before any key in one becomes part of the job, which all users of the dashboard see."""
    for place in places:
        if "://" in place:
            check_uri(place)


def _read(recipe: str | None, overrides: list[str], sources: list[str], stored: str) -> tuple[Study, list[str]]:
    """As `run` does: what is not named comes from the `stored` study.yaml, whose paths are the head's."""
    if not stored:
        return read_study(recipe, overrides), sources

    def on_cluster(place: str) -> str:
        return ON_CLUSTER + place if _is_local(place) else place

    record = yaml.safe_load(stored)
    data, features = record["data"], record["features"]
    if data["external"]:
        data["external"] = on_cluster(data["external"])
    if data["sheet"] and data["sheet"].startswith(("/", "~")):  # or else it lies in the data's folder
        data["sheet"] = on_cluster(data["sheet"])
    features["weights"] = {backbone: on_cluster(file) for backbone, file in features["weights"].items()}
    with scratch() as folder:
        (path := folder / "study.yaml").write_text(yaml.safe_dump(record, sort_keys=False))
        return read_study(recipe, overrides, path), sources or list(map(on_cluster, record["source"]))


def _files(study: Study) -> list[str]:
    """Those without which its images cannot be read."""
    return [study.data.sheet or "", *study.features.weights.values()]


def _validate(study: Study, sources: list[str]) -> bool:
    """Read the data that is on this machine, as the study will. Returns whether any of it is images."""
    if not all(map(_is_local, _files(study))):  # so the head alone can
        return any(map(_is_local, sources))
    if not _is_local(study.data.external or ""):
        study = study.model_copy(update={"data": study.data.model_copy(update={"external": None})})
    with meter() as shown:
        subjects = [load_subject(study, source, shown) for source in filter(_is_local, sources)]
    return any(subject.extraction for subject in subjects)


def _send(source: str, upload: Upload) -> str:
    if not _is_local(source):
        return source.removeprefix(ON_CLUSTER)
    if not (path := Path(source).expanduser()).exists():
        raise InputError(f"There is no folder or file '{source}'. Check the path.")
    return upload.data(path.resolve())


def _send_sheet(options: DataOptions, sources: list[str], upload: Upload) -> str | None:
    """A sheet is looked for in the data's folder first, and one that lies inside it travels with the data."""
    if not options.sheet or not _is_local(options.sheet):
        return options.sheet and options.sheet.removeprefix(ON_CLUSTER)
    sheet = Path(options.sheet)
    for source in filter(_is_local, sources):
        if (path := locate(source, options.folder) / sheet).is_file():
            return _send(str(path), upload) if sheet.is_absolute() or ".." in sheet.parts else options.sheet
    return _send(options.sheet, upload) if sheet.expanduser().is_file() else options.sheet


def _send_study(study: Study, name: str, sources: list[str], upload: Upload) -> str:
    """The study file, with the head's paths for the files that it names, and the user's modules beside it."""
    settings = study.model_dump()
    data, features = settings["data"], settings["features"]
    if data["external"]:
        data["external"] = _send(data["external"], upload)
    data["sheet"] = _send_sheet(study.data, sources, upload)
    features["weights"] = {backbone: _send(file, upload) for backbone, file in features["weights"].items()}
    files = {
        file.relative_to(root.parent).as_posix(): file
        for root in own_code()
        for file in (sorted(root.rglob("*.py")) if root.is_dir() else [root])
    }
    with scratch() as folder:
        path = folder / f"{name}.yaml"
        path.write_text(yaml.safe_dump(settings, sort_keys=False))
        return f"{upload.folder(files | {path.name: path})}/{path.name}"
