"""Regression and classification by exact inference in a Bayesian network."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets

from ..errors import KnotworkError, listing
from ..factors import Density
from ..learning import learn
from ..learning.families import Axis, Options, Sample
from ..networks import BayesianNetwork
from ..tables import decode, encode, infer_variables
from ..variables import Continuous, Discrete, Variable
from ._base import (
    Columns,
    DensityPredictions,
    Floats,
    TableEstimator,
    feature_variables,
    numeric_target,
    splits_of,
)
from ._wrapper import select_features


class _NetworkEstimator(TableEstimator):
    """Learns a network over the features and a target of either kind, and then queries it."""

    def __init__(
        self,
        structure: str = "naive",
        select: str | None = None,
        *,
        cv: Any = 5,
        smoothing: float | None = None,
        criterion: str = "auto",
        order: Any = None,
        knots: Any = None,
        bounds: Any = None,
        discrete: Any = None,
        random_state: Any = 0,
    ):
        self.structure = structure
        self.select = select
        self.cv = cv
        self.smoothing = smoothing
        self.criterion = criterion
        self.order = order
        self.knots = knots
        self.bounds = bounds
        self.discrete = discrete
        self.random_state = random_state

    def _fit(self, frame: pd.DataFrame, target: pd.Series, classes: Discrete | None) -> Self:
        _check_choice("structure", self.structure, ("naive", "tan", "learned"))
        _check_choice("select", self.select, (None, "wrapper"))
        settings = {
            name: getattr(self, name) for name in ("smoothing", "criterion", "order", "knots")
        }
        options = Options(**settings, bounds=self.bounds)
        options.check_names([*frame.columns, target.name])
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        self._target = name = target.name
        bounds = options.bounds_for([*frame.columns, name])
        own_bounds = bounds.pop(name, None)
        self._features = feature_variables(frame, self.discrete, bounds)
        if classes is None:
            typed = infer_variables(target.to_frame(), continuous=name, bounds=own_bounds)
        variables = {name: classes or typed.variables[name], **self._features}
        columns = encode(target.to_frame(), [variables[name]]).columns
        columns |= self._columns(frame, bounded=True)
        axes = {n: Axis(variable, columns[n], options) for n, variable in variables.items()}
        self.selected_ = list(self._features)
        if self.select:
            splits = splits_of(self.cv, frame, target, seed)
            self.selected_ = select_features(axes, columns, name, splits)
            self._features = {n: variables[n] for n in self.selected_}
        if self.structure == "naive" or len(self.selected_) < 2:
            sample = Sample(axes, columns)
            families = [(name, []), *((feature, [name]) for feature in self.selected_)]
            self.network_ = BayesianNetwork(
                [sample.fit(*family).conditional for family in families]
            )
        else:
            kept = [variables[n] for n in (name, *self.selected_)]
            self.network_ = self._search(kept, columns, settings, seed)
        return self

    def _search(
        self, variables: list[Variable], columns: Columns, settings: dict[str, Any], seed: int
    ) -> BayesianNetwork:
        names = [variable.name for variable in variables]
        for key in ("order", "knots"):
            if isinstance(settings[key], dict):
                settings[key] = {n: value for n, value in settings[key].items() if n in names}
        if self.structure == "tan":
            settings |= {"require": [(names[0], name) for name in names[1:]], "max_parents": 2}
        return learn(
            decode(variables, {name: columns[name] for name in names}),
            discrete=[v.name for v in variables if isinstance(v, Discrete)],
            bounds={v.name: v.bounds for v in variables if isinstance(v, Continuous)},
            seed=seed,
            **settings,
        )

    def _posteriors(self, frame: pd.DataFrame) -> Any:
        network, name, columns = self.network_, self._target, self._columns(frame)
        for feature, variable in self._features.items():
            if isinstance(variable, Continuous):
                basis = network.conditionals[feature].bases[feature]
                tails = [scale is not None for scale in basis.tails]
                ends = np.where(tails, variable.bounds, basis.knots[[0, -1]])
                columns[feature] = np.clip(columns[feature], *ends)
        # The target's empty column gives the table its rows even when no feature is in use.
        columns[name] = np.full(len(frame), np.nan)
        evidence = decode([Continuous(name), *self._features.values()], columns)
        if self.smoothing == 0:
            # Plain maximum likelihood leaves zeros. A row that it rules out gets the prior.
            possible = network.log_likelihood(evidence) > -np.inf
            evidence = evidence[possible].reindex(evidence.index)
        return network.predict(evidence, [name])[name]


class NetworkRegressor(DensityPredictions, RegressorMixin, _NetworkEstimator):  # type: ignore[misc]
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

    def __init__(
        self,
        structure: str = "naive",
        select: str | None = None,
        point: str = "mean",
        *,
        cv: Any = 5,
        smoothing: float | None = None,
        criterion: str = "auto",
        order: Any = None,
        knots: Any = None,
        bounds: Any = None,
        discrete: Any = None,
        random_state: Any = 0,
    ):
        super().__init__(
            structure,
            select,
            cv=cv,
            smoothing=smoothing,
            criterion=criterion,
            order=order,
            knots=knots,
            bounds=bounds,
            discrete=discrete,
            random_state=random_state,
        )
        self.point = point

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the network from a table of features and a numeric target."""
        _check_choice("point", self.point, ("mean", "mode"))
        frame, target = self._training_data(X, y)
        values = numeric_target(target)
        self._note_heaps(values)
        return self._fit(frame, pd.Series(values, frame.index, name=target.name), None)

    def predict(self, X: Any) -> Floats:
        """The mean, or the mode, of each row's posterior."""
        return np.concatenate([getattr(block, self.point)() for block in self._densities(X)])

    def _density(self, frame: pd.DataFrame) -> Density:
        density: Density = self._posteriors(frame)
        return density


class NetworkClassifier(ClassifierMixin, _NetworkEstimator):  # type: ignore[misc]
    """Classification by the exact posterior of the class in a B-spline Bayesian network.

    It has the parameters and attributes of `NetworkRegressor`, except for `point`, and also
    `classes_`. Its wrapper lowers the squared error of the probabilities.

    Examples
    --------
    >>> X = pd.DataFrame({"sky": ["grey", "blue", "grey", "blue", None], "wind": [9, 2, 7, 3, 8]})
    >>> model = NetworkClassifier().fit(X, ["rain", "dry", "rain", "dry", "rain"])
    >>> model.predict(pd.DataFrame({"sky": ["grey", "blue"], "wind": [8, None]})).tolist()
    ['rain', 'dry']
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the network from a table of features and each row's class."""
        frame, target = self._training_data(X, y)
        labels = target.infer_objects().to_numpy()
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        return self._fit(frame, target, Discrete(target.name, self.classes_))

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`, shaped (rows, classes)."""
        posteriors = self._posteriors(self._frame(X))
        order = [posteriors.variable.index(label) for label in self.classes_.tolist()]
        return np.asarray(posteriors.probabilities[:, order])

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


def _check_choice(name: str, value: object, choices: tuple[str | None, ...]) -> None:
    if value not in choices:
        raise KnotworkError(f"{name} must be one of {listing(choices)}, not {value!r}.")
