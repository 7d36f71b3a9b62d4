"""Where boxes and the lines between them go, by the Graphviz that pygraphviz's wheels carry.

Lengths are in pixels, with y downwards. Graphviz sees numbers only, never a user's text.
"""

import itertools
import math
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from ..errors import TooLargeError
from ._curves import Floats

MOST_BOXES, MOST_LINKS = 2_000, 5_000

Size = tuple[float, float]
Link = tuple[int, int]

_MARGIN = 14
_SHAPE = 1.5  # The width over the height of a page or a screen.
_SCREEN = 1100  # Nothing is gained by a page narrower than this.
# Plain layers read best. They are folded only if they fill less than this share of a page, and
# folding makes them this many times better otherwise.
_FILLED, _FOLDING = 0.55, 1.15
_FEW = 60  # So few boxes are laid out in a moment, and more ways are worth trying.
_ARROW = 9  # The length of an arrow's head.

# The time of a layered layout grows quickly with the number of layers that the links cross in all.
_THOROUGH, _LAYERED = 1_500, 12_000

_GRAPHVIZ = threading.Lock()  # It keeps global state.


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

    A wide graph may have its leaves staggered, and a deep one its layers folded together. `gap` is
    the space between layers.
    """
    require_drawable(len(sizes), len(links))
    layers = _layers(len(sizes), links)
    crossed = sum(layers[end] - layers[start] for start, end in links)
    single = [1] * len(links)
    if crossed > _LAYERED:
        return _run("neato", sizes, links, single, arrows, overlap="false", sep="+14", maxiter=60)
    options: dict[str, Any] = {"ranksep": gap / 72, "pack": 12}
    if crossed > _THOROUGH:
        options |= {"nslimit": 2, "nslimit1": 2, "mclimit": 0.3, "splines": "line"}

    def best(plans: Iterable[Sequence[int]], apart: float) -> Layout:
        layouts = (
            _run("dot", sizes, links, lengths, arrows, rankdir=way, nodesep=apart / 72, **options)
            for lengths in dict.fromkeys(map(tuple, plans))
            for way in ("TB", "LR")
        )
        return min(layouts, key=_effort)

    plain = best([single, _staggered(links)], apart=18)
    page = _page_width(plain)
    if crossed > _THOROUGH or plain.width * plain.height > _FILLED * page**2 / _SHAPE:
        return plain
    folds = (1.3, 1.5, 2, 3, max(math.sqrt(max(layers)), 1))
    shifts = (0, 1) if len(sizes) <= _FEW else (0,)
    # A link within a layer needs room to be seen.
    folded = best((_folded(links, layers, n, shift) for n in folds for shift in shifts), apart=gap)
    return folded if _FOLDING * _effort(folded) < _effort(plain) else plain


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


def _folded(links: Sequence[Link], layers: Sequence[int], folds: float, shift: int) -> list[int]:
    """The least layers that each link spans, if so many layers of a deep graph become one."""
    merged = [(layer + shift) // folds for layer in layers]
    return [int(merged[end] > merged[start]) for start, end in links]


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
        rows = round(math.sqrt(len(fan) / 2))
        for place, length in zip(fan, itertools.cycle(range(1, rows + 1)), strict=False):
            lengths[place] = length
    return lengths


def _run(
    program: str,
    sizes: Sequence[Size],
    links: Sequence[Link],
    lengths: Sequence[int],
    arrows: bool,
    **options: Any,
) -> Layout:
    from pygraphviz import AGraph

    with _GRAPHVIZ:
        graph = AGraph(directed=True, strict=False, **options)
        graph.node_attr.update(shape="box", fixedsize="true", label="")
        graph.edge_attr.update(arrowsize=_ARROW / 10, dir="forward" if arrows else "none")
        for box, (width, height) in enumerate(sizes):
            graph.add_node(box, width=width / 72, height=height / 72)
        for link, length in zip(links, lengths, strict=True):
            graph.add_edge(*link, minlen=length)
        graph.layout(program)
        centres = _points(graph.get_node(box).attr["pos"] for box in range(len(sizes)))
        splines = [graph.get_edge(*link).attr["pos"].split() for link in links]
        graph.close()
    # A spline with an arrow starts with its tip, as "e,x,y".
    curves = [_points(spline[arrows:]) for spline in splines]
    tips = _points(spline[0][2:] if arrows else spline[-1] for spline in splines)
    corners = centres - np.array(sizes) / 2
    everything = np.concatenate([corners, corners + sizes, *curves])
    origin = everything.min(axis=0) - _MARGIN
    width, height = (everything.max(axis=0) + _MARGIN - origin).tolist()
    routes = [Route(curve - origin, tip - origin) for curve, tip in zip(curves, tips, strict=True)]
    return Layout(width, height, [(x, y) for x, y in (corners - origin).round().tolist()], routes)


def _points(texts: Iterable[str]) -> Floats:
    return np.array([text.split(",") for text in texts], dtype=np.float64).reshape(-1, 2) * (1, -1)
