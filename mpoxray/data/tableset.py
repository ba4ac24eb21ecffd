"""A table as a data set."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mpoxray.data import columns, limits
from mpoxray.data.cells import MISSING, is_number
from mpoxray.data.classes import choose_classes
from mpoxray.data.dataset import Column, DataOptions, Dataset, Table
from mpoxray.data.entries import Entry, Notes, as_external, assemble
from mpoxray.data.giveaways import ceiling, gives_label_away, patterns
from mpoxray.data.groups import Link
from mpoxray.data.matrices import MATRIX_SUFFIXES, read_matrix
from mpoxray.data.sheets import read_sheet
from mpoxray.data.tables import describe, encode, encode_column, sources, texts
from mpoxray.data.wording import counted, key, some
from mpoxray.errors import InputError

_MOST_CATEGORIES = 100


def read_rows(path: Path) -> pd.DataFrame:
    """A sheet or matrix file, with a name for every column."""
    return columns.with_own_names(read_matrix(path) if path.suffix.lower() in MATRIX_SUFFIXES else read_sheet(path))


def read_table(path: Path, external: Path | None, options: DataOptions) -> Dataset:
    notes = Notes()
    frame = read_rows(path)
    label = columns.label_column(frame, options.label)
    if options.label is None:
        notes.findings.append(f"Column '{label}' is taken as the label; data.label changes that.")
    keep, drop = ({columns.require_column(frame, name) for name in names} for names in (options.keep, options.drop))
    unused = {name: "is in data.drop" for name in frame.columns if name in drop}
    kinds = {
        name: columns.identifier(name, cells, name not in keep | drop) for name, cells in frame.items() if name != label
    }
    if options.group is not None:
        kinds[columns.require_column(frame, options.group)] = "patient"
    groups = [name for name, kind in kinds.items() if kind == "patient"]
    unused |= {name: "is an identifier" for name, kind in kinds.items() if kind and name not in keep}

    frame, entries = _labelled(frame, label, groups, notes)
    theirs, others = _external(external, label, groups, notes) if external else (None, [])
    classes = choose_classes([entry.label for entry in entries], [entry.label for entry in others], options)
    labels = np.array([classes.index.get(entry.label, -1) for entry in entries], dtype=np.intp)
    candidates = frame.drop(columns=[label, *unused])
    training = np.array([entry.part != "test" for entry in entries])[labels >= 0]
    features = _features(candidates[labels >= 0], labels[labels >= 0], training, keep, unused)
    for reason in dict.fromkeys(unused.values()):
        names = [name for name in unused if unused[name] == reason]
        notes.findings.append(f"Not used as a feature, as it {reason}: {some(names)}.")
    if not features:
        raise InputError(
            f"'{path}' has no column to learn from. {' '.join(notes.findings)} "
            "If it is the label sheet of an image set, give the images' folder as the data and this file as data.sheet."
        )
    limits.check(
        len(frame) * len(sources(features)), limits.CELLS, "cells", "With a column for each category, the table"
    )
    values = encode(frame[labels >= 0].reindex(frame.index), features)
    if theirs is not None:
        try:
            values = np.vstack([values, encode(theirs, features)])
        except InputError as error:
            raise InputError(f"Cannot use the external table '{external}'. {error}") from error
    rows = patterns(values)
    own = np.flatnonzero(labels >= 0)
    copies = _equal_rows(rows, own, len(entries))
    dataset = assemble(entries + others, classes, Table(features, values, sources(features)), copies, notes)
    best = ceiling(rows[own], labels[own])
    described = {label: "label"} | {column.name: column.kind for column in features}
    described |= {name: f"not used: {reason}" for name, reason in unused.items()}
    audit = replace(dataset.audit, columns={name: described[name] for name in frame.columns}, ceiling=best)
    findings = _grouping(dataset.groups[: len(own)], groups) + _identical(rows[own], best)
    return replace(dataset, audit=audit, findings=findings + dataset.findings)


def _labelled(frame: pd.DataFrame, label: str, groups: list[str], notes: Notes) -> tuple[pd.DataFrame, list[Entry]]:
    """The rows that have a label. The first row under the header is item 1."""
    cells = zip(
        columns.labels_of(frame[label]), columns.parts_of(frame), columns.patients_of(frame, groups), strict=True
    )
    entries = [Entry(str(number), *row) for number, row in enumerate(cells, 1)]
    notes.skip([entry.item for entry in entries if not entry.label], "row without a label")
    if not any(entry.label for entry in entries):
        raise InputError(f"Column '{label}' holds no labels. Check data.label.")
    return frame[[bool(entry.label) for entry in entries]], [entry for entry in entries if entry.label]


def _external(path: Path, label: str, groups: list[str], notes: Notes) -> tuple[pd.DataFrame, list[Entry]]:
    frame, their_notes = read_rows(path), Notes()
    if (their_label := columns.find_column(frame, label)) is None:
        raise InputError(f"The external table '{path}' has no column '{label}'. Give its label column that name.")
    their_groups = [
        name
        for name, cells in frame.drop(columns=their_label).items()
        if key(name) in map(key, groups) or columns.identifier(name, cells) == "patient"
    ]
    frame, entries = _labelled(frame, their_label, their_groups, their_notes)
    notes.add_external(their_notes)
    return frame, [as_external(entry) for entry in entries]


def _equal_rows(rows: NDArray[np.intp], own: NDArray[np.intp], first_external: int) -> list[Link]:
    """Where rows seldom coincide, an external row that equals one of ours is that row again."""
    ours = dict(zip(rows[own].tolist(), own.tolist(), strict=True))
    if len(ours) < 0.9 * len(own):
        return []
    return [(ours[row], item) for item, row in enumerate(rows[first_external:].tolist(), first_external) if row in ours]


def _features(
    frame: pd.DataFrame, labels: NDArray[np.intp], training: NDArray[np.bool_], keep: set[str], unused: dict[str, str]
) -> list[Column]:
    """The columns to learn from. The others are added to `unused`, each with the reason."""
    features = []
    for name, cells in frame.items():
        column = describe(name, cells)
        if cells.isna().all():
            unused[name] = "is empty"
        elif name in keep:
            features.append(column)
        elif column.kind == "category" and (reason := _not_a_category(column, cells)):
            unused[name] = reason
        elif training.any() and gives_label_away(
            encode_column(cells, column)[training], labels[training], frame.shape[1]
        ):
            unused[name] = "gives the label away by itself (data.keep uses it all the same)"
        else:
            features.append(column)
    return features


def _not_a_category(column: Column, cells: pd.Series) -> str | None:
    if columns.is_split(cells):
        return "divides the rows for training and testing"
    if columns.is_date(cells):
        return "holds dates"
    written = [text for text in texts(cells) if key(text) not in MISSING]
    numeric = {text for text in set(written) if is_number(text)}
    if len(numeric) > 10 and sum(text in numeric for text in written) > 0.8 * len(written):
        odd = next((text for text in written if text not in numeric), None)
        cause = f"also '{odd}'" if odd else "both decimal points and decimal commas"
        raise InputError(
            f"Column '{column.name}' holds numbers, but {cause}. Correct or blank such cells, or put it in data.drop."
        )
    if len(column.categories) > min(_MOST_CATEGORIES, max(10, len(cells) / 2)):
        return "holds too many different words for a category"
    return None


def _grouping(groups: NDArray[np.str_], names: list[str]) -> list[str]:
    if len(set(groups)) == len(groups):
        return [
            f"No identifier repeats, so each of the {counted(len(groups), 'row')} is taken for a different patient."
        ]
    return [
        f"{counted(len(groups), 'row')} make {counted(len(set(groups)), 'group')} by {some(names)}. "
        "Each group stays on one side of every split, so scores are for new patients; "
        "a random split would score too high."
    ]


def _identical(rows: NDArray[np.intp], best: float) -> list[str]:
    distinct = len(set(rows.tolist()))
    if distinct == len(rows):
        return []
    limit = f"Identical rows differ in label, so no classifier can pass an accuracy of {best:.3f} on this table."
    repeats = "If identical rows are one record entered twice, remove them or give them one identifier."
    return [f"Only {distinct:,} of the {len(rows):,} rows are distinct. {limit if best < 1 else repeats}"]
