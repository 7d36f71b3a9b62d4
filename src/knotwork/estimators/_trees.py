"""Sums of regression trees, one for each fold, which serve as boosting or as a forest.

scikit-learn's boosting spends about a millisecond of Python on each tree, and cross-fitting needs
thousands of them. Random thresholds also give a smoother fit than the best ones do.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from . import _tree_kernels as kernels
from ._base import Splits
from ._tree_kernels import Floats, Integers, Singles

_MOST_DRAWN = 30_000  # More rows than this add little to one tree among hundreds.
_THREADED_ROWS = 1000
_ROUND = 25  # Trees between two looks at the held-out error.
_MOST_ROUNDS = 28
_PATIENCE = 2
_LEAST_GAIN = 0.002  # The share of the error that a round must take off.

Trees = tuple[Integers, Singles, Integers]
"""The links, numbers and roots that the kernels describe."""


@dataclass(frozen=True)
class Growth:
    """How trees are grown. `share` is that of the rows, and `tries` counts cuts at each node."""

    depth: int
    leaf: int
    tries: int
    rate: float = 1.0
    share: float = 1.0
    damping: float = 0.0


class FoldedTrees:
    """Trees on shared features, to which each fold may add a last one of its own."""

    def __init__(
        self, splits: Splits, features: Singles, own: Singles | None = None, n_jobs: int | None = 1
    ):
        self._n_jobs = n_jobs
        self._trees: list[list[Trees]] = [[] for _ in splits]
        self._splits, self._features, self._own = splits, features, own
        self._fitted = np.zeros((len(splits), features.shape[1]))

    def average(self, target: Floats, count: int, growth: Growth, rng: np.random.Generator) -> None:
        """Grow a forest."""
        self._grow(target, count, replace(growth, rate=1 / count), False, rng)

    def boost(self, target: Floats, stages: Iterable[Growth], rng: np.random.Generator) -> None:
        """Add each kind of tree in turn, for as long as the error on held-out rows falls."""
        for growth in stages:
            best, kept, fitted = self._error(target), len(self._trees[0]), self._fitted.copy()
            for _ in range(_MOST_ROUNDS):
                self._grow(target, _ROUND, growth, True, rng)
                error = self._error(target)
                if error < (1 - _LEAST_GAIN) * best:
                    best, kept, fitted = error, len(self._trees[0]), self._fitted.copy()
                elif len(self._trees[0]) - kept >= _PATIENCE:
                    break
            self._trees, self._fitted = [trees[:kept] for trees in self._trees], fitted

    def finish(self) -> Floats:
        """Each row's held-out prediction. The training data is then let go."""
        predictions = held_out(self._fitted, self._splits)
        del self._splits, self._features, self._own, self._fitted
        return predictions

    def by_fold(self, features: Singles, own: Singles | None = None) -> Floats:
        """Each fold's predictions for new rows, shaped (folds, rows)."""

        def predict(fold: int) -> Floats:
            out, seen = np.zeros(features.shape[1]), _with_own(features, own, fold)
            places = np.empty(kernels.BLOCK, dtype=np.uint32)
            for trees in self._trees[fold]:
                # Arrays loaded by memory map are read-only, and would be compiled for again.
                parts: Any = (np.require(part, requirements="W") for part in trees)
                links, numbers, roots = parts
                kernels.add_trees(seen, links, numbers, roots, places, out)
            return out

        return np.array(self._each_fold(predict, features.shape[1]))

    def _each_fold(self, work: Callable[[int], Any], rows: int) -> list[Any]:
        folds, workers = range(len(self._trees)), effective_n_jobs(self._n_jobs)
        if workers == 1 or rows < _THREADED_ROWS:
            return list(map(work, folds))
        with ThreadPoolExecutor(workers) as pool:
            return list(pool.map(work, folds))

    def _errors(self, target: Floats) -> Floats:
        return np.abs(held_out(self._fitted, self._splits) - target)

    def _error(self, target: Floats) -> float:
        # Nearer to the absolute error than to the squared, as the CRPS is.
        return float(np.mean(self._errors(target) ** 1.3))

    def _grow(
        self, target: Floats, count: int, growth: Growth, boosted: bool, rng: np.random.Generator
    ) -> None:
        # Huber's loss: the largest errors pull no harder than the limit. The mean keeps that
        # above zero when nearly every row is already right.
        errors = self._errors(target)
        limit = float(max(np.quantile(errors, 0.9), 2 * errors.mean())) if boosted else np.inf
        states = rng.integers(2**63, size=(len(self._splits), 1), dtype=np.uint64)

        def grow(fold: int) -> None:
            rows = self._splits[fold][0]
            drawn = min(max(round(growth.share * len(rows)), 1), _MOST_DRAWN)
            most_nodes = 2 * min(2**growth.depth, drawn // growth.leaf + 1)
            links = np.empty((count * most_nodes, 2), dtype=np.uint32)
            numbers = np.empty((count * most_nodes, 2), dtype=np.float32)
            roots = np.empty((count, 2), dtype=np.uint32)
            nodes = kernels.grow_trees(
                _with_own(self._features, self._own, fold),
                target,
                rows.astype(np.uint32),
                drawn,
                growth.depth,
                growth.leaf,
                growth.tries,
                growth.rate,
                growth.damping,
                boosted,
                limit,
                states[fold],
                np.empty(drawn, dtype=np.float32),
                np.empty((most_nodes, 3), dtype=np.uint32),
                np.empty(kernels.BLOCK, dtype=np.uint32),
                links,
                numbers,
                roots,
                self._fitted[fold],
            )
            self._trees[fold].append((links[:nodes].copy(), numbers[:nodes].copy(), roots))

        self._each_fold(grow, len(target))


def held_out(by_fold: Floats, splits: Splits) -> Floats:
    """From every fold's values for every row, those of the fold that did not train on the row."""
    out = np.empty(by_fold.shape[1])
    for values, (_, test) in zip(by_fold, splits, strict=True):
        out[test] = values[test]
    return out


def _with_own(features: Singles, own: Singles | None, fold: int) -> Singles:
    return features if own is None else np.vstack([features, own[fold]])
