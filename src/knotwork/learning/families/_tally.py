"""One variable in one sample: what is worked out once, for all the families that hold it."""

from functools import cached_property

import numpy as np

from ...splines import Basis
from ._arrays import Column, Floats
from ._axis import Axis
from ._marginal import marginal
from ._regression import Features, normal_scores


class Tally:
    """Each row's code on an axis, and the weight of each code."""

    def __init__(self, axis: Axis, column: Column, weights: Floats):
        self.axis, self.codes = axis, axis.codes(column)
        self.counts: Floats = np.bincount(self.codes + 1, weights, axis.size + 1)[1:].astype(float)
        self._own: dict[tuple[Basis | None, bool], Floats] = {}

    def own(self, basis: Basis | None, careful: bool = False) -> Floats:
        """The variable's own distribution over its states, or over the functions of a basis."""
        if (basis, careful) not in self._own:
            self._own[basis, careful] = (
                marginal(self.axis, basis, self.counts, careful)
                if basis
                else (self.counts + 0.5) / (self.counts + 0.5).sum()
            )
        return self._own[basis, careful]

    @cached_property
    def densities(self) -> Floats:
        """The variable's own density, or probability, at each code."""
        if not self.axis.continuous:
            return self.own(None)
        basis = self.axis.basis(self.axis.intervals, child=True)
        first, heights = self.axis.coded_band(basis, child=True)
        alive = self.own(basis)[first[:, None] + np.arange(basis.order)]
        return np.asarray((heights * alive).sum(axis=1))

    @cached_property
    def scores(self) -> Floats:
        """The normal score of each code, under the variable's own density."""
        masses = self.densities.copy()
        masses[1:-1] *= self.axis.edges[1:] - self.axis.edges[:-1]
        masses[[0, -1]] = (self.counts[[0, -1]] + 0.5) / (self.counts.sum() + 1)
        return normal_scores((masses.cumsum() - masses / 2) / masses.sum())

    @cached_property
    def ranks(self) -> Floats:
        """The share of the rows that lie below each code, with half of its own."""
        below: Floats = self.counts.cumsum() - self.counts / 2
        return (below + 0.5) / float(self.counts.sum() + 1)

    @cached_property
    def features(self) -> Features:
        """What a regression on this variable sees of each code."""
        shares = (self.counts + 1e-9) / (self.counts + 1e-9).sum()
        if not self.axis.continuous:
            return Features.of_states(shares)
        return Features.of_values(self.standard(self.axis.centres), self.ranks, shares)

    def standard(self, values: Floats) -> Floats:
        """Values in standard deviations from the mean."""
        mean, deviation = self._moments
        return (values - mean) / deviation

    @cached_property
    def _moments(self) -> tuple[float, float]:
        shares = (self.counts + 1e-9) / (self.counts + 1e-9).sum()
        mean = float(shares @ self.axis.centres)
        return mean, float(np.sqrt(shares @ np.square(self.axis.centres - mean)))
