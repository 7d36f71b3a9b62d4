"""One run of the `dot` that pygraphviz's wheels carry. It sees numbers, never a user's text."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ._curves import Floats
from ._geometry import ARROW, Layout, Link, Route, Size, framed

BACKWARDS = -1
"""In place of a link's length: it lies within a layer, and runs against the layer's direction."""

_ONE_AT_A_TIME = threading.Lock()  # Graphviz keeps global state.


def dot(
    sizes: Sequence[Size],
    links: Sequence[Link],
    lengths: Sequence[int],
    arrows: bool,
    **options: Any,
) -> Layout:
    """A layered layout, in which each link spans at least as many layers as its length."""
    from pygraphviz import AGraph

    steps = [-1 if length == BACKWARDS else 1 for length in lengths]
    edges = [link[::step] for link, step in zip(links, steps, strict=True)]
    with _ONE_AT_A_TIME:
        graph = AGraph(directed=True, strict=False, **options)
        graph.node_attr.update(shape="box", fixedsize="true", label="")
        graph.edge_attr.update(arrowsize=ARROW / 10, dir="forward" if arrows else "none")
        for box, (width, height) in enumerate(sizes):
            graph.add_node(box, width=width / 72, height=height / 72)
        for edge, length in zip(edges, lengths, strict=True):
            turned = {"dir": "back"} if arrows and length == BACKWARDS else {}
            graph.add_edge(*edge, minlen=max(length, 0), **turned)
        graph.layout("dot")
        centres = _points(graph.get_node(box).attr["pos"] for box in range(len(sizes)))
        splines = [graph.get_edge(*edge).attr["pos"].split() for edge in edges]
        graph.close()
    routes = []
    for spline, step in zip(splines, steps, strict=True):
        # A spline with an arrow starts with its tip, as "e,x,y" or, if it is turned, "s,x,y".
        curve = _points(spline[arrows:])[::step]
        routes.append(Route(curve, _points([spline[0][2:]])[0] if arrows else curve[-1]))
    return framed(centres, sizes, routes)


def _points(texts: Iterable[str]) -> Floats:
    return np.array([text.split(",") for text in texts], dtype=np.float64).reshape(-1, 2) * (1, -1)
