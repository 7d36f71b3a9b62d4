"""Cross-fitted point predictions: knotwork's own blend of regressors, or a user's regressor.

Each kind has one model for each fold. A training row is predicted by the model that did not see it,
and a new row by the average of them all.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import nnls
from sklearn.base import clone
from sklearn.linear_model import RidgeCV
from sklearn.utils import _safe_indexing

from ..errors import KnotworkError
from ._base import Floats, Splits
from ._design import Ranks
from ._trees import FoldedTrees, Growth, held_out

_FOREST_TREES = 300  # Over all the folds.
_FOREST_LEAVES = 1500  # In one tree, which bounds the size of a model.


class Blend:
    """Two kinds of gradient boosting, a forest and a ridge regression, mixed by held-out error.

    The first boosting starts with shallow trees, which suit noisy and additive targets, and goes on
    with deep ones for as long as they help. The second also splits on the ridge prediction, and
    so can follow a direction that no one column gives.
    """

    def __init__(self, n_jobs: int | None):
        self._n_jobs = n_jobs

    def fit_predict(
        self, matrix: Floats, target: Floats, splits: Splits, rng: np.random.Generator
    ) -> Floats:
        """Fit, and give each row's held-out prediction and the members' disagreement about it."""
        self._ranks, self._line = Ranks(matrix), _Ridge(matrix, target, splits)
        plain, lines = self._ranks(matrix), self._line(matrix)
        self._line_ranks = Ranks(lines)
        sloped = self._line_ranks(lines)
        tries = max(min(len(matrix), 12), len(matrix) // 4, 3)
        shallow = Growth(depth=3, leaf=3, tries=tries, rate=0.15, share=0.7, damping=2.0)
        deep = replace(shallow, depth=7, leaf=2, rate=0.1)
        leaf, count = len(target) // _FOREST_LEAVES + 1, _FOREST_TREES // len(splits) + 1
        self._members = [
            FoldedTrees(splits, plain, own, self._n_jobs) for own in (None, sloped, None)
        ]
        staged, slanted, forest = self._members
        staged.boost(target, [shallow, deep], rng)
        slanted.boost(target, [replace(deep, depth=6, tries=tries + 1)], rng)
        forest.average(target, count, Growth(depth=32, leaf=leaf, tries=tries), rng)
        members = np.array([*(m.finish() for m in self._members), held_out(lines, splits)])
        weights = nnls(members.T, target)[0]
        total = weights.sum()
        self._weights = weights / total if total > 0 else np.full(len(members), 1 / len(members))
        return self._summary(members)

    def by_fold(self, matrix: Floats) -> Floats:
        """The prediction and the disagreement for new rows, shaped (folds, 2, rows)."""
        plain, lines = self._ranks(matrix), self._line(matrix)
        staged, slanted, forest = self._members
        by_fold = zip(
            staged.by_fold(plain),
            slanted.by_fold(plain, self._line_ranks(lines)),
            forest.by_fold(plain),
            lines,
            strict=True,
        )
        return np.array([self._summary(np.array(members)) for members in by_fold])

    def _summary(self, members: Floats) -> Floats:
        return np.array([self._weights @ members, members[:-1].std(axis=0)])


class _Ridge:
    """A linear model for each fold, held constant beyond the range of the features."""

    def __init__(self, matrix: Floats, target: Floats, splits: Splits):
        low, first, third, high = np.quantile(matrix, [0, 0.02, 0.98, 1], axis=1)[:, :, None]
        reach = np.where(third > first, third - first, np.inf)  # One outlier would flatten a slope.
        self._low, self._high = np.maximum(low, first - reach), np.minimum(high, third + reach)
        unit = self._unit_range(matrix)
        spread = unit.std(axis=1)
        spread[spread == 0] = 1.0
        table = (unit / spread[:, None]).T
        self._slopes, self._levels = (
            np.zeros((len(splits), len(matrix))),
            np.zeros((len(splits), 1)),
        )
        for fold, (train, _) in enumerate(splits):
            if len(train) > 2 and len(matrix):
                model = RidgeCV(np.logspace(-3, 4, 15)).fit(table[train], target[train])
                self._slopes[fold], self._levels[fold] = model.coef_ / spread, model.intercept_

    def __call__(self, matrix: Floats) -> Floats:
        return np.asarray(self._slopes @ self._unit_range(matrix) + self._levels)

    def _unit_range(self, matrix: Floats) -> Floats:
        width = np.where(self._high > self._low, self._high - self._low, 1.0)
        return np.asarray((np.clip(matrix, self._low, self._high) - self._low) / width)


class Clones:
    """A copy of a user's regressor for each fold."""

    def __init__(self, estimator: Any):
        self._estimator = estimator
        self.models: list[Any] = []

    def fit_predict(
        self, table: Any, target: Floats, splits: Splits, rng: np.random.Generator
    ) -> Floats:
        """Fit, and give each row's held-out prediction."""
        out = np.empty(len(target))
        for train, test in splits:
            model = clone(self._estimator)
            unseeded = [
                name
                for name, value in model.get_params().items()
                if name.rpartition("__")[2] == "random_state" and value is None
            ]
            model.set_params(**{name: int(rng.integers(2**31)) for name in unseeded})
            model.fit(_safe_indexing(table, train), target[train])
            self.models.append(model)
            out[test] = np.ravel(model.predict(_safe_indexing(table, test)))
        return _checked(out)

    def by_fold(self, table: Any) -> Floats:
        """The predictions for new rows, shaped (folds, rows)."""
        if not len(table):
            return np.empty((len(self.models), 0))
        return np.array([_checked(np.ravel(model.predict(table))) for model in self.models], float)


def _checked(predictions: Floats) -> Floats:
    if not np.isfinite(predictions).all():
        row = int(np.isfinite(predictions).argmin())
        raise KnotworkError(
            f"The estimator predicted {predictions[row]} for row {row}. That is not finite."
        )
    return predictions
