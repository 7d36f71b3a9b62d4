"""From an elimination order to a tree of maximal cliques."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import KnotworkError, TooLargeError, listing

_EFFORT = 3.0  # A tree is built once and used often, so "auto" searches longer than for a query.


class Triangulation(NamedTuple):
    """A clique tree's shape. Each edge leads toward the last clique, after all those into it."""

    order: tuple[str, ...]
    cliques: tuple[frozenset[str], ...]
    edges: tuple[tuple[int, int], ...]
    homes: tuple[int, ...]  # For each scope, a clique that holds it.


def triangulate(
    sizes: Mapping[str, int], scopes: Sequence[Sequence[str]], heuristic: str
) -> Triangulation:
    """Eliminate by a heuristic, and prune every clique that is part of another.

    >>> triangulate({"a": 2, "b": 2, "c": 2}, ["ab", "bc"], "min-fill").edges
    ((0, 1),)
    """
    order = _order(sizes, scopes, heuristic)
    ranks = {name: rank for rank, name in enumerate(order)}
    last = len(order) - 1
    cliques: list[set[int]] = [{rank} for rank in range(len(order))]
    homes = [min((ranks[name] for name in scope), default=last) for scope in scopes]
    for scope, home in zip(scopes, homes, strict=True):
        cliques[home].update(ranks[name] for name in scope)
    # Independent parts hang from the last clique, by an empty separator.
    parents = []
    for rank, clique in enumerate(cliques[:-1]):
        parents.append(min(clique - {rank}, default=last))
        cliques[parents[rank]] |= clique - {rank}
    # A parent that is all of a child's separator gives way: the child moves up into its place.
    moved: dict[int, int] = {}
    for rank, parent in enumerate(parents):
        if cliques[parent] <= cliques[rank]:
            cliques[parent], moved[rank] = cliques[rank], parent
    places = {rank: place for place, rank in enumerate(r for r in ranks.values() if r not in moved)}
    for rank in sorted(moved, reverse=True):
        places[rank] = places[moved[rank]]
    return Triangulation(
        order,
        tuple(
            frozenset(order[r] for r in c) for rank, c in enumerate(cliques) if rank not in moved
        ),
        tuple((places[r], places[parent]) for r, parent in enumerate(parents) if r not in moved),
        tuple(places[home] for home in homes),
    )


def _order(
    sizes: Mapping[str, int], scopes: Sequence[Sequence[str]], heuristic: str
) -> tuple[str, ...]:
    from ._elimination import HEURISTICS, HOPELESS, Hypergraphs, elimination_orders

    if heuristic not in HEURISTICS:
        raise KnotworkError(f"The heuristic is one of {listing(HEURISTICS)}, not {heuristic!r}.")
    names = list(sizes)
    numbers = {name: number for number, name in enumerate(names)}
    graph = Hypergraphs(
        np.array([0, len(names)]),
        np.array([0, len(scopes)]),
        np.cumsum([0, *map(len, scopes)]),
        np.array([numbers[name] for scope in scopes for name in scope], dtype=np.int64),
        np.array(list(sizes.values()), dtype=np.float64),
        np.zeros(len(names), dtype=np.int64),
    )
    orders = elimination_orders(graph, HEURISTICS.index(heuristic), np.array([_EFFORT]))
    if orders.cost[0] > HOPELESS:
        raise TooLargeError(
            f"This clique tree has more than {HOPELESS:g} entries. One of its cliques is over "
            f"{listing((names[number] for number in sorted(orders.largest)), most=60)}."
        )
    return tuple(names[number] for number in orders.order)
