"""De Boor's recurrence, which gives both values and Bernstein coefficients."""

import numpy as np
from numpy.typing import NDArray

from ..compiling import inner_kernel


@inner_kernel
def blossom(
    padded: NDArray[np.float64],
    intervals: NDArray[np.intp],
    points: NDArray[np.float64],
    out: NDArray[np.float64],
) -> None:
    """Set out[n] to the blossoms, at points[n], of the B-splines alive on intervals[n].

    `padded` repeats each outer knot `order` times. Level k of the recurrence uses points[n, k], or
    the one column that there is. Equal points give values; the two ends of a piece, s times the
    right one, give Bernstein coefficient s. Every term is non-negative.
    """
    order = out.shape[1]
    for n in range(len(intervals)):
        span = intervals[n] + order - 1
        out[n, 0] = 1.0
        for level in range(1, order):
            x = points[n, min(level, points.shape[1]) - 1]
            carried = 0.0
            for r in range(level):
                low, high = padded[span + r + 1 - level], padded[span + r + 1]
                share = out[n, r] / (high - low)
                out[n, r] = carried + (high - x) * share
                carried = (x - low) * share
            out[n, level] = carried


@inner_kernel
def count_passed(edges: NDArray[np.float64], x: NDArray[np.float64], out: NDArray[np.intp]) -> None:
    """Set how many of some increasing edges each point reaches.

    All points take each step of the binary search together. There is then no branch to mispredict.
    """
    for n in range(len(x)):
        out[n] = 0
    left = len(edges)
    while left:
        half = left // 2
        probe, jump = (half, half) if half else (0, 1)
        for n in range(len(x)):
            out[n] += jump * (edges[np.uint64(out[n] + probe)] <= x[n])
        left = left - half if half else 0
