"""The limit on what exact inference may cost in a graph that the search visits."""

from collections.abc import Sequence
from itertools import accumulate, chain

import numpy as np

from ._sets import members

_MOST_REMEMBERED = 1 << 22  # Families, over all the graphs whose cost is kept.


class Budget:
    """Allows graphs whose cliques, under one greedy order, have at most `entries` entries in all.

    Half is open to any move. The rest is kept for cheap moves, so that a knot of strong arcs in
    one corner cannot leave the other variables unconnected.
    """

    def __init__(self, sizes: Sequence[float], entries: float):
        self._sizes, self._entries = np.array(sizes, dtype=np.float64), entries
        self._costs: dict[tuple[int, ...], float] = {}

    def holds(self, parents: Sequence[int]) -> bool:
        """Whether a graph is within the budget."""
        return self.cost(parents) <= self._entries

    @property
    def largest_family(self) -> float:
        """The entries of a family that is too dear all by itself."""
        return self._entries / 2

    def allows(self, parents: Sequence[int], changed: Sequence[int]) -> bool:
        """Whether a move may lead from one graph to another."""
        cost = self.cost(changed)
        if cost <= self._entries / 2:
            return True
        spare = self._entries / (4 * len(parents)) if cost <= self._entries else 0.0
        return cost <= self.cost(parents) + spare

    def cost(self, parents: Sequence[int]) -> float:
        """The entries of all the cliques."""
        from ...graphs.elimination import elimination_order  # Imports Numba.

        key = tuple(parents)
        if key not in self._costs:
            if len(self._costs) * len(key) > _MOST_REMEMBERED:
                self._costs.clear()
            families = [members(own | 1 << child) for child, own in enumerate(parents)]
            starts = np.array([0, *accumulate(map(len, families))])
            listed = np.array(list(chain.from_iterable(families)))
            order = elimination_order(self._sizes, starts, listed, "weighted-min-fill")
            self._costs[key] = float(order.cost[0])
        return self._costs[key]
