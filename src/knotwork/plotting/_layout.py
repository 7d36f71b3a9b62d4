"""The choice of a layout for boxes and links: the one that is easiest to read on a page."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from ..errors import TooLargeError
from ._geometry import ARROW, Layout, Link, Route, Size, framed
from ._graphviz import BACKWARDS, dot

MOST_BOXES, MOST_LINKS = 2_000, 5_000

_SHAPE = 1.5  # The width over the height of a page or a screen.
_SCREEN = 1100  # Nothing is gained by a page narrower than this.
_FEW = 80  # So few boxes are laid out in a moment, and more ways are worth trying.
_THREAD = 0.03  # A layout that fills less of its page than this shows as a mere line.

# Plain layers read best. They are folded only if they fill less than this share of a page, and
# folding makes them this many times better otherwise.
_FILLED, _FOLDING = 0.55, 1.15

# The time of a layered layout grows quickly with the number of layers that the links cross in all.
_THOROUGH, _LAYERED = 1_500, 6_000


def require_drawable(boxes: int, links: int = 0) -> None:
    """Refuse a graph that is too large to lay out, or to read."""
    if boxes > MOST_BOXES or links > MOST_LINKS:
        found = f"{boxes:,} nodes" if boxes > MOST_BOXES else "more links"
        raise TooLargeError(
            f"A picture holds up to {MOST_BOXES:,} nodes and {MOST_LINKS:,} links, and this graph "
            f"has {found}. Query the variables that you need, and plot those."
        )


def lay_out(
    sizes: Sequence[Size], links: Sequence[Link], arrows: bool = True, gap: float = 36
) -> Layout:
    """The layered layout that best fills a page. The links must form no directed cycle.

    A wide graph may have its leaves staggered, and a deep one its layers folded together. One that
    is too tangled or too wide for layers is set in a grid. `gap` is the space between layers.
    """
    require_drawable(len(sizes), len(links))
    layers = _layers(len(sizes), links)
    crossed = sum(layers[end] - layers[start] for start, end in links)
    if crossed > _LAYERED or not links:
        return _grid(sizes, links, layers, arrows, gap)
    options: dict[str, Any] = {"ranksep": gap / 72, "pack": 12}
    if crossed > _THOROUGH:
        options |= {"nslimit": 2, "nslimit1": 2, "mclimit": 0.3, "splines": "line"}

    def best(plans: Iterable[Sequence[int]], apart: float) -> Layout:
        layouts = (
            dot(sizes, links, lengths, arrows, rankdir=way, nodesep=apart / 72, **options)
            for lengths in dict.fromkeys(map(tuple, plans))
            for way in ("TB", "LR")
        )
        return min(layouts, key=_effort)

    plain = best([[1] * len(links), _staggered(links)], apart=18)
    chosen = plain
    if crossed <= _THOROUGH and _filled(plain) < _FILLED:
        plans = [_folded(links, layers, math.isqrt(max(layers) + 1), winding=True)]
        if len(sizes) <= _FEW:
            plans += [_folded(links, layers, n, by) for n in (1.3, 1.5, 2, 3) for by in (0, 1)]
        folded = best(plans, apart=gap)  # A link within a layer needs room to be seen.
        chosen = folded if _FOLDING * _effort(folded) < _effort(plain) else plain
    return chosen if _filled(chosen) > _THREAD else _grid(sizes, links, layers, arrows, gap)


def _filled(layout: Layout) -> float:
    return layout.width * layout.height * _SHAPE / _page_width(layout) ** 2


def _page_width(layout: Layout) -> float:
    """The width of the smallest page that holds a layout."""
    return max(layout.width, _SHAPE * layout.height)


def _effort(layout: Layout) -> float:
    """How hard a layout is to read: by how much it must shrink, and by the length of its lines."""
    page = _page_width(layout)
    ink = sum(np.hypot(*np.diff(route.curve, axis=0).T).sum() for route in layout.routes)
    return float(max(page, _SCREEN) * (page + ink) ** 0.5)


def _layers(count: int, links: Sequence[Link]) -> list[int]:
    """Each box's depth below its parents. One with no parents lies just above its first child."""
    parents: dict[int, list[int]] = {box: [] for box in range(count)}
    for start, end in links:
        parents[end].append(start)
    layers = [0] * count
    for box in TopologicalSorter(parents).static_order():
        layers[box] = max((layers[parent] + 1 for parent in parents[box]), default=0)
    for start, end in sorted(links, key=lambda link: -layers[link[1]]):
        if not parents[start]:
            layers[start] = layers[end] - 1
    return layers


def _folded(
    links: Sequence[Link],
    layers: Sequence[int],
    folds: float,
    shift: int = 0,
    winding: bool = False,
) -> list[int]:
    """The least layers that each link spans, if so many layers of a deep graph become one.

    With `winding`, every other layer runs backwards, so that a long chain goes to and fro.
    """
    merged = [(layer + shift) // folds for layer in layers]
    within = [BACKWARDS if winding and layer % 2 else 0 for layer in merged]
    return [1 if merged[end] > merged[start] else within[start] for start, end in links]


def _staggered(links: Sequence[Link]) -> list[int]:
    """The least layers that each link spans, so that a wide fan of leaves takes several rows."""
    starts, ends = Counter(start for start, _ in links), Counter(end for _, end in links)
    fans = defaultdict(list)
    for place, (start, end) in enumerate(links):
        if end not in starts:
            fans[start, "below"].append(place)
        elif start not in ends and starts[start] == 1:
            fans[end, "above"].append(place)
    lengths = [1] * len(links)
    for fan in fans.values():
        rows = min(len(fan) // 4, 2 * math.isqrt(len(fan)), _THOROUGH // len(links))
        for place, length in zip(fan, itertools.cycle(range(1, rows + 1)), strict=False):
            lengths[place] = length
    return lengths


def _grid(
    sizes: Sequence[Size], links: Sequence[Link], layers: Sequence[int], arrows: bool, gap: float
) -> Layout:
    """The boxes in rows, layer after layer, joined by straight lines."""
    halves = np.array(sizes) / 2
    cell = 2 * halves.max(axis=0) + gap
    columns = math.ceil(math.sqrt(len(sizes) * _SHAPE * cell[1] / cell[0]))
    places = np.argsort(layers, kind="stable").argsort()
    centres = np.column_stack([places % columns, places // columns]) * cell
    routes = []
    for start, end in links:
        way = centres[end] - centres[start]
        way /= np.hypot(*way)
        tail = centres[start] + way / np.abs(way / halves[start]).max()
        tip = centres[end] - way / np.abs(way / halves[end]).max()
        routes.append(Route(np.linspace(tail, tip - arrows * ARROW * way, 4), tip))
    return framed(centres, sizes, routes)
