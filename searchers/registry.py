"""Finds an algorithm by name: a file in `searchers/algorithms`, an entry point, or `module:Class`."""

import difflib
import functools
import importlib
import inspect
import pkgutil
from collections.abc import Iterable
from importlib import metadata
from typing import Any

from numpy.typing import ArrayLike

from searchers import algorithms
from searchers.base import Searcher

GROUP = "mpoxray.searchers"
DEFAULT = "psober-relative"  # the best tuner measured; the adapters use it where the user names no algorithm
COMMON = frozenset(inspect.signature(Searcher.__init__).parameters)


def names() -> list[str]:
    """The names of the built-in algorithms and of those that installed packages register."""
    return sorted({*_built_in(), *metadata.entry_points(group=GROUP).names})


def resolve(name: str | type[Searcher]) -> type[Searcher]:
    """The class that a name stands for. No package can take over a built-in name."""
    found = _find(name) if isinstance(name, str) else name
    if not (isinstance(found, type) and issubclass(found, Searcher)):
        raise ValueError(f"searcher {name!r} is not a subclass of searchers.Searcher")
    if inspect.isabstract(found):
        raise ValueError(f"searcher {name!r} does not implement {', '.join(sorted(found.__abstractmethods__))}")
    return found


def parameters(name: str | type[Searcher]) -> dict[str, Any]:
    """An algorithm's own parameters with their defaults; `inspect.Parameter.empty` marks a required one."""
    found: dict[str, Any] = {}
    for ancestor in resolve(name).__mro__:
        if "__init__" in vars(ancestor):
            accepted = list(inspect.signature(vars(ancestor)["__init__"]).parameters.values())[1:]
            for each in accepted:
                if each.name not in COMMON and each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD):
                    found.setdefault(each.name, each.default)
            if not any(each.kind is each.VAR_KEYWORD for each in accepted):
                break
    return found


def create(
    name: str | type[Searcher],
    *,
    dimensions: int,
    evaluations: int,
    seed: int = 0,
    population: int = 30,
    start: ArrayLike | None = None,
    **own: Any,
) -> Searcher:
    """A searcher, ready to ask. Further keywords are the algorithm's own parameters."""
    algorithm = resolve(name)
    known = parameters(algorithm)
    label = name if isinstance(name, str) else name.__name__
    for key in own:
        if key not in known:
            raise ValueError(f"searcher {label!r} has no parameter {key!r}; {_hint(key, [*known, 'population'])}")
    for key, default in known.items():
        if default is inspect.Parameter.empty and key not in own:
            raise ValueError(f"searcher {label!r} needs the parameter {key!r}")
    return algorithm(
        dimensions=dimensions, evaluations=evaluations, seed=seed, population=population, start=start, **own
    )


@functools.cache
def _built_in() -> dict[str, str]:
    modules = pkgutil.iter_modules(algorithms.__path__)
    return {each.name.replace("_", "-"): f"{algorithms.__name__}.{each.name}" for each in modules}


def _find(name: str) -> object:
    if name in _built_in():
        module = importlib.import_module(_built_in()[name])
        classes = [each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Searcher)]
        (defined,) = (each for each in classes if each.__module__ == module.__name__)
        return defined
    registered = metadata.entry_points(group=GROUP)
    if name not in registered.names and ":" not in name:
        raise ValueError(f"unknown searcher {name!r}; {_hint(name, names())}, or module:Class")
    target = registered[name].value if name in registered.names else name
    try:
        return pkgutil.resolve_name(target)
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise ValueError(f"cannot load searcher {target!r}: {type(error).__name__}: {error}") from error


def _hint(wrong: str, valid: Iterable[str]) -> str:
    choices = list(valid)
    nearest = difflib.get_close_matches(wrong.lower(), choices, n=1)
    return (f"did you mean {nearest[0]!r}? Choose from " if nearest else "choose from ") + ", ".join(choices)
