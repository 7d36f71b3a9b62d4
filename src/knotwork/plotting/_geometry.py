"""Boxes and the lines between them. Lengths are in pixels, with y downwards."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ._curves import Floats

Size = tuple[float, float]
Link = tuple[int, int]

ARROW = 9  # The length of an arrow's head.
_MARGIN = 14


class Route(NamedTuple):
    """A link's way from one box to the other."""

    curve: Floats  # A start, then three points for each cubic Bézier segment.
    tip: Floats  # Where its arrow ends, beyond the end of the curve.

    def head(self, thickness: float) -> Floats:
        """The corners of the arrow's head, for a line of this thickness."""
        base = self.curve[-1]
        along = (self.tip - base) / (math.dist(self.tip, base) or 1)
        across = along[::-1] * (1, -1) * (2.8 + 0.7 * thickness)
        return np.array([self.tip, base - along + across, base - along - across])

    def svg(self, thickness: float) -> tuple[str, str]:
        """The curve and the head as SVG paths."""
        start, *rest = (f"{x:.1f} {y:.1f}" for x, y in self.curve.tolist())
        corners = "L".join(f"{x:.1f} {y:.1f}" for x, y in self.head(thickness).tolist())
        return f"M{start}C{' '.join(rest)}", f"M{corners}Z"


class Layout(NamedTuple):
    """The size of a drawing, the top left corner of each box, and the route of each link."""

    width: float
    height: float
    corners: list[Size]
    routes: list[Route]


def framed(centres: Floats, sizes: Sequence[Size], routes: Sequence[Route]) -> Layout:
    """The layout of these boxes and routes, moved onto a page with a margin all round."""
    corners = centres - np.array(sizes) / 2
    everything = np.concatenate([corners, corners + sizes, *(route.curve for route in routes)])
    origin = everything.min(axis=0) - _MARGIN
    width, height = (everything.max(axis=0) + _MARGIN - origin).tolist()
    moved = [Route(curve - origin, tip - origin) for curve, tip in routes]
    return Layout(width, height, [(x, y) for x, y in (corners - origin).round().tolist()], moved)
