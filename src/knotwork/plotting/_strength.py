"""How strongly one variable bears on its neighbour, from 0 to 1, read from their table alone."""

import itertools
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from ..factors import Conditional, Factor
from ..splines import Basis
from ..variables import Discrete
from ._curves import Floats


def arc_strengths(conditional: Conditional, priors: Mapping[str, Any]) -> list[float]:
    """For each parent, how far the child's distribution moves when that parent is learned.

    It is the total variation distance from the distribution with that parent averaged out, as a
    mean over the parents' priors, taken as independent. It is doubled and capped at 1, so that a
    copy of a fair coin has strength 1.

    >>> coin, copy = Discrete("coin", 2), Discrete("copy", 2)
    >>> prior = Conditional(coin, table=[0.5, 0.5]).at()
    >>> arc_strengths(Conditional(copy, [coin], [[0.75, 0.25], [0.25, 0.75]]), {"coin": prior})
    [0.5]
    """
    table, weights = conditional.table, []
    for axis, parent in enumerate(conditional.given):
        if isinstance(parent, Discrete):
            weights.append(priors[parent.name].probabilities)
            continue
        basis = conditional.bases[parent.name]
        count = max(len(basis), 12 // len(conditional.given))
        values = priors[parent.name].ppf((np.arange(count) + 0.5) / count)
        functions = basis(values.clip(basis.knots[0], basis.knots[-1]))
        table = np.moveaxis(np.tensordot(functions, table, (1, axis)), 0, axis)
        weights.append(np.full(count, 1 / count))
    if not isinstance(conditional.child, Discrete):
        table = table @ _cell_masses(conditional.bases[conditional.child.name])
    joint = reduce(np.multiply.outer, weights, np.ones(()))
    strengths = []
    for axis, weight in enumerate(weights):
        averaged = np.expand_dims(np.tensordot(weight, table, (0, axis)), axis)
        strengths.append(min(float((np.abs(table - averaged).sum(axis=-1) * joint).sum()), 1.0))
    return strengths


def _cell_masses(basis: Basis) -> Floats:
    """About how each function's mass is shared among the tails and thirds of the intervals."""
    knots, widths = basis.knots, np.diff(basis.knots)
    inside = knots[:-1, None] + widths[:, None] * [1 / 6, 1 / 2, 5 / 6]
    beyond = np.nextafter(knots[[0, -1]], [-np.inf, np.inf])
    masses = basis(np.append(inside, beyond)).T * np.append(widths.repeat(3), [1, 1])
    return np.asarray(masses / masses.sum(axis=1, keepdims=True))


def pair_strengths(factor: Factor) -> dict[frozenset[str], float]:
    """For each pair in a factor, the same measure of their dependence under that factor alone."""
    values, strengths = factor.values / (factor.values.max() or 1), {}
    for (i, one), (j, other) in itertools.combinations(enumerate(factor.variables), 2):
        pair = values.sum(axis=tuple(set(range(values.ndim)) - {i, j}))
        pair = pair / (pair.sum() or 1)
        distance = np.abs(pair - np.outer(pair.sum(axis=1), pair.sum(axis=0))).sum()
        strengths[frozenset((one.name, other.name))] = min(float(distance), 1.0)
    return strengths
