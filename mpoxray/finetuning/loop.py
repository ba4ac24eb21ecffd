"""The one fine-tuning function."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn, optim
from torch.nn import functional

from mpoxray.features.augment import augment
from mpoxray.features.backbone import Backbone
from mpoxray.features.decoding import Pixels
from mpoxray.finetuning.network import Network
from mpoxray.finetuning.settings import FinetuneSettings
from mpoxray.finetuning.team import Team
from mpoxray.rows import Floats, Indices, Rows
from mpoxray.splits import derive_seed
from mpoxray.storage import atomic

WARM_UP = 0.1  # of the steps, under the cosine schedule
SETTLING_ROWS = 256  # from which batch norm's statistics are taken after an epoch
OPTIMISERS: dict[str, Any] = {
    "adam": partial(optim.Adam, fused=True),
    "adamw": partial(optim.AdamW, fused=True),
    "adamax": optim.Adamax,
    "sgd": partial(optim.SGD, momentum=0.9),
    "rmsprop": optim.RMSprop,
    "adagrad": optim.Adagrad,
    "adadelta": optim.Adadelta,
}
History = dict[str, list[float]]


@dataclass(frozen=True)
class Course:
    """What is learnt. The one value of each row is its place in `pixels`."""

    backbones: list[Backbone]
    settings: FinetuneSettings
    pixels: Pixels
    rows: Rows
    validation: Rows | None
    seed: int
    until: int | None = None  # the epoch after which to stop, without changing the schedule


@dataclass(frozen=True)
class Venue:
    """Where it is learnt."""

    device: str = "cpu"
    checkpoint: Path | None = None  # a training goes on from this file, and a finished one is only read from it
    checkpoint_seconds: float = 30
    watch: Callable[[History], bool] = lambda history: False  # hears of each epoch, and may ask to stop


@dataclass
class _State:
    history: History = field(default_factory=dict)
    epoch: int = 0  # the one that is kept
    logits: Tensor | None = None  # its own, on the validation rows
    best: dict[str, Tensor] | None = None  # its weights, where a later epoch may be worse
    done: bool = False


@dataclass(frozen=True)
class Fitted:
    network: Network
    history: History
    epoch: int  # the one that is kept; 0 if the training diverged
    logits: Floats | None  # of the validation rows


def fit(course: Course, venue: Venue) -> Fitted:
    """Every worker of a team calls this with the same arguments, and gets the same result."""
    settings, learner = course.settings, Learner(course, venue.device)
    network, team, state, saved = learner.network, learner.team, _State(), time.monotonic()
    if venue.checkpoint and venue.checkpoint.exists():
        state = learner.restore(venue.checkpoint)
    while not state.done:
        epoch = len(state.history.get("loss", [])) + 1
        scores, logits = learner.train(epoch), None
        if course.validation is not None:
            logits, validated = learner.validate(course.validation)
            scores |= validated
        for name, score in scores.items():
            state.history.setdefault(name, []).append(score)
        if not np.isfinite(list(scores.values())).all():
            return Fitted(network, state.history, 0, None)
        patience = settings.patience if logits is not None else None
        if not patience or np.argmin(state.history["validation_loss"]) == epoch - 1:
            state.epoch, state.logits = epoch, logits
            if patience:
                state.best = {name: each.to("cpu", copy=True) for name, each in network.state_dict().items()}
        stopped = team.any(venue.watch(state.history), network.device)
        state.done = stopped or epoch == (course.until or settings.epochs) or epoch - state.epoch == patience
        if state.done and state.best:
            network.load_state_dict(state.best)
            state.best = None
        if venue.checkpoint and not team.rank and (state.done or time.monotonic() - saved >= venue.checkpoint_seconds):
            learner.save(state, venue.checkpoint)
            saved = time.monotonic()
    network.learn(False)
    return Fitted(network, state.history, state.epoch, None if state.logits is None else state.logits.double().numpy())


def epoch_order(labels: Indices, balance: bool, rng: np.random.Generator) -> Indices:
    """Every row once, shuffled. Balanced, each class is then topped up with its own rows to the largest one's size."""
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    if balance:
        classes = [np.resize(rng.permutation(rows), max(map(len, classes))) for rows in classes]
    return rng.permutation(np.concatenate(classes))


class Learner:
    def __init__(self, course: Course, device: str) -> None:
        self.course, self.settings, self.team = course, course.settings, Team()
        torch.manual_seed(course.seed)
        self.network = Network(course.backbones, course.rows.classes, self.settings, device)
        self.together = self.team.wrap(self.network)
        learning = [parameter for parameter in self.network.backbones.parameters() if parameter.requires_grad]
        groups = [{"params": list(self.network.head.parameters())}, {"params": learning}]
        self.optimiser = OPTIMISERS[self.settings.optimiser](groups, lr=self.settings.learning_rate)
        with warnings.catch_warnings(action="ignore"):  # the pixels may be shared and read-only, and are never written
            self.pixels = torch.from_numpy(course.pixels)
        self.device = self.network.device
        torch.backends.cudnn.benchmark = True  # the batches have two sizes at most
        if self.device.type == "cuda" and self.pixels.nbytes < torch.cuda.mem_get_info(self.device)[0] / 8:
            self.pixels = self.pixels.to(self.device)

    def train(self, epoch: int) -> dict[str, float]:
        """Batches, augmentation and the schedule follow from the seed and the epoch, whatever the team's size."""
        rows, seed, settings, team = self.course.rows, self.course.seed, self.settings, self.team
        torch.manual_seed(derive_seed(seed, epoch, team.rank))
        order = epoch_order(rows.labels, settings.balance, np.random.default_rng([seed, epoch]))
        # Even batches, since a last one of two or three images would upset the batch-norm statistics.
        batches = np.array_split(np.arange(len(order)), math.ceil(len(order) / settings.batch_size))
        sums = torch.zeros(2, device=self.device)
        self.network.learn(True)
        for step, batch in enumerate(batches):
            own = team.share(batch)
            counts = len(own) > 0  # a worker with no image must still take part in the step
            places = own if counts else batch[:2]
            taken = rows.take(order[places])
            logits = self.together(self._fronts(_items(taken), [(seed, epoch, place) for place in places.tolist()]))
            labels = torch.tensor(taken.labels, device=self.device)
            loss = self._losses(logits, labels).sum() * counts
            self.optimiser.zero_grad()
            (loss * team.size / len(batch)).backward()
            rate = self._rate((epoch - 1 + (step + 0.5) / len(batches)) / settings.epochs)
            for group, share in zip(self.optimiser.param_groups, [1, settings.backbone_rate], strict=True):
                group["lr"] = rate * share
            self.optimiser.step()
            sums += torch.stack([loss.detach(), (logits.argmax(1) == labels).sum() * counts])
        self._settle(rows.take(order[:SETTLING_ROWS]))
        team.agree(self.network)
        return dict(zip(("loss", "accuracy"), (team.total(sums) / len(order)).tolist(), strict=True))

    @torch.no_grad()
    def validate(self, rows: Rows) -> tuple[Tensor, dict[str, float]]:
        self.network.learn(False)
        logits = torch.zeros(len(rows), rows.classes, device=self.device)
        own, size = self.team.share(np.arange(len(rows))), self.settings.batch_size
        for start in range(0, len(own), size):
            batch = own[start : start + size]
            logits[batch] = self.network(self.network.kept_fronts(self.pixels, _items(rows.take(batch))))
        logits, shares = self.team.total(logits).cpu(), rows.shares()
        return logits, {
            "validation_loss": float(shares @ self._losses(logits, torch.tensor(rows.labels)).numpy()),
            "validation_accuracy": float(shares @ (logits.numpy().argmax(1) == rows.labels)),
        }

    def save(self, state: _State, path: Path) -> None:
        optimiser = None if state.done else self.optimiser.state_dict()
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as file:
            torch.save({"state": vars(state), "network": self.network.state_dict(), "optimiser": optimiser}, file)

    def restore(self, path: Path) -> _State:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        self.network.load_state_dict(stored["network"])
        if stored["optimiser"]:
            self.optimiser.load_state_dict(stored["optimiser"])
        return _State(**stored["state"])

    @torch.no_grad()
    def _settle(self, rows: Rows) -> None:
        """Take batch norm's statistics anew. Running averages lag the weights, which can halve the score."""
        norms = [each for each in self.network.modules() if isinstance(each, nn.BatchNorm2d) and each.training]
        batches = np.array_split(_items(rows), math.ceil(len(rows) / self.settings.batch_size)) if norms else []
        for count, batch in enumerate(batches, 1):
            for norm in norms:
                norm.momentum = 1 / count  # a plain mean over these batches alone
            self.network(self.network.kept_fronts(self.pixels, batch.tolist()))

    def _fronts(self, items: list[int], seeds: list[tuple[int, ...]]) -> list[Tensor]:
        if self.settings.augment == "none" or not self.settings.strength:
            return self.network.kept_fronts(self.pixels, items)
        pixels = self.pixels[items].to(self.device)
        return self.network.fronts(augment(pixels, self.settings.augment, self.settings.strength, seeds))

    def _losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        if self.settings.loss == "mse":  # between the probabilities and the one-hot labels
            return (logits.softmax(1) - functional.one_hot(labels, logits.shape[1])).square().mean(1)
        return functional.cross_entropy(logits, labels, reduction="none")

    def _rate(self, progress: float) -> float:
        share = min(progress / WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
        return self.settings.learning_rate * (share if self.settings.schedule == "cosine" else 1)


def _items(rows: Rows) -> list[int]:
    return rows.values[:, 0].astype(int).tolist()
