"""A searcher as a study lists it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

import searchers
from mpoxray.errors import unknown
from mpoxray.selection.search import MASK_SEARCHERS
from searchers.registry import COMMON

RESERVED = ("all", "each", "untuned", "correlation", "final")

Population = Annotated[int, Field(ge=1, le=10_000)]
Evaluations = Annotated[int, Field(ge=1, le=1_000_000)]
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_default=True)


class Method(Section):
    """Written as a bare name, or as a mapping where it needs a name or parameters of its own."""

    algorithm: str
    name: str = Field(pattern=r"^[^+]{1,60}$")
    parameters: dict[str, Any] = {}
    population: Population | None = None

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, given: Any) -> Any:
        entry = (
            {str(key).lower(): each for key, each in given.items()} if isinstance(given, dict) else {"algorithm": given}
        )
        algorithm = str(entry.get("algorithm", entry.get("name")))
        if algorithm.lower() in cls.known():
            algorithm = algorithm.lower()
        return {"name": algorithm.rpartition(":")[2]} | entry | {"algorithm": algorithm}

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        if self.name.lower() in RESERVED:
            raise ValueError(f"'{self.name}' is not a searcher, and cannot be the name of one.")
        if ":" not in self.algorithm and self.algorithm not in self.known():
            raise unknown("searcher", self.algorithm, self.known())
        if common := sorted(COMMON & set(self.parameters)):
            raise ValueError(f"'{common[0]}' is not one of an algorithm's own parameters. Set it beside `parameters`.")
        if self.algorithm not in MASK_SEARCHERS:
            searchers.create(self.algorithm, dimensions=2, evaluations=2, **self.parameters)
        elif self.parameters:
            raise ValueError(f"'{self.algorithm}' takes no parameters.")
        return self

    @classmethod
    def known(cls) -> list[str]:
        return searchers.names()


class MaskMethod(Method):
    """These three settings default to the stage's."""

    start: Literal["random", "ranked"] | None = None
    max_features: int | None = Field(None, ge=1)
    transfer: str | None = None

    @classmethod
    def known(cls) -> list[str]:
        return [*MASK_SEARCHERS, *searchers.names()]
