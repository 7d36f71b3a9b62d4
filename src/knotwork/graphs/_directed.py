"""Directed graphs, given as each name's parents."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from ..errors import KnotworkError


def parents_first(parents: Mapping[str, Iterable[str]]) -> list[str]:
    """The names, each after all of its parents. A cycle is an error that spells it out.

    >>> parents_first({"wet": ["rain"], "rain": []})
    ['rain', 'wet']
    """
    seen: set[str] = set()
    for name, own in parents.items():  # Most graphs come in such an order already.
        if not seen.issuperset(own):
            break
        seen.add(name)
    else:
        return list(parents)
    try:
        return list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1]))
        raise KnotworkError(f"The arcs form a cycle: {cycle}. Remove one of them.") from None
