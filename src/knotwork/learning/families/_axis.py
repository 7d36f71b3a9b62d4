"""What every family needs to know of one variable."""

from functools import cached_property
from typing import Any

import numpy as np

from ...errors import KnotworkError
from ...splines import Basis
from ...variables import Continuous, Variable
from ._arrays import Codes, Column, Floats, Indices
from ._knots import Values
from ._options import Options

_CUTS = 7  # Odd, so that rounded values, which lie midway between knots, miss the cells' edges.
_FINEST = 64
_CHILD_ORDER, _PARENT_ORDER = 3, 2


class Axis:
    """A variable's outer knots, tails and nested inner knots, taken from a column.

    Each of the finest intervals is cut into cells, and a value's code is the number of its cell.
    The first and last codes are for values beyond the outer knots. A state is its own code.

    >>> axis = Axis(Continuous("x"), np.linspace(0, 1, 200), Options())
    >>> set(axis.basis(4).knots) < set(axis.basis(8, child=True).knots)
    True
    """

    def __init__(
        self, variable: Variable, column: Column, options: Options, weights: Floats | None = None
    ):
        self.variable, self.options = variable, options
        self.continuous = isinstance(variable, Continuous)
        self.intervals = 0
        self._cache: dict[tuple[Any, ...], Any] = {}
        if isinstance(variable, Continuous):
            self.order: int | None = options.of("order", variable.name)
            knots = options.of("knots", variable.name)
            self.fixed = knots is not None
            self._place(variable, Values.of(variable.name, column, weights), knots)

    def _place(self, variable: Continuous, values: Values, knots: int | Floats | None) -> None:
        (low, left), (high, right) = values.end(variable, 0), values.end(variable, 1)
        self.spikes = values.spikes()
        plain = self.options.smoothing == 0
        least, most = values.points[[0, -1]].tolist()
        self._ladder: list[float] | None = None
        if isinstance(knots, np.ndarray):
            low, high = knots[[0, -1]].tolist()
            if plain and (least < low or most > high):
                raise KnotworkError(
                    f"{variable.name!r} runs from {least:g} to {most:g}, beyond its knots, "
                    f"{low:g} to {high:g}. Widen the knots, or leave smoothing out to get tails."
                )
            self._ladder = [low, high, *knots[1:-1].tolist()]
        elif plain:
            given = self.options.of("bounds", variable.name) or np.isfinite(variable.bounds).all()
            low, high = np.where(
                given and np.isfinite(variable.bounds), variable.bounds, [least, most]
            )
        else:
            enough = min(round(3.2 * values.weights.sum() ** (1 / 3)), _FINEST)
            wanted = knots - 1 if knots else max(enough, 2) + 2 * len(self.spikes)
            self._ladder = values.ladder(low, high, wanted, self.spikes)
            while knots and len(self._ladder) < knots:
                ordered = np.sort(self._ladder)
                widest = np.diff(ordered).argmax()
                self._ladder.append(float(ordered[widest : widest + 2].mean()))
        self._ends = float(low), float(high)
        self.intervals = len(self._ladder) - 1 if self._ladder else (knots or 1000) - 1
        self._tails = (
            None if plain or low <= variable.bounds[0] else left,
            None if plain or high >= variable.bounds[1] else right,
        )

    def basis(self, intervals: int, child: bool = False, order: int | None = None) -> Basis:
        """The basis on so many intervals, or on those that were asked for. A child's has tails."""
        intervals = self.intervals if self.fixed else min(max(intervals, 1), self.intervals)
        order = self.order or order or (_CHILD_ORDER if child else _PARENT_ORDER)
        key = intervals, child, order
        if key not in self._cache:
            ladder = self._ladder
            knots = (
                sorted(ladder[: intervals + 1])
                if ladder
                else np.linspace(*self._ends, intervals + 1)
            )
            self._cache[key] = Basis(knots, order, self._tails if child else (None, None))
        return self._cache[key]  # type: ignore[no-any-return]

    @cached_property
    def edges(self) -> Floats:
        """The edges of the cells."""
        knots = self.basis(self.intervals).knots
        cuts = _CUTS * max(1, 24 // self.intervals | 1)
        shares = np.arange(cuts) / cuts * (1 - 1e-4)
        inner = knots[:-1, None] + (knots[1:] - knots[:-1])[:, None] * shares
        return np.append(inner, knots[-1])

    @cached_property
    def centres(self) -> Floats:
        """The value that stands for each code."""
        edges = self.edges
        left, right = ((scale or 0.0) / 4 for scale in self._tails)
        return np.concatenate(
            [[edges[0] - left], (edges[1:] + edges[:-1]) / 2, [edges[-1] + right]]
        )

    @property
    def size(self) -> int:
        """The number of codes."""
        return len(self.centres) if isinstance(self.variable, Continuous) else len(self.variable)

    def codes(self, column: Column) -> Codes:
        """The code of each value, and -1 for a gap."""
        if not self.continuous:
            return np.asarray(column, dtype=np.int32)
        codes = self.edges[:-1].searchsorted(column, side="right").astype(np.int32)
        codes += column > self.edges[-1]
        codes[np.isnan(column)] = -1
        return codes

    def band(self, basis: Basis, child: bool, values: Floats) -> tuple[Indices, Floats]:
        """A parent's B-splines, or a child's densities, that are alive at each value."""
        if not child:
            return basis.clamped_band(values)
        assert isinstance(self.variable, Continuous)
        first, heights = basis.band(values)
        areas = basis.integrals(self.variable.bounds)
        heights /= areas[first[:, None] + np.arange(basis.order)]
        return first, heights

    def coded_band(self, basis: Basis, child: bool) -> tuple[Indices, Floats]:
        """The band of each code."""
        if (basis, child) not in self._cache:
            self._cache[basis, child] = self.band(basis, child, self.centres)
        return self._cache[basis, child]  # type: ignore[no-any-return]
