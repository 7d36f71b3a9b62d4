"""Any regressor's prediction, turned into a density."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, get_tags

from ..errors import KnotworkError
from ..factors import Density
from ..variables import Continuous
from ._base import (
    DensityPredictions,
    Floats,
    TableEstimator,
    feature_variables,
    numeric_target,
    splits_of,
)
from ._centres import Blend, Clones
from ._design import Design, Ranks
from ._gaps import Donors
from ._shapes import SUMMARIES, Inputs, best_shape
from ._spread import Spread
from ._tree_kernels import Singles

_MANY_ROWS = 3000
_GRAIN = 2.0**-24  # In units of the target's own spread.


class DensityRegressor(DensityPredictions, RegressorMixin, TableEstimator):  # type: ignore[misc]
    """The best predictive distribution that knotwork has for one numeric target.

    A point regressor is cross-fitted, and a forest learns the size of its held-out errors. What is
    left gets a spline density, given whichever of the prediction and the features change its
    shape. So skew and several modes are found where they exist.

    Parameters
    ----------
    estimator : regressor, default=None
        Gives the point predictions. The default is gradient boosting, blended with a forest and a
        linear model. One that is or holds a `Pipeline` gets the columns as they are. Any other gets
        numbers, with indicators for text, and medians in the gaps unless it accepts NaN.
    cv : int, splitter or iterable of splits, default=None
        The folds, which must hold each row out exactly once. A count shuffles the rows. The
        default is 10, or 5 from 3,000 rows.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the trees, and an `estimator` that has no seed of its own.
    n_jobs : int or None, default=-1
        Threads for the trees, as in joblib. The result does not depend on it.

    Attributes
    ----------
    shaped_by_ : list of str
        The parents of the spline density: features, "(prediction)" or "(spread)".
    estimators_ : list of regressors
        The fitted copies of `estimator`, if one was given.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(1000, 2))
    >>> y = 3 * X[:, 0] + rng.choice([-2, 2], 1000) + rng.normal(0, 0.3, 1000)
    >>> density = DensityRegressor().fit(X, y).predict_density([[0.5, 0.5]])[0]
    >>> bool(min(density.pdf([-0.5, 3.5])) > 10 * density.pdf(1.5))
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        cv: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ):
        self.estimator = estimator
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the target's density from a table of features."""
        frame, target = self._training_data(X, y)
        values = numeric_target(target)
        self._note_heaps(values)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        cv = (10 if len(frame) < _MANY_ROWS else 5) if self.cv is None else self.cv
        splits, rng = splits_of(cv, frame, target, seed), np.random.default_rng(seed)
        if not np.array_equal(np.sort(np.hstack([t for _, t in splits])), np.arange(len(frame))):
            raise KnotworkError("cv must hold each row out exactly once, as KFold does.")
        self._features = feature_variables(frame)
        columns = self._columns(frame)
        self._design = Design(self._features, columns)
        matrix = self._design(columns, len(frame))
        self._ranks = Ranks(matrix)

        tame = _tamed(values)
        self._origin = float(np.median(tame))
        self._unit = float(np.abs(tame - self._origin).mean()) or abs(self._origin) or 1.0
        standard = self._standard(values)
        self._centres: Blend | Clones
        if self.estimator is None:
            self._centres = Blend(self.n_jobs)
            summaries = self._centres.fit_predict(matrix, self._standard(tame), splits, rng)
        else:
            self._centres, self._as_given = (
                Clones(self.estimator),
                _reads_tables(self.estimator, frame),
            )
            self._largest = float(np.abs(matrix).max(initial=1e30))
            centres = self._centres.fit_predict(self._table(frame, matrix), values, splits, rng)
            summaries, self.estimators_ = self._standard(centres)[None], self._centres.models

        # A grain of noise gives even a perfect regressor's errors a density.
        errors = standard - summaries[0] + _GRAIN * rng.normal(size=len(frame))
        self._summary_ranks, self._spread = Ranks(summaries), Spread(self.n_jobs)
        ranks = self._all_ranks(matrix, summaries)
        spread = self._spread.fit_predict(ranks, errors, splits, rng)
        inputs, order = self._inputs(ranks, summaries[0], spread), rng.permutation(len(frame))
        child = Continuous(target.name, (0.0 if values.min() >= 0 else -np.inf, np.inf))
        self._shape = best_shape(child, values[order], (errors / spread)[order], inputs[order])
        self._donors = Donors(frame, columns, ranks[: len(matrix)], self._design.owners, order)
        self.shaped_by_ = [parent.name for parent in self._shape.conditional.given]
        return self

    def predict(self, X: Any) -> Floats:
        """The mean of each row's density."""
        return np.concatenate([block.mean() for block in self._densities(X)])

    def _density(self, frame: pd.DataFrame) -> Density:
        columns = self._columns(frame)
        ranks = self._ranks(self._design(columns, len(frame)))
        return self._donors.density(frame, columns, ranks, self._as_complete)

    def _as_complete(self, frame: pd.DataFrame) -> Density:
        matrix = self._design(self._columns(frame), len(frame))
        if isinstance(self._centres, Blend):
            by_fold = self._centres.by_fold(matrix)
        else:
            by_fold = self._standard(self._centres.by_fold(self._table(frame, matrix)))[:, None]
        summaries = by_fold.mean(axis=0)
        ranks = self._all_ranks(matrix, summaries)
        spread = self._spread.predict(ranks, by_fold[:, 0].std(axis=0))
        inputs = self._inputs(ranks, summaries[0], spread)
        return self._shape.density(inputs)

    def _standard(self, values: Floats) -> Floats:
        # Rounded, so that other units give the same bits, and the trees the same splits.
        return np.asarray(np.round((values - self._origin) / self._unit / _GRAIN) * _GRAIN)

    def _all_ranks(self, matrix: Floats, summaries: Floats) -> Singles:
        return np.vstack([self._ranks(matrix), self._summary_ranks(summaries)])

    def _inputs(self, ranks: Singles, centre: Floats, spread: Floats) -> Inputs:
        features = zip(self._design.names, ranks.astype(np.float64), strict=False)
        columns = dict(zip(SUMMARIES, (centre, np.log(spread)), strict=True)) | dict(features)
        return Inputs(self._origin + self._unit * centre, self._unit * spread, columns)

    def _table(self, frame: pd.DataFrame, matrix: Floats) -> Any:
        """What a user's regressor gets. Numbers that would overflow in it are drawn in."""
        limit = self._largest
        if not self._as_given:
            return matrix.T.clip(-limit, limit)
        numbers = frame.select_dtypes(np.float64)
        frame = frame.assign(**numbers.loc[:, numbers.abs().max() > limit].clip(-limit, limit))
        return frame if hasattr(self, "feature_names_in_") else frame.to_numpy()


def _reads_tables(estimator: Any, frame: pd.DataFrame) -> bool:
    """Whether a regressor prepares its own columns, or needs nothing done to these."""
    if any(isinstance(part, Pipeline) for part in (estimator, *estimator.get_params().values())):
        return True
    numeric = all(dtype.kind in "iufb" for dtype in frame.dtypes)
    return numeric and bool(get_tags(estimator).input_tags.allow_nan)


def _tamed(values: Floats) -> Floats:
    """The values with any far beyond the rest drawn in, so that a typing error spoils no fit."""
    few = min(len(values) // 200 + 1, len(values) // 10)
    low, high = np.sort(values)[[few, -few - 1]]
    reach = 3 * (high - low) or np.inf
    return np.asarray(np.clip(values, low - reach, high + reach))
