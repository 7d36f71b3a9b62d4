"""Products of one function from each axis of a table."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

AxisBand = tuple[NDArray[Any], NDArray[np.float64] | None]
"""A band, or for a discrete axis each point's state and None."""


class Touched(NamedTuple):
    """Point n touches the cells `starts[n] + offsets` of a flattened table, by `shares[:, n]`."""

    starts: NDArray[np.intp]
    offsets: NDArray[np.intp]
    shares: NDArray[np.float64]


def touched_cells(shape: Sequence[int], bands: Sequence[AxisBand], points: int) -> Touched:
    """The tensor product of one band for each axis of a table.

    >>> states, hats = (np.array([1]), None), (np.array([0]), np.array([[0.25, 0.75]]))
    >>> touched_cells((2, 3), [states, hats], 1)[:2]
    (array([3]), array([0, 1]))
    """
    offsets, shares = [0], None
    starts = np.zeros(points, np.intp)
    for axis, (first, values) in enumerate(bands):
        stride = math.prod(shape[axis + 1 :])
        starts += first * np.intp(stride) if stride > 1 else first
        if values is not None:
            offsets = [offset + r * stride for offset in offsets for r in range(values.shape[1])]
            values = np.ascontiguousarray(values.T)
            shares = values if shares is None else shares[:, None] * values
            shares = shares.reshape(len(offsets), points)
    return Touched(starts, np.array(offsets), np.ones((1, points)) if shares is None else shares)
