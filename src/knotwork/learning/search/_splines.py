"""Scores of families in a table with continuous columns."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ...errors import TooLargeError
from ...progress import progress
from .._workers import WORTH_SHARING, each
from ..families import Sample
from ._sets import members, set_of

_SHORTLIST = 8
_SECONDS_PER_ROW = 3e-7


class SplineScores:
    """Held-out log-likelihoods. Each takes a pass over the rows, so none is computed twice.

    Every pair of columns is scored. Beyond one parent, a child tries only the columns that are
    most closely tied to it.
    """

    def __init__(
        self, sample: Sample, names: Sequence[str], allowed: Sequence[int], rows: int, n_jobs: int
    ):
        self._sample, self._names, self._rows, self._n_jobs = sample, tuple(names), rows, n_jobs
        self._scores: dict[tuple[int, int], float] = {}
        batches = [
            [(child, 0), *((child, 1 << parent) for parent in members(among))]
            for child, among in enumerate(allowed)
        ]
        with progress("Scoring pairs of columns", len(batches)) as advance:
            for _ in self._compute(batches, n_jobs):
                advance(1)
        self._shortlists: list[int] = []
        ties = np.array([self.gains(child, 0, among) for child, among in enumerate(allowed)])
        ties = np.fmax(ties, ties.T)
        for child, among in enumerate(allowed):
            ranked = sorted(members(among), key=(-ties[child]).__getitem__)
            self._shortlists.append(set_of(ranked[:_SHORTLIST]))

    def family(self, child: int, parents: int) -> float:
        """The score of a child with a set of parents."""
        if (child, parents) not in self._scores:
            self._scores[child, parents] = _score(self._sample, self._names, [(child, parents)])[0]
        return self._scores[child, parents]

    def gains(self, child: int, parents: int, among: int) -> NDArray[np.float64]:
        """What each column would add as one more parent: NaN for those that are not tried."""
        tried = members(among & self._shortlists[child] if parents else among)
        if parents.bit_count() > 1:
            tried = tuple(added for added in tried if self._may_help(child, parents, added))
        families = [(child, parents | 1 << added) for added in tried]
        if unknown := [[family] for family in families if family not in self._scores]:
            long = _SECONDS_PER_ROW * self._rows * len(unknown) >= WORTH_SHARING
            list(self._compute(unknown, self._n_jobs if long else 1))
        gains: NDArray[np.float64] = np.full(len(self._names), np.nan)
        gains[list(tried)] = [self._scores[family] for family in families]
        return gains - self.family(child, parents)

    def _may_help(self, child: int, parents: int, added: int) -> bool:
        """False if the column is of no use even beside all but one of the parents."""
        rests = [parents ^ 1 << dropped for dropped in members(parents)]
        rests.sort(key=lambda rest: (child, rest | 1 << added) not in self._scores)
        return all(
            self.family(child, rest | 1 << added) > self.family(child, rest) for rest in rests
        )

    def _compute(self, batches: list[list[tuple[int, int]]], n_jobs: int) -> Iterator[None]:
        jobs = [(self._sample, self._names, batch) for batch in batches]
        seconds = _SECONDS_PER_ROW * self._rows * sum(map(len, batches))
        for batch, scores in zip(batches, each(_score, jobs, n_jobs, seconds), strict=True):
            self._scores.update(zip(batch, scores, strict=True))
            yield


def _score(sample: Sample, names: Sequence[str], families: list[tuple[int, int]]) -> list[float]:
    scores = []
    for child, parents in families:
        try:
            scores.append(sample.score(names[child], [names[at] for at in members(parents)]))
        except TooLargeError:
            scores.append(np.nan)
    return scores
