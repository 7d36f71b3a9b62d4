"""The inner loop of sampling from a network's own tables."""

import numpy as np

from ..compiling import inner_kernel
from ._layout import Codes, Floats


@inner_kernel
def pick(cumulative: Floats, rows: Codes, uniforms: Floats, out: Codes) -> None:
    """Set out[n] to the column that uniforms[n] falls in, on row rows[n]. Each row ends at 1."""
    columns = cumulative.shape[1]
    for n in range(len(out)):
        row, uniform = np.uint64(rows[n]), uniforms[n]
        found, span = 0, columns
        while span > 1:  # A binary search with no branch on the data, which would be a coin toss.
            half = span >> 1
            found += half * (cumulative[row, np.uint64(found + half - 1)] <= uniform)
            span -= half
        out[n] = found
