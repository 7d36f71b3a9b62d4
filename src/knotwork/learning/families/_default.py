"""The default fit of a family: first guesses from regressions, blended and then corrected."""

import math
from collections.abc import Sequence

import numpy as np

from ...splines import Basis
from ._arrays import FOLDS, Floats, Lanes
from ._boosting import Boosted, Recipe, blend, boost
from ._family import Bases, Family
from ._fit import Fit
from ._regression import Regression, design, log_odds, normal_scores
from ._rows import Folds, Rows
from ._tally import Tally
from ._trend import Trend

_RISE = 0.55  # How many of its scales the mean may move across one interval of a parent.
_DETAIL = 0.02  # A gain of so many nats a row from the finest steps calls for finer parents.
_MOST_LOGISTIC = 32  # A child with more states starts from its own distribution.
_ROOT_STEPS = 3


class DefaultFit:
    """The rows of one family, dealt into folds, and the regressions of its child on its parents."""

    def __init__(self, family: Family, tallies: Sequence[Tally], weights: Floats):
        self._family, self._child = family, tallies[0]
        self._folds = folds = Folds.of(
            [t.codes for t in tallies], [t.axis.size for t in tallies], weights
        )
        self._features = features = [tally.features for tally in tallies[1:]]
        self._trends: list[Trend] = []
        self._odds: list[tuple[Floats, float]] = []
        if not features or folds.total < 4:
            return
        child, codes = self._child, folds.codes[0]
        columns = design(features, list(folds.codes[1:]))
        if child.axis.continuous:
            regression = Regression(features, columns, folds.weights)
            scales = child.scores, child.standard(child.axis.centres)
            self._trends = [Trend.robust(regression, scale.take(codes)) for scale in scales]
        elif 1 < child.axis.size <= _MOST_LOGISTIC:
            states = range(child.axis.size == 2, child.axis.size)
            self._odds = [log_odds(features, columns, folds.weights, codes == s) for s in states]

    def fit(self) -> Fit:
        """The fit on as many knots as the rows call for, and on more if it finds detail."""
        family, wanted = self._family, self._intervals()
        bases = family.within_limits(wanted)
        best = self._on(bases)
        if best.detail > 5 + _DETAIL * self._folds.total:
            finer = family.within_limits([2 * intervals for intervals in wanted])
            if finer != bases and (trial := self._on(finer)).score > best.score:
                bases, best = finer, trial
        # The regressions saw the held-out rows too.
        parameters = sum(used for _, used in self._odds)
        parameters += min((trend.parameters for trend in self._trends), default=0.0)
        return Fit(family.conditional(bases, best.table), best.score - parameters, best.recipe)

    def _intervals(self) -> list[int]:
        """All the child's intervals, and enough of each parent's to follow the mean."""
        axes = self._family.axes
        smooth = sum(axis.continuous for axis in axes[1:])
        least = max(round(3 * self._folds.total ** (1 / (3.5 + smooth / 2))), 2)
        wanted = [axes[0].intervals] + [least] * len(self._features)
        for at, axis in enumerate(axes[1:], start=1):
            if self._trends and axis.intervals > least:
                line = [np.full(12, other.size // 2) for other in axes[1:]]
                line[at - 1] = np.arange(12) * (axis.size - 1) // 11
                means = self._trends[0].means(design(self._features, line))
                rise = np.abs(means[1:] - means[:-1]).sum() / self._trends[0].typical
                wanted[at] = max(least, round(rise / _RISE))
        return wanted

    def _on(self, bases: Bases) -> Boosted:
        axes, folds, shape = self._family.axes, self._folds, self._family.shape(bases)
        self._family.require_room(bases)
        bands = [
            axis.band_of_codes(basis, at == 0, codes)
            for at, (axis, basis, codes) in enumerate(zip(axes, bases, folds.codes, strict=True))
        ]
        rows = Rows(shape, bands)
        own = self._child.own(bases[0], careful=len(axes) == 1)
        flat = own.astype(np.float32).repeat(math.prod(shape[1:]) * FOLDS).reshape(*shape, FOLDS)
        if len(axes) == 1:
            score = folds.score(rows.expect(flat, folds.kept)[0])
            return Boosted(own, score, Recipe(own, ((min(len(own), 6),),) * _ROOT_STEPS), 0.0)
        table = blend([*self._guesses(bases, own), flat], rows, folds)
        return boost(table, [axis.continuous for axis in axes], rows, folds)

    def _guesses(self, bases: Bases, own: Floats) -> list[Lanes]:
        if not (self._trends or self._odds):
            return []
        parents, sizes = self._family.axes[1:], self._family.shape(bases)[1:]
        features = [
            part.between(np.interp(basis.centres, axis.centres, np.arange(axis.size)))
            if basis
            else part
            for part, axis, basis in zip(self._features, parents, bases[1:], strict=True)
        ]
        columns = design(features, list(np.indices(sizes).reshape(len(sizes), -1)))
        if bases[0] is None:
            return [self._logistic(columns).reshape(-1, *sizes, FOLDS)]
        smooth = [axis.continuous for axis in parents]
        edges = normal_scores(np.append(0.0, own.cumsum())), self._edges(bases[0])
        return [
            trend.table(columns, sizes, smooth, ends, self._folds)
            for trend, ends in zip(self._trends, edges, strict=True)
        ]

    def _edges(self, basis: Basis) -> Floats:
        """The ends of stretches, laid end to end, that are as long as each function's area."""
        areas = self._child.axis.areas(basis)
        start = basis.knots[0] - (areas[0] if basis.left else 0.0)
        return self._child.standard(start + np.append(0.0, areas.cumsum()))

    def _logistic(self, columns: Floats) -> Lanes:
        odds = np.array([coefficients for coefficients, _ in self._odds]) @ columns.T
        odds = np.concatenate([-odds, odds]) if len(odds) == 1 else odds
        chances = 1 / (1 + np.exp(-np.clip(odds, -30, 30)))
        return np.asarray((chances / chances.sum(axis=0)).repeat(FOLDS), np.float32)
