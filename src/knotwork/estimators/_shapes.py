"""The spline conditional that turns a point prediction and its spread into a density."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..factors import Categorical, Conditional, Density, distributions
from ..learning.families import Axis, Fit, Options, Sample
from ..splines import Pieces, Tail
from ..variables import Continuous, Discrete, Variable
from ._arrays import Columns, Floats, Indices

SUMMARIES = "(prediction)", "(spread)"
MOST_PARENTS = 3
MOST_LEVELS = 30
"""A target with more distinct values is never treated as a set of levels."""

_LEAST_GAIN = 4.0  # Nats. The best of many useless features gains a little by chance.
_CRPS_SLACK = 1.04
_SEARCH_ROWS = 5000
_SEARCH_CELLS = 4000
_SHORT_LIST = 4
_FOLDS = 4
_FEWEST_ROWS = 20  # With fewer, there is no telling the forms apart.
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
    floor: float

    def density(self, inputs: Inputs) -> Density:
        """The target's density in each row."""
        found = distributions(self.conditional, inputs.columns, len(inputs.centre))
        assert isinstance(found, Categorical)
        gap = float(np.diff(self.levels).min())
        knots = (self.levels[:, None] + _SPIKE * gap * np.array([-0.5, 0.5])).ravel()
        edges = np.array([self.floor, *knots, np.inf]).clip(self.floor)
        pieces = Pieces(edges, Tail(edges[1], gap), Tail(edges[-2], gap))
        weights = np.zeros((len(inputs.centre), len(pieces), 3))
        weights[:, 1::2, 1] = found.probabilities * (1 - self.stray)
        beside = found.probabilities[:, :, None] * (self.stray / 6)
        weights[:, :-1:2] += beside
        weights[:, 2::2] += beside
        if edges[0] == edges[1]:  # The lowest level is the floor, and its spike falls from there.
            weights[:, 1, 0] = weights[:, :2].sum(axis=(1, 2))
            weights[:, 0], weights[:, 1, 1] = 0.0, 0.0
        return Density(found.variable.name, pieces, weights)


Shape = Residual | Direct | Levels


def best_shape(child: Continuous, target: Floats, residuals: Floats, inputs: Inputs) -> Shape:
    """The form that best describes held-out rows. The rows must be in random order."""
    varying = {name: column for name, column in inputs.columns.items() if np.ptp(column) > 0}
    axes = {name: Axis(Continuous(name), column, Options()) for name, column in varying.items()}
    relative = _Candidate(Residual, Continuous(child.name), residuals, axes, inputs, [])
    levels, codes = np.unique(target, return_inverse=True)
    first = list(axes)[:1]
    if len(levels) == 1 or len(target) < _FEWEST_ROWS:
        return relative.shape
    if len(levels) <= min(MOST_LEVELS, len(target) / 10):
        form = partial(Levels, levels=levels, stray=1 / (len(target) + 1), floor=child.bounds[0])
        variable = Discrete(child.name, len(levels))
        rival = _Candidate(form, variable, codes.astype(np.int32), axes, inputs, first)
    else:
        rival = _Candidate(Direct, child, target, axes, inputs, first)
        if rival.score < relative.score - np.log(inputs.spread).sum():
            return relative.shape
    # A heap alone can win the likelihood for a form that is blurred everywhere else.
    return (rival if rival.crps(target) < _CRPS_SLACK * relative.crps(target) else relative).shape


class _Candidate:
    """One form, fitted with the parents that clearly raise its cross-validated likelihood."""

    def __init__(
        self,
        form: Callable[[Conditional], Shape],
        child: Variable,
        values: NDArray[Any],
        axes: Mapping[str, Axis],
        inputs: Inputs,
        parents: list[str],
    ):
        self._form, self._child, self._inputs = form, child.name, inputs
        self._axes = {**axes, child.name: Axis(child, values, Options())}
        self._columns = inputs.columns | {child.name: values}
        self._parents = self._extended(parents)
        fit = self._fit(slice(None))
        self.shape, self.score = form(fit.conditional), fit.score

    def crps(self, target: Floats) -> float:
        """The total over held-out rows. A fine table would look far better on its own rows."""
        rows, total = np.arange(min(len(target), _SEARCH_ROWS)), 0.0
        levels = (np.arange(20)[:, None] + 0.5) / 20
        for fold in range(_FOLDS):
            held = rows % _FOLDS == fold
            shape = self._form(self._fit(rows[~held]).conditional)
            gaps = target[rows[held]] - shape.density(self._inputs[rows[held]]).ppf(levels)
            total += 2 * float(np.sum(gaps * (levels - (gaps < 0)))) / len(levels)
        return total

    def _sample(self, names: Iterable[str], rows: slice | Indices) -> Sample:
        axes = {name: self._axes[name] for name in names}
        return Sample(axes, {name: self._columns[name][rows] for name in axes})

    def _fit(self, rows: slice | Indices) -> Fit:
        return self._sample((self._child, *self._parents), rows).fit(self._child, self._parents)

    def _extended(self, parents: list[str]) -> list[str]:
        child, sample = self._child, self._sample(self._axes, slice(_SEARCH_ROWS))
        score = sample.fit(child, parents, _SEARCH_CELLS).score
        others = [name for name in self._axes if name not in (child, *parents)]
        while others and len(parents) < MOST_PARENTS:
            # The quick score can overlook a change of shape, so it only draws up a short list.
            others.sort(key=lambda name: -sample.score(child, [*parents, name]))
            tried = [
                name for at, name in enumerate(others) if at < _SHORT_LIST or name in SUMMARIES
            ]
            scores = {n: sample.fit(child, [*parents, n], _SEARCH_CELLS).score for n in tried}
            best = max(scores, key=lambda name: scores[name])
            if scores[best] < score + _LEAST_GAIN:
                break
            others.remove(best)
            parents, score = [*parents, best], scores[best]
        return parents


def _densities(conditional: Conditional, inputs: Inputs) -> Density:
    found = distributions(conditional, inputs.columns, len(inputs.centre))
    assert isinstance(found, Density)
    return found
