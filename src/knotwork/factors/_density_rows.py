"""The arithmetic behind `Density`, on flat arrays of points that each name their row."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..splines import Pieces
from . import _density_kernels as kernels
from ._density_kernels import Floats, Indices


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous, read-only view: the one array type for which the kernels are compiled."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


class DensityRows:
    """Kernels do the polynomial pieces, and the closed forms of `Tail` then overwrite the rest."""

    def __init__(self, pieces: Pieces, weights: Floats, log_weights: Floats | None):
        shape = weights.shape[-2:]
        self.pieces, self.order = pieces, shape[1]
        self.edges = _frozen(pieces.edges.astype(np.float64))
        self.weights = _frozen(weights.reshape(-1, *shape))
        logs = np.empty(0) if log_weights is None else log_weights
        self.log_weights = _frozen(logs.reshape(-1, *shape))

    @cached_property
    def masses(self) -> Floats:
        """Shaped (rows, pieces)."""
        totals: Floats = self.weights.reshape(-1, self.order) @ np.ones(self.order)
        return totals.reshape(self.weights.shape[:2])

    @cached_property
    def _passed_from_below(self) -> Floats:
        return _running_totals(self.masses)

    @cached_property
    def _passed_from_above(self) -> Floats:
        return _running_totals(self.masses[:, ::-1])

    def _passed(self, upper: bool) -> Floats:
        return self._passed_from_above if upper else self._passed_from_below

    def _log_masses(self, rows: Indices | slice, piece: int) -> Floats:
        if len(self.log_weights):
            return np.asarray(np.logaddexp.reduce(self.log_weights[rows, piece], axis=-1))
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.weights[rows, piece].sum(axis=-1)))

    def log_densities(self, rows: Indices, x: Floats) -> Floats:
        """The log-density of row `rows[n]` at `x[n]`."""
        pieces, out = self.pieces.locate(x), np.empty(len(x))
        kernels.log_densities(
            self.edges, self.weights, self.log_weights, rows, pieces, x, np.empty(self.order), out
        )
        for piece, tail in self.pieces.tails:
            low, high = self.edges[piece : piece + 2]
            inside = np.flatnonzero((pieces == piece) & (x >= low) & (x <= high))
            if len(inside):
                log_shape = tail.log_shape(x[inside]) - tail.log_area(low, high)
                out[inside] = self._log_masses(rows[inside], piece) + log_shape
        return out

    def areas(self, rows: Indices, x: Floats, upper: bool) -> Floats:
        """The mass below each point, or above it, added up from that end."""
        x = np.clip(x, self.edges[0], self.edges[-1])
        pieces, out = self.pieces.locate(x), np.empty(len(x))
        scratch = np.empty(self.order + 1)
        kernels.areas(self.edges, self.weights, rows, pieces, x, upper, scratch, out)
        for piece, tail in self.pieces.tails:
            inside = np.flatnonzero(pieces == piece)
            if len(inside):
                log_area = tail.log_area(x[inside], self.edges[piece + upper])
                share = np.exp(log_area - tail.log_area(*self.pieces.tail_ends(piece)))
                out[inside] = self.masses[rows[inside], piece] * share
        passed = self._passed(upper)
        out += passed[rows, len(self.pieces) - 1 - pieces if upper else pieces]
        out /= passed[rows, -1]  # This is 1 but for rounding, and makes the far end exactly 1.
        out[x == self.edges[0 if upper else -1]] = 1.0
        return np.minimum(out, 1.0, out=out)

    def quantiles(self, rows: Indices, q: Floats, upper: bool) -> Floats:
        """The points with mass `q` below them, or above; each is found from the nearer end."""
        out = np.full(len(q), np.nan)
        for end, mass, chosen in ((upper, q, q <= 0.5), (not upper, 1 - q, q > 0.5)):
            inside, outermost = np.flatnonzero(chosen & (mass > 0)), np.flatnonzero(mass == 0)
            if len(inside):
                out[inside] = self._quantiles_from(end, rows[inside], mass[inside])
            if len(outermost):
                out[outermost] = self.support[end][rows[outermost]]
        return out

    def _quantiles_from(self, upper: bool, rows: Indices, mass: Floats) -> Floats:
        pieces, shares, out = np.empty_like(rows), np.empty_like(mass), np.empty_like(mass)
        passed, scratch = self._passed(upper), np.empty(self.order + 1)
        kernels.quantiles(
            self.edges, self.weights, passed, rows, mass, upper, scratch, pieces, shares, out
        )
        for piece, tail in self.pieces.tails:
            inside = np.flatnonzero(pieces == piece)
            near, far = self.pieces.tail_ends(piece)
            if len(inside) and near != far:
                sides = shares[inside], 1 - shares[inside]
                out[inside] = tail.quantile(
                    near, far, *sides[:: -1 if (far > near) == upper else 1]
                )
        return out

    @cached_property
    def support(self) -> tuple[Floats, Floats]:
        """The outer edges of the pieces that have any mass."""
        logs = self.log_weights
        alive = logs.max(axis=2) > -np.inf if len(logs) else self.masses > 0
        return self.edges[alive.argmax(axis=1)], self.edges[::-1][alive[:, ::-1].argmax(axis=1)]

    def deviations(self) -> Floats:
        """The standard deviation of each row."""
        moments, out = self.pieces.moments(self.order), np.empty(len(self.weights))
        means = self.weights.reshape(-1, moments.shape[1]) @ moments[0]
        kernels.deviations(self.weights, moments, means, out)
        return out

    def peaks(self) -> Floats:
        """The highest point of each row."""
        polynomial = self.edges[1:] > self.edges[:-1]
        polynomial[[piece for piece, _ in self.pieces.tails]] = False
        out, heights = np.full(len(self.weights), np.nan), np.zeros(len(self.weights))
        if polynomial.any():
            first, last = np.flatnonzero(polynomial)[[0, -1]]
            stack = np.empty((kernels.DEEPEST + 3, self.order + 2))
            kernels.peaks(self.edges, self.weights, first, last, stack, heights, out)
        with np.errstate(divide="ignore"):
            heights = np.log(heights)
        for piece, tail in self.pieces.tails:
            near, far = self.pieces.tail_ends(piece)
            if near != far:
                log_shape = tail.log_shape(near) - tail.log_area(near, far)
                height = self._log_masses(slice(None), piece) + log_shape
                # The knot itself belongs to the polynomial, if there is one.
                out[height > heights + 1e-12] = (
                    np.nextafter(near, far) if polynomial.any() else near
                )
                heights = np.maximum(heights, height)
        return out


def _running_totals(masses: Floats) -> Floats:
    totals = np.zeros((len(masses), masses.shape[1] + 1))
    np.cumsum(masses, axis=1, out=totals[:, 1:])
    return totals
