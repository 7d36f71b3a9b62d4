"""How large each row's error is likely to be."""

import numpy as np

from ._base import Floats, Splits
from ._tree_kernels import Singles
from ._trees import FoldedTrees, Growth

_TREES = 200  # Over all the folds.
_MOST_CANCELLED = 0.7
_POWERS = np.linspace(0, 1.5, 16)


class Spread:
    """A cross-fitted forest of absolute errors, raised to the power that best fits held-out rows.

    The power is 0 where the forest has found only noise. Dividing by the spread leaves a residual
    that a small spline table can describe, however many features change its size.
    """

    def __init__(self, n_jobs: int | None):
        self._n_jobs = n_jobs

    def fit_predict(
        self, features: Singles, errors: Floats, splits: Splits, rng: np.random.Generator
    ) -> Floats:
        """Fit, and give each row's held-out spread."""
        sizes = np.minimum(np.abs(errors), 3 * np.quantile(np.abs(errors), 0.99))
        self._typical = float(sizes.mean())
        sizes /= self._typical
        leaf = max(round(len(sizes) ** 0.5 / 4), 3)
        growth = Growth(depth=32, leaf=leaf, tries=max(len(features) // 2, 2), share=0.7)
        self._forest = FoldedTrees(splits, features, n_jobs=self._n_jobs)
        self._forest.average(sizes, _TREES // len(splits) + 1, growth, rng)
        found = self._forest.finish()
        self._floor = max(float(found.min()), 1e-4)
        found = np.maximum(found, self._floor)
        # The negative log-likelihood of a Laplace distribution, at its best overall scale.
        losses = [np.log(np.mean(sizes / found**p)) + p * np.log(found).mean() for p in _POWERS]
        self._power = float(_POWERS[np.argmin(losses)])
        found **= self._power
        self._deviation = float(np.sqrt(np.mean((sizes / found) ** 2)))
        return self._typical * found

    def predict(self, features: Singles, scatter: Floats) -> Floats:
        """The spread of new rows, on which the folds' models have a standard deviation `scatter`.

        The errors that were learned are those of one fold's model. A new row gets the average of
        them all, whose squared error is smaller by their variance.
        """
        found = self._forest.by_fold(features).mean(axis=0)
        single = self._typical * np.maximum(found, self._floor) ** self._power
        cancelled = np.minimum(scatter / (self._deviation * single), _MOST_CANCELLED) ** 2
        return np.asarray(single * np.sqrt(1 - cancelled))
