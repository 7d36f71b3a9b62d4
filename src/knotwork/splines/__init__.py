"""B-spline bases, their tails, and the pieces on which they are polynomials."""

from ._basis import Basis
from ._pieces import Pieces
from ._tail import Tail

__all__ = ["Basis", "Pieces", "Tail"]
