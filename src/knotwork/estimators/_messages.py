"""What one feature of a naive Bayes model says about the target."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..factors import Conditional
from ..splines import Basis
from ..variables import Continuous
from ._arrays import Floats

TINY = 1e-100
"""Keeps the logarithm of a likelihood finite."""


class Message:
    """The likelihood of a feature's value, for each state or basis function of its one parent."""

    def __init__(self, conditional: Conditional):
        child, self._table = conditional.child, np.ascontiguousarray(conditional.table.T)
        self._basis = conditional.bases.get(child.name)
        if self._basis:
            assert isinstance(child, Continuous)
            # In units of the feature's range, so that no likelihood is large or small by its units.
            areas = self._basis.integrals(child.bounds) / np.ptp(self._basis.knots)
            self._table = self._table / areas[:, None]
            self._reach = reach(self._basis)

    def __call__(self, values: NDArray[Any]) -> Floats:
        """Shaped (values, states or functions), up to a factor for each value. A gap gives ones."""
        if self._basis is None:
            gaps, likelihoods = values < 0, self._table.take(values, axis=0)
        else:
            gaps, (low, high) = np.isnan(values), self._reach
            likelihoods = self._basis(np.fmin(np.fmax(values, low), high)) @ self._table
        likelihoods[gaps] = 1.0
        return likelihoods


def reach(basis: Basis) -> tuple[float, float]:
    """The range beyond which a variable's value tells nothing more about any other.

    It takes in the first point of each tail, since a tail has one shape whatever the parents are.
    """
    low, high = basis.knots[[0, -1]].tolist()
    return (
        float(np.nextafter(low, -np.inf)) if basis.tails[0] else low,
        float(np.nextafter(high, np.inf)) if basis.tails[1] else high,
    )
