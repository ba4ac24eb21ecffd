"""Tables and paragraphs as LaTeX that needs only the packages of a minimal installation."""

import re
import unicodedata

from launch.report.blocks import Listing, Numeric, Section, Table

LONG = 30  # rows; a table with more runs over pages
LINE = 70  # characters that fit across a page; a wider table is scaled down
WRAPPED = 40  # characters; a column of longer words wraps
SYMBOLS = {letter: rf"\{letter}" for letter in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "[": "{[}",  # at the start of a row, these two would be options of the \\ before it
    "*": "{*}",
    "–": "--",
    "—": "---",
    "‘": "`{}",
    "’": "'{}",
    "“": "``",
    "”": "''",
    "°": r"$^\circ$",
    "±": r"$\pm$",
    "µ": r"$\mu$",
    "−": "$-$",
    "×": r"$\times$",
    "χ": r"$\chi$",
    "²": "$^2$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "…": r"\dots{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "æ": r"\ae{}",
    "ł": r"\l{}",
}
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
PREAMBLE = r"""\documentclass{article}
\usepackage{graphicx}
\usepackage{longtable}
\setlength{\textwidth}{18cm}
\setlength{\oddsidemargin}{-1cm}
\begin{document}
"""


def escape(text: str) -> str:
    if isinstance(text, Numeric):
        text = text.replace("-", "−")
    parts = re.split(r"(?<=-)(?=-)", text)  # two hyphens would be set as a dash
    return "{}".join("".join(map(_letter, part)) for part in parts)


def table(found: Table) -> str:
    widths = [max(len(row[index]) for row in [found.header, *found.rows]) for index in range(len(found.header))]
    columns = "".join(
        "r" if index not in found.words else "l" if width <= WRAPPED else "p{6cm}" for index, width in enumerate(widths)
    )
    head, *body = (" & ".join(map(escape, row)) + r" \\" for row in [found.header, *found.rows])
    caption = rf"\caption{{{escape(f'{found.title}. {found.note}'.strip())}}}"
    wide = sum(min(width, WRAPPED) + 2 for width in widths) > LINE
    grid = [r"\hline", head, r"\hline"]
    if len(body) > LONG:
        size = r"\tiny\setlength{\tabcolsep}{1.5pt}" if wide else ""
        lines = [f"{{{size}", rf"\begin{{longtable}}{{{columns}}}", caption + r" \\", *grid, r"\endfirsthead"]
        lines += [*grid, r"\endhead", *body, r"\hline", r"\end{longtable}}"]
    else:
        lines = [rf"\begin{{tabular}}{{{columns}}}", *grid, *body, r"\hline", r"\end{tabular}%"]
        lines = [r"\resizebox{\linewidth}{!}{%", *lines, "}"] if wide else lines
        lines = [r"\begin{table}[htbp]", r"\centering", caption, *lines, r"\end{table}"]
    return "\n".join([*lines, ""])


def prose(section: Section) -> str:
    """The paragraphs and lists of a section."""
    paragraphs = [
        text
        for block in section.blocks
        for text in (block.items if isinstance(block, Listing) else [block] if isinstance(block, str) else [])
    ]
    return "\n\n".join(map(escape, paragraphs)) + "\n"


def document(names: list[str]) -> str:
    """A document of the files with these names. LaTeX can hold only a few tables back, so pages are ended often."""
    lines = [rf"\input{{{name}}}" + ("" if place % 4 else r"\clearpage") for place, name in enumerate(names, 1)]
    return PREAMBLE + "\n".join([*lines, r"\end{document}", ""])


def _letter(letter: str) -> str:
    if letter in SYMBOLS:
        return SYMBOLS[letter]
    if not letter.isprintable():
        return " "
    if letter.isascii():
        return letter
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in ACCENTS:
        return rf"\{ACCENTS[marks[0]]}{{{base}}}"
    # XeLaTeX and LuaLaTeX can set any script. pdfLaTeX would stop at it, so it prints the code point.
    return rf"\ifdefined\Umathchar {letter}\else(U+{ord(letter):04X})\fi{{}}"
