"""The parts of an input that LIME hides: superpixels, a table's columns, or a backbone's features."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from skimage.segmentation import slic
from torch import Tensor

from mpoxray.classifier import CHUNK
from mpoxray.data.dataset import Column
from mpoxray.data.tables import sources
from mpoxray.features.decoding import Decoding, Pixels
from mpoxray.features.embedding import fastest
from mpoxray.inputs import used_columns
from mpoxray.predictor import Predictor
from mpoxray.rows import Floats, Indices

SUPERPIXELS = 64  # asked of SLIC, as in kmeans-svm-lime; it may find fewer
IMAGES = 8  # at a time; more fall out of the processor's cache


@dataclass(frozen=True)
class Parts:
    names: list[str]
    predict: Callable[[Tensor], Tensor]  # from samples × parts, true where shown, to samples × classes
    hidden_as: str
    samples: int  # unless the user says otherwise
    batch: int
    segments: Indices | None = None  # the superpixel of each pixel


def segment(image: Pixels) -> Indices:
    return slic(image, SUPERPIXELS, sigma=1, start_label=0)


def superpixels(model: Predictor, file: Path, pixels: Pixels) -> Parts:
    """A hidden superpixel takes the image's median colour, mostly that of the skin. Its own mean would keep a lesion.

    The borders follow the photograph, but what is hidden is `pixels`, which a colour segmentation may have changed.
    """
    segments = segment(Decoding(model.decoding.size).pixels([file])[0])
    fill = np.median(pixels, axis=(0, 1)).astype(np.uint8)
    owner, change = segments.repeat(3), (pixels ^ fill).ravel()
    embedders = [fastest(backbone) for backbone in model.backbones]

    def predict(shown: Tensor) -> Tensor:
        # On bytes, NumPy's exclusive or is several times as fast as a `where`.
        images = ((~shown.numpy()).take(owner, axis=1) * change) ^ pixels.ravel()
        values = np.hstack([each.pixels(images.reshape(-1, *pixels.shape)) for each in embedders])
        return model.classifier(torch.from_numpy(values))

    names = [f"superpixel {number + 1}" for number in range(segments.max() + 1)]
    return Parts(names, predict, "the image's median colour", 1000, IMAGES, segments)


def columns(model: Predictor, values: Floats) -> Parts:
    """The columns that the mask kept. A category's encoded columns are hidden together."""
    places, owners = used_columns(model), sources(model.columns)
    names = [_cell(model.columns[place], values[owners == place]) for place in places]
    return _values(model, torch.from_numpy(values), owners, places, names)


def features(model: Predictor, pixels: Pixels) -> Parts:
    """The backbones' features that the mask kept."""
    with torch.no_grad():
        values = model.features(torch.from_numpy(pixels[None]))[0]
    places = model.classifier.columns.tolist()
    return _values(model, values, np.arange(len(values)), places, [f"feature {place}" for place in places])


def _values(model: Predictor, values: Tensor, owners: Indices, places: list[int], names: list[str]) -> Parts:
    part = torch.from_numpy(np.searchsorted(places, owners).clip(max=len(places) - 1))  # the head reads no others

    def predict(shown: Tensor) -> Tensor:
        return model.classifier(values.where(shown[:, part], torch.nan))

    return Parts(names, predict, "its mean in the training data", max(5000, 3 * len(names)), CHUNK)


def _cell(column: Column, values: Floats) -> str:
    if np.isnan(values).any():
        return f"{column.name} is blank"
    if column.kind == "category":
        return f"{column.name} = {column.categories[values.argmax()]}" if values.any() else f"{column.name} is unseen"
    answers = {0: "no", 1: "yes"} if column.kind == "yes/no" else {}
    return f"{column.name} = {answers.get(values[0], f'{values[0]:g}')}"
