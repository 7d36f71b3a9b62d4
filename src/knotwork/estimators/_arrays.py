"""Names for the types of arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Shorts = NDArray[np.int16]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

Columns = dict[str, NDArray[Any]]
"""Encoded columns by name: numbers with NaN for a gap, or state positions with -1."""
