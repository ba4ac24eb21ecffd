"""One search for a mask, on training rows."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

import searchers
from mpoxray.rows import Bits, Floats, Rows
from mpoxray.search import Effort
from mpoxray.selection.fitness import Fitness
from mpoxray.selection.guided import Guided
from mpoxray.selection.masks import MaskCode, find_transfer
from mpoxray.selection.rankings import nested_masks, rank_columns
from mpoxray.splits import Folds, Validation

MASK_SEARCHERS: dict[str, type[searchers.Searcher]] = {"guided": Guided}


class MaskOptions(BaseModel):
    """How masks are made and scored."""

    model_config = ConfigDict(extra="forbid")

    scorer: Any = "knn"
    validation: Validation = "cv"
    alpha: float = Field(0.99, gt=0, le=1)
    balanced: bool = False
    start: Literal["random", "ranked"] = "random"
    max_features: int | None = Field(None, ge=1)
    transfer: Any = "threshold"


@dataclass(frozen=True)
class Selection:
    mask: Bits
    fitness: float
    error: float
    losses: Floats


class MaskProblem:
    """Standardised training rows, their inner folds and the fitness of masks on them."""

    def __init__(self, rows: Rows, options: MaskOptions, fold_seed: int, threads: int = 1) -> None:
        self.rows = rows.keep(rows.columns_of(np.ones(rows.bits, dtype=bool))).standardised()
        self.options, self.threads = options, threads
        self.folds = Folds.make(rows, options.validation, fold_seed)
        self.fitness = Fitness(self.rows, self.folds, options.scorer, options.alpha, options.balanced, threads)

    def rate(self, mask: Bits, losses: list[float] | None = None) -> Selection:
        fitness, error = self.fitness(mask[None])[0], self.fitness.errors(mask[None])[0]
        return Selection(mask, float(fitness), float(error), np.array(losses or []))

    def search(self, effort: Effort) -> Selection:
        bits, options = self.rows.bits, self.options
        kind = find_mask_searcher(effort.searcher)
        cap = min(options.max_features or bits, bits)
        code = MaskCode(None if kind.binary else find_transfer(options.transfer), cap, effort.seed)
        more: dict[str, Any] = {}
        if issubclass(kind, Guided):
            more = {"rankings": rank_columns(self.rows, effort.seed, self.threads), "cap": cap}
        elif options.start == "ranked":
            masks = nested_masks(rank_columns(self.rows, effort.seed, self.threads), cap, effort.population)
            more = {"start": masks.astype(float) if kind.binary else code.encode(masks)}
        searcher = replace(effort, searcher=kind).create(bits, **more)
        effort.spend(searcher, lambda points: self.fitness(code.decode(points, searcher.spent)))
        return self.rate(code.decode(searcher.best_point[None], int(np.argmin(searcher.losses)))[0], searcher.losses)


def find_mask_searcher(name: str | type[searchers.Searcher]) -> type[searchers.Searcher]:
    return MASK_SEARCHERS[name] if isinstance(name, str) and name in MASK_SEARCHERS else searchers.resolve(name)
