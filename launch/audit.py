"""`mpoxray audit`: what a data set holds, and what in it would flatter a score."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from launch.progress import messages, meter
from mpoxray.data.contact import MOST_SETS, contact_sheet, copy_sets
from mpoxray.data.dataset import DataOptions, Dataset, Images
from mpoxray.data.entries import check_usable
from mpoxray.data.load import read_dataset
from mpoxray.data.wording import some
from mpoxray.errors import InputError

_MOST_ROWS = 20


def run_audit(source: str, options: DataOptions, *, as_json: bool, against: str | None, sheet: Path | None) -> None:
    if sheet is not None and (
        sheet.suffix.lower() not in {".png", ".jpg", ".jpeg", ".pdf"} or not sheet.parent.is_dir()
    ):
        raise InputError(f"Cannot write '{sheet}'. Give --sheet a .png, .jpg or .pdf file in a folder that exists.")
    with meter() as shown:
        dataset = read_dataset(source, options.model_copy(update={"external": against or options.external}), shown.step)
    findings = list(dataset.findings)
    try:
        check_usable(dataset, external=options.external is not None and against is None)
    except InputError as error:
        findings.append(f"A study would refuse this data. {error}")
    if sheet is not None:
        _save_sheet(dataset, sheet)
        messages.print(f"Wrote {sheet}, with up to {MOST_SETS} photographs and their copies.")
    if as_json:
        print(json.dumps(_as_json(dataset, findings), indent=2))
    else:
        _show(dataset, findings, Console(markup=False, highlight=False, emoji=False))


def _save_sheet(dataset: Dataset, path: Path) -> None:
    if not isinstance(dataset.content, Images):
        raise InputError("--sheet shows copies of photographs, and this is a table. Leave it out.")
    try:
        contact_sheet(dataset, dataset.content).save(path)
    except OSError as error:
        raise InputError(f"Cannot write '{path}': {error.strerror}.") from error


def _as_json(dataset: Dataset, findings: list[str]) -> dict[str, object]:
    own, audit = dataset.own, dataset.audit
    items = np.array(dataset.items)
    counts = np.bincount(dataset.labels[own], minlength=len(dataset.classes))
    return {
        "items": int(own.sum()),
        "classes": dict(zip(dataset.classes, counts.tolist(), strict=True)),
        "groups": dict(zip(items[own].tolist(), dataset.groups[own].tolist(), strict=True)),
        "skipped": audit.skipped,
        "copies": [items[found].tolist() for found in copy_sets(dataset)],
        "conflicts": audit.conflicts,
        "crossing": audit.crossing,
        "left_out": items[own & (dataset.roles == "left out")].tolist(),
        "overlap": audit.overlap,
        "columns": audit.columns,
        "ceiling": audit.ceiling,
        "fingerprint": dataset.fingerprint,
        "findings": findings,
    }


def _show(dataset: Dataset, findings: list[str], console: Console) -> None:
    audit = dataset.audit
    members = [dataset.own & (dataset.labels == label) for label in range(len(dataset.classes))]
    classes = [
        (name, f"{among.sum():,}", f"{len(set(dataset.groups[among])):,}")
        for name, among in zip(dataset.classes, members, strict=True)
    ]
    copies = [(str(len(found)), some((dataset.items[item] for item in found), 3)) for found in copy_sets(dataset)]
    _table(console, ("Class", "Items", "Groups"), classes)
    _table(
        console, ("Column", "Taken for"), sorted(audit.columns.items(), key=lambda row: row[1] in {"number", "yes/no"})
    )
    _table(console, ("Copies", "Of one photograph"), copies)
    _table(console, ("One photograph under several labels",), [(some(c),) for c in audit.conflicts])
    _table(
        console, ("Group that crosses the given split", "Parts"), [(g, ", ".join(p)) for g, p in audit.crossing.items()]
    )
    _table(console, ("Overlaps with the data",), [(item,) for item in audit.overlap])
    _table(console, ("Skipped", "Why"), audit.skipped.items())
    for finding in findings:
        console.print(f"- {finding}", soft_wrap=True)


def _table(console: Console, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    listed = list(rows)
    if not listed:
        return
    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in listed[:_MOST_ROWS]:
        table.add_row(*map(Text, row))
    console.print(table)
    if len(listed) > _MOST_ROWS:
        console.print(f"… and {len(listed) - _MOST_ROWS:,} more; --json lists all.")
    console.print()
