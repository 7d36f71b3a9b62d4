"""Where the knots and the tails of a column go."""

import heapq
import itertools
import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import KnotworkError
from ...variables import Continuous
from ._arrays import Floats

# Values differ only by rounding error if they are this near for their size. In a column with a
# large offset, they must also be near for its spread, or within a few of the last bits.
_NOISE, _NOISE_IN_SPREAD, _LAST_BITS = 1e-11, 1e-9, 1e-15
_FAR = 12.0  # A gap of so many times the spread of the values before it sets outliers apart.
_FENCE = (-0.5, 0.5, -1.5, 1.5)  # In steps from a spike: a quadratic needs three intervals.
_MOST_POINTS = 5000  # Knots are placed among about so many of a longer column's values.
_NEAR_END = 0.01  # Knots crowd no further toward an end within this share of the range.


@dataclass(frozen=True, eq=False)
class Values:
    """The distinct values of a column in order, and their weights."""

    points: Floats
    weights: Floats

    @classmethod
    def of(cls, name: str, column: Floats, weights: Floats | None) -> "Values":
        """Tally a column. Gaps, and rows without weight, are left out."""
        present = ~np.isnan(column) if weights is None else ~np.isnan(column) & (weights > 0)
        points = column[present]
        if not len(points):
            raise KnotworkError(f"{name!r} has no values to fit.")
        if weights is None:
            points.sort()
        else:
            order = points.argsort()
            points, weights = points[order], weights[present][order]
        if max(-points[0], points[-1]) > 1e150:
            raise KnotworkError(f"{name!r} has values beyond 1e150. Use larger units for it.")
        sizes, spread = np.abs(points[1:]), points[-1] - points[0]
        noise = np.clip(_NOISE_IN_SPREAD * spread, _LAST_BITS * sizes, _NOISE * sizes)
        apart = points[1:] - points[:-1] > np.maximum(noise, 1e-150)
        starts = np.concatenate([[True], apart, [True]]).nonzero()[0]
        if len(starts) < 3:
            raise KnotworkError(
                f"{name!r} is {points[0]:g} in every row, so it has no density. Leave it out, or "
                "make it discrete."
            )
        totals = (
            starts[1:] - starts[:-1] if weights is None else np.add.reduceat(weights, starts[:-1])
        )
        points = np.append(points[starts[:-2]], points[-1])  # Both extremes are kept exactly.
        return cls(points, totals.astype(np.float64))

    @cached_property
    def resolution(self) -> float:
        """The step that the values are rounded to."""
        gaps = self.points[1:] - self.points[:-1]
        gaps.partition(len(gaps) // 8)
        # Beside a spike there may be so few other values that their gaps say little.
        most = (self.points[-1] - self.points[0]) / 16 if len(self.spikes) else math.inf
        return float(min(gaps[len(gaps) // 8], most))

    def end(self, variable: Continuous, side: int) -> tuple[float, float]:
        """The outer knot below (side 0) or above (side 1), and the scale of a tail there.

        The knot lies just past the last value that is no far outlier, or on a bound that is near.
        """
        sign = 1 if side else -1
        count = len(self.points)
        inward = self.points[::-sign][: max(count // 2 + 1, 2)]
        inward = sign * inward
        suspects = min(max(count // 50, 2), (len(inward) - 2) // 2, 1000)
        gaps = inward[:suspects] - inward[1 : suspects + 1]
        far = (gaps > _FAR * (inward[1 : suspects + 1] - inward[-1])).nonzero()[0]
        skipped = far[-1] + 1 if len(far) else 0
        # The tail's mean is half its scale, and is matched to the excess of the last few values.
        last = inward[skipped : skipped + 2 + min(math.isqrt(count), 8)]
        scale = 2 * float(last[:-1].sum() / (len(last) - 1) - last[-1])
        knot = float(last[0]) + max(self.resolution / 2, scale / 16)
        bound = sign * variable.bounds[side]
        return sign * (bound if bound - knot < scale / 2 else knot), scale

    @cached_property
    def spikes(self) -> Floats:
        """The values that hold far more weight than their neighbours, the heaviest first."""
        weights = self.weights
        heavy = (weights >= max(4.0, weights.sum() / 40)).nonzero()[0]
        found = []
        for at in heavy[np.argsort(-weights[heavy], kind="stable")]:
            around = np.sort(np.append(weights[max(at - 4, 0) : at], weights[at + 1 : at + 5]))
            usual = around[max(len(around) - 2, 0)]
            if weights[at] > 3 * usual + 4 * math.sqrt(usual):
                found.append(self.points[at])
        return np.array(found)

    def heaping(self) -> float:
        """How many times more the counts of a coarsely rounded column vary than chance allows.

        People favour some last digits. That is noise of measuring, and no shape worth following.
        """
        if not 20 < len(self.weights) < 250:
            return 1.0
        bends = np.square(np.diff(2 * np.sqrt(self.weights), 2)) / 6
        return max(float(np.median(bends)) / 0.455, 1.0)

    def ladder(self, low: float, high: float, intervals: int) -> list[float]:
        """Up to `intervals + 1` knots, of which any first few make a good set by themselves.

        After the ends and a fence round each spike, the interval with the most weight times width
        is cut near its median, again and again. Its width counts against its distance from the
        nearer end, since a quantity's errors often shrink with its size. No cut comes nearer a
        knot than the resolution.
        """
        # Any nearer, and two knots would be one place on the scale from `low` to `high`.
        knots, step = [low, high], max(self.resolution, 1e-13 * (high - low))
        for spike in self.spikes:
            for offset in _FENCE:
                knot = float(spike + offset * step)
                if low < knot < high and min(abs(knot - k) for k in knots) > 0.49 * step:
                    knots.append(knot)
        cutter = _Cutter(self, low, high, step)
        queue = [cutter.entry(*ends) for ends in itertools.pairwise(sorted(knots))]
        heapq.heapify(queue)
        while queue and len(knots) <= intervals:
            _, start, end, first, last = heapq.heappop(queue)
            if (cut := cutter.cut(start, end, first, last)) is not None:
                knots.append(cut)
                heapq.heappush(queue, cutter.entry(start, cut))
                heapq.heappush(queue, cutter.entry(cut, end))
        return knots[: intervals + 1]


class _Cutter:
    """Which interval between `low` and `high` to cut next, and where.

    It works on lists, as single numbers are slow to take from arrays.
    """

    def __init__(self, values: Values, low: float, high: float, step: float):
        stride = max(len(values.points) // _MOST_POINTS, 1)
        weights = np.add.reduceat(values.weights, np.arange(0, len(values.points), stride))
        self._points: list[float] = values.points[::stride].tolist()
        self._below: list[float] = [0.0, *weights.cumsum().tolist()]
        self._low, self._high, self._step = low, high, step

    def entry(self, start: float, end: float) -> tuple[float, float, float, int, int]:
        """An interval's place in the queue, its ends, and the range of the points that it holds."""
        first, last = bisect_left(self._points, start), bisect_left(self._points, end)
        inward = min(end - self._low, self._high - start) + _NEAR_END * (self._high - self._low)
        need = (self._below[last] - self._below[first]) * ((end - start) / inward)
        # Rounded, so that a change of units breaks no tie.
        return -round(math.log(need + 1e-300), 6), start, end, first, last

    def cut(self, start: float, end: float, first: int, last: int) -> float | None:
        """The place to cut an interval, clear of its values, or None if it is too small."""
        points, below, step = self._points, self._below, self._step
        if last - first < 2 or end - start < 1.49 * step:
            return None
        half, fifth = (below[first] + below[last]) / 2, (below[last] - below[first]) / 5
        least, median, most = (
            points[bisect_left(below, weight, first + 1, last) - 1]
            for weight in (below[first] + fifth, half, below[last] - fifth)
        )
        # From the median toward the middle, as far as leaves a fifth of the weight on either side.
        cut = min(max(0.499 * median + 0.501 * (start + end) / 2, least), most)
        above = bisect_left(points, cut - step / 1000, first + 1, last - 1)
        under, over = points[above - 1], points[above]
        if over - under < 1.01 * step:
            cut = (under + over) / 2
        else:
            cut = min(max(cut, under + step / 2), over - step / 2)
        return cut if min(cut - start, end - cut) > 0.49 * step else None


def filled(ladder: list[float], count: int) -> list[float]:
    """A ladder of exactly `count` knots. Where the data give too few, wide gaps are halved."""
    ordered, ladder = sorted(ladder), list(ladder)
    while len(ladder) < count:
        widest = int(np.diff(ordered).argmax())
        ladder.append((ordered[widest] + ordered[widest + 1]) / 2)
        ordered.insert(widest + 1, ladder[-1])
    return ladder
