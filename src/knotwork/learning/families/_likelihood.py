"""Maximum likelihood by EM, inside a greedy search over orders and knots.

These are Algorithms 2 and 1 of Varando, Bielza and Larrañaga (2014).
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ...factors import Conditional
from ...splines import Basis
from ...variables import Continuous
from ._arrays import Column, Floats, child_last
from ._axis import Axis
from ._counts import posterior_mean
from ._fit import Fit
from ._rows import Band, Rows

GAP = 1e-3
"""EM stops once the maximum is proven to be within so many nats for each row."""

_HIGHEST_ORDER = 12
Sizes = tuple[tuple[int, int], ...]
"""The order and the number of intervals of each axis."""


def maximise(rows: Rows, weights: Floats, table: Floats, imaginary: Floats) -> tuple[Floats, float]:
    """The table, shaped (child, parents), that best fits the rows and the imaginary counts.

    The log-likelihood, which is returned too, is concave, so its gradient bounds the distance to
    the maximum. EM is sped up by squared extrapolation (SQUAREM) of the table's logarithm.
    """
    lane, allowed = weights[:, None], GAP * weights.sum()

    def step(table: Floats) -> tuple[Floats, Floats, bool]:
        densities, gradient = rows.expect(table[..., None], lane)
        gradient = gradient[..., 0] + imaginary / table
        counts = table * gradient
        totals = counts.sum(axis=0)
        close = (gradient.max(axis=0) - totals).sum() <= allowed
        better = np.divide(counts, totals, out=table.copy(), where=totals > 0)
        return np.maximum(better, 1e-100), densities, bool(close)

    def likelihood(densities: Floats) -> float:
        return float((np.log(densities[:, 0]) * weights).sum())

    def objective(table: Floats, densities: Floats) -> float:
        return likelihood(densities) + float((imaginary * np.log(table)).sum())

    longest = 4.0
    once, densities, close = step(table)
    while not close:
        twice, densities, close = step(once)
        if close:
            return twice, likelihood(densities)
        first, second = np.log(once / table), np.log(twice / once)
        bend = second - first
        length = math.sqrt((once * first**2).sum() / ((once * bend**2).sum() + 1e-300))
        length = min(max(length, 1.0), longest)
        table = table * np.exp(np.clip(2 * length * first + length**2 * bend, -6, 6))
        table = np.maximum(table / table.sum(axis=0), 1e-100)
        to_beat = objective(once, densities)
        once, densities, close = step(table)
        if objective(table, densities) >= to_beat:
            longest *= 2 if length == longest else 1
        else:
            table, longest = twice, max(longest / 4, 2.0)
            once, densities, close = step(table)
    return once, likelihood(densities)


class Search:
    """The fits of complete rows on bases of any size. The first `children` axes are modelled."""

    def __init__(
        self, axes: Sequence[Axis], columns: Sequence[Column], weights: Floats, children: int = 1
    ):
        self._axes, self._columns, self._weights, self._children = axes, columns, weights, children
        self._options = axes[0].options

    def best(
        self, fits: Callable[[list[Basis | None]], bool]
    ) -> tuple[list[Basis | None], Floats, Floats, float]:
        """Start from straight lines, and add an order or a knot while the criterion improves.

        Give the bases, the table, its imaginary counts and its score. `fits` limits the bases.
        """
        sizes: Sizes = ((2, 1),) * len(self._axes)
        best = self._fit(self._bases(sizes))
        while True:
            larger = {s: bases for s in self._larger(sizes) if fits(bases := self._bases(s))}
            trials = ((self._fit(bases), s) for s, bases in larger.items())
            trial, sizes = max(trials, key=lambda pair: pair[0][-1], default=(best, sizes))
            if not trial[-1] > best[-1]:
                return best
            best = trial

    def conditional(self, fits: Callable[[list[Basis | None]], bool]) -> Fit:
        """The best conditional of the first axis."""
        bases, table, imaginary, score = self.best(fits)
        child, *given = (axis.variable for axis in self._axes)
        named = {v.name: basis for v, basis in zip((child, *given), bases, strict=True) if basis}
        conditional = Conditional(child, given, child_last(table[..., None]), named)
        return Fit(conditional, score, partial(posterior_mean, imaginary=imaginary))

    def _larger(self, sizes: Sizes) -> Iterator[Sizes]:
        for at, (axis, (order, intervals)) in enumerate(zip(self._axes, sizes, strict=True)):
            if axis.continuous and not axis.order and order < _HIGHEST_ORDER:
                yield (*sizes[:at], (order + 1, intervals), *sizes[at + 1 :])
            if axis.continuous and not axis.fixed and intervals < axis.intervals:
                yield (*sizes[:at], (order, intervals + 1), *sizes[at + 1 :])

    def _bases(self, sizes: Sizes) -> list[Basis | None]:
        return [
            axis.basis(intervals, at < self._children, order) if axis.continuous else None
            for at, (axis, (order, intervals)) in enumerate(zip(self._axes, sizes, strict=True))
        ]

    def _fit(self, bases: list[Basis | None]) -> tuple[list[Basis | None], Floats, Floats, float]:
        bands: list[Band] = []
        shape, flat = [], np.ones(1)
        for at, (axis, basis, column) in enumerate(
            zip(self._axes, bases, self._columns, strict=True)
        ):
            child = at < self._children
            bands.append(axis.band(basis, child, column) if basis else (column, None))
            shape.append(len(basis) if basis else axis.size)
            if child:
                flat = np.outer(flat, self._masses(axis, basis, bands[-1])).ravel()
        smoothing = self._options.smoothing
        imaginary = flat * (1.0 if smoothing is None else smoothing)
        start = np.repeat(flat[:, None], math.prod(shape[self._children :]), axis=1)
        table, fitted = maximise(Rows(shape, bands), self._weights, start, imaginary[:, None])
        score = fitted - self._options.price(self._weights.sum()) * (table.size - table.shape[1])
        return bases, table.reshape(shape), imaginary, score

    def _masses(self, axis: Axis, basis: Basis | None, band: Band) -> Floats:
        """Roughly the variable's own distribution over its functions, with no zeros."""
        first, values = band
        if basis is None or values is None:
            masses = np.bincount(first, self._weights, axis.size)
        else:
            assert isinstance(axis.variable, Continuous)
            masses = np.zeros(len(basis))
            for r in range(basis.order):
                masses += np.bincount(first + r, values[:, r] * self._weights, len(basis))
            masses *= basis.integrals(axis.variable.bounds)
        return np.asarray((masses + 0.5) / (masses + 0.5).sum())
