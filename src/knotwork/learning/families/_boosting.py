"""Smooth corrections to a table, from coarse to fine, kept while held-out rows gain by them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ._arrays import Floats, child_first, child_last
from ._rows import Folds, Rows

Step = tuple[int, ...]
"""The number of smooth functions on each axis of a correction. With 1 it ignores the axis."""

# The number of bell curves along the child and along a parent, from coarse to as fine as can be.
_LEVELS = (5, 4), (11, 9), (24, 20), (10**6, 10**6)
_IMAGINARY = 0.6  # Rows added above and below each ratio, which hold it at 1 where data are few.
_MOST_REPEATS = 6
_LEAST_GAIN = 0.3
_WORTH_REPEATING = 2e-3  # Nats a row.


@lru_cache(maxsize=1024)
def _bumps(size: int, count: int) -> Floats:
    """`count` bell curves over `size` positions, which sum to 1 at each."""
    distances = np.linspace(0, count - 1, size)[:, None] - np.arange(count)
    bumps = np.exp(-2 * np.square(distances))
    bumps[bumps < 1e-8] = 0.0
    return np.asarray(bumps / bumps.sum(axis=1, keepdims=True))


def _corrected(table: Floats, counts: Floats, expected: Floats, step: Step) -> Floats:
    """The table times the smoothed ratio of the counts to those that it expects."""
    axes = list(zip(table.shape, step, strict=False))
    smooth = []
    for part in counts, expected:
        for size, count in axes:  # Each product takes the first axis and puts a shorter one last.
            part = part.reshape(size, -1).T
            part = part @ _bumps(size, count) if count < size else part
        smooth.append(part + _IMAGINARY)
    ratio = smooth[0] / smooth[1]
    for size, count in reversed(axes):
        ratio = ratio.reshape(-1, count).T
        ratio = _bumps(size, count) @ ratio if count < size else ratio
    corrected = np.ascontiguousarray(ratio).reshape(table.shape)
    corrected *= table
    corrected *= 1 / corrected.sum(axis=0)
    return corrected


@dataclass(frozen=True, eq=False)
class Recipe:
    """A first guess and the corrections that were kept, to be replayed on expected counts."""

    start: Floats
    steps: tuple[Step, ...]

    def __call__(self, counts: Floats) -> Floats:
        table, counts = child_first(self.start), child_first(counts)
        totals = counts.sum(axis=0)
        for step in self.steps:
            table = _corrected(table, counts, table * totals, step)
        return child_last(table)


@dataclass(frozen=True, eq=False)
class Boosted:
    """The mean of the folds' tables, their held-out score, and how they were made.

    `detail` is what was gained by steps nearly as fine as a smooth parent's knots allow.
    """

    table: Floats
    score: float
    recipe: Recipe
    detail: float


def blend(guesses: Sequence[Floats], rows: Rows, folds: Folds) -> Floats:
    """The mixture of tables that is best on held-out rows. None is left out wholly."""
    places, weights = folds.tests
    densities = np.array([rows.expect(guess, folds.kept)[0].take(places) for guess in guesses])
    shares = np.full(len(guesses), 1 / len(guesses))
    for _ in range(10 if len(guesses) > 1 else 0):
        shares = shares * (densities @ (weights / (shares @ densities))) + 0.3
        shares /= shares.sum()
    table: Floats = guesses[0] * shares[0]
    for guess, share in zip(guesses[1:], shares[1:], strict=True):
        table += guess * share
    return table


@lru_cache(maxsize=256)
def _steps(shape: tuple[int, ...], smooth: tuple[bool, ...]) -> list[Step]:
    """At each level in turn: a step with each parent, and with them all.

    Halfway comes the finest step on the child alone, which finds its spikes.
    """
    parents = range(1, len(shape))
    plans = [(level, group) for level in _LEVELS for group in [*zip(parents), parents]]
    plans.insert(2 * (len(parents) + 1), (_LEVELS[-1], ()))
    steps = [
        tuple(
            (min(size, level[axis > 0]) if smooth[axis] else size) if axis in (0, *group) else 1
            for axis, size in enumerate(shape)
        )
        for level, group in plans
    ]
    return list(dict.fromkeys(steps))


def boost(table: Floats, smooth: Sequence[bool], rows: Rows, folds: Folds) -> Boosted:
    """Improve each fold's table by the rows that the fold keeps."""
    start, kept, detail = child_last(table), [], 0.0
    densities, counts = rows.expect(table, folds.kept)
    score = folds.score(densities)
    counts *= table
    expected = table * counts.sum(axis=0)
    for step in _steps(rows.shape, tuple(smooth)):
        fine = any(smooth[at] and 2 * step[at] > rows.shape[at] for at in range(1, len(step)))
        for _ in range(_MOST_REPEATS):
            trial = _corrected(table, counts, expected, step)
            densities, gradient = rows.expect(trial, folds.kept)
            gain = folds.score(densities) - score
            if not gain > _LEAST_GAIN:
                break
            table, score, counts, detail = trial, score + gain, gradient, detail + gain * fine
            counts *= table
            np.multiply(table, counts.sum(axis=0), out=expected)
            kept.append(step)
            if gain < 1 + _WORTH_REPEATING * folds.total:
                break
    return Boosted(child_last(table), score, Recipe(start, tuple(kept)), detail)
