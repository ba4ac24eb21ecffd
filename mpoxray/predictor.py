"""The saved model: everything from a photograph or a table row to probabilities, in one safetensors file."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from mpoxray.classifier import Classifier
from mpoxray.data.dataset import Column
from mpoxray.errors import InputError
from mpoxray.features.backbone import Backbone
from mpoxray.features.decoding import Decoding, Pixels
from mpoxray.inputs import Inputs, predictions
from mpoxray.storage import atomic

FILE = "model.safetensors"
FORMAT = 2  # it adds the heads `forest` and `blend`


class Predictor(nn.Module):
    """A model of images has backbones; a model of a table has columns."""

    def __init__(
        self,
        classifier: Classifier,
        classes: list[str],
        backbones: list[Backbone],
        columns: list[Column],
        colours: int | None = None,
    ) -> None:
        super().__init__()
        self.classifier, self.classes, self.columns = classifier, classes, columns
        self.backbones: Any = nn.ModuleList(backbones)
        self.colours = colours  # k of the colour segmentation that comes before the backbones
        self.eval()

    def forward(self, inputs: Tensor) -> Tensor:
        """Probabilities, from what `pixels` gives (images × height × width × RGB) or from a table's encoded columns."""
        return self.classifier(self.features(inputs))

    def features(self, inputs: Tensor) -> Tensor:
        """What the classifier takes."""
        return torch.cat([backbone(inputs) for backbone in self.backbones], dim=1) if self.backbones else inputs

    @property
    def decoding(self) -> Decoding:
        return Decoding(self.backbones[0].size, self.colours)

    def pixels(self, files: Sequence[Path | bytes]) -> Pixels:
        """Image files as `forward` takes them: upright, square, 8-bit, and segmented if the study's were."""
        return self.decoding.pixels(files)

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return self(torch.from_numpy(values)).numpy()

    def predict(self, inputs: Inputs) -> pd.DataFrame:
        """`item`, `label` and a probability for each class, for image files and folders, or for tables."""
        return predictions(self, inputs)

    def save(self, folder: Path) -> None:
        about = {
            "format": FORMAT,
            "classes": self.classes,
            "head": self.classifier.head,
            "settings": self.classifier.settings.model_dump(),
            "backbones": [[backbone.name, backbone.size, backbone.pooling] for backbone in self.backbones],
            "colours": self.colours,
            "columns": [asdict(column) for column in self.columns],
        }
        tensors = {name: tensor.contiguous().clone() for name, tensor in self.state_dict().items()}
        folder.mkdir(exist_ok=True)
        with atomic(folder / FILE) as file:
            file.write(save(tensors, {"mpoxray": json.dumps(about)}))


def load(folder: str | Path) -> Predictor:
    """The model of a study folder, or of its `model/` wherever that was moved. It runs no pickled code."""
    path = next((each for each in (Path(folder, "model", FILE), Path(folder, FILE)) if each.is_file()), None)
    if path is None:
        raise InputError(f"{folder} holds no model. Give the folder of a finished study, or its model/ folder.")
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["mpoxray"])
            arrays = {name: file.get_tensor(name).numpy() for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError) as error:
        raise InputError(f"{path} is damaged or is no mpoxray model. Run the study again to rebuild it.") from error
    if about["format"] > FORMAT:
        raise InputError(f"{path} was saved by a newer mpoxray. Upgrade to open it.")
    backbones = [Backbone(*each) for each in about["backbones"]]
    columns = [Column(**each | {"categories": tuple(each["categories"])}) for each in about["columns"]]
    return assemble(
        about["head"], about["settings"], arrays, about["classes"], backbones, columns, about.get("colours")
    )


def assemble(
    head: str,
    settings: dict[str, Any],
    state: dict[str, np.ndarray],
    classes: list[str],
    backbones: list[Backbone],
    columns: list[Column],
    colours: int | None,
) -> Predictor:
    """A predictor from its `state_dict`, which also fills the empty `backbones`."""
    own = {name.partition(".")[2]: each for name, each in state.items() if name.startswith("classifier.")}
    predictor = Predictor(Classifier(head, settings, own), classes, backbones, columns, colours)
    predictor.load_state_dict({name: torch.from_numpy(each) for name, each in state.items()})
    return predictor
