"""A study's backbones, and the features of its images: from the cache, and what it lacks in batches on Ray."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from launch.cluster import Cluster
from launch.folder import digest
from launch.progress import Meter
from launch.study.schema import Study
from launch.study.sections import named
from mpoxray.data.dataset import Images
from mpoxray.features.backbone import Backbone
from mpoxray.features.cache import FeatureCache
from mpoxray.features.decoding import Decoding
from mpoxray.features.embedding import View, fast_in_bfloat16, harmless_precision


class Extraction:
    """Made before Ray starts, so that missing weights are found first."""

    extracted = False

    def __init__(self, study: Study) -> None:
        options, names = study.features, list(dict.fromkeys([*study.frozen_backbones, *study.trained_backbones]))
        offered = list(dict.fromkeys([*names, *options.backbones]))
        files = {named("backbone in features.weights", n, offered): Path(f) for n, f in options.weights.items()}
        self.backbones = {
            name: Backbone.pretrained(name, options.size, files.get(name), options.pooling) for name in names
        }
        for backbone in self.backbones.values():
            if options.precision == "bfloat16" or (options.precision == "auto" and fast_in_bfloat16()):
                backbone.precision = harmless_precision(backbone)
        self.frozen, self.decoding = study.frozen_backbones, Decoding(options.size, options.colours)
        self.views = [View(self.decoding), *(View(self.decoding, options.augment, n + 1) for n in range(options.views))]
        self.keys = {name: digest(each.key(), each.precision, options.colours) for name, each in self.backbones.items()}

    def features(self, images: Images, cluster: Cluster, meter: Meter) -> NDArray[np.float32]:
        """The features of the frozen backbones side by side: a row for each image, then as many for each view."""
        blocks = [[self._of(name, view, images, cluster, meter) for name in self.frozen] for view in self.views]
        if self.extracted:
            from launch.embedders import dismiss

            dismiss(cluster)
        return np.block(blocks) if self.frozen else np.empty((len(images.paths), 0), np.float32)

    def columns(self) -> dict[str, NDArray[np.intp]]:
        """Where each frozen backbone's features lie."""
        owners = np.repeat(self.frozen, [self.backbones[name].width for name in self.frozen])
        return {name: np.flatnonzero(owners == name) for name in self.frozen}

    def needed(self, columns: NDArray[np.intp]) -> tuple[list[Backbone], NDArray[np.intp]]:
        """The backbones that give these columns, and where the columns lie among the features of those alone."""
        used = {name: own for name, own in self.columns().items() if np.isin(own, columns).any()}
        return [self.backbones[name] for name in used], np.searchsorted(np.concatenate(list(used.values())), columns)

    def _of(self, name: str, view: View, images: Images, cluster: Cluster, meter: Meter) -> NDArray[np.float32]:
        cache = FeatureCache(digest(self.keys[name], view.policy, view.number))
        held = cache.read(images.digests)
        if missing := {d: path for d, path in zip(images.digests, images.paths, strict=True) if d not in held}:
            from launch.embedders import embed

            phase, done = f"features of {name}" + (f", view {view.number}" if view.number else ""), set[str]()

            def receive(digests: list[str], features: NDArray[np.float32]) -> None:
                cache.add(digests, features)
                done.update(digests)
                meter.step(phase, len(done), len(missing))

            self.extracted = True
            embed(self.backbones[name], view, missing, cluster, receive)
            held = cache.read(images.digests)
        return np.array([held[each] for each in images.digests])
