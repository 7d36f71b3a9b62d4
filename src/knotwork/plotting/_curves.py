"""Which part of a density to show, and its outline there."""

import numpy as np
from numpy.typing import NDArray

from ..factors import Density

Floats = NDArray[np.float64]


def span(*densities: Density) -> tuple[float, float]:
    """An interval that holds nearly all of each density. It runs on to a bound that is near."""
    lows, highs = zip(*(density.interval(0.996) for density in densities), strict=True)
    firsts, lasts = zip(*(density.support() for density in densities), strict=True)
    low, high = np.hstack(lows).min(), np.hstack(highs).max()
    first, last = np.hstack(firsts).min(), np.hstack(lasts).max()
    room = high - low
    return (
        float(first if low - first < 0.15 * room else low - 0.04 * room),
        float(last if last - high < 0.15 * room else high + 0.04 * room),
    )


def outline(density: Density, ends: tuple[float, float], cells: int = 400) -> tuple[Floats, Floats]:
    """Points, and the height at each: shaped (points,), or (points, rows) for a batch.

    A height is the mean over a narrow cell, so no spike can fall between two points.
    """
    edges = np.linspace(*ends, cells + 1)
    below = density.cdf(edges[:, None] if density.shape else edges)
    heights = np.diff(below, axis=0) * (cells / (ends[1] - ends[0]))
    points = np.concatenate([edges[:1], (edges[1:] + edges[:-1]) / 2, edges[-1:]])
    return points, np.concatenate([heights[:1], heights, heights[-1:]])
