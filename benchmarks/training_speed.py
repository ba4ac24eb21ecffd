"""An epoch of fine-tuning and the extraction of features, beside a plain timm and DataLoader loop. It needs no Ray.

    python benchmarks/training_speed.py [--data FOLDER] [--images 96] [--device cuda] [--backbones resnet18 ...]

Both sides get the same images, batches, optimiser, augmentation and cores. The plain loop takes the better of no loader
processes and one for each core. Every time is the best of `--rounds`, after a warm-up; the sides take turns.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from mpoxray.data.pixels import image_files
from mpoxray.data.synthetic import write_images
from mpoxray.features.backbone import Backbone
from mpoxray.features.decoding import Decoding
from mpoxray.features.embedding import Embedder, View, fast_in_bfloat16, harmless_precision
from mpoxray.features.names import SHORT_NAMES
from mpoxray.finetuning.frozen import freeze
from mpoxray.finetuning.loop import Course, Learner
from mpoxray.finetuning.settings import FinetuneSettings
from mpoxray.rows import Rows

SIZE, CLASSES, BATCH = 224, 4, 32
JOBS = {
    "epoch, all layers, crops": FinetuneSettings(batch_size=BATCH),
    "epoch, last quarter, no augmentation": FinetuneSettings(batch_size=BATCH, unfrozen=0.25, augment="none"),
}
Work = Callable[[], object]


class Files(Dataset):
    def __init__(self, files: list[Path], labels: list[int], config: dict, crops: bool, size: int = SIZE) -> None:
        framing = [transforms.RandomResizedCrop(size, (0.35, 1)), transforms.RandomHorizontalFlip()]
        resizing = [transforms.Resize((size, size), transforms.InterpolationMode.BICUBIC)]
        scaling = [transforms.ToTensor(), transforms.Normalize(config["mean"], config["std"])]
        self.files, self.labels = files, labels
        self.transform = transforms.Compose((framing if crops else resizing) + scaling)

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, row: int) -> tuple[torch.Tensor, int]:
        return self.transform(Image.open(self.files[row]).convert("RGB")), self.labels[row]


def plain(name: str, files: list[Path], settings: FinetuneSettings | None, device: str, processes: int) -> Work:
    """An epoch, or with no settings the features."""
    model = timm.create_model(SHORT_NAMES.get(name, name), True, num_classes=CLASSES if settings else 0).to(device)
    labels = [row % CLASSES for row in range(len(files))]
    data = Files(files, labels, model.pretrained_cfg, bool(settings and settings.augment == "crops"))
    loader = DataLoader(data, BATCH, shuffle=bool(settings), num_workers=processes, persistent_workers=processes > 0)
    model.eval()  # in training too: batch norm is frozen, as ours is
    if not settings:
        return torch.inference_mode()(lambda: torch.cat([model(images.to(device)).cpu() for images, _ in loader]))
    freeze(model, settings.unfrozen)
    optimiser = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])

    def epoch() -> float:
        for images, labels in loader:
            loss = torch.nn.functional.cross_entropy(model(images.to(device)), labels.to(device))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return loss.item()

    return epoch


def ours(backbone: Backbone, files: list[Path], settings: FinetuneSettings | None, device: str) -> Work:
    if not settings:
        embedder, size = Embedder(backbone, device), 64 if device == "cuda" else 8
        batches = [files[start : start + size] for start in range(0, len(files), size)]
        return lambda: np.vstack([embedder.files(each, [""] * len(each), View(Decoding(SIZE))) for each in batches])
    rows = Rows.plain(np.arange(len(files))[:, None], np.arange(len(files)) % CLASSES)
    return partial(Learner(Course([backbone], settings, Decoding(SIZE).pixels(files), rows, None, 0), device).train, 1)


def seconds(work: Work, clock: Callable[[], float]) -> float:
    started = clock()
    work()
    return clock() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, help="a folder of images; by default, drawn ones")
    parser.add_argument("--images", type=int, default=96)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--backbones", nargs="+", default=["resnet18", "resnet50"])
    parser.add_argument("--cpu-time", action="store_true", help="one thread and its processor time, for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    if options.cpu_time:
        torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as drawn:
        if not options.data:
            write_images(Path(drawn), per_class=options.images // 2, size=SIZE)
        files, threads = image_files(options.data or Path(drawn))[: options.images], torch.get_num_threads()
        loaders = [0] if options.cpu_time else [0, threads]
        print(f"{len(files)} images on {options.device}, {threads} threads; images a second\n")
        print("| backbone | precision | job | plain | ours | ratio |\n|---|---|---|---|---|---|")
        for name in options.backbones:
            backbone = Backbone.pretrained(name, SIZE)
            backbone.precision = harmless_precision(backbone) if fast_in_bfloat16() else "float32"
            for job, settings in {"features": None, **JOBS}.items():
                sides = [plain(name, files, settings, options.device, processes) for processes in loaders]
                sides.append(ours(backbone, files, settings, options.device))
                times = np.array([[seconds(side, clock) for side in sides] for _ in range(1 + options.rounds)])[1:].min(
                    axis=0
                )
                theirs, own = len(files) / times[:-1].min(), len(files) / times[-1]
                print(
                    f"| {name} | {backbone.precision} | {job} | {theirs:.1f} | {own:.1f} | {own / theirs:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
