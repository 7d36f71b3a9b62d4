"""Tables from counts: each row is shrunk toward the child's own distribution."""

import math

import numpy as np

from ._arrays import Floats
from ._options import Options

_STRENGTHS = np.geomspace(0.125, 2048, 15)


def smoothed(counts: Floats, options: Options) -> Floats:
    """The table for counts, or expected counts, whose last axis is the child's.

    >>> smoothed(np.array([[3.0, 1.0], [0.0, 0.0]]), Options(smoothing=0))
    array([[0.75, 0.25],
           [0.75, 0.25]])
    """
    return posterior_mean(counts, imaginary_rows(counts, options)[0])


def posterior_mean(counts: Floats, imaginary: Floats) -> Floats:
    """The rows of `counts + imaginary`, normalised. An empty one takes the mean of the others."""
    table = counts + imaginary
    totals = table.sum(axis=-1, keepdims=True)
    if not totals.all():
        overall = table.reshape(-1, table.shape[-1]).sum(axis=0)
        table = np.where(totals > 0, table, overall if overall.any() else 1.0)
        totals = table.sum(axis=-1, keepdims=True)
    return np.asarray(table / totals)


def imaginary_rows(counts: Floats, options: Options) -> tuple[Floats, float]:
    """The counts to add to every row, and the table's leave-one-out or penalised likelihood."""
    rows = counts.reshape(-1, counts.shape[-1])
    states, totals, overall = rows.shape[1], rows.sum(axis=1), rows.sum(axis=0)
    own = (overall + 0.5) / (overall.sum() + states / 2)
    row, state = rows.nonzero()
    seen = rows[row, state]
    if not options.automatic:
        imaginary = own * (1.0 if options.smoothing is None else options.smoothing)
        fitted = seen @ np.log(posterior_mean(rows, imaginary)[row, state])
        return imaginary, float(fitted - options.price(totals.sum()) * len(rows) * (states - 1))

    left_out = np.minimum(seen, 1.0)
    others = (overall[state] - left_out + 0.5) / (overall.sum() - left_out + states / 2)
    if len(rows) == 1:
        return np.full(states, 0.5), float(seen @ np.log(others))
    strengths = _STRENGTHS[:, None]
    chances = (seen - left_out + strengths * others) / (totals[row] - left_out + strengths)
    scores = np.log(chances) @ seen
    # A few rows say little about the strength, so lean toward one imaginary row for each state.
    best = np.argmax(scores - np.square(np.log(_STRENGTHS) - math.log(states)) / 4)
    return own * _STRENGTHS[best], float(scores[best])
