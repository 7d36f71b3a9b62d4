"""The intervals of a variable on which every basis is one polynomial, or one tail."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._tail import Tail


@dataclass(frozen=True, eq=False)
class Pieces:
    """Piece p runs from `edges[p]` to `edges[p + 1]`.

    With a `left` tail the first piece has that shape, and with a `right` tail the last does. Only
    their outer edges may be infinite. A piece may be empty: interval evidence keeps the number of
    pieces and clips their edges.
    """

    edges: NDArray[np.float64]
    left: Tail | None = None
    right: Tail | None = None

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def tails(self) -> list[tuple[int, Tail]]:
        """Each tail, after the number of its piece."""
        ends = (0, self.left), (len(self) - 1, self.right)
        return [(piece, tail) for piece, tail in ends if tail is not None]

    def clipped(self, low: float, high: float) -> "Pieces":
        """The same pieces, each cut down to its part between `low` and `high`."""
        low, high = np.clip([low, high], self.edges[0], self.edges[-1])
        return Pieces(np.clip(self.edges, low, high), self.left, self.right)
