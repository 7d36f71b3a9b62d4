"""Honest densities for rows that lack a feature which the training rows nearly always had.

No regressor can have learned what such a gap costs. So the row is completed from each of its
nearest training rows, and the densities of those completions are pooled.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..factors import Density
from ..variables import gaps_in
from ._base import Columns, Floats, Indices
from ._tree_kernels import Singles

_ENOUGH_GAPS = 20  # In a training column, for the regressors to learn what a gap there means.
_MOST_DONORS = 1000
_COMPLETIONS = 32
_UNTIED = 0.02  # The weight of a column that has no correlation with what is missing.
_BLOCK = 500


class Donors:
    """A sample of the training rows. `owners` names the feature behind each row of `ranks`."""

    def __init__(
        self,
        frame: pd.DataFrame,
        columns: Columns,
        ranks: Singles,
        owners: list[str],
        order: Indices,
    ):
        kept, self._owners = order[:_MOST_DONORS], owners
        self._names = [
            name for name, cells in columns.items() if gaps_in(cells).sum() < _ENOUGH_GAPS
        ]
        self._cells = frame[self._names].iloc[kept]
        self._units = ranks.max(axis=1, initial=1.0).astype(np.float64)
        self._places = ranks[:, kept] / self._units[:, None]
        self._count = min(_COMPLETIONS, len(kept))

    def density(
        self,
        frame: pd.DataFrame,
        columns: Columns,
        ranks: Singles,
        predict: Callable[[pd.DataFrame], Density],
    ) -> Density:
        """What `predict` gives for the frame, with the rows that have such gaps put right."""
        naive, gaps = predict(frame), {name: gaps_in(column) for name, column in columns.items()}
        needy = np.flatnonzero(np.any([gaps[name] for name in self._names], axis=0))
        if not len(needy):
            return naive
        weights, (shift, scale) = naive.weights.copy(), np.array(naive.placement)
        for start in range(0, len(needy), _BLOCK):
            rows = needy[start : start + _BLOCK]
            seen = ~np.column_stack([gaps[name][rows] for name in self._owners])
            donors = self._nearest(ranks[:, rows].T / self._units, seen).ravel()
            repeated = rows.repeat(self._count)
            completed = frame.iloc[repeated].reset_index(drop=True)
            for name in self._names:
                if (lacking := gaps[name][repeated]).any():
                    offered = self._cells[name].to_numpy(object)[donors]
                    cells = np.where(lacking, offered, completed[name].to_numpy(object))
                    completed[name] = pd.Series(cells).infer_objects()
            weights[rows], shift[rows], scale[rows] = _pooled(predict(completed), self._count)
        return Density(naive.name, naive.pieces, weights).moved(shift, scale)

    def _nearest(self, places: Floats, seen: NDArray[np.bool_]) -> Indices:
        """The closest donors in the columns that a row has, most of all those tied to its gaps."""
        centred = self._places - self._places.mean(axis=1, keepdims=True)
        centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-12)
        lacking = np.flatnonzero(~seen.all(axis=0))
        weights = seen * (~seen[:, lacking] @ (centred[lacking] @ centred.T) ** 2 + _UNTIED)
        # The weighted squared distance, less the row's own square.
        distances = weights @ self._places**2 - 2 * (weights * places) @ self._places
        return np.argsort(distances.round(9), axis=1, kind="stable")[:, : self._count]


def _pooled(batch: Density, count: int) -> tuple[Floats, Floats, Floats]:
    """The weights, shift and scale of the mixture of each `count` consecutive densities."""
    pieces, shape = batch.pieces, batch.weights.shape[1:]
    weights = batch.weights.reshape(-1, count, *shape).mean(axis=1)
    shifts, scales = (part.reshape(-1, count) for part in batch.placement)
    shift, scale = shifts[:, 0].copy(), scales[:, 0].copy()
    apart = (np.ptp(shifts, axis=1) > 0) | (np.ptp(scales, axis=1) > 0)
    if not apart.any():
        return weights, shift, scale

    # So few completions would leave holes between them. Each is widened by their usual spacing,
    # and they are drawn together to keep the variance.
    plain = Density(batch.name, pieces, batch.weights)[apart.repeat(count)]
    own_mean, own_std = plain.mean().reshape(-1, count), plain.std().reshape(-1, count)
    means, stds = shifts[apart] + scales[apart] * own_mean, scales[apart] * own_std
    centre, between = means.mean(axis=1), means.std(axis=1)
    ordered, step = np.sort(means, axis=1), max(count // 8, 1)
    width = np.median(ordered[:, step:] - ordered[:, :-step], axis=1).clip(max=between / 2)
    shrink = np.sqrt(1 - (width / np.where(between > 0, between, 1.0)) ** 2)
    means = centre[:, None] + (means - centre[:, None]) * shrink[:, None]
    widened = np.hypot(stds, width[:, None]) / own_std
    parts = plain.moved((means - widened * own_mean).ravel(), widened.ravel())

    # The shared pieces are stretched over the mixture, and each takes the mass that falls in it.
    typical = Density(batch.name, pieces, weights[apart])
    scale[apart] = np.hypot(np.sqrt(np.mean(stds**2, axis=1)), between) / typical.std()
    shift[apart] = centre - scale[apart] * typical.mean()
    inner = (shift[apart] + scale[apart] * pieces.edges[1:-1, None]).repeat(count, axis=1)
    below = parts.cdf(inner).reshape(len(inner), -1, count).mean(axis=2)
    masses = np.diff(below, axis=0, prepend=0.0, append=1.0).T.clip(1e-15)
    weights[apart] = masses[:, :, None] / shape[1]
    return weights, shift, scale
