"""The only pictures in a report that show the data: thumbnails on request, and the recipe's explanations."""

import io
import re
from pathlib import Path

from launch.report.blocks import Block, Gallery, Heading, Picture
from launch.report.predictions import Mistake
from launch.results import Results
from mpoxray.errors import InputError

THUMBNAIL = 240
EXPLANATION = 1000
MOST_EXPLAINED = 12


def image_root(results: Results) -> Path:
    """Where the study's items lie now."""
    from mpoxray.data.sources import locate

    if results.columns or not results.classes:
        raise InputError(f"The study of {results.title} has no images. Leave out --thumbnails.")
    try:
        return locate(results.study["source"][0], results.study["data"].get("folder"), lambda *step: None)
    except InputError as error:
        raise InputError(f"--thumbnails reads the images from `source` in study.yaml. {error}") from None


def thumbnails(worst: list[Mistake], classes: list[str], root: Path) -> Gallery:
    pictures = [
        Picture(
            one.item, f"{classes[one.label]}, taken for {classes[one.taken_for]}.", _jpeg(root / one.item, THUMBNAIL)
        )
        for one in worst
    ]
    return Gallery(pictures, size="small")


def explanations(folder: Path) -> list[Block]:
    files = sorted((folder / "explanations").glob("*.png"))
    blocks: list[Block] = []
    pictures = []
    for file in files[:MOST_EXPLAINED]:
        try:
            title = re.sub(r"lime-0?(\d+)-(\w+)-[0-9a-f]{8}", r"Example \1, by \2", file.stem)
            pictures.append(Picture(title, "", _jpeg(file, EXPLANATION)))
        except InputError:  # one damaged example should not cost a study its report
            blocks.append(f"explanations/{file.name} cannot be read.")
    if len(files) > MOST_EXPLAINED:
        blocks.append(f"The folder explanations/ has {len(files) - MOST_EXPLAINED} more.")
    note = "LIME on the saved model. These show items of the data, so check before you share this page."
    return [Heading("Explanations"), note, Gallery(pictures, size="wide"), *blocks] if files else []


def _jpeg(path: Path, side: int) -> dict[str, bytes]:
    from mpoxray.data.pixels import open_image

    image = open_image(path, side)
    image.thumbnail((side, side))
    image.info.clear()  # a camera's notes may name a patient or a place
    file = io.BytesIO()
    image.save(file, "JPEG", quality=88)
    return {"jpeg": file.getvalue()}
