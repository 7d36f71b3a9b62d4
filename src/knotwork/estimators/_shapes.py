"""The spline conditional that turns a point prediction and its spread into a density."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..factors import Categorical, Conditional, Density, distributions
from ..learning.families import Axis, Fit, Options, Sample
from ..splines import Pieces, Tail
from ..variables import Continuous, Discrete, Variable
from ._base import Columns, Floats, Indices

SUMMARIES = "(prediction)", "(spread)"
MOST_PARENTS = 3
MOST_LEVELS = 30
"""A target with more distinct values is never treated as a set of levels."""

_LEAST_GAIN = 4.0  # Nats. The best of many useless features gains a little by chance.
_CRPS_SLACK = 1.04
_SEARCH_ROWS = 5000
_SEARCH_CELLS = 4000
_SHORT_LIST = 4
_JUDGED_ROWS = 1500
_SPIKE = 0.01  # The width of a level's spike, as a share of the smallest gap between levels.


@dataclass(frozen=True, eq=False)
class Inputs:
    """What is known of each row. `columns` holds every possible parent, the prediction first."""

    centre: Floats
    spread: Floats
    columns: Columns

    def __getitem__(self, rows: slice | Indices) -> "Inputs":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Inputs(self.centre[rows], self.spread[rows], columns)


@dataclass(frozen=True, eq=False)
class Residual:
    """The density of (target - centre) / spread. It suits most targets."""

    conditional: Conditional

    def density(self, inputs: Inputs) -> Density:
        """The target's density in each row."""
        return _densities(self.conditional, inputs).moved(inputs.centre, inputs.spread)


@dataclass(frozen=True, eq=False)
class Direct:
    """The density of the target itself, whose floors and heaps do not move with the prediction."""

    conditional: Conditional

    def density(self, inputs: Inputs) -> Density:
        """The target's density in each row."""
        return _densities(self.conditional, inputs)


@dataclass(frozen=True, eq=False)
class Levels:
    """A narrow spike at each of a target's few values, with `stray` left for all other values."""

    conditional: Conditional
    levels: Floats
    stray: float

    def density(self, inputs: Inputs) -> Density:
        """The target's density in each row."""
        found = distributions(self.conditional, inputs.columns, len(inputs.centre))
        assert isinstance(found, Categorical)
        gap = float(np.diff(self.levels).min())
        knots = (self.levels[:, None] + _SPIKE * gap * np.array([-0.5, 0.5])).ravel()
        edges = np.array([-np.inf, *knots, np.inf])
        pieces = Pieces(edges, Tail(edges[1], gap), Tail(edges[-2], gap))
        weights = np.zeros((len(inputs.centre), len(pieces), 3))
        weights[:, 1::2, 1] = found.probabilities * (1 - self.stray)
        beside = found.probabilities[:, :, None] * (self.stray / 6)
        weights[:, :-1:2] += beside
        weights[:, 2::2] += beside
        return Density(found.variable.name, pieces, weights)


Shape = Residual | Direct | Levels


def best_shape(child: Continuous, target: Floats, residuals: Floats, inputs: Inputs) -> Shape:
    """The form that best describes the training rows, which must be in random order."""
    options = Options()
    axes = {
        name: Axis(Continuous(name), column, options)
        for name, column in inputs.columns.items()
        if np.ptp(column) > 0
    }

    def fitted(variable: Variable, values: Floats, direct: bool) -> Fit:
        family = axes | {child.name: Axis(variable, values, options)}
        columns = {name: inputs.columns[name] for name in axes} | {child.name: values}
        return _fit(family, columns, child.name, list(axes)[:direct])

    def crps(shape: Shape) -> float:
        return _crps(shape.density(inputs[:_JUDGED_ROWS]), target[:_JUDGED_ROWS])

    relative = fitted(Continuous(child.name), residuals, False)
    residual = Residual(relative.conditional)
    levels, codes = np.unique(target, return_inverse=True)
    if 1 < len(levels) <= min(MOST_LEVELS, len(target) / 10):
        fit = fitted(Discrete(child.name, len(levels)), codes.astype(np.int32), True)
        spikes = Levels(fit.conditional, levels, 1 / (len(target) + 1))
        return spikes if crps(spikes) < _CRPS_SLACK * crps(residual) else residual
    if len(levels) > 1:
        fit = fitted(child, target, True)
        direct = Direct(fit.conditional)
        # A heap alone can win the likelihood for a form that is blurred everywhere else.
        likelier = fit.score > relative.score - np.log(inputs.spread).sum()
        if likelier and crps(direct) < _CRPS_SLACK * crps(residual):
            return direct
    return residual


def _fit(axes: Mapping[str, Axis], columns: Columns, child: str, parents: list[str]) -> Fit:
    """Add to `parents` one at a time, while the cross-validated likelihood clearly rises."""
    sample = Sample(axes, {name: column[:_SEARCH_ROWS] for name, column in columns.items()})
    score = sample.fit(child, parents, _SEARCH_CELLS).score
    others = [name for name in axes if name not in (child, *parents)]
    while others and len(parents) < MOST_PARENTS:
        # The quick score can overlook a change of shape, so it only draws up a short list.
        others.sort(key=lambda name: -sample.score(child, [*parents, name]))
        tried = [name for at, name in enumerate(others) if at < _SHORT_LIST or name in SUMMARIES]
        scores = {name: sample.fit(child, [*parents, name], _SEARCH_CELLS).score for name in tried}
        best = max(scores, key=lambda name: scores[name])
        if scores[best] < score + _LEAST_GAIN:
            break
        others.remove(best)
        parents, score = [*parents, best], scores[best]
    family = (*parents, child)
    sample = Sample({name: axes[name] for name in family}, {name: columns[name] for name in family})
    return sample.fit(child, parents)


def _densities(conditional: Conditional, inputs: Inputs) -> Density:
    found = distributions(conditional, inputs.columns, len(inputs.centre))
    assert isinstance(found, Density)
    return found


def _crps(density: Density, target: Floats) -> float:
    levels = (np.arange(20)[:, None] + 0.5) / 20
    gaps = target - density.ppf(levels)
    return float(2 * np.mean(gaps * (levels - (gaps < 0))))
