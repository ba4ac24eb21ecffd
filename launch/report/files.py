"""A report on disk: the page, its figures as PDF and PNG, and its tables as CSV and LaTeX."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from launch.report import latex
from launch.report.blocks import Gallery, Numeric, Section, Table
from launch.report.page import render
from launch.spreadsheet import csv_text
from mpoxray.errors import InputError
from mpoxray.storage import atomic

WRITTEN = ".report-files"  # lists what the last report wrote, so that the next removes nothing else
OWN_FILE = re.compile(r"(figures|tables)/[a-z0-9-]+\.(pdf|png|csv|tex)")


def save(title: str, sections: list[Section], summary: bytes, folder: Path) -> None:
    files = dict(_exports(sections))
    try:
        for name in ("figures", "tables"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        earlier = (folder / WRITTEN).read_text(encoding="utf-8").split() if (folder / WRITTEN).is_file() else []
        for name in filter(OWN_FILE.fullmatch, set(earlier) - set(files)):
            (folder / name).unlink(missing_ok=True)
        (folder / WRITTEN).write_text("\n".join(files), encoding="utf-8")
        for name, content in files.items():
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode(errors="replace"))
        for name, whole in (("summary.json", summary), ("report.html", render(title, sections))):
            with atomic(folder / name) as file:
                file.write(whole)
    except OSError as error:
        raise InputError(f"The report cannot be written to {folder} ({error.strerror}). Give another --out.") from None


def table_csv(table: Table) -> str:
    """Numbers are not rounded, and an interval or a tally takes a column for each of its parts."""
    header: list[str] = []
    rows: list[list[Any]] = [[] for _ in table.rows]
    for name, *cells in zip(table.header, *table.rows, strict=True):
        width = max((len(cell.values) for cell in cells if isinstance(cell, Numeric)), default=1)
        header += {1: [name], 2: [f"{name}, low", f"{name}, high"]}.get(width) or name.split(" / ")
        for row, cell in zip(rows, cells, strict=True):
            values = cell.values if isinstance(cell, Numeric) else (cell,)
            row += [*values, *[None] * (width - len(values))]
    return csv_text(header, rows)


def _exports(sections: list[Section]) -> Iterator[tuple[str, str | bytes]]:
    tables: list[str] = []
    figures: list[str] = []
    for section in sections:
        if section.key == "methods":
            yield f"tables/{_name('methods', tables)}.tex", latex.prose(section)
        for block in section.blocks if section.key != "answer" else []:  # its figures are those of the stages
            if isinstance(block, Table):
                name = _name(f"{section.key} {block.title}", tables)
                yield f"tables/{name}.csv", table_csv(block)
                yield f"tables/{name}.tex", latex.table(block)
            for picture in block.pictures if isinstance(block, Gallery) else []:
                if "pdf" in picture.formats:
                    name = _name(f"{section.key} {picture.title}", figures)
                    yield from ((f"figures/{name}.{suffix}", picture.formats[suffix]) for suffix in ("pdf", "png"))
    yield "tables/all.tex", latex.document(tables)


def _name(title: str, taken: list[str]) -> str:
    """A new name for a file, which is added to `taken`."""
    stem = name = "-".join(re.findall("[a-z0-9]+", title.lower()))[:80]
    copies = 1
    while name in taken:
        copies += 1
        name = f"{stem}-{copies}"
    taken.append(name)
    return name
