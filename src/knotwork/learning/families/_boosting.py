"""Smooth corrections to a table, from coarse to fine, kept while held-out rows gain by them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ._arrays import Floats, Lanes, child_first, child_last
from ._rows import Folds, Rows

Step = tuple[int, ...]
"""The number of smooth functions on each axis of a correction. With 1 it ignores the axis."""

# The number of bell curves along the child and along a parent, from coarse to as fine as can be.
_LEVELS = (5, 4), (11, 9), (24, 20), (10**6, 10**6)
_IMAGINARY = 0.6  # Rows added above and below each ratio, which hold it at 1 where data are few.
_MOST_REPEATS = 3
_LEAST_GAIN = 0.5
_WORTH_REPEATING = 8e-3  # Nats a row.


@lru_cache(maxsize=1024)
def _bumps(size: int, count: int) -> Lanes:
    """`count` bell curves over `size` positions, which sum to 1 at each."""
    distances = np.linspace(0, count - 1, size)[:, None] - np.arange(count)
    bumps = np.exp(-2 * np.square(distances))
    bumps[bumps < 1e-8] = 0.0
    return np.asarray(bumps / bumps.sum(axis=1, keepdims=True), np.float32)


def _corrected(table: Lanes, counts: Lanes, expected: Lanes, step: Step) -> Lanes:
    """The table times the smoothed ratio of the counts to those that it expects."""
    from ._kernels import tilt

    if step == table.shape[:-1]:
        ratios = _ratios(counts, expected)
    else:
        axes = [
            (size, _bumps(size, count) if count < size else None)
            for size, count in zip(table.shape, step, strict=False)
        ]
        for size, bumps in axes:  # Each product takes the first axis and puts a shorter one last.
            counts, expected = counts.reshape(size, -1).T, expected.reshape(size, -1).T
            if bumps is not None:
                counts, expected = counts.dot(bumps), expected.dot(bumps)
        ratios = _ratios(counts, expected)
        for (_, bumps), count in zip(axes[::-1], step[::-1], strict=True):
            ratios = ratios.reshape(-1, count).T
            ratios = ratios if bumps is None else bumps.dot(ratios)
    ratios = np.ascontiguousarray(ratios).reshape(len(table), -1)
    tilt(table.reshape(ratios.shape), ratios, np.empty_like(ratios[0]))
    return ratios.reshape(table.shape)


def _ratios(counts: Lanes, expected: Lanes) -> Lanes:
    ratios = counts + _IMAGINARY
    ratios /= expected + _IMAGINARY
    ratios *= np.sqrt(ratios)  # Smoothing damps a step, so go half as far again.
    return ratios


@dataclass(frozen=True, eq=False)
class Recipe:
    """A first guess and the corrections that were kept, to be replayed on expected counts."""

    start: Floats
    steps: tuple[Step, ...]

    def __call__(self, counts: Floats) -> Floats:
        table, seen = child_first(self.start), child_first(counts)
        totals = seen.sum(axis=0)
        for step in self.steps:
            table = _corrected(table, seen, table * totals, step)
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


def blend(guesses: Sequence[Lanes], rows: Rows, folds: Folds) -> Lanes:
    """The mixture of tables that is best on held-out rows. None is left out wholly."""
    places, weights = folds.tests
    densities = np.array([rows.expect(guess, folds.kept)[0].take(places) for guess in guesses])
    shares = np.full(len(guesses), 1 / len(guesses))
    for _ in range(10 if len(guesses) > 1 else 0):
        shares = shares * (densities @ (weights / (shares @ densities))) + 0.3
        shares /= shares.sum()
    table = guesses[0] * float(shares[0])
    for guess, share in zip(guesses[1:], shares[1:], strict=True):
        table += guess * float(share)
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


def boost(table: Lanes, smooth: Sequence[bool], rows: Rows, folds: Folds) -> Boosted:
    """Improve each fold's table by the rows that the fold keeps."""
    from ._kernels import tally

    start, kept, detail = child_last(table), [], 0.0
    expected, flat = np.empty_like(table), (len(table), -1)
    totals = np.empty(table[0].size, np.float32)
    densities, counts = rows.expect(table, folds.kept)
    tally(table.reshape(flat), counts.reshape(flat), expected.reshape(flat), totals)
    score, idle = folds.score(densities), set()
    for step in _steps(rows.shape, tuple(smooth)):
        group = tuple(count > 1 for count in step)
        fine = any(smooth[at] and 2 * step[at] > rows.shape[at] for at in range(1, len(step)))
        if group in idle and not all(group):  # A parent that failed alone gets no finer try alone.
            continue
        idle.add(group)
        for _ in range(_MOST_REPEATS):
            trial = _corrected(table, counts, expected, step)
            densities, gradient = rows.expect(trial, folds.kept)
            gain = folds.score(densities) - score
            if not gain > _LEAST_GAIN:
                break
            table, score, counts, detail = trial, score + gain, gradient, detail + gain * fine
            tally(table.reshape(flat), counts.reshape(flat), expected.reshape(flat), totals)
            kept.append(step)
            idle.discard(group)
            if gain < 1 + _WORTH_REPEATING * folds.total:
                break
    return Boosted(child_last(table), score, Recipe(start, tuple(kept)), detail)
