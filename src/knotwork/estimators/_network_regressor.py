"""Regression by exact inference in a Bayesian network."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..factors import Density
from ._arrays import Floats
from ._features import feature_columns
from ._networks import NetworkEstimator, check_choice
from ._regressor import Regressor


@dataclass(repr=False, eq=False)
class NetworkRegressor(Regressor, NetworkEstimator):
    """Regression by the exact posterior of the target in a B-spline Bayesian network.

    The defaults are the BMoP-NB model of Varando, Bielza and Larrañaga (2014), with knotwork's
    smoothed fit, and `select="wrapper"` is their BMoP-NBWR. Missing cells are integrated out.

    Parameters
    ----------
    structure : {"naive", "tan", "learned"}, default="naive"
        "naive" has an arc from the target to each feature. "tan" lets each feature have another
        feature as a parent too. "learned" is the network that `knotwork.learn` finds.
    select : {None, "wrapper"}, default=None
        "wrapper" adds features one by one while naive Bayes' cross-validated squared error falls.
    point : {"mean", "mode"}, default="mean"
        The summary of the posterior that `predict` gives.
    cv : int, splitter or iterable of splits, default=5
        The wrapper's folds. A count shuffles the rows.
    smoothing, criterion, order, knots, bounds
        As in `knotwork.learn`. `smoothing=0, criterion="bic"` is the paper's own fit.
    discrete : list of str, default=None
        Numeric columns that hold codes. An array's columns are named "x0", "x1" and so on.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the search for arcs.

    Attributes
    ----------
    network_ : BayesianNetwork
        Over the features in use and the target, which has the name of `y`, or else "y".
    selected_ : list of str
        The features in use, in the order in which the wrapper chose them.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"dose": rng.uniform(0, 10, 300), "age": rng.uniform(20, 80, 300)})
    >>> y = 2 * X["dose"] + rng.normal(size=300)
    >>> model = NetworkRegressor(select="wrapper").fit(X, y)
    >>> model.selected_[0], model.predict_interval(X, 0.9).shape
    ('dose', (300, 2))
    """

    point: str = "mean"

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the network from a table of features and a numeric target."""
        check_choice("point", self.point, ("mean", "mode"))
        self._learn(*self._training_data(X, y))
        return self

    def predict(self, X: Any) -> Floats:
        """The mean, or the mode, of each row's posterior."""
        densities = map(self._density, self._blocks(X))
        return np.concatenate([getattr(density, self.point)() for density in densities])

    def _density(self, frame: pd.DataFrame) -> Density:
        columns = feature_columns(frame, self._features)
        density: Density = self._posteriors(self.network_, columns, len(frame))
        return density
