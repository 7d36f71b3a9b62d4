"""Runs of the Graphviz that pygraphviz's wheels carry. It sees numbers, never a user's text."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._curves import Floats
from ._geometry import ARROW, Layout, Link, Route, Size, framed
from ._layers import Plan

_INCH = 72
_THOROUGH = 1_500  # If its links span more layers in all, a layout is made in haste.
_HASTE = {"nslimit": 2, "nslimit1": 2, "mclimit": 0.3, "splines": "line"}
_ONE_AT_A_TIME = threading.Lock()  # Graphviz keeps global state.


def in_layers(
    sizes: Sequence[Size], links: Sequence[Link], plan: Plan, arrows: bool, gap: float
) -> Layout:
    """The layout by `dot`."""
    spans = plan.spans(links)
    apart = gap / 2 if all(spans) else gap  # A link within a layer needs room to be seen.
    options: dict[str, Any] = {
        "rankdir": "LR" if plan.sideways else "TB",
        "ranksep": gap / _INCH,
        "nodesep": apart / _INCH,
        "pack": round(gap),
        "packmode": "array_t",
    }
    options |= _HASTE if sum(spans) > _THOROUGH else {}
    edges = [
        _Edge(start, end, 1 if plan.plain else span, plan.runs_back(start, end))
        for (start, end), span in zip(links, spans, strict=True)
    ]
    return _run("dot", sizes, plan.layers, edges, arrows, options)


def in_grid(
    sizes: Sequence[Size],
    links: Sequence[Link],
    layers: Sequence[int],
    columns: int,
    arrows: bool,
    gap: float,
) -> Layout:
    """The layout by `osage`: the boxes in rows, layer after layer, joined by straight lines."""
    options = {"pack": round(gap), "packmode": f"array_u{columns}", "splines": "line"}
    return _run("osage", sizes, layers, [_Edge(*link) for link in links], arrows, options)


class _Edge(NamedTuple):
    start: int
    end: int
    span: int = 1
    turned: bool = False  # Then Graphviz is given it from its end to its start.

    @property
    def ends(self) -> Link:
        return (self.end, self.start) if self.turned else (self.start, self.end)


def _run(
    program: str,
    sizes: Sequence[Size],
    layers: Sequence[int],
    edges: Sequence[_Edge],
    arrows: bool,
    options: dict[str, Any],
) -> Layout:
    from pygraphviz import AGraph

    with _ONE_AT_A_TIME:
        graph = AGraph(directed=True, strict=False, **options)
        graph.node_attr.update(shape="box", fixedsize="true", label="")
        graph.edge_attr.update(arrowsize=ARROW / 10, dir="forward" if arrows else "none")
        for box, (width, height) in enumerate(sizes):
            graph.add_node(box, width=width / _INCH, height=height / _INCH, sortv=layers[box])
        for edge in edges:
            back = {"dir": "back"} if arrows and edge.turned else {}
            graph.add_edge(*edge.ends, minlen=edge.span, **back)
        graph.layout(program)
        centres = _points(graph.get_node(box).attr["pos"] for box in range(len(sizes)))
        splines = [graph.get_edge(*edge.ends).attr["pos"].split() for edge in edges]
        graph.close()
    routes = []
    for spline, edge in zip(splines, edges, strict=True):
        # A spline with an arrow starts with its tip, as "e,x,y" or, if it is turned, "s,x,y".
        curve = _points(spline[arrows:])[:: -1 if edge.turned else 1]
        routes.append(Route(curve, _points([spline[0][2:]])[0] if arrows else curve[-1]))
    return framed(centres, sizes, routes)


def _points(texts: Iterable[str]) -> Floats:
    return np.array([text.split(",") for text in texts], dtype=np.float64).reshape(-1, 2) * (1, -1)
