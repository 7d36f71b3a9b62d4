"""Forward selection of a naive Bayes model's features, by cross-validated squared error."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..factors import Categorical, Conditional
from ..learning.families import Axis, Sample
from ..memory import require_memory
from ..variables import Discrete
from ._base import Columns, Floats, Splits

_NODES = 64
_FLOOR = 1e-12  # Of a message's peak. Unsmoothed fits have zeros, which would veto every value.


def select_features(
    axes: Mapping[str, Axis], columns: Columns, target: str, splits: Splits
) -> list[str]:
    """Starting from none, add the feature that most lowers the error, until none lowers it.

    Each feature is fitted once in each fold. Its message to the target is kept for every held-out
    row, so that trying a set of features costs only a product. For classes the error is that of
    the probabilities: the Brier score.
    """
    features = [name for name in axes if name != target]
    held = np.concatenate([test for _, test in splits])
    variable, observed = axes[target].variable, columns[target]
    if isinstance(variable, Discrete):
        cells, outcomes = None, np.eye(len(variable))
        nodes, truth = np.arange(len(variable)), outcomes[observed[held]]
    else:
        # The mean is a sum over cells of the target's range, narrow where the rows are dense.
        steps = np.quantile(observed, np.linspace(0, 1, _NODES // 2 + 1))
        cells = np.unique([*steps, *np.linspace(steps[0], steps[-1], _NODES // 2 + 1)[1:-1]])
        nodes, width = (cells[1:] + cells[:-1]) / 2, cells[-1] - cells[0]
        outcomes, truth = (
            (values[:, None] - cells[0]) / width for values in (nodes, observed[held])
        )
    require_memory(8.0 * (len(features) + 3) * len(held) * len(nodes), "Selecting features")
    belief = np.empty((len(held), len(nodes)))
    messages = {name: np.empty_like(belief) for name in features}
    start = 0
    for train, test in splits:
        sample = Sample(axes, {name: column[train] for name, column in columns.items()})
        rows, start = slice(start, start + len(test)), start + len(test)
        prior = sample.fit(target, []).conditional.at()
        if isinstance(prior, Categorical):
            belief[rows] = prior.probabilities
        else:
            assert cells is not None
            belief[rows] = np.diff(prior.cdf(np.array([-np.inf, *cells[1:-1], np.inf])))
        for name in features:
            conditional = sample.fit(name, [target]).conditional
            messages[name][rows] = _message(conditional, columns[name][test], nodes)

    def errors(weights: Floats) -> Floats:
        means = weights @ outcomes / weights.sum(axis=1, keepdims=True)
        return np.asarray(((means - truth) ** 2).sum(axis=1))

    selected, current = [], errors(belief)
    while messages:
        tried = {name: errors(belief * message) for name, message in messages.items()}
        best = min(tried, key=lambda name: tried[name].mean())
        if not tried[best].mean() < current.mean() * (1 - 1e-9):
            break
        selected.append(best)
        belief, current = belief * messages.pop(best), tried[best]
        belief /= belief.sum(axis=1, keepdims=True)
    return selected


def _message(conditional: Conditional, values: NDArray[Any], nodes: NDArray[Any]) -> Floats:
    """The likelihood of each value at each node of the target, over its peak. A gap gives ones."""
    child, (target,), bases = conditional.child, conditional.given, conditional.bases
    if isinstance(child, Discrete):
        likelihoods = np.where(values[:, None] < 0, 1.0, conditional.table.T[values])
    else:
        basis, gaps = bases[child.name], np.isnan(values)
        heights = basis(np.where(gaps, basis.knots[0], values)) / basis.integrals(child.bounds)
        likelihoods = np.where(gaps[:, None], 1.0, heights @ conditional.table.T)
    if target.name in bases:
        basis = bases[target.name]
        likelihoods = likelihoods @ basis(np.clip(nodes, *basis.knots[[0, -1]])).T
    peaks = likelihoods.max(axis=1, keepdims=True)
    return np.asarray(likelihoods / np.where(peaks > 0, peaks, 1.0) + _FLOOR)
