"""The growth of the estimators' other structures, and their ratios to other peers."""

from ._growth import print_growth
from .growth_estimators import (
    FEWER_ROWS,
    ROWS,
    clusters,
    fitting,
    friedman,
    intervals,
    predicting,
    probabilities,
    symptoms,
)


def cases():
    regressors = [
        (f"NetworkRegressor, {kind}", "quantile-forest", symptoms)
        for kind in ("wrapper", "tan", "learned")
    ]
    tan = "NetworkClassifier, tan", "skbn, TAN", clusters
    logistic = "NetworkClassifier", "logistic regression", clusters
    return [
        predicting("DensityRegressor", "NGBoost", friedman, intervals),
        *(fitting(*pair, "rows", ROWS) for pair in regressors),
        *(predicting(*pair, intervals) for pair in regressors),
        fitting(*tan, "rows", ROWS),
        predicting(*tan, probabilities, sizes=FEWER_ROWS),
        # These classes are normal, which is the best case for a linear model.
        fitting(*logistic, "rows", ROWS, slack=1.5),
        predicting(*logistic, probabilities, slack=1.5),
    ]


def main():
    print_growth("Estimators: other structures and peers", cases())
