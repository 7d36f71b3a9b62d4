"""Completions of rows with missing cells."""

import math
from dataclasses import replace

import numpy as np

from ..graphs import parents_first
from ._parameters import Parents
from ._training import Columns, Training, gaps_in

_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 12
_FORGOTTEN = 0.02


def single_cases(training: Training, most: int, chance: np.random.Generator) -> Training:
    """Up to `most` rows. One that counts several cases is repeated, so that each draws its own."""
    if training.weights is not None and training.has_counts:
        share = min(most / training.total, 1.0)
        counts = chance.binomial(training.weights.astype(np.int64), share)
        cases = training.weighted(None).taken(np.repeat(np.arange(training.rows), counts))
    else:
        cases = training.at_most(most, chance)
    return training if cases.has_empty_column else cases


def drawn_alone(training: Training, chance: np.random.Generator) -> Columns:
    """The columns, with each gap filled from the other cells of its own column."""
    columns = dict(training.columns)
    for name, count in training.gaps.items():
        gaps = gaps_in(columns[name])
        columns[name] = filled = columns[name].copy()
        filled[gaps] = chance.choice(filled[~gaps], count) if count < training.rows else 0
    return columns


def rounds_needed(training: Training) -> int:
    """How many completions it takes to forget the first, which knew nothing of the arcs.

    Each keeps about as much of the last one's error as the worst pair of columns has gaps.
    """
    shares = sorted(count / training.rows for count in training.gaps.values())[-2:]
    kept = min(max(1 - math.prod(1 - share for share in shares), _FORGOTTEN), 0.9)
    return min(max(math.ceil(math.log(_FORGOTTEN, kept)) + 1, _FEWEST_ROUNDS), _MOST_ROUNDS)


def without_barren(cases: Training, columns: Columns, parents: Parents) -> Training:
    """The completed rows, less each drawn cell that has nothing observed below it.

    Such a cell only repeats what the last network believed, and would hold the next one back.
    """
    barren = {name: gaps_in(cases.columns[name]) for name in cases.gaps}
    for child in reversed(parents_first(parents)) if barren else ():
        for parent in barren.keys() & parents[child]:
            barren[parent] &= barren.get(child, False)
    emptied = {
        name: np.where(rows, cases.columns[name], columns[name])
        for name, rows in barren.items()
        if not rows.all()
    }
    return replace(cases, columns=columns | emptied)
