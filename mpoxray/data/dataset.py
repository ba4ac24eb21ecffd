"""A data set as every later step sees it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Progress = Callable[[str, int, int], None]  # the phase's name, how much is done, and of how much


def silent(phase: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


class DataOptions(BaseModel):
    """The `data` section of a study file."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    label: str | None = None
    positive: str | None = None
    classes: list[str] | dict[str, list[str] | str] | None = None
    group: str | None = None
    external: str | None = None
    folder: str | None = None  # the folder or file to read inside a download that holds several
    sheet: str | None = None  # the label sheet of an image set, where it is not found by itself
    keep: list[str] = []  # columns to use although they look like identifiers or give the label away
    drop: list[str] = []  # columns not to use


@dataclass(frozen=True)
class Images:
    paths: list[Path]
    digests: list[str]  # of each file's bytes


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "yes/no", "category"]
    categories: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    values: NDArray[np.float64]  # items × encoded columns: a category is one-hot, a missing number is NaN
    sources: NDArray[np.intp]  # the index in `columns` of each encoded column, ascending


@dataclass(frozen=True)
class Audit:
    """The detail behind the findings."""

    skipped: dict[str, str] = field(default_factory=dict)  # files or rows that are not items, each with the reason
    conflicts: list[list[str]] = field(default_factory=list)  # the copies of each photograph that has two labels
    crossing: dict[str, list[str]] = field(default_factory=dict)  # groups that lie in several of train, val and test
    overlap: list[str] = field(default_factory=list)  # external items that share a group with the data
    columns: dict[str, str] = field(default_factory=dict)  # what each column of a table was taken for
    ceiling: float | None = None  # the best accuracy that identical rows allow


@dataclass(frozen=True)
class Dataset:
    """Every array has an entry for each item."""

    items: list[str]  # path relative to the data, or row number
    labels: NDArray[np.intp]  # index in `classes`
    classes: list[str]
    positive: int | None  # with two classes, the one that sensitivity refers to
    groups: NDArray[np.str_]  # items of one patient, and copies of one photograph, share a name
    originals: NDArray[np.intp]  # copies of one photograph share a number, and so one vote in a test score
    # pool: split by the protocol; test: the data's own test folder; external: `data.external`;
    # left out: shares a group with the test folder, or is external and overlaps the data
    roles: NDArray[np.str_]
    content: Images | Table
    fingerprint: str  # of the items' content and labels, not of where they lie
    findings: list[str]  # what the audit tells the user, as plain sentences
    audit: Audit = field(default_factory=Audit)

    @property
    def own(self) -> NDArray[np.bool_]:
        """Which items are the data's own, and not from `data.external`."""
        return (self.roles != "external") & ~np.isin(self.items, self.audit.overlap)
