"""A first guess at a conditional: one shape, moved and stretched by the parents."""

import numpy as np

from ._arrays import FOLDS, Floats
from ._regression import Regression
from ._rows import Folds

_REACH = 3.0
_STEPS = 96
_GRID = (np.arange(_STEPS) + 0.5) / _STEPS * 2 - 1
_RESIDUALS = _REACH * _GRID / (1 - np.abs(_GRID))
P = dict(df=8.0, prior=6.0, bw=0.4, blur=1.0)


class Trend:
    """The mean and scale of a target as smooth functions of the parents, and what is left over."""

    def __init__(self, regression: Regression, columns: Floats, target: Floats, folds: Folds):
        weights, rows = folds.weights, folds.total
        self.mean, used = regression.fit(target)
        # Residuals are widened to the size of the errors on new rows.
        residuals = (target - columns @ self.mean) * ((rows + 1) / max(rows + 1 - used, 1.0))
        sizes = np.abs(residuals) + 1e-6
        self.typical = float((sizes * weights).sum() / rows)
        sizes /= self.typical
        rough, _ = regression.fit(np.log(sizes + 0.2))
        logs = columns @ rough
        ratios = sizes * np.exp(-logs)
        level = (ratios * weights).sum() / rows
        self.scale, more = regression.fit(logs + np.log(level) + np.minimum(ratios / level, 6) - 1)
        logs = columns @ self.scale
        self.range = logs.min() - 0.2, logs.max() + 0.5
        self.residuals = residuals * np.exp(-logs) / (1.25 * self.typical)
        self.parameters = used + more
        self._folds = folds

    def at(self, columns: Floats) -> tuple[Floats, Floats]:
        """The mean and the scale in each row of a design."""
        logs = np.clip(columns @ self.scale, *self.range)
        return columns @ self.mean, 1.25 * self.typical * np.exp(logs)

    def shape(self) -> Floats:
        """Each fold's distribution function of the residuals: Student's, bent toward the data."""
        folds, df = self._folds, P["df"]
        base = (1 + _RESIDUALS**2 / (df - 1.1)) ** (-(df + 1) / 2) / (1 - np.abs(_GRID)) ** 2
        base /= base.sum()
        steps = ((self.residuals / (np.abs(self.residuals) + _REACH) + 1) * (_STEPS / 2)).astype(
            np.intp
        )
        cells = np.minimum(steps, _STEPS - 1)[:, None] * FOLDS + np.arange(FOLDS)
        counts = np.bincount(cells.ravel(), folds.kept.ravel(), _STEPS * FOLDS).reshape(-1, FOLDS)
        width = P["bw"] * (folds.total + 1) ** -0.2 * 0.6
        kernel = np.exp(-np.square((_GRID[:, None] - _GRID) / width) / 2)
        expected = (kernel @ base)[:, None] * counts.sum(axis=0)
        masses = base[:, None] * (kernel @ counts + P["prior"]) / (expected + P["prior"])
        masses += (0.5 / (folds.total + 1)) * (1 - np.abs(_GRID))[:, None] * (2 / _STEPS)
        shape = np.zeros((_STEPS + 1, FOLDS))
        np.cumsum(masses, axis=0, out=shape[1:])
        return np.asarray(shape / shape[-1])

    def table(
        self, columns: Floats, shape: tuple[int, ...], smooth: list[int], edges: Floats
    ) -> Floats:
        """The table whose rows have this design, and whose child's functions have these edges.

        The bases blur whatever they are given, on the child's axis and the `smooth` parents', so
        the scale is narrowed by as much.
        """
        from ._kernels import spread

        means, scales = self.at(columns)
        widths = edges[1:] - edges[:-1]
        blur = np.square(np.interp(means, edges[:-1] + widths / 2, widths)) / 3
        grid = means.reshape(shape[1:])
        for axis in smooth:
            at = np.arange(grid.shape[axis])
            rise = grid.take(at + 1, axis, mode="clip") - grid.take(at - 1, axis, mode="clip")
            blur += np.square(rise).ravel() / 24
        scales = np.sqrt(np.maximum(np.square(scales) - P["blur"] * blur, np.square(scales) / 6))
        edges = np.append(edges[:-1], 1e100)
        table = np.empty((shape[0], len(means), FOLDS))
        spread(edges, means, scales, self.shape(), _REACH, table)
        return table.reshape(*shape, FOLDS)
