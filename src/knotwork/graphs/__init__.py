"""Orders on graphs: parents first, and for elimination."""

from ._directed import parents_first
from ._triangulation import triangulate
from ._undirected import induced_graph

__all__ = ["induced_graph", "parents_first", "triangulate"]
