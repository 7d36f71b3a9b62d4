"""Smooth additive regression on a family's parents, with its penalties chosen by evidence."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ._arrays import Floats
from ._axis import Axis

_BUMPS = np.linspace(-2.4, 2.4, 7)
_MOST_STATES = 64
_MOST_PAIRS = 48
_PENALTIES = np.array(
    [(1e7, 1e7), (30, 1e7), (30, 30), (30, 3), (3, 1e7), (3, 100), (3, 10), (3, 1)]
    + [(0.1, 1e7), (0.1, 30), (0.1, 3), (0.1, 0.3), (0.01, 0.01)]
)


def normal_scores(shares: Floats) -> Floats:
    """The normal quantile of each probability, by Tukey's lambda approximation."""
    shares = np.clip(shares, 0.0, 1.0)
    return np.asarray(4.91 * (shares**0.14 - (1 - shares) ** 0.14))


@dataclass(frozen=True, eq=False)
class Features:
    """For each code of a parent: its straight terms, its bends, and the terms that it pairs."""

    straight: Floats
    bends: Floats
    paired: Floats

    @classmethod
    def of(cls, axis: Axis, counts: Floats) -> "Features":
        """The features of a variable whose codes are seen so often."""
        shares = (counts + 1e-9) / (counts + 1e-9).sum()
        if not axis.continuous:
            commonest = np.argsort(-counts, kind="stable")[:_MOST_STATES]
            states = (np.arange(axis.size)[:, None] == commonest) - shares[commonest]
            return cls(states, states[:, :0], states)
        rows = counts.sum()
        ranks = normal_scores((rows * (shares.cumsum() - shares / 2) + 0.5) / (rows + 1))
        values = np.clip(axis.centres, axis.edges[0], axis.edges[-1])
        values = (values - shares @ values) / (values[-1] - values[0])
        values /= np.sqrt(shares @ np.square(values)) + 1e-12
        # Ranks of a small sample are rough, and a cubic in the value would be wild on a skewed one.
        blend = (ranks + np.arcsinh(values)) / 1.85
        bends = np.column_stack(
            [
                np.exp(-np.square(blend[:, None] - _BUMPS) / 1.6),
                ranks - values,
                np.square(blend) / 2,
            ]
        )
        return cls(values[:, None], bends - shares @ bends, blend[:, None])

    def take(self, codes: Floats) -> "Features":
        """The features of some codes."""
        return Features(
            *(part.take(codes, axis=0) for part in (self.straight, self.bends, self.paired))
        )


def design(parents: Sequence[Features]) -> tuple[Floats, int]:
    """The columns of a regression, and how many of them, after the first, are straight."""
    rows = len(parents[0].straight)
    pairs = [
        np.einsum("na,nb->nab", one.paired, other.paired).reshape(rows, -1) / 2
        for one, other in itertools.combinations(parents, 2)
        if one.paired.shape[1] * other.paired.shape[1] <= _MOST_PAIRS
    ]
    straight = [parent.straight for parent in parents]
    columns = [np.ones((rows, 1)), *straight, *(parent.bends for parent in parents), *pairs]
    return np.concatenate(columns, axis=1), sum(part.shape[1] for part in straight)


class Regression:
    """Ridge regressions of any target on one design."""

    def __init__(self, columns: Floats, straight: int, weights: Floats):
        self._columns, self._weights, self._rows = columns, weights, float(weights.sum())
        self._gram = (columns.T * weights) @ columns
        size = len(self._gram)
        self._penalties = _PENALTIES.take(np.arange(size) > straight, axis=1)
        self._penalties[:, 0] = 1e-6
        self._work = np.empty((size + 1, size))

    def fit(self, target: Floats) -> tuple[Floats, float]:
        """The coefficients, and their effective number."""
        from ._kernels import ridge

        weighted = target * self._weights
        moments, total = weighted @ self._columns, float((weighted * target).sum())
        best = ridge(self._gram, moments, total, self._rows, self._penalties, self._work)
        penalty = self._penalties[best]
        inverse = np.linalg.inv(self._gram + np.diag(penalty))
        return inverse @ moments, float(len(penalty) - inverse.diagonal() @ penalty)
