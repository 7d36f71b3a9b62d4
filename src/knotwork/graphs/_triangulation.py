"""From an elimination order to a tree of maximal cliques."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..errors import KnotworkError, TooLargeError, listing

_EFFORT = 3.0  # A tree is built once and used often, so "auto" searches longer than for a query.


class Triangulation(NamedTuple):
    """A clique tree's shape. Each edge leads toward the last clique, after all those into it."""

    order: list[int]
    cliques: list[set[int]]
    edges: tuple[tuple[int, int], ...]
    homes: list[int]  # For each scope, a clique that holds it.


def triangulate(
    names: Sequence[str], sizes: Sequence[int], scopes: Sequence[Sequence[int]], heuristic: str
) -> Triangulation:
    """Eliminate numbered vertices by a heuristic, and prune every clique that is part of another.

    >>> triangulate("abc", [2, 2, 2], [[0, 1], [1, 2]], "min-fill")
    Triangulation(order=[2, 1, 0], cliques=[{1, 2}, {0, 1}], edges=((0, 1),), homes=[1, 0])
    """
    order = _order(names, sizes, scopes, heuristic)
    rank_of, last = np.argsort(order).tolist().__getitem__, len(order) - 1
    separators: list[set[int]] = [set() for _ in order]
    homes = [min(map(rank_of, scope)) if scope else last for scope in scopes]
    for scope, home in zip(scopes, homes, strict=True):
        separators[home].update(scope)
    parents = []
    for separator, vertex in zip(separators, order, strict=True):
        separator.discard(vertex)
        # Independent parts hang from the last clique.
        parents.append(min(map(rank_of, separator)) if separator else last)
        separators[parents[-1]] |= separator

    # A parent that is all of a child's separator gives way: the child moves up into its place.
    firsts, moved = list(range(len(order))), {}
    for rank, parent in enumerate(parents[:-1]):
        if len(separators[rank]) > len(separators[parent]) and firsts[parent] == parent:
            firsts[parent], moved[rank] = firsts[rank], parent
    kept = [rank for rank in range(len(order)) if rank not in moved]
    places = {rank: place for place, rank in enumerate(kept)}
    for rank in reversed(moved):
        places[rank] = places[moved[rank]]
    return Triangulation(
        order,
        [separators[firsts[rank]] | {order[firsts[rank]]} for rank in kept],
        tuple([(place, places[parents[rank]]) for place, rank in enumerate(kept[:-1])]),
        [places[home] for home in homes],
    )


def _order(
    names: Sequence[str], sizes: Sequence[int], scopes: Sequence[Sequence[int]], heuristic: str
) -> list[int]:
    from .elimination import HEURISTICS, HOPELESS, elimination_order

    if heuristic not in HEURISTICS:
        raise KnotworkError(f"The heuristic is one of {listing(HEURISTICS)}, not {heuristic!r}.")
    starts = np.array([0, *map(len, scopes)]).cumsum()
    members = np.fromiter(chain.from_iterable(scopes), np.int64)
    orders = elimination_order(np.array(sizes, np.float64), starts, members, heuristic, _EFFORT)
    if orders.cost[0] > HOPELESS:
        raise TooLargeError(
            f"This clique tree has more than {HOPELESS:g} entries. One of its cliques is over "
            f"{listing((names[number] for number in sorted(orders.largest)), most=60)}."
        )
    return list(orders.order.tolist())
