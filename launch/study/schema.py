"""The keys of a study file. Their defaults are the default recipe."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from launch.study.finetune import Finetune
from launch.study.methods import Evaluations, MaskMethod, OneOrMore, Population, Section
from launch.study.sections import Methods, Names, Searches, checked_space, named, written
from mpoxray.data.dataset import DataOptions
from mpoxray.features.names import Pooling
from mpoxray.heads import HEADS
from mpoxray.selection.fitness import SCORERS, find_scorer
from mpoxray.selection.masks import find_transfer
from mpoxray.selection.search import MaskOptions
from mpoxray.tuning import TuningOptions
from searchers.registry import DEFAULT
from searchers.space import Space


class Features(Section):
    backbones: Names = ["dinov2-small", "convnext-tiny"]
    size: int = Field(224, ge=16, le=1024)
    pooling: Pooling = "own"
    weights: dict[str, str] = {}  # a local file for a backbone
    precision: Literal["auto", "float32", "bfloat16"] = "auto"  # bfloat16 is used only where its check passes
    colours: int | None = Field(None, ge=2, le=256)  # k of the k-means segmentation
    views: int = Field(0, ge=0, le=100)  # augmented copies of each training image
    augment: Literal["flips", "crops", "jitter"] = "flips"


class Backbones(Section):
    compare: Names  # `a+b` joins the features of two
    head: str = "linear"

    @model_validator(mode="after")
    def _head_exists(self) -> Self:
        self.head = named("head", self.head, list(HEADS))
        self.compare = list(dict.fromkeys("+".join(map(str.strip, each.split("+"))) for each in self.compare))
        return self


class Select(Searches, MaskOptions):
    searchers: Annotated[list[MaskMethod], OneOrMore] = written(
        ["guided", "psober", "scber", "ber", "gwo", "sca", "pso", "random"]
    )
    population: Population = 30
    evaluations: Evaluations = 1000
    scorer: str = "knn"
    transfer: str = "threshold"
    correlation: float | None = Field(None, ge=0, le=1)

    @model_validator(mode="after")
    def _code_exists(self) -> Self:
        find_scorer(self.scorer)
        for transfer in [self.transfer, *(method.transfer for method in self.searchers if method.transfer)]:
            find_transfer(transfer)
        return self

    @property
    def methods(self) -> list[str]:
        return ["all", *(["correlation"] if self.correlation is not None else []), *self.names]

    @property
    def head(self) -> str:
        """What scores a mask on the test items."""
        return self.scorer if self.scorer in SCORERS else "linear"


class Tune(Searches, TuningOptions):
    searchers: Methods = written([DEFAULT, "optuna-tpe", "scber", "psober", "ber", "gwo", "sca", "random"])
    population: Population = 8
    evaluations: Evaluations = 40
    features: Names | None = None

    @model_validator(mode="after")
    def _space_fits_the_head(self) -> Self:
        head = HEADS[named("model", self.model, list(HEADS))]
        if self.early_stopping and not head.stops_early:
            raise ValueError(f"Only a network can stop early, not '{self.model}'.")
        self.space = checked_space(head.space if self.space is None else self.space, head.settings, self.model)
        if self.searchers and not Space.parse(self.space).dimensions:
            raise ValueError("The space leaves nothing to search. Give a range or a list, or set searchers to [].")
        return self


class Final(Section):
    features: Names = ["all", "each", "guided"]  # `each` is each of several backbones alone
    heads: Names = ["linear", "svm", "knn", "forest", "blend"]
    evaluations: Evaluations = 300
    tuner: str | None = None  # pins the head: `tune.model`, as this searcher of stage `tune` sets it
    finetuned: Names | None = None  # in place of all the above: the best of these methods of stage `finetune`


class Functions(Searches):
    searchers: Annotated[Methods, Field(min_length=1)]
    population: Population = 30
    evaluations: Evaluations = 3000
    ids: Annotated[list[Annotated[int, Field(ge=1, le=24)]], OneOrMore, Field(min_length=1)] = list(range(1, 25))
    dimensions: Annotated[list[Annotated[int, Field(ge=2, le=1000)]], OneOrMore, Field(min_length=1)] = [10]
    instance: int = Field(1, ge=1)


class Explain(Section):
    examples: int = Field(4, ge=1, le=99)
    samples: int = Field(1000, ge=200)  # for superpixels
    features: bool = False  # for each image, a bar chart of its features too


class Study(Section):
    seed: int = Field(0, ge=0)
    repeats: int = Field(30, ge=1, le=1000)
    split: Literal["resampled", "fixed"] = "resampled"
    reference: str | None = None
    data: DataOptions = written({})
    features: Features = written({})
    backbone: Backbones | None = None
    select: Select | None = written({})
    tune: Tune | None = written({})
    finetune: Finetune | None = None
    final: Final | None = written({})
    explain: Explain | None = None  # of the model that stage final saves
    functions: Functions | None = None

    @model_validator(mode="after")
    def _stages_agree(self) -> Self:
        if self.functions:
            self.backbone = self.select = self.tune = self.finetune = self.final = None
        if self.tune:
            offered = self.select.methods if self.select else ["all"]
            wanted = self.tune.features or self.usual_features
            self.tune.features = list(dict.fromkeys(named("method in tune.features", each, offered) for each in wanted))
        if self.final:
            self._check_final(self.final)
        if not self.methods:
            raise ValueError("Every stage is null, so there is nothing to run.")
        if self.reference:
            self.reference = named("reference", self.reference, sum(self.methods.values(), []))  # noqa: RUF017
        return self

    def _check_final(self, final: Final) -> None:
        offered = list(dict.fromkeys([*self.masks.methods, "each", *MaskMethod.known()]))
        final.features = [named("method in final.features", each, offered) for each in final.features]
        final.heads = [named("head in final.heads", each, [*HEADS, "blend"]) for each in final.heads]
        if set(final.heads) == {"blend"}:
            raise ValueError("A blend is of the other heads in final.heads. List at least one.")
        if final.finetuned:
            if not self.finetune or final.tuner:
                raise ValueError("final.finetuned needs stage finetune, and no final.tuner.")
            known = [*self.finetune.methods, "best"]
            final.finetuned = [named("method in final.finetuned", each, known) for each in final.finetuned]
        if final.tuner:
            if not self.tune or len(final.features) > 1 or "each" in final.features:
                raise ValueError("final.tuner pins the candidate: it needs stage tune, and one mask in final.features.")
            final.tuner = named("searcher in final.tuner", final.tuner, ["untuned", *self.tune.names])

    @property
    def masks(self) -> Select:
        """How `final` searches for masks, with or without stage `select`."""
        return self.select or Select()

    @property
    def main_backbones(self) -> list[str]:
        """Those whose joined features the stages `select`, `tune` and `final` take, if any of them does."""
        used = self.select or self.tune or (self.final and not self.final.finetuned)
        return list(dict.fromkeys(self.features.backbones)) if used else []

    @property
    def frozen_backbones(self) -> list[str]:
        compared = "+".join(self.backbone.compare).split("+") if self.backbone else []
        return list(dict.fromkeys([*self.main_backbones, *compared]))

    @property
    def trained_backbones(self) -> list[str]:
        return self.finetune.backbones if self.finetune else []

    @property
    def usual_features(self) -> list[str]:
        return ["all", *self.select.names[:1]] if self.select else ["all"]

    @property
    def methods(self) -> dict[str, list[str]]:
        """Each stage's methods, as runs.csv names them."""
        stages = {}
        if self.functions:
            stages["functions"] = self.functions.names
        if self.backbone:
            stages["backbone"] = self.backbone.compare
        if self.select:
            stages["select"] = self.select.methods
        if self.tune:
            suffixes = ["" if features == "all" else f"+{features}" for features in self.tune.features or []]
            stages["tune"] = [tuner + suffix for suffix in suffixes for tuner in ["untuned", *self.tune.names]]
        if self.finetune:
            stages["finetune"] = self.finetune.methods
        if self.final:
            stages["final"] = ["final"]
        return stages
