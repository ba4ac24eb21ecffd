"""A network without its classifier, from 8-bit pixels to pooled features."""

import hashlib
from pathlib import Path
from typing import Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from mpoxray.errors import InputError
from mpoxray.features.architectures import build
from mpoxray.features.decoding import Decoding, Pixels
from mpoxray.features.names import SHORT_NAMES, Pooling
from mpoxray.features.pooling import pooled

METHOD = "whole image, bicubic"  # part of the cache key
Precision = Literal["float32", "bfloat16"]


class Backbone(nn.Module):
    mean: Tensor
    std: Tensor
    precision: Precision = "float32"  # of extraction and fine-tuning; `forward` and the weights stay in float32
    width = 0  # the number of features, known once it is pretrained

    def __init__(
        self, name: str, size: int, pooling: Pooling = "own", pretrained: bool = False, file: Path | None = None
    ) -> None:
        """Unless `pretrained`, an empty network for a stored state to fill."""
        super().__init__()
        self.name, self.size, self.pooling = name, size, pooling
        built = build(name, size, pretrained, file)
        self.network = pooled(built.network, pooling)
        self.register_buffer("mean", torch.tensor(built.mean).view(-1, 1, 1))
        self.register_buffer("std", torch.tensor(built.std).view(-1, 1, 1))
        self.eval()

    @classmethod
    def pretrained(cls, name: str, size: int, file: Path | None = None, pooling: Pooling = "own") -> Self:
        """With the weights in `file`, or else the published ones, which are downloaded once."""
        if file is not None and not file.is_file():
            raise InputError(f"The weights file {file} does not exist.")
        try:
            backbone = cls(name, size, pooling, True, file)
        except InputError:
            raise
        except Exception as error:  # the hub, the disk and timm each have errors of their own
            mend = "Give a file of this architecture" if file else "Check the connection, or give a file"
            raise InputError(
                f"The weights of '{name}' could not be {'loaded' if file else 'downloaded'} ({_gist(error)}). "
                f"{mend}: --set 'features.weights={{{name}: FILE}}'."
            ) from error
        try:
            backbone.width = backbone.embed_pixels(np.zeros((1, size, size, 3), dtype=np.uint8)).shape[1]
        except (RuntimeError, AssertionError) as error:
            raise InputError(
                f"'{name}' cannot take {size} px images ({_gist(error)}). Change features.size."
            ) from error
        return backbone

    def forward(self, pixels: Tensor) -> Tensor:
        """`pixels` is images × height × width × RGB."""
        return self.network(self.normalise(pixels))

    def normalise(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2) / 255 - self.mean) / self.std

    def embed(self, files: list[Path] | list[bytes]) -> NDArray[np.float32]:
        return self.embed_pixels(Decoding(self.size).pixels(files))

    def embed_pixels(self, pixels: Pixels) -> NDArray[np.float32]:
        # TF32 convolutions would make a GPU's features differ from a CPU's under the same cache key.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return self(torch.tensor(pixels, device=self.mean.device)).cpu().numpy()

    def key(self) -> str:
        """Of the architecture, its input size, its pooling and its weights."""
        digest = hashlib.sha256(f"{SHORT_NAMES.get(self.name, self.name)} {self.size} {self.pooling} {METHOD}".encode())
        for tensor in self.state_dict().values():
            digest.update(tensor.contiguous().numpy().data)
        return digest.hexdigest()[:24]


def _gist(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0][:200] or type(error).__name__
