"""The rows of a family, as the cells of its table that each of them touches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...memory import require_memory
from ._arrays import FOLDS, Band, Codes, Floats, Indices


class Rows:
    """The sparse design of a table of `shape`, from one band for each of its axes."""

    def __init__(self, shape: Sequence[int], bands: Sequence[Band]):
        self.shape = tuple(shape)
        count = len(bands[0][0])
        touched = math.prod(1 if values is None else values.shape[1] for _, values in bands)
        require_memory(16.0 * count * (touched + FOLDS), f"A fit to {count:,} rows")
        starts, offsets, product = np.zeros(count, np.intp), np.zeros(1, np.intp), None
        for size, (first, values) in zip(shape, bands, strict=True):
            starts *= size
            starts += first
            offsets = offsets * size
            if values is not None:
                offsets = (offsets[:, None] + np.arange(values.shape[1])).ravel()
                if product is not None:
                    values = np.einsum("na,nb->nab", product, values).reshape(count, len(offsets))
                product = values
        self._design = starts, offsets, np.ones((count, 1)) if product is None else product

    def expect(self, table: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's density, and the gradient of the log-likelihood, in each lane.

        The table times the gradient is the expected count of each cell.
        """
        from ._kernels import expect

        densities, gradient = np.empty(weights.shape), np.zeros(table.shape)
        lanes = (0,) * table.shape[-1]
        expect(lanes, table.ravel(), *self._design, weights, densities, gradient.ravel())
        return densities, gradient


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
        return float((np.log(densities.take(places)) * weights).sum())
