"""Images or rows as they were listed, and the data set that grouping makes of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from mpoxray.data.classes import Classes
from mpoxray.data.dataset import Audit, Dataset, Images, Table
from mpoxray.data.groups import Link, assign_roles, components, shared
from mpoxray.data.wording import counted, some, words
from mpoxray.errors import InputError

LEAST_GROUPS = 5  # of each class: one for each fold

_PARTS = {
    "train": {"train", "training", "trainset", "traindata", "trainval"},
    "val": {"val", "valid", "validation", "validate", "valset", "validationset", "dev"},
    "test": {"test", "tests", "testing", "testset", "testdata", "holdout"},
}


@dataclass(frozen=True)
class Entry:
    item: str
    label: str = ""
    part: str = ""  # train, val, test or external, where the data says so
    patients: tuple[str, ...] = ()  # entries that share any of these are one group


@dataclass
class Notes:
    """What reading has to tell the user so far."""

    findings: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    def skip(self, items: Sequence[str], reason: str) -> None:
        if items:
            self.skipped |= dict.fromkeys(items, reason)
            self.findings.append(f"Skipped {len(items):,} ({reason}): {some(items)}.")

    def add_external(self, other: "Notes") -> None:
        self.findings += [f"External set: {finding}" for finding in other.findings]
        self.skipped |= {external_name(item): reason for item, reason in other.skipped.items()}


def part_of(name: str) -> str:
    """`train`, `val` or `test` for a name such as `Training_set`; otherwise empty."""
    named = set(words(name))
    parts = [part for part, spellings in _PARTS.items() if spellings & named]
    if parts == ["train", "val"]:
        return "train"
    return parts[0] if len(parts) == 1 and not named & {"positive", "negative"} else ""


def external_name(item: str) -> str:
    return f"external:{item}"


def as_external(entry: Entry) -> Entry:
    return replace(entry, item=external_name(entry.item), part="external")


def assemble(
    entries: Sequence[Entry], classes: Classes, content: Images | Table, copies: list[Link], notes: Notes
) -> Dataset:
    """Group the entries, give each its role, and keep those that have a class."""
    first: dict[str, int] = {}
    patients = [(first.setdefault(name, i), i) for i, entry in enumerate(entries) for name in entry.patients]
    originals, groups = components(len(entries), copies), components(len(entries), copies + patients)
    items, parts = np.array([entry.item for entry in entries]), np.array([entry.part for entry in entries])
    labels = np.array([classes.index.get(entry.label, -1) for entry in entries], dtype=np.intp)
    roles = assign_roles(groups, parts == "test", parts == "external")
    kept = np.flatnonzero(labels >= 0)
    given = np.flatnonzero((parts != "") & (parts != "external"))
    audit = Audit(
        skipped=notes.skipped | dict.fromkeys(items[labels < 0].tolist(), "not in a class of the study"),
        conflicts=[items[each_label_first(found, labels)].tolist() for found in _mixed(originals, labels, kept)],
        crossing={str(items[found[0]]): sorted(set(parts[found].tolist())) for found in _mixed(groups, parts, given)},
        overlap=items[(parts == "external") & (roles == "left out")].tolist(),
    )
    content = _subset(content, kept)
    names = items[kept].tolist()
    return Dataset(
        items=names,
        labels=labels[kept],
        classes=classes.names,
        positive=classes.positive,
        groups=items[groups[kept]],
        originals=np.unique(originals[kept], return_inverse=True)[1],
        roles=roles[kept],
        content=content,
        fingerprint=_fingerprint(names, [classes.names[label] for label in labels[kept]], content),
        findings=[*notes.findings, *_role_findings(roles[kept], parts[kept], audit), *classes.findings],
        audit=audit,
    )


def _mixed(sets: NDArray[np.intp], values: NDArray, among: NDArray[np.intp]) -> list[list[int]]:
    """The members of each set whose members differ in value."""
    return [found for found in shared(sets, among.tolist()) if len(set(values[found])) > 1]


def each_label_first(found: list[int], labels: NDArray[np.intp]) -> list[int]:
    """So that the first few copies already show the conflict."""
    firsts = {labels[item]: item for item in reversed(found)}
    return list(dict.fromkeys([*sorted(firsts.values()), *found]))


def _subset(content: Images | Table, kept: NDArray[np.intp]) -> Images | Table:
    if isinstance(content, Table):
        return replace(content, values=content.values[kept])
    return Images([content.paths[i] for i in kept], [content.digests[i] for i in kept])


def _fingerprint(items: list[str], labels: list[str], content: Images | Table) -> str:
    digest = hashlib.sha256(repr((items, labels)).encode())
    if isinstance(content, Table):
        digest.update(repr([column.name for column in content.columns]).encode())
        digest.update(np.nan_to_num(content.values + 0.0, nan=np.inf).tobytes())  # one pattern each for NaN and zero
    else:
        digest.update("".join(content.digests).encode())
    return digest.hexdigest()


def _role_findings(roles: NDArray[np.str_], parts: NDArray[np.str_], audit: Audit) -> list[str]:
    findings = []
    if audit.conflicts:
        findings.append(
            f"Copies with different labels were found of {counted(len(audit.conflicts), 'photograph')}, such as "
            f"{some(audit.conflicts[0], 2)}. They keep their labels and stay on one side of every split."
        )
    if tested := int((roles == "test").sum()):
        joins = "; its validation part joins the training part" if "val" in parts else ""
        findings.append(f"The data's own test part ({counted(tested, 'item')}) is the test set of every repeat{joins}.")
    elif "val" in parts:
        findings.append("There is no test part, so the training and validation parts are pooled and split by group.")
    if leaking := int(((roles == "left out") & (parts != "external")).sum()):
        findings.append(
            f"Left out of training, for sharing a patient or photograph with the test part: {counted(leaking, 'item')}."
        )
    if "external" in parts or audit.overlap:
        findings.append(
            f"The external set has {counted(int((roles == 'external').sum()), 'item')} to score, "
            f"after leaving out {len(audit.overlap):,} that overlap with the data."
        )
    return findings


def check_usable(dataset: Dataset, *, external: bool) -> None:
    """Refuse a data set that the protocol cannot split and score."""
    if len(dataset.classes) < 2:
        raise InputError(
            f"The data has only one class, {some(dataset.classes)}, and a study needs two or more. "
            "Check the labels and data.classes."
        )
    for label, name in enumerate(dataset.classes):
        pool = dataset.groups[(dataset.labels == label) & (dataset.roles == "pool")]
        if len(set(pool)) < LEAST_GROUPS:
            raise InputError(
                f"Class '{name}' is too small to split: it has {counted(len(pool), 'item')} to train on, in "
                f"{counted(len(set(pool)), 'group')} (a patient, or the copies of a photograph), "
                f"and needs {LEAST_GROUPS} groups. Add data, or merge or leave out the class with data.classes."
            )
    if external and "external" not in dataset.roles:
        if dataset.audit.overlap:
            raise InputError(
                "Every external item shares a patient, photograph or row with the data, so none is left to score. "
                "If two tables merely number their patients alike, rename that column in one of them."
            )
        raise InputError(
            f"No external class matches ours ({some(dataset.classes)}). "
            "Join them with data.classes, as in {ill: [Monkeypox, MKP], well: [Normal, Clear]}."
        )
