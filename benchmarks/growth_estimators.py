"""How the estimators' fits and predictions grow, each beside a peer that gives the same answers.

Every answer is scored against the truth, and ours may be at most a little worse than the peer's.
"""

import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
from ngboost import NGBRegressor
from pyagrum.skbn import createBNClassifier
from quantile_forest import RandomForestQuantileRegressor
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mean_pinball_loss

from knotwork.estimators import DensityRegressor, NetworkClassifier, NetworkRegressor

from ._growth import Case, Trial, print_growth

USUAL_ROWS, USUAL_FEATURES = 500, 10
ROWS, FEATURES, CLASSES = (100, 500, 5000), (5, 10, 100), (2, 3, 30)
FEWER_ROWS = 1, 200, 2000  # To predict, for a peer that takes them one by one.
SLACK, SCORED_ROWS = 1.1, 500


def friedman(rows, features):
    return make_friedman1(rows, features, noise=1.0, random_state=0)


def symptoms(rows, features):
    """Each feature is a noisy curve of a skewed target, which is what the networks are for."""
    random = np.random.default_rng(0)
    y = random.gamma(3, size=rows)
    curves = np.sin(np.outer(y, np.linspace(0.2, 0.8, features)) + np.arange(features))
    return curves + random.normal(0, 0.7, curves.shape), y


def clusters(rows, features, classes=3):
    useful, copies = max(features // 2, 5), features // 5
    return make_classification(
        rows,
        max(features, useful + copies),
        n_informative=useful,
        n_redundant=copies,
        n_classes=classes,
        n_clusters_per_class=1,
        random_state=0,
    )


@cache
def tables(generate, rows=USUAL_ROWS, features=USUAL_FEATURES, **more):
    """The training features and target, and 10,000 new rows of each."""
    X, y = generate(rows + 10_000, features, **more)
    X = pd.DataFrame(X).add_prefix("x")
    return X[:rows], pd.Series(y[:rows], name="y"), X[rows:], y[rows:]


MODELS = {
    "DensityRegressor": partial(DensityRegressor, n_jobs=1),
    "NetworkRegressor": NetworkRegressor,
    "NetworkRegressor, wrapper": partial(NetworkRegressor, select="wrapper"),
    "NetworkRegressor, tan": partial(NetworkRegressor, "tan"),
    "NetworkRegressor, learned": partial(NetworkRegressor, "learned"),
    "NetworkClassifier": NetworkClassifier,
    "NetworkClassifier, tan": partial(NetworkClassifier, "tan"),
    "quantile-forest": partial(RandomForestQuantileRegressor, random_state=0),
    "NGBoost": partial(NGBRegressor, verbose=False, random_state=0),
    "skbn": partial(createBNClassifier, learningMethod="NaiveBayes", prior="Smoothing"),
    "skbn, TAN": partial(createBNClassifier, learningMethod="TAN", prior="Smoothing"),
    "logistic regression": LogisticRegression,
}


@cache
def fitted(name, generate, **shape):
    return fit(name, *tables(generate, **shape)[:2])


def fit(name, X, y):
    model = MODELS[name]()
    model.fit(X, y)
    return model


def means(model, X):
    if isinstance(model, RandomForestQuantileRegressor):
        return model.predict(X, quantiles="mean")
    return model.predict(X)


def intervals(model, X):
    if isinstance(model, RandomForestQuantileRegressor):
        return model.predict(X, quantiles=[0.05, 0.95])
    if isinstance(model, NGBRegressor):
        return np.column_stack(model.pred_dist(X).dist.interval(0.9))
    return model.predict_interval(X, 0.9)


def probabilities(model, X):
    return model.predict_proba(X)


def classes(model, X):
    return model.predict(X)


LOSSES = {
    means: lambda y, found: np.abs(y - found).mean(),
    intervals: lambda y, ends: sum(
        mean_pinball_loss(y, end, alpha=level)
        for end, level in zip(ends.T, (0.05, 0.95), strict=True)
    ),
    probabilities: log_loss,
    classes: lambda y, found: np.mean(y != np.asarray(found, dtype=int)),
}


def check(answer, X, y, slack, ours, theirs):
    own, other = (LOSSES[answer](y, answer(model, X)) for model in (ours, theirs))
    assert own <= slack * other, f"Our loss is {own:.3g}, and the peer's {other:.3g}."


def fitting(name, peer, generate, grows, sizes, slack=SLACK):
    def trial(size):
        X, y, new, truth = tables(generate, **{grows: size})
        answer = probabilities if generate is clusters else intervals
        return Trial(
            lambda: partial(fit, name, X, y),
            lambda: partial(fit, peer, X, y),
            partial(check, answer, new[:SCORED_ROWS], truth[:SCORED_ROWS], slack),
        )

    return Case(f"{name}: fit, {grows}", sizes, trial, peer)


def predicting(name, peer, generate, answer, grows="rows", sizes=(1, 1000, 10_000), slack=SLACK):
    def trial(size):
        shape = {} if grows in ("rows", "rows with gaps") else {grows: size}
        new, truth = tables(generate, **shape)[2:]
        if grows == "rows with gaps":
            new = new.mask(np.random.default_rng(0).random(new.shape) < 0.02)
        models = [fitted(each, generate, **shape) for each in (name, peer)]
        X = new[: USUAL_ROWS if shape else size]
        return Trial(
            *(lambda model=model: partial(answer, model, X) for model in models),
            lambda *_: check(answer, new[:SCORED_ROWS], truth[:SCORED_ROWS], slack, *models),
        )

    return Case(f"{name}: {answer.__name__}, {grows}", sizes, trial, peer)


def regressor_cases(name, generate):
    pair = name, "quantile-forest", generate
    return [
        fitting(*pair, "rows", ROWS),
        fitting(*pair, "features", FEATURES),
        predicting(*pair, means),
        predicting(*pair, intervals),
        predicting(*pair, intervals, "features", FEATURES),
        predicting(*pair, intervals, "rows with gaps", ROWS),
    ]


def cases():
    skbn = "NetworkClassifier", "skbn", clusters
    return [
        *regressor_cases("DensityRegressor", friedman),
        *regressor_cases("NetworkRegressor", symptoms),
        fitting(*skbn, "rows", ROWS),
        fitting(*skbn, "features", FEATURES),
        fitting(*skbn, "classes", CLASSES),
        predicting(*skbn, classes, sizes=FEWER_ROWS),
        predicting(*skbn, probabilities, sizes=FEWER_ROWS),
        predicting(*skbn, probabilities, "features", FEATURES),
        predicting(*skbn, probabilities, "classes", CLASSES),
    ]


def main():
    warnings.filterwarnings("ignore", "A classifier with too many")
    print_growth("Estimators", cases())
