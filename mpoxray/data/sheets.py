"""The one reader of tables, label sheets and results files."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mpoxray.data import limits
from mpoxray.data.cells import MISSING, as_text, is_number, typed_columns
from mpoxray.errors import InputError

EXCEL = frozenset({".xlsx", ".xlsm"})
PARQUET = frozenset({".parquet", ".pq"})
SHEET_SUFFIXES = EXCEL | PARQUET | {".csv", ".tsv"}

_SEPARATORS = "\t;|,"  # the comma loses a tie, since decimal commas are as regular as separators
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "avg", "median", "std", "sd", "min", "max"}
_SAMPLE = 200  # rows that decide the separator and the header


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def read_sheet(path: str | Path) -> pd.DataFrame:
    """A CSV, TSV, Excel or Parquet file: numeric columns as floats, others as text, blanks as NaN.

    Headers are text and stay as written, even where they are numeric, blank or repeated.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file '{path}'. Check the path.")
    suffix = path.suffix.lower()
    try:
        limits.check(path.stat().st_size, limits.SHEET_BYTES, "bytes", "The file")
        if suffix in {".xls", ".ods", ".numbers"}:
            raise InputError("This kind of workbook is not read. Save it as .xlsx or CSV.")
        if suffix in PARQUET:
            return _parquet(path)
        return _frame(_excel_rows(path) if suffix in EXCEL else _text_rows(path))
    except (InputError, OSError) as error:
        raise InputError(f"Cannot read '{path}'. {error}") from error


def _parquet(path: Path) -> pd.DataFrame:
    import pyarrow
    from pyarrow import parquet

    try:
        shape = parquet.read_metadata(path)
        limits.check_table(shape.num_rows, shape.num_columns)
        frame = pd.read_parquet(path)
    except pyarrow.ArrowException as error:
        raise InputError(f"It is not a whole Parquet file ({error}). Save it again.") from error
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    cells = frame.astype(object).where(frame.notna(), None)
    return _typed([as_text(name) for name in frame], [list(map(as_text, column)) for _, column in cells.items()])


def _excel_rows(path: Path) -> list[_Row]:
    import openpyxl

    try:
        limits.check_unpacked(path, limits.WORKBOOK_BYTES, "it")
        with path.open("rb") as file:
            sheets = {}
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some writers record the wrong ones
                    rows = enumerate(sheet.iter_rows(values_only=True), 1)
                    sheets[sheet.title] = _collect(_Row(line, list(map(as_text, cells))) for line, cells in rows)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError("It is not a whole Excel workbook. Save it again as .xlsx or CSV.") from error
    tables = [name for name, rows in sheets.items() if sum(row.filled > 1 for row in rows[:_SAMPLE]) > 2]
    if len(tables) > 1:
        raise InputError(f"Several of its sheets hold tables ({', '.join(tables)}). Save the one you mean by itself.")
    return sheets[tables[0]] if tables else max(sheets.values(), key=len, default=[])


def _text_rows(path: Path) -> list[_Row]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError("It is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx.") from error
    if "\0" in text:
        raise InputError("It holds NUL characters, which no table does. Save it as 'CSV UTF-8' or as .xlsx.")
    limits.check(text.count("\n") - _SAMPLE, limits.ROWS, "rows", "The table")
    if hint := re.match(r"sep=(.)\n", text):  # Excel's own way to name the separator
        return _collect(_split(text[hint.end() - 1 :], hint[1], strict=True))
    return _collect(_split(text, _separator(text), strict=True))


def _split(text: str, separator: str, *, strict: bool) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield _Row(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:  # read leniently, an open quotation mark would swallow the rows after it
        if strict:
            raise InputError(
                f"Line {line} opens a quotation mark that does not close at its cell's end. Mend it."
            ) from error


def _separator(text: str) -> str:
    """The separator that gives the most rows one width."""
    lines = text.split("\n", 5 * _SAMPLE)[: 5 * _SAMPLE]
    head = [line for line in lines if line.strip()][:_SAMPLE]
    if head and "," not in head[0] and all(map(is_number, head[1:])):
        return ";"  # one column, perhaps with decimal commas

    def regular_rows(separator: str) -> int:
        widths = Counter(len(row.cells) for row in _split("\n".join(head), separator, strict=False))
        return max((count for width, count in widths.items() if width > 1), default=0)

    return max(_SEPARATORS, key=regular_rows)


def _collect(rows: Iterable[_Row]) -> list[_Row]:
    kept: list[_Row] = []
    for row in rows:
        if any(row.cells):
            kept.append(row)
            limits.check_table(len(kept) - 1, len(row.cells))
    return kept


def _header(rows: Sequence[_Row]) -> int:
    """The index of the header, below any titles and comments."""
    sample = rows[:_SAMPLE]
    counts = Counter(row.filled for row in sample if row.filled > 1)
    width = max(counts, key=lambda filled: (counts[filled], filled), default=1)
    margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in sample)
    for index, row in enumerate(sample[:-1]):
        comment = row.cells[0].startswith("#") and row.filled != width
        sparse = row.filled <= min(2, width / 2) and (bool(row.cells[margin]) or width > 2)
        short = bool(row.cells[margin]) and row.filled < sample[index + 1].filled
        if not (comment or sparse or (short and _heads(sample[index + 1 :]))):
            return index
    return 0


def _heads(rows: Sequence[_Row]) -> bool:
    """Whether the first row is all words, none of which comes again in its column, above numbers or repeated values."""
    columns = [[row.cells[i] for row in rows[1:] if i < len(row.cells)] for i in range(len(rows[0].cells))]
    named = [(name, cells) for name, cells in zip(rows[0].cells, columns, strict=True) if name]
    if any(is_number(name) or name in cells for name, cells in named):
        return False
    return any(len(set(cells)) < len(cells) or any(map(is_number, islice(cells, 3))) for _, cells in named)


def _frame(rows: list[_Row]) -> pd.DataFrame:
    if not rows:
        raise InputError("It is empty.")
    header, *body = rows[_header(rows) :]
    body = _without_notes([row for row in body if row.cells != header.cells or is_number(row.cells[-1])], header)
    if not body:
        raise InputError("It has a header and no rows.")
    width = len(header.cells)
    if long := next((row for row in body if any(row.cells[width:])), None):
        raise InputError(
            f"Line {long.line} has {len(long.cells)} cells, but the header on line {header.line} has {width}. "
            "Name every column, and put quotation marks around cells that hold the separator."
        )
    columns = zip(*(row.cells[:width] + [""] * (width - len(row.cells)) for row in body), strict=True)
    kept = [(name, cells) for name, cells in zip(header.cells, columns, strict=True) if name or any(cells)]
    return _typed([" ".join(name.split()) for name, _ in kept], [cells for _, cells in kept])


def _without_notes(body: list[_Row], header: _Row) -> list[_Row]:
    """Drop a row of units below the header, and the notes and totals that end a sheet."""
    if body and all(re.fullmatch(r"-?|\(.*\)|\[.*\]", cell) for cell in body[0].cells):
        body = body[1:]
    while len(body) > 1:
        place, cell = next((place, cell) for place, cell in enumerate(body[-1].cells) if cell)
        if (
            is_number(cell)
            or cell.lower() in MISSING
            or any(row.cells[place : place + 1] == [cell] for row in body[:-1])
        ):
            break  # the end of a ragged column, or a value like any other
        note = body[-1].filled == 1 < header.filled and (" " in cell or cell.startswith(("#", "```")))
        if not (note or cell.lower().rstrip(":") in _SUMMARIES):
            break
        body.pop()
    return body


def _typed(names: list[str], columns: Sequence[Sequence[str]]) -> pd.DataFrame:
    typed = typed_columns(names, columns)
    frame = pd.DataFrame({i: pd.Series(c, dtype="str") if isinstance(c, list) else c for i, c in enumerate(typed)})
    return frame.set_axis(names, axis="columns")
