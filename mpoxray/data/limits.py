"""The most that is read. Each limit is checked before the work that it bounds."""

import zipfile
from pathlib import Path

from mpoxray.errors import InputError

PIXELS = 64_000_000
IMAGES = 30_000
FILES = 200_000
ARCHIVE_BYTES = 20_000_000_000
SHEET_BYTES = 250_000_000
WORKBOOK_BYTES = 1_000_000_000
ROWS = 1_000_000
COLUMNS = 50_000
CELLS = 20_000_000


def exceeded(limit: int, unit: str, subject: str) -> InputError:
    return InputError(f"{subject} has more than {limit:,} {unit}, which is the limit. Use a smaller one.")


def check(count: int, limit: int, unit: str, subject: str) -> None:
    if count > limit:
        raise exceeded(limit, unit, subject)


def check_unpacked(archive: Path, limit: int, subject: str) -> None:
    with zipfile.ZipFile(archive) as file:
        check(sum(part.file_size for part in file.infolist()), limit, "bytes", f"Unpacked, {subject}")


def check_table(rows: int, columns: int) -> None:
    check(rows, ROWS, "rows", "The table")
    check(columns, COLUMNS, "columns", "The table")
    check(rows * columns, CELLS, "cells", "The table")
