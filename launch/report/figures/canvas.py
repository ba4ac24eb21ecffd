"""What all figures share: their style, each method's look, and the way from a drawing to its files."""

import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from launch.report.blocks import Picture
from launch.statistics.families import mask_of, searcher_of
from launch.statistics.sample import Floats

WIDTH = 4.6  # inches: three fit side by side on a desktop, and one is still legible on a phone
MOST_CELLS = 900  # a cell takes 300 bytes of the page, so a larger heat map is a bitmap
STYLE = {
    "text.parse_math": False,  # a class may be called $a$
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "mpoxray",
    "figure.dpi": 200,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.0,  # placing a title by itself measures every tick at every drawing
    "legend.frameon": False,
}
FORMATS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"pil_kwargs": {"compress_level": 3}},
}
# Paul Tol's muted scheme. More colours cannot be told apart by every reader, so later methods reuse them with a dash.
COLOURS = ("#332288", "#CC6677", "#117733", "#88CCEE", "#882255", "#DDCC77", "#44AA99", "#AA4499", "#999933")
DASHES = (("-", "o"), ("--", "s"), (":", "^"), ("-.", "D"))
GREY = "#555555"
BASELINES = ("all", "untuned", "final")
GUIDE: dict[str, Any] = {"color": "#999999", "linewidth": 0.8, "linestyle": "--", "zorder": 0}


@dataclass(frozen=True)
class Look:
    colour: str
    dash: str
    marker: str

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": self.dash}

    @property
    def dots(self) -> dict[str, Any]:
        return {"color": self.colour, "marker": self.marker, "linestyle": "", "markeredgewidth": 0}


Looks = Mapping[str, Look]


def looks_of(names: Sequence[str]) -> Looks:
    """A look of its own for each name."""
    return {
        name: Look(COLOURS[index % len(COLOURS)], *DASHES[index // len(COLOURS) % len(DASHES)])
        for index, name in enumerate(dict.fromkeys(names))
    }


def study_looks(stages: Sequence[tuple[str, str]]) -> Looks:
    """From each method with its stage. A searcher has one colour throughout; a mask changes its dash and marker."""
    parts = {name: (searcher_of(name), mask_of(name)) if stage == "tune" else (name, "") for stage, name in stages}
    searchers = looks_of([searcher for searcher, _ in parts.values() if searcher not in BASELINES])
    masks = list(dict.fromkeys(["", *(mask for _, mask in parts.values())]))
    looks = {}
    for name, (searcher, mask) in parts.items():
        plain = searchers.get(searcher, Look(GREY, *DASHES[0]))
        place = DASHES.index((plain.dash, plain.marker)) - masks.index(mask)
        looks[name] = Look(plain.colour, *DASHES[place % len(DASHES)])
    return looks


@contextmanager
def drawing() -> Iterator[None]:
    """The settings under which figures are to be drawn."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def canvas(height: float = 3.0) -> Figure:
    figure = Figure((WIDTH, height))
    FigureCanvasAgg(figure)
    return figure


def finish(figure: Figure, title: str, caption: str, key: Mapping[str, dict[str, Any]] | None = None) -> Picture:
    """Lay the figure out once, with a legend of the styles in `key` below it, and save it in every format."""
    below = 0.0
    if key:
        labels = shorts(list(key), 30)
        columns = max(1, min(len(labels), int(WIDTH / (0.5 + 0.064 * max(map(len, labels))))))
        handles = [Line2D([], [], **style) for style in key.values()]
        figure.legend(handles, labels, loc="lower center", ncols=columns, fontsize=8, columnspacing=1, borderpad=0)
        below = 0.08 + 0.175 * math.ceil(len(labels) / columns)
        figure.set_figheight(figure.get_figheight() + below)
    # An engine that the figure kept would run again for each format.
    TightLayoutEngine(pad=0.6, h_pad=1, w_pad=1, rect=(0, below / figure.get_figheight(), 1, 1)).execute(figure)
    formats = {}
    for suffix, options in FORMATS.items():
        file = io.BytesIO()
        figure.savefig(file, format=suffix, **options)
        formats[suffix] = file.getvalue()
    return Picture(title, caption, formats)


def panels(count: int, height: float = 1.9) -> tuple[Figure, list[Axes]]:
    """Two abreast, unless there is only one."""
    rows = math.ceil(count / 2)
    figure = canvas(height * rows if count > 2 else 2.8)
    return figure, [figure.add_subplot(rows, min(count, 2), place + 1) for place in range(count)]


def method_rows(names: Sequence[str]) -> tuple[Figure, Axes]:
    """Axes with a row for each name, from 0 at the top."""
    figure = canvas(0.9 + 0.23 * len(names))
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), shorts(names))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.locator_params("x", nbins=5)
    return figure, axes


def heat_map(
    cells: Floats,
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    colours: str | Colormap,
    limits: tuple[float, float],
    texts: np.ndarray | None = None,
    scale: str = "",
) -> Figure:
    """With `texts` in the cells, or else a colour bar named `scale`."""
    longest = max(len(short(name)) for name in columns)
    slanted = longest * len(columns) > 36
    margin = 0.5 + 0.05 * longest * slanted
    figure = canvas(margin + min(0.9 * len(rows), max(2.6, 0.17 * len(rows))))
    figure.set_figwidth(max(WIDTH, 2.2 + 0.16 * len(columns)))
    axes = figure.subplots()
    mesh = axes.pcolormesh(cells, cmap=colours, vmin=limits[0], vmax=limits[1], edgecolors="white", linewidth=0.5)
    mesh.set_rasterized(cells.size > MOST_CELLS)
    size = 9 if max(cells.shape) <= 12 else 7.5
    axes.set_yticks(np.arange(len(rows)) + 0.5, shorts(rows), fontsize=size)
    axes.set_xticks(np.arange(len(columns)) + 0.5, shorts(columns), fontsize=size)
    axes.tick_params(length=0)
    if slanted:
        axes.tick_params("x", labelrotation=45, labelrotation_mode="xtick")
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    if texts is None:
        figure.colorbar(mesh, label=scale, aspect=max(20, len(rows)))
    else:
        for (row, column), text in np.ndenumerate(texts):
            if text:
                ink = "white" if np.mean(mesh.to_rgba(cells[row, column])[:3]) < 0.55 else "black"
                axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", c=ink, size=10, in_layout=False)
    return figure


def fit_scale(axes: Axes, which: Literal["x", "y"], values: Floats, span: float = 100) -> None:
    """Logarithmic where the values span orders of magnitude, as those of benchmark functions do."""
    values = values[np.isfinite(values)]
    above = values[values > 0]
    if len(above) and values.min() >= 0 and above.max() > span * above.min():
        if len(above) == len(values):
            getattr(axes, f"set_{which}scale")("log")
        else:
            getattr(axes, f"set_{which}scale")("symlog", linthresh=10 ** math.floor(math.log10(above.min())))
            getattr(axes, f"set_{which}lim")(0, None)
        axis = getattr(axes, f"{which}axis")
        axis.get_major_locator().set_params(numticks=5)
        axis.set_major_formatter("{x:g}")  # the usual labels are mathematical text, which is turned off
        axis.set_minor_locator(NullLocator())


def shorts(names: Sequence[str], most: int = 22) -> list[str]:
    """Names that differ only in the middle, which `short` cuts out, start where they part."""
    labels = [short(name, most) for name in names]
    for place, name in enumerate(names):
        twins = [other for other in names if short(other, most) == labels[place]] if len(name) > most else []
        if len(set(twins)) > 1:
            shared = len(commonprefix(twins))  # noqa: RUF071  # letters, not folders
            labels[place] = short(f"…{name[max(shared - 3, 0) :]}", most)
    return labels


def short(name: str, most: int = 22) -> str:
    """A label that leaves room for the plot and is valid XML. The tables have the whole name."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"
