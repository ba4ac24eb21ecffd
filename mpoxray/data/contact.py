"""A contact sheet, on which the eye can check what was taken for copies."""

from pathlib import Path, PurePosixPath

import matplotlib
from PIL import Image, ImageDraw, ImageFont, ImageOps

from mpoxray.data.dataset import Dataset, Images
from mpoxray.data.entries import each_label_first
from mpoxray.data.groups import shared
from mpoxray.data.pixels import open_image

_TILE = 112
_CAPTION = 26
_GAP = 16
_ACROSS = 14
_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")  # Pillow's own has no accents
MOST_SETS = 300


def copy_sets(dataset: Dataset) -> list[list[int]]:
    """The items of each photograph that has copies: those with mixed labels first, then the largest."""
    sets = shared(dataset.originals, range(len(dataset.items)))
    return sorted(sets, key=lambda items: (len(set(dataset.labels[items])) == 1, -len(items)))


def contact_sheet(dataset: Dataset, images: Images) -> Image.Image:
    """A strip for each of the first `MOST_SETS` photographs with copies; captions are red where labels differ."""
    width = _ACROSS * _TILE
    placed, x, y = [], 0, 0
    for items in copy_sets(dataset)[:MOST_SETS]:
        shown = each_label_first(items, dataset.labels)[:_ACROSS]
        colour = "red" if len(set(dataset.labels[items])) > 1 else "black"
        if x + len(shown) * _TILE > width:
            x, y = 0, y + _TILE + _CAPTION + _GAP
        placed += [(item, x + i * _TILE, y, colour) for i, item in enumerate(shown)]
        x += len(shown) * _TILE + 2 * _GAP
    sheet = Image.new("RGB", (width, y + _TILE + _CAPTION), "white")
    draw = ImageDraw.Draw(sheet)
    draw.font = ImageFont.truetype(_FONT, 9)
    for item, x, y, colour in placed:
        sheet.paste(_thumbnail(images.paths[item]), (x, y))
        lines = (PurePosixPath(dataset.items[item]).name, dataset.classes[dataset.labels[item]])
        draw.text((x, y + _TILE), "\n".join(line[-18:] for line in lines), fill=colour, spacing=1)
    if not placed:
        draw.text((_GAP, _GAP), "No copies were found.", fill="black")
    return sheet


def _thumbnail(path: Path) -> Image.Image:
    return ImageOps.pad(open_image(path, at_least=_TILE), (_TILE - 2, _TILE - 2), color="white")
