"""The array types of this package, and the layout of its tables.

While it is fitted, a table has the child's axis first, then the parents', and last one lane for
each fold of the cross-validation. Sums over the child and over the lanes then both vectorise.
Its passes are bound by memory, and single precision halves them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Lanes = NDArray[np.float32]
Indices = NDArray[np.intp]
Codes = NDArray[np.int32]
Column = NDArray[Any]
Band = tuple[Column, Floats | None]
"""Each row's first function on an axis, and the values from there on; None for a state."""

FOLDS = 4


def child_first(table: Floats) -> Lanes:
    """A conditional's table in the layout for fitting, with one lane."""
    return np.ascontiguousarray(np.moveaxis(table, -1, 0), np.float32)[..., None]


def child_last(table: Floats | Lanes) -> Floats:
    """The mean of the lanes, in the layout of a conditional's table."""
    lanes = table.shape[-1]
    sums = (table.reshape(-1, lanes) @ np.ones(lanes, table.dtype)).reshape(len(table), -1)
    rows = sums.T.astype(np.float64, order="C")
    rows /= rows.sum(axis=1, keepdims=True)
    return rows.reshape(*table.shape[1:-1], len(table))
