"""Encoded rows, from which any family can be fitted or scored."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from ...factors import Conditional
from ...memory import require_memory
from ...splines import Basis
from ._arrays import FOLDS, Codes, Column, Floats
from ._axis import Axis
from ._boosting import blend, boost
from ._counts import imaginary_rows, posterior_mean
from ._fit import Fit
from ._likelihood import Search
from ._marginal import centres_of, marginal
from ._regression import Features, Regression, design, normal_scores
from ._rows import Band, Folds, Rows
from ._trend import Trend

MOST_CELLS = 200_000
Limits = int | Mapping[str, int] | None
P = dict(least=1.6, steep=0.5)


class Sample:
    """Rows of encoded columns, with an axis for each. A family uses the rows that hold all of it.

    >>> from knotwork import Continuous
    >>> from knotwork.learning.families import Options
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 300))
    >>> columns = {"x": x, "y": x + noise}
    >>> axes = {name: Axis(Continuous(name), columns[name], Options()) for name in columns}
    >>> sample = Sample(axes, columns)
    >>> sample.score("y", ["x"]) > sample.score("y", [])
    True
    """

    def __init__(
        self,
        axes: Mapping[str, Axis],
        columns: Mapping[str, Column],
        weights: Floats | None = None,
    ):
        self.axes, self._columns = axes, columns
        rows = len(next(iter(columns.values())))
        self._weights = np.ones(rows) if weights is None else np.array(weights, dtype=np.float64)
        self._coded: dict[str, tuple[Codes, Floats]] = {}
        self._features: dict[str, Features] = {}
        self._marginals: dict[tuple[str, Basis | None, bool], Floats] = {}

    def fit(
        self,
        child: str,
        parents: Sequence[str] = (),
        most_cells: float = MOST_CELLS,
        most_intervals: Limits = None,
    ) -> Fit:
        """The conditional of a child, on bases that keep within the limits where they can."""
        names = [child, *parents]
        axes = [self.axes[name] for name in names]
        limits = (
            most_intervals
            if isinstance(most_intervals, Mapping)
            else dict.fromkeys(names, most_intervals)
        )
        caps = [
            min(limits.get(name) or axis.intervals, axis.intervals)
            for name, axis in zip(names, axes, strict=True)
        ]
        self.require_room(names)
        if not any(axis.continuous for axis in axes):
            counts = self._counts(names)
            imaginary, score = imaginary_rows(counts, axes[0].options)
            maximise = partial(posterior_mean, imaginary=imaginary)
            given = [axis.variable for axis in axes[1:]]
            return Fit(Conditional(axes[0].variable, given, maximise(counts)), score, maximise)
        if not axes[0].options.automatic:

            def fits(bases: list[Basis | None]) -> bool:
                return math.prod(_shape(axes, bases)) <= most_cells and all(
                    basis is None or axis.fixed or len(basis.knots) <= cap + 1
                    for axis, basis, cap in zip(axes, bases, caps, strict=True)
                )

            return self.search(names).conditional(fits)
        return self._cross_validated(names, caps, most_cells)

    def score(self, child: str, parents: Sequence[str] = ()) -> float:
        """A quick estimate of the log-likelihood that the family would give as many new rows."""
        return self.fit(child, parents, 2000, 16).score

    def require_room(self, names: Sequence[str]) -> None:
        """Refuse a family whose smallest table is too large to fit."""
        axes = [self.axes[name] for name in names]
        cells = math.prod(_shape(axes, _bases(axes, [1] * len(axes))))
        copies = 8 * FOLDS if any(axis.continuous for axis in axes) else 4
        require_memory(8.0 * copies * cells, f"Fitting {names[0]!r}", names)

    def complete(self, names: Sequence[str]) -> Column:
        """Which rows have weight, and a value for each of some variables."""
        whole = self._weights > 0
        for name in names:
            column = self._columns[name]
            whole &= ~np.isnan(column) if self.axes[name].continuous else column >= 0
        return whole

    def search(self, names: Sequence[str], children: int = 1) -> Search:
        """The search by likelihood over the complete rows of some variables."""
        whole = self.complete(names)
        columns = [self._columns[name][whole] for name in names]
        return Search([self.axes[name] for name in names], columns, self._weights[whole], children)

    def _codes(self, name: str) -> tuple[Codes, Floats]:
        """Each row's code, and the weight of each code."""
        if name not in self._coded:
            axis = self.axes[name]
            codes = axis.codes(self._columns[name])
            self._coded[name] = codes, np.bincount(codes + 1, self._weights, axis.size + 1)[1:]
        return self._coded[name]

    def _counts(self, names: Sequence[str]) -> Floats:
        cells, weights, shape = np.zeros(len(self._weights), np.intp), self._weights, []
        for name in *names[1:], names[0]:
            codes = self._codes(name)[0]
            shape.append(self.axes[name].size)
            cells, weights = cells * shape[-1] + np.maximum(codes, 0), weights * (codes >= 0)
        return np.bincount(cells, weights, math.prod(shape)).reshape(shape)

    def _own(self, name: str, basis: Basis | None, careful: bool) -> Floats:
        """A variable's own distribution over the functions of a basis."""
        key = name, basis, careful
        if key not in self._marginals:
            counts = self._codes(name)[1]
            self._marginals[key] = (
                marginal(self.axes[name], basis, counts, careful)
                if basis
                else (counts + 0.5) / (counts + 0.5).sum()
            )
        return self._marginals[key]

    def _features_of(self, name: str) -> Features:
        if name not in self._features:
            self._features[name] = Features.of(self.axes[name], self._codes(name)[1])
        return self._features[name]

    def _cross_validated(self, names: list[str], caps: list[int], most_cells: float) -> Fit:
        axes = [self.axes[name] for name in names]
        child = axes[0]
        folds = Folds.of([self._codes(n)[0] for n in names], [a.size for a in axes], self._weights)
        features = [self._features_of(name) for name in names[1:]]
        least = round(
            P["least"]
            * folds.total ** (1 / (2 + sum(a.continuous for a in axes[1:]) * 0.5 + 1.5))
            * 2
        )
        wanted = [caps[0], *(min(cap, max(least, 2)) for cap in caps[1:])]
        trends = []
        if child.continuous and features and folds.total > 3:
            columns, straight = design(
                [f.take(c) for f, c in zip(features, folds.codes[1:], strict=True)]
            )
            regression = Regression(columns, straight, folds.weights)
            finest = child.basis(child.intervals, child=True)
            below = self._below(child, finest, self._own(names[0], finest, False))
            own = self._features_of(names[0])
            values = (child.centres - child.edges[0]) / (child.edges[-1] - child.edges[0])
            scales = (
                normal_scores(below),
                values - self._codes(names[0])[1] @ values / self._weights.sum(),
            )
            trends = [Trend(regression, columns, scale[folds.codes[0]], folds) for scale in scales]
            for at in range(1, len(names)):
                if axes[at].continuous:
                    rise = _rise(trends[0], features, folds, at)
                    wanted[at] = min(caps[at], max(wanted[at], round(rise / P["steep"])))
        bases = _bases(axes, wanted)
        while math.prod(_shape(axes, bases)) > most_cells:
            free = [
                at
                for at, axis in enumerate(axes)
                if axis.continuous and not axis.fixed and wanted[at] > 1
            ]
            if not free:
                break
            wanted[max(free, key=lambda at: wanted[at] / (1 if at else 1.5))] -= 1
            bases = _bases(axes, wanted)
        shape = _shape(axes, bases)
        bands: list[Band] = []
        for at, (axis, basis, codes) in enumerate(zip(axes, bases, folds.codes, strict=True)):
            band = axis.coded_band(basis, at == 0) if basis else None
            bands.append(
                (band[0].take(codes), band[1].take(codes, axis=0)) if band else (codes, None)
            )
        rows = Rows(shape, bands)
        own = self._own(names[0], bases[0], not features)
        flat = np.empty((*shape, FOLDS))
        flat.reshape(len(own), -1)[:] = own[:, None]
        guesses = []
        if trends:
            cells = np.indices(shape[1:]).reshape(len(features), -1)
            grid, _ = design(
                [
                    f.take(axis.codes(centres_of(basis))[index] if basis else index)
                    for f, axis, basis, index in zip(
                        features, axes[1:], bases[1:], cells, strict=True
                    )
                ]
            )
            smooth = [at for at, basis in enumerate(bases[1:]) if basis]
            basis = bases[0]
            areas = basis.integrals(child.variable.bounds)
            start = basis.knots[0] - (areas[0] if basis.left else 0.0)
            ends = start + np.concatenate([[0.0], areas.cumsum()])
            ends = scales[1][1] + (ends - child.centres[1]) / (child.edges[-1] - child.edges[0])
            edges = normal_scores(np.concatenate([[0.0], own.cumsum()])), ends
            guesses = [t.table(grid, shape, smooth, e) for t, e in zip(trends, edges, strict=True)]
        table = blend([*guesses, flat], rows, folds)
        table, score, recipe = (
            boost(table, [a.continuous for a in axes], rows, folds)
            if features
            else self._root(flat, rows, folds)
        )
        score -= min((t.parameters for t in trends), default=0.0) / 2
        named = {name: basis for name, basis in zip(names, bases, strict=True) if basis}
        return Fit(
            Conditional(child.variable, [a.variable for a in axes[1:]], table, named), score, recipe
        )

    def _root(self, flat, rows, folds):
        from ._boosting import Recipe

        return (
            flat[:, 0],
            folds.score(rows.expect(flat, folds.kept)[0]),
            Recipe(flat[:, 0], ((6,), (6,))),
        )

    def _below(self, axis: Axis, basis: Basis, own: Floats) -> Floats:
        first, heights = axis.coded_band(basis, True)
        masses = (heights * own[first[:, None] + np.arange(basis.order)]).sum(axis=1)
        masses[1:-1] *= np.diff(axis.edges)
        masses[0], masses[-1] = own[0] * bool(basis.left), own[-1] * bool(basis.right)
        return (masses.cumsum() - masses / 2) / masses.sum()


def _rise(trend: Trend, features: list[Features], folds: Folds, at: int) -> float:
    """How many of its scales the mean moves along one parent, with the others at their medians."""
    size = len(features[at - 1].straight)
    steps = np.linspace(1, size - 2, 12).astype(np.intp)
    line = [
        f.take(steps if k == at - 1 else np.full(12, len(f.straight) // 2))
        for k, f in enumerate(features)
    ]
    means, scales = trend.at(design(line)[0])
    return float(np.abs(np.diff(means)).sum() / (1.25 * trend.typical))


def _bases(axes: Sequence[Axis], intervals: Sequence[int]) -> list[Basis | None]:
    return [
        axis.basis(count, child=at == 0) if axis.continuous else None
        for at, (axis, count) in enumerate(zip(axes, intervals, strict=True))
    ]


def _shape(axes: Sequence[Axis], bases: Sequence[Basis | None]) -> tuple[int, ...]:
    return tuple(
        len(basis) if basis else axis.size for axis, basis in zip(axes, bases, strict=True)
    )
