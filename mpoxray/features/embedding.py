"""The one function that extracts features, and the check that lets it run in bfloat16."""

import copy
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from timm.layers import BatchNormAct2d
from torch import nn
from torch.fx.experimental.optimization import fuse

from mpoxray.features.augment import augment
from mpoxray.features.backbone import Backbone, Precision
from mpoxray.features.decoding import Decoding, Pixels
from mpoxray.splits import derive_seed
from mpoxray.storage import atomic, cache_folder

LEAST_COSINE = 0.99  # between each probe's centred features in bfloat16 and in float32


@dataclass(frozen=True)
class View:
    """The photograph itself, or one of its augmented copies. A copy depends on the file's content alone."""

    decoding: Decoding
    policy: str = "none"
    number: int = 0


class Embedder:
    """A backbone made ready for speed: batch norm folded in, channels last, and its own precision."""

    def __init__(self, backbone: Backbone, device: str = "cpu") -> None:
        self.backbone, self.device = copy.deepcopy(backbone).requires_grad_(False), torch.device(device)
        self.low = backbone.precision == "bfloat16"
        if not self.low:  # in bfloat16 it could alter the check's verdict, which is in the keys of stored runs
            _separate_norms(self.backbone.network)
        if any(type(layer) is nn.BatchNorm2d for layer in self.backbone.modules()):
            self.backbone.network = _folded(self.backbone.network)
        self.backbone.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if self.low:  # once, where autocast would do it for every batch
            for layer in self.backbone.modules():
                if isinstance(layer, nn.Conv2d | nn.Linear):
                    layer.bfloat16()

    def files(self, files: Sequence[Path | bytes], digests: Sequence[str], view: View) -> NDArray[np.float32]:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            pixels = np.concatenate(list(pool.map(view.decoding.pixels, ([file] for file in files))))
        seeds = [derive_seed(digest, view.number) for digest in digests]
        return self._embed(augment(torch.from_numpy(pixels).to(self.device), view.policy, 1, seeds))

    def pixels(self, pixels: Pixels) -> NDArray[np.float32]:
        return self._embed(torch.tensor(pixels, device=self.device))

    def _embed(self, pixels: torch.Tensor) -> NDArray[np.float32]:
        with (
            torch.inference_mode(),
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),  # or a GPU's float32 would not be a CPU's
            torch.autocast(self.device.type, torch.bfloat16, enabled=self.low),
        ):
            return self.backbone(pixels).float().cpu().numpy()


def _separate_norms(network: nn.Module) -> None:
    """timm joins a batch norm to its activation, and torch folds only plain ones."""
    for name, layer in list(network.named_modules()):
        if type(layer) is BatchNormAct2d and layer.affine:
            norm = nn.BatchNorm2d(layer.num_features, layer.eps).eval()
            norm.load_state_dict(layer.state_dict(), strict=False)
            network.set_submodule(name, nn.Sequential(norm, layer.act))


def _folded(network: nn.Module) -> nn.Module:
    try:
        return fuse(network)
    except Exception:  # tracing runs the network's own code, and cannot follow all of it
        return network


def fast_in_bfloat16() -> bool:
    """Whether this machine has it in hardware. Emulated, it is slower than float32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def fastest(backbone: Backbone) -> Embedder:
    """For many passes through a saved model's backbone, which is left as it is."""
    quick = copy.copy(backbone)
    quick.precision = harmless_precision(backbone) if torch.cpu._is_avx512_bf16_supported() else "float32"
    return Embedder(quick)


def harmless_precision(backbone: Backbone) -> Precision:
    """bfloat16 if these very weights pass the check. The verdict is kept, so a study's keys never waver."""
    verdict = cache_folder("precision") / f"{backbone.key()}-{LEAST_COSINE}"
    if not verdict.exists():
        with atomic(verdict) as file:
            file.write(b"bfloat16" if low_precision_cosine(backbone) >= LEAST_COSINE else b"float32")
    return "bfloat16" if verdict.read_bytes() == b"bfloat16" else "float32"


def low_precision_cosine(backbone: Backbone) -> float:
    """The worst over eight crops of scikit-learn's two sample photographs, so that no study's images decide.

    The features are centred first: what all images share would hide the harm to what tells them apart.
    """
    from sklearn.datasets import load_sample_images

    crops = [
        Image.fromarray(photograph[top : top + 213, left : left + 213]).resize((backbone.size, backbone.size))
        for photograph in load_sample_images().images
        for top in (0, 213)
        for left in (100, 313)
    ]
    probes, low = np.array(crops), copy.copy(backbone)
    low.precision = "bfloat16"
    exact = backbone.embed_pixels(probes)
    try:
        rounded = Embedder(low).pixels(probes)
    except RuntimeError:  # a layer with no bfloat16 form
        return 0.0
    centre = exact.mean(axis=0)
    return float(torch.cosine_similarity(torch.tensor(exact - centre), torch.tensor(rounded - centre)).min())
