"""The study folder. Each run is a file of its own; the tables are rebuilt from those."""

import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import yaml
from filelock import FileLock, Timeout

from launch.installation import Installation
from launch.results import HeldOut, Results, Run
from launch.spreadsheet import csv_text
from mpoxray.errors import InputError
from mpoxray.metrics import METRICS
from mpoxray.storage import atomic

FORMAT = 1
ARRAYS = ("mask", "losses", "probabilities")
COLUMNS = ("stage", "method", "repeat", "seed", "evaluations", "fitness", "error", "n_features")
MODEL_KEY = "model/run.txt"  # of the run that the saved model comes from
LOCK = ".lock"
CHECKPOINTS = "checkpoints"  # of trainings under way

# What a folder's runs must have in common, and how to say that it changed.
FINGERPRINT = {
    "items": "the number of items",
    "classes": "the classes",
    "content": "the content, names or labels of the items",
    "groups": "the groups or the test items",
    "seed": "the seed of the splits",
    "split": "the kind of split",
}


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    @property
    def study_file(self) -> Path:
        return self.path / "study.yaml"

    def record(self) -> dict[str, Any]:
        """The content of study.yaml, or nothing for a new study. A folder of other things is refused."""
        if self.study_file.is_file():
            try:
                record = yaml.safe_load(self.study_file.read_bytes())
            except yaml.YAMLError:
                raise InputError(f"{self.study_file} is damaged. Mend it, or give another --out.") from None
            if isinstance(record, dict) and "format" in record:
                if record["format"] > FORMAT:
                    raise InputError(f"{self.path} was written by a newer mpoxray. Upgrade to open it.")
                return record
        elif not self.path.exists() or (self.path.is_dir() and not any(self.path.glob("[!.]*"))):
            return {}
        raise InputError(f"{self.path} exists and is not a study folder. Give a new or empty folder as --out.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / LOCK).acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another mpoxray is writing to {self.path}. Wait, or give another --out.") from None
        except OSError as error:
            raise InputError(f"{self.path} cannot be written ({error.strerror}). Give another --out.") from None
        with lock:
            for draft in self.path.rglob(".*.draft"):  # left by a kill
                draft.unlink()
            yield

    def check(self, fingerprint: dict[str, Any]) -> None:
        """Refuse to mix runs on other data or other splits with those stored."""
        stored = self.record().get("fingerprint", fingerprint)
        for key, name in FINGERPRINT.items():
            if stored.get(key) != fingerprint.get(key):
                values = (
                    "" if key in ("content", "groups") else f" ({stored.get(key)} then, {fingerprint.get(key)} now)"
                )
                raise InputError(f"{self.path} holds a study that differs in {name}{values}. Give another --out.")

    def describe(self, settings: dict[str, Any], source: list[str], fingerprint: dict[str, Any]) -> Path | None:
        """Write study.yaml. If its settings or versions change, the old file is kept, and its path returned."""
        before, kept = self.record(), None
        versions = Installation.here().versions
        record = {"format": FORMAT, "source": source} | settings | {"fingerprint": fingerprint, "versions": versions}
        text = yaml.safe_dump(record, sort_keys=False, allow_unicode=True, default_flow_style=None)
        after = yaml.safe_load(text)
        if before and any(before.get(key) != after[key] for key in [*settings, "versions"]):
            name = f"earlier/study-{len(list(self.path.glob('earlier/study-*.yaml'))) + 1}.yaml"
            self.write(name, self.study_file.read_text(encoding="utf-8"))
            kept = self.path / name
        self.write("study.yaml", text)
        return kept

    def retire_model(self, planned: Container[str]) -> None:
        """Move a model of other settings to `earlier/`, so that `predict` does not take it for that of these."""
        mark = self.path / MODEL_KEY
        if mark.is_file() and (key := mark.read_text()) not in planned:
            place = self.path / "earlier" / f"model-{key}"
            shutil.rmtree(place, ignore_errors=True)  # the same model, retired before
            place.parent.mkdir(exist_ok=True)
            if (pictures := self.path / "explanations").is_dir():  # they are of this model
                shutil.copytree(pictures, mark.with_name(pictures.name), dirs_exist_ok=True)
                shutil.rmtree(pictures)
            mark.parent.rename(place)

    def write_plan(self, outline: Results, keys: list[str]) -> None:
        """Store which runs belong in the tables, and all else that the report needs, so that it needs no data."""
        self.write("plan.json", json.dumps({"keys": keys, "outline": asdict(outline)}, default=np.ndarray.tolist))

    def results(self, arrays: bool = True) -> Results:
        """The planned runs that are stored so far. Without their `arrays` they take little time and memory."""
        if not (self.path / "plan.json").is_file():
            raise InputError(f"{self.path} is not the folder of a study on one data set.")
        record, plan = self.record(), json.loads((self.path / "plan.json").read_bytes())
        outline = Results(**plan["outline"])
        runs = [run for key in plan["keys"] if (run := self.stored(key, arrays))]
        return replace(
            outline,
            study=record,
            runs=sorted(runs, key=lambda run: list(outline.methods).index(run.stage)),
            held_out=[
                HeldOut(**each | {name: np.array(each[name]) for name in ("labels", "groups", "weights")})
                for each in plan["outline"]["held_out"]
            ],
            correlations=None if outline.correlations is None else np.array(outline.correlations),
        )

    def store(self, key: str, run: Run) -> None:
        fields = dict(vars(run))
        arrays = {name: array for name in ARRAYS if (array := fields.pop(name)) is not None}
        arrays |= {f"state/{name}": array for name, array in fields.pop("state").items()}
        self._run_file(key).parent.mkdir(exist_ok=True)
        with atomic(self._run_file(key), wait=False) as file:  # the wait would be most of the driver's work
            np.savez_compressed(file, run=np.array(json.dumps(fields).encode()), **arrays)
        self._run_file(key).with_suffix(".json").unlink(missing_ok=True)

    def stored(self, key: str, arrays: bool = True) -> Run | None:
        """A damaged file counts as missing, so its run is computed again."""
        try:
            with self._run_file(key).open("rb") as raw, np.load(raw) as file:
                fields = json.loads(file["run"].item())
                found = {name: file[name] for name in file if arrays and name != "run"}
        except (FileNotFoundError, EOFError, ValueError, KeyError, NotImplementedError, BadZipFile, zlib.error):
            return None
        state = {name.removeprefix("state/"): found.pop(name) for name in list(found) if name.startswith("state/")}
        return Run(**fields, **found, state=state)

    def has_file(self, key: str) -> bool:
        return self._run_file(key).exists()

    def store_unfinished(self, key: str, losses: list[float]) -> None:
        self.write(f"runs/{key}.json", json.dumps(losses))

    def unfinished(self, key: str) -> list[float]:
        try:
            return json.loads(self._run_file(key).with_suffix(".json").read_bytes())
        except (FileNotFoundError, ValueError):
            return []

    def log_failure(self, text: str) -> None:
        with (self.path / "failures.log").open("a", encoding="utf-8") as file:
            print(text, file=file)

    def write_runs(self, runs: list[Run]) -> None:
        problem = ["problem"] if any(run.problem for run in runs) else []
        external = METRICS if any(run.external for run in runs) else ()
        header = [*COLUMNS, *problem, *METRICS, *(f"external_{name}" for name in external), "seconds"]
        rows = (
            [getattr(run, name) for name in (*COLUMNS, *problem)]
            + [run.metrics.get(name) for name in METRICS]
            + [run.external.get(name) for name in external]
            + [round(run.seconds, 4)]
            for run in runs
        )
        self.write("runs.csv", csv_text(header, rows))

    def files(self) -> dict[str, Path]:
        """What a copy needs, by name. study.yaml comes first, since a folder without it is refused."""
        found: dict[str, Path] = {}
        for parent, folders, names in os.walk(self.path):
            passing = [] if Path(parent, CHECKPOINTS, "study.yaml").exists() else [CHECKPOINTS]  # a data set's name
            folders[:] = [name for name in folders if name not in passing and not name.startswith(".")]
            paths = [Path(parent, name) for name in names if not name.startswith(".")]
            found |= {path.relative_to(self.path).as_posix(): path for path in paths}
        return dict(sorted(found.items(), key=lambda each: each[1].name != "study.yaml"))

    def write(self, name: str, text: str) -> None:
        (self.path / name).parent.mkdir(exist_ok=True)
        with atomic(self.path / name) as file:
            file.write(text.encode(errors="backslashreplace"))

    def _run_file(self, key: str) -> Path:
        return self.path / "runs" / f"{key}.npz"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
