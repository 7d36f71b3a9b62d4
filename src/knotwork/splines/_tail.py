"""The fixed shape that carries a density beyond an outer knot."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

POWER = 4.0
"""The smallest whole power that leaves the variance finite."""


@dataclass(frozen=True)
class Tail:
    """The shape (1 + d / scale) ** -4, at a distance d beyond `knot` on one side of it.

    Its methods take points, or pairs of points, on that side. They work in logarithms, so that
    the shape is not zero at any finite point.

    >>> float(np.exp(Tail(knot=1.0, scale=3.0).log_area(1.0, np.inf)).round(12))
    1.0
    """

    knot: float
    scale: float

    def _log_stretch(self, x: ArrayLike) -> NDArray[np.float64]:
        with np.errstate(divide="ignore"):
            log_distance = np.log(np.abs(np.subtract(x, self.knot))) - np.log(self.scale)
        return np.asarray(np.logaddexp(0.0, log_distance))

    def log_shape(self, x: ArrayLike) -> NDArray[np.float64]:
        """The logarithm of the shape, which is 1 at the knot."""
        return -POWER * self._log_stretch(x)

    def log_area(self, start: ArrayLike, end: ArrayLike) -> NDArray[np.float64]:
        """The logarithm of the area between two points, in either order."""
        near = np.minimum(self._log_stretch(start), self._log_stretch(end))
        with np.errstate(divide="ignore", invalid="ignore"):
            # From the width, and not as a difference of two areas, which would cancel.
            log_width = np.log(np.abs(np.subtract(end, start))) - np.log(self.scale)
            kept = -np.expm1((1 - POWER) * np.logaddexp(0.0, log_width - near))
            log_area = np.log(self.scale / (POWER - 1)) + (1 - POWER) * near + np.log(kept)
        return np.where(np.equal(start, end), -np.inf, log_area)
