"""The folds of a cross-fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, check_cv

from ._arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Folds:
    """Each fold's training and held-out rows, with the random numbers and threads of a fit."""

    splits: list[tuple[Indices, Indices]]
    random: np.random.Generator
    n_jobs: int | None = 1

    @classmethod
    def of(cls, cv: Any, target: pd.Series, seed: int, n_jobs: int | None = 1) -> "Folds":
        """`cv` is as in scikit-learn, except that a count of folds shuffles the rows."""
        if isinstance(cv, int | np.integer):
            cv = KFold(min(cv, len(target)), shuffle=True, random_state=seed)
        return cls(list(check_cv(cv).split(target, target)), np.random.default_rng(seed), n_jobs)

    def __iter__(self) -> Iterator[tuple[Indices, Indices]]:
        return iter(self.splits)

    def __len__(self) -> int:
        return len(self.splits)

    @property
    def held(self) -> Indices:
        """The held-out rows of one fold after another."""
        return np.concatenate([test for _, test in self])

    def held_out(self, by_fold: Sequence[Floats]) -> Floats:
        """From every fold's values for every row, those of the fold that did not train on it."""
        out = np.empty(len(by_fold[0]))
        for values, (_, test) in zip(by_fold, self, strict=True):
            out[test] = values[test]
        return out
