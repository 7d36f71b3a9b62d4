"""The graph that a set of factors induces."""

from collections.abc import Iterable
from itertools import combinations
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import networkx as nx


def induced_graph(names: Iterable[str], scopes: Iterable[Iterable[str]]) -> "nx.Graph":
    """The graph in which two names are joined if a scope holds both.

    >>> list(induced_graph("abc", ["ab", "c"]).edges)
    [('a', 'b')]
    """
    import networkx as nx

    graph = nx.Graph()
    graph.add_nodes_from(names)
    graph.add_edges_from(pair for scope in scopes for pair in combinations(scope, 2))
    return graph
