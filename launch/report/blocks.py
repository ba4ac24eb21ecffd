"""What a report is made of. All text is plain: the terminal, the page, LaTeX and CSV each escape it for themselves."""

from dataclasses import dataclass
from typing import Literal, Self


class Numeric(str):
    """A number, interval or tally as it is shown. CSV gets the values: a spreadsheet would read `3/30` as a date."""

    values: tuple[float | None, ...]

    def __new__(cls, text: str, *values: float | None) -> Self:
        shown = super().__new__(cls, text)
        shown.values = values
        return shown


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    words: tuple[int, ...] = (0,)  # the columns that hold words, not numbers
    detail: bool = False  # folded away on the page


@dataclass(frozen=True)
class Answer:
    lead: str  # in bold, for those who skim
    text: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Listing:
    items: list[str]


@dataclass(frozen=True)
class Verbatim:
    title: str
    text: str


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    formats: dict[str, bytes]  # by suffix; the page shows the first


@dataclass(frozen=True)
class Gallery:
    pictures: list[Picture]
    fold: str = ""  # the title under which the page folds it away
    size: Literal["small", "usual", "wide"] = "usual"


Block = str | Answer | Heading | Listing | Verbatim | Table | Gallery


@dataclass(frozen=True)
class Section:
    key: str  # the stage, where it is about one
    title: str
    blocks: list[Block]
