"""One variable in one sample: what is worked out once, for all the families that hold it."""

from functools import cached_property

import numpy as np

from .._arrays import Column, Floats
from .._axis import Axis
from ._marginal import Marginal
from ._regression import Features


class Tally:
    """Each row's code on an axis, and the weight of each code."""

    def __init__(self, axis: Axis, column: Column, weights: Floats):
        self.axis, self.codes = axis, axis.codes(column)
        self.counts: Floats = np.bincount(self.codes + 1, weights, axis.size + 1)[1:].astype(float)

    @cached_property
    def marginal(self) -> Marginal:
        """A continuous variable's own density."""
        return Marginal(self.axis, self.counts)

    @cached_property
    def rough_marginal(self) -> Marginal:
        """The same in a fraction of the time, and good enough to compare sets of parents."""
        return Marginal(self.axis, self.counts, rough=True)

    @cached_property
    def ranks(self) -> Floats:
        """The share of the rows that lie below each code, with half of its own."""
        below: Floats = self.counts.cumsum() - self.counts / 2
        return (below + 0.5) / float(self.counts.sum() + 1)

    @cached_property
    def features(self) -> Features:
        """What a regression on this variable sees of each code."""
        if not self.axis.continuous:
            return Features.of_states(self._shares)
        return Features.of_values(self.standard(self.axis.centres), self.ranks, self._shares)

    def standard(self, values: Floats) -> Floats:
        """Values in standard deviations from the mean."""
        mean = float(self._shares @ self.axis.centres)
        return (values - mean) / float(np.sqrt(self._shares @ np.square(self.axis.centres - mean)))

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray((self.counts + 1e-9) / (self.counts + 1e-9).sum())
