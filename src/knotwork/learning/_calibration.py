"""How well a network predicts rows that it has not seen, and whether it knows how well."""

from typing import Any

import numpy as np

from ..factors import Categorical
from ..networks import BayesianNetwork
from ..tables import decode
from ..variables import gaps_in
from ._em import Floats
from ._training import Training

COVERAGE = 0.9
"""Of the interval that stands for a continuous variable's answer."""


def calibration(
    net: BayesianNetwork, test: Training, whole: Training
) -> tuple[float, list[tuple[float, float]]]:
    """The mean log-likelihood, and each variable's claimed and actual share of right answers."""
    frame = decode(test.variables.values(), test.columns)
    by_row = net.log_likelihood(frame)
    mean = float(np.average(by_row, weights=test.weights))
    possible = np.isfinite(by_row)  # Without smoothing, a new row may be ruled out.
    predictions = net.predict(frame[possible], list(test.columns)) if possible.any() else {}
    test, figures = test.taken(possible), []
    for name, truth in test.columns.items():
        weights = ~gaps_in(truth) * (1.0 if test.weights is None else test.weights)
        if not weights.any():
            figures.append((np.nan, np.nan))
            continue
        answers = predictions[name]
        if isinstance(answers, Categorical):
            claimed = answers.probabilities.max(axis=1)
            right = answers.probabilities.argmax(axis=1) == truth
        else:
            low, high = _widened(answers.interval(COVERAGE), whole.columns[name])
            claimed, right = answers.cdf(high) - answers.cdf(low), (low < truth) & (truth < high)
        figures.append((np.average(claimed, weights=weights), np.average(right, weights=weights)))
    return mean, figures


def _widened(interval: Any, column: Floats) -> tuple[Floats, Floats]:
    """Intervals that end half-way between the column's values, and so split no group of ties."""
    (low, high), values = interval, np.unique(column[~np.isnan(column)])
    cuts = np.concatenate([[-np.inf], values[:-1] / 2 + values[1:] / 2, [np.inf]])
    return cuts[cuts.searchsorted(low, side="right") - 1], cuts[cuts.searchsorted(high)]
