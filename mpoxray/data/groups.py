"""Which items must stay on one side of a split, and which side that is."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Link = tuple[int, int]


def links_of(keys: Iterable[Hashable]) -> list[Link]:
    """Links between the items that share a key. An empty key joins nothing."""
    first: dict[Hashable, int] = {}
    return [(first.setdefault(key, item), item) for item, key in enumerate(keys) if key]


def components(count: int, links: Sequence[Link]) -> NDArray[np.intp]:
    """For each item, the first item that a chain of links joins it to."""
    ends = np.array(links, dtype=np.intp).reshape(-1, 2)
    graph = coo_array((np.ones(len(ends), dtype=bool), (ends[:, 0], ends[:, 1])), shape=(count, count))
    _, component = connected_components(graph, directed=False)
    return np.unique(component, return_index=True)[1][component]


def shared(sets: NDArray[np.intp], among: Iterable[int]) -> list[list[int]]:
    """The members of each set that has several `among` these items."""
    members = defaultdict(list)
    for item in among:
        members[sets[item]].append(item)
    return [found for found in members.values() if len(found) > 1]


def assign_roles(groups: NDArray[np.intp], test: NDArray[np.bool_], external: NDArray[np.bool_]) -> NDArray[np.str_]:
    """The role of each item, such that no group is both learnt from and scored."""
    roles = np.full(len(groups), "pool", dtype="U8")
    roles[np.isin(groups, groups[test])] = "left out"
    roles[test] = "test"
    roles[external] = np.where(np.isin(groups[external], groups[~external]), "left out", "external")
    return roles
