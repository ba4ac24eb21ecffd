"""A report as text. Everything goes through `Text`, so that a name in brackets is never read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from launch.report.blocks import Answer, Section, Table


def print_sections(title: str, sections: list[Section], console: Console) -> None:
    console.print(_text(title, "bold"))
    for section in sections:
        console.print()
        console.rule(Text(section.title, style="bold"), align="left", style="dim")
        for place, block in enumerate(section.blocks):
            if place and not (isinstance(block, Answer) and isinstance(section.blocks[place - 1], Answer)):
                console.print()
            if isinstance(block, str):
                console.print(_text(block))
            elif isinstance(block, Answer):
                console.print(_text(block.lead, "bold"), _text(block.text))
            elif isinstance(block, Table):
                _print_table(block, console)


def _text(words: str, style: str = "") -> Text:
    """A control character in a name would otherwise be a command to the terminal."""
    return Text("".join(letter if letter.isprintable() or letter == "\n" else " " for letter in words), style)


def _print_table(table: Table, console: Console) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    # A heading wraps before a value does, and nothing is ever cut short.
    widths = {
        index: max(Text(text).cell_len for text in [*(row[index] for row in table.rows), *name.split(), ""])
        for index, name in enumerate(table.header)
    }
    if sum(widths.values()) + 2 * (len(widths) - 1) > console.width and "SD" in table.header:
        del widths[table.header.index("SD")]  # rather than break a name; the page has it
    for index, width in widths.items():
        name = table.header[index]
        tight = len(name) > width + 3 and console.width < 100
        grid.add_column(
            _text(name),
            justify="left" if index in table.words else "right",
            overflow="fold",
            max_width=width if tight else None,
        )
    for row in table.rows:
        grid.add_row(*(_text(row[index]) for index in widths))
    if table.title:
        console.print(_text(table.title, "bold"))
    console.print(grid)
    if table.note:
        console.print(_text(table.note, "dim"))
