"""The rows of a family, as the cells of its table that each of them touches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...memory import require_memory
from ._arrays import FOLDS, Band, Codes, Floats, Indices, Lanes

_LONGEST_RUN = 256  # So that a run's values stay in the nearest cache between its two passes.


def _starts(shape: Sequence[int], bands: Sequence[Band]) -> Indices:
    """The first cell that each row touches."""
    starts = np.zeros(len(bands[0][0]), np.intp)
    for size, (first, _) in zip(shape, bands, strict=True):
        starts *= size
        starts += first
    return starts


def _products(
    shape: Sequence[int], parts: Sequence[Floats | None], rows: int
) -> tuple[Indices, Floats]:
    """How far the other cells lie from a row's first, and the product of its values in each."""
    touched = math.prod(part.shape[1] for part in parts if part is not None)
    require_memory(12.0 * rows * (touched + 4 * FOLDS), f"A fit to {rows:,} rows")
    offsets, products = np.zeros(1, np.intp), None
    for size, part in zip(shape, parts, strict=True):
        offsets = offsets * size
        if part is not None:
            offsets = (offsets[:, None] + np.arange(part.shape[1])).ravel()
            part = np.ascontiguousarray(part.T)
            products = part if products is None else products[:, None] * part
            products = products.reshape(len(offsets), rows)
    return offsets, np.ones((1, rows)) if products is None else products


class Rows:
    """The sparse design of the folds' tables of `shape`, from one band for each axis."""

    def __init__(self, shape: Sequence[int], bands: Sequence[Band]):
        self.shape, starts = tuple(shape), _starts(shape, bands)
        self._design = starts, *_products(shape, [values for _, values in bands], len(starts))

    def expect(self, table: Lanes, weights: Floats) -> tuple[Floats, Lanes]:
        """Each row's density, and the gradient of the log-likelihood, in each fold.

        The table times the gradient is the expected count of each cell.
        """
        from ._kernels import expect_folds

        densities, gradient = np.empty(weights.shape), np.zeros(table.shape, np.float32)
        expect_folds(table.ravel(), *self._design, weights, densities, gradient.ravel())
        return densities, gradient


class Runs:
    """The sparse design of one table, sorted into runs of rows that touch the same cells."""

    def __init__(self, shape: Sequence[int], bands: Sequence[Band], weights: Floats):
        starts = _starts(shape, bands)
        # NumPy sorts short integers by their digits, in linear time.
        order = starts.astype(np.min_scalar_type(math.prod(shape))).argsort(kind="stable")
        starts, self.weights = starts.take(order), weights.take(order)
        parts = [None if values is None else values.take(order, axis=0) for _, values in bands]
        cuts = np.ones(len(starts) + 1, bool)
        cuts[1:-1] = starts[1:] != starts[:-1]
        cuts[::_LONGEST_RUN] = True
        self._design = starts, *_products(shape, parts, len(starts)), np.flatnonzero(cuts)
        self._ratios, self._densities = np.empty(_LONGEST_RUN), np.empty(len(starts))
        self._before = np.empty(len(starts))
        self._shares = (self.weights / max(self.weights.sum(), 1e-300)).astype(np.float32)

    def gradient(self, table: Floats) -> Floats:
        """The gradient of the log-likelihood. Times the table, it is the expected counts."""
        from ._kernels import expect_runs

        gradient = np.zeros(table.shape)
        self._before, self._densities = self._densities, self._before
        work = self.weights, self._ratios, self._densities
        expect_runs(table.ravel(), *self._design, *work, gradient.ravel())
        return gradient

    def gain(self) -> float:
        """The mean rise in log-likelihood from the last table but one to the last, roughly."""
        ratios = np.empty(len(self._shares), np.float32)  # Whose logarithm is five times as fast.
        with np.errstate(over="ignore", divide="ignore"):
            np.divide(self._densities, self._before, out=ratios, casting="same_kind")
            return float(np.einsum("n,n", np.log(ratios, out=ratios), self._shares))

    def log_likelihood(self) -> float:
        """The log-likelihood of the table whose gradient was last taken."""
        return float(np.einsum("n,n", np.log(self._densities), self.weights))


@dataclass(frozen=True, eq=False)
class Folds:
    """The distinct complete rows of a family, and the weight that each fold holds out of each."""

    codes: Codes
    held: Floats

    @classmethod
    def of(cls, columns: Sequence[Codes], sizes: Sequence[int], weights: Floats) -> "Folds":
        """Merge the equal rows of coded columns."""
        from ._kernels import merge

        codes, most = np.array(columns), min(len(weights), math.prod(sizes))
        slots = np.zeros(2 << most.bit_length(), np.intp)
        firsts, held = np.empty(most, np.intp), np.zeros((most, FOLDS))
        count = merge(codes, weights, slots, np.empty(most, np.uint64), firsts, held)
        return cls(codes.take(firsts[:count], axis=1), held[:count])

    @cached_property
    def weights(self) -> Floats:
        """The whole weight of each row."""
        return self.held @ np.ones(FOLDS)

    @cached_property
    def total(self) -> float:
        """The weight of all the rows."""
        return float(self.weights.sum())

    @cached_property
    def kept(self) -> Floats:
        """The weight of each row that each fold learns from."""
        return self.weights[:, None] - self.held

    @cached_property
    def tests(self) -> tuple[Indices, Floats]:
        """The flat positions in `held` that have weight, and those weights."""
        places = self.held.ravel().nonzero()[0]
        return places, self.held.take(places)

    def score(self, densities: Floats) -> float:
        """The held-out log-likelihood, given each row's density in each lane."""
        places, weights = self.tests
        return float(np.einsum("n,n", np.log(densities.take(places)), weights))
