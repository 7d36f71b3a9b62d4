"""The axes of one table, the limits on its size, and the result of fitting it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...factors import Conditional
from ...memory import require_memory
from ...splines import Basis
from ._arrays import Floats
from ._axis import Axis

Bases = list[Basis | None]
"""The basis of each axis, and None for a discrete one."""


@dataclass(frozen=True, eq=False)
class Family:
    """A child and then its parents, with the most intervals of each and the most cells in all.

    In a joint density every axis is a child, and `children` counts them.
    """

    axes: Sequence[Axis]
    most_intervals: Sequence[int]
    most_cells: float
    children: int = 1

    def bases(self, intervals: Sequence[int], orders: Sequence[int] | None = None) -> Bases:
        """The bases with so many intervals."""
        return [
            axis.basis(intervals[at], at < self.children, orders[at] if orders else None)
            if axis.continuous
            else None
            for at, axis in enumerate(self.axes)
        ]

    def shape(self, bases: Bases) -> tuple[int, ...]:
        """The number of functions on each axis."""
        pairs = zip(self.axes, bases, strict=True)
        return tuple(len(basis) if basis else axis.size for axis, basis in pairs)

    def within_limits(self, wanted: Sequence[int]) -> Bases:
        """Bases as near to the wanted intervals as the limits allow. The finest give way first."""
        intervals = list(map(min, wanted, self.most_intervals))
        while math.prod(self.shape(bases := self.bases(intervals))) > self.most_cells:
            free = [at for at, axis in enumerate(self.axes) if axis.free and intervals[at] > 1]
            if not free:
                break
            finest = max(free, key=lambda at: intervals[at] / (1 if at else 1.5))
            intervals[finest] -= 1 + intervals[finest] // 16
        return bases

    def require_room(self, bases: Bases, rows: int = 0) -> None:
        """Refuse a table that is too large to fit, or whose rows touch too many cells."""
        names = [axis.variable.name for axis in self.axes]
        copies = 24 if any(bases) else 4
        touched = math.prod(basis.order for basis in bases if basis)
        size = 8.0 * copies * math.prod(self.shape(bases)) + 12.0 * rows * (touched + 16)
        require_memory(size, f"Fitting {names[0]!r}", names)

    def conditional(self, bases: Bases, table: Floats) -> Conditional:
        """The conditional whose table, with the child's axis last, is on these bases."""
        child, *given = variables = [axis.variable for axis in self.axes]
        named = {v.name: basis for v, basis in zip(variables, bases, strict=True) if basis}
        return Conditional(child, given, table, named)


@dataclass(frozen=True, eq=False)
class Fit:
    """A conditional, with the cross-validated or penalised log-likelihood of its rows.

    The default's score is a little high, as the child's own density is fitted to every row, and
    for a family without parents it is that of those same rows.
    """

    conditional: Conditional
    score: float
    _maximise: Callable[[Floats], Floats]

    def updated(self, counts: Floats) -> Conditional:
        """The M step: the conditional for expected counts, smoothed as this one was."""
        old = self.conditional
        return Conditional(old.child, old.given, self._maximise(counts), old.bases)
