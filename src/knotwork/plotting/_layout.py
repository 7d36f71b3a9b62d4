"""Which of Graphviz's layouts of some boxes and links is the easiest to read on a page."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import TooLargeError
from ._geometry import Layout, Link, Size
from ._graphviz import in_grid, in_layers
from ._layers import Plan, depths, plans

MOST_BOXES, MOST_LINKS = 2_000, 5_000

_SHAPE = 1.5  # The width over the height of a page or a screen.
_SCREEN = 1100  # Nothing is gained by a page narrower than this.
_THREAD = 25  # A drawing so many times longer than it is wide shows as a mere line.

# A layered layout's time grows quickly with the layers that its links span in all: its work.
_MOST_SPANNED = 6_000
_WORK, _WORK_OF_A_RUN = 1_300, 50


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
    """The layout that best fills a page. The links must form no directed cycle.

    A wide graph may have its layers split, and a deep one may have them merged. One that is too
    tangled or too wide for layers is set in a grid. `gap` is the space between layers.
    """
    require_drawable(len(sizes), len(links))
    layers = depths(len(sizes), links)
    if chosen := _worth_trying(sizes, links, layers, gap):
        layouts = [(in_layers(sizes, links, plan, arrows, gap), plan) for plan in chosen]
        return min(layouts, key=lambda tried: _effort(tried[0]) * _handicap(tried[1]))[0]
    width, height = np.mean(sizes, axis=0) + gap
    columns = math.ceil(math.sqrt(len(sizes) * _SHAPE * height / width))
    return in_grid(sizes, links, layers, columns, arrows, gap)


def _worth_trying(
    sizes: Sequence[Size], links: Sequence[Link], layers: list[int], gap: float
) -> list[Plan]:
    """The plans that promise the smallest page, as many as can be laid out in a moment."""
    ranked: list[tuple[float, int, Plan]] = []
    for plan in plans(layers, links) if links else ():
        extent, spanned = plan.extent(sizes, links, gap), sum(plan.spans(links))
        if spanned <= _MOST_SPANNED / (1 if plan.plain else 2) and (
            max(extent) < _THREAD * min(extent) or max(extent) < _SCREEN
        ):
            ranked.append((max(_page_width(*extent), _SCREEN) * _handicap(plan), spanned, plan))
    ranked.sort()
    ranked[1:] = sorted(ranked[1:], key=lambda entry: not entry[2].plain)  # Promises can mislead.
    chosen, left = list[Plan](), _WORK
    for _, spanned, plan in ranked:
        left -= _WORK_OF_A_RUN + max(spanned, len(links))
        if plan not in chosen and (left > 0 or not chosen):
            chosen.append(plan)
    return chosen


def _handicap(plan: Plan) -> float:
    """Plain layers read best, so another plan must be clearly better otherwise."""
    return 1.0 if plan.plain else 1.15


def _page_width(width: float, height: float) -> float:
    """The width of the smallest page that holds a drawing."""
    return max(width, _SHAPE * height)


def _effort(layout: Layout) -> float:
    """How hard a layout is to read: by how much it must shrink, and by the length of its lines."""
    page = _page_width(layout.width, layout.height)
    ink = sum(np.hypot(*np.diff(route.curve, axis=0).T).sum() for route in layout.routes)
    return float(max(page, _SCREEN) * (page + ink) ** 0.5)
