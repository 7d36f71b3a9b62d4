"""Regression trees with random thresholds, grown and applied in compiled loops.

`features` is shaped (columns, rows) and holds ranks. A node is a row of `links`, its column and its
first child, and a row of `numbers`, its threshold and its value. The second child comes next.
A leaf is its own first child and has an infinite threshold, so every walk can take the same steps.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiling import inner_kernel, subroutine

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.uint32]
State = NDArray[np.uint64]

BLOCK = 256
"""Rows that walk down a tree together, so that their memory reads overlap."""


@subroutine
def _uniform(state: State) -> float:
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(np.int64(state[0] >> np.uint64(11))) * 2.0**-53


@inner_kernel
def add_trees(
    features: Singles,
    links: Integers,
    numbers: Singles,
    roots: Integers,
    places: Integers,
    out: Floats,
) -> None:
    """Add each tree's value to each row of `out`. A row of `roots` is a first node and a depth."""
    for start in range(0, len(out), BLOCK):
        count = min(BLOCK, len(out) - start)
        for tree in range(len(roots)):
            for r in range(count):
                places[r] = roots[tree, 0]
            for _ in range(roots[tree, 1]):
                for r in range(count):
                    node = places[r]
                    value = features[links[node, 0], np.uint64(start + r)]
                    places[r] = links[node, 1] + (value > numbers[node, 0])
            for r in range(count):
                out[start + r] += numbers[places[r], 1]


@subroutine
def _best_split(
    features: Singles,
    rows: Integers,
    gaps: Singles,
    total: float,
    tries: int,
    leaf: int,
    state: State,
) -> tuple[int, float]:
    """The best of `tries` columns, each cut between two of its values. Column -1 means none."""
    count, columns = len(rows), len(features)
    best, best_column, best_cut = total * total / count * (1 + 1e-5), -1, math.inf
    for attempt in range(tries):
        column = attempt % columns if tries >= columns else int(_uniform(state) * columns)
        values = features[column]
        one = values[rows[int(_uniform(state) * count)]]
        other = values[rows[int(_uniform(state) * count)]]
        if one == other:
            other = one + 1 if one == 0 or _uniform(state) < 0.5 else one - 1
        cut = np.float32(one + _uniform(state) * (other - one))
        above, sum_above = np.float32(0), np.float32(0)
        for r in range(count):
            side = np.float32(values[rows[r]] > cut)
            above += side
            sum_above += side * gaps[r]
        if leaf <= above <= count - leaf:
            gain = sum_above**2 / above + (total - sum_above) ** 2 / (count - above)
            if gain > best:
                best, best_column, best_cut = float(gain), column, float(cut)
    return best_column, best_cut


@inner_kernel
def grow_trees(
    features: Singles,
    target: Floats,
    rows: Integers,
    drawn: int,
    depth: int,
    leaf: int,
    tries: int,
    rate: float,
    damping: float,
    boosted: bool,
    limit: float,
    state: State,
    gaps: Singles,
    spans: Integers,
    places: Integers,
    links: Integers,
    numbers: Singles,
    roots: Integers,
    fitted: Floats,
) -> int:
    """Grow one tree for each row of `roots`, add it to `fitted`, and return the count of nodes.

    Each tree sees `drawn` of the `rows`, and fits the target or, if `boosted`, what is left of it,
    cut off at `limit`. A leaf's value is `rate` times its sum, over its count plus `damping`.
    """
    nodes = 0
    for tree in range(len(roots)):
        for r in range(drawn):
            pick = r + int(_uniform(state) * (len(rows) - r))
            rows[r], rows[pick] = rows[pick], rows[r]
            gaps[r] = min(max(target[rows[r]] - boosted * fitted[rows[r]], -limit), limit)
        root = node = nodes
        nodes += 1
        spans[0, 0], spans[0, 1], spans[0, 2] = 0, drawn, 0
        while node < nodes:
            start, end, level = spans[node - root, 0], spans[node - root, 1], spans[node - root, 2]
            own_rows, own_gaps = rows[start:end], gaps[start:end]
            total, column, cut = 0.0, -1, math.inf
            for r in range(len(own_rows)):
                total += own_gaps[r]
            if level < depth and len(own_rows) >= 2 * leaf:
                column, cut = _best_split(features, own_rows, own_gaps, total, tries, leaf, state)
            numbers[node, 0], numbers[node, 1] = cut, rate * total / (len(own_rows) + damping)
            links[node, 0], links[node, 1] = max(column, 0), node if column < 0 else nodes
            if column >= 0:
                below, values = 0, features[column]
                for r in range(len(own_rows)):
                    row, gap = own_rows[r], own_gaps[r]
                    own_rows[r], own_gaps[r] = own_rows[below], own_gaps[below]
                    own_rows[below], own_gaps[below] = row, gap
                    below += values[row] <= cut
                at = nodes - root
                spans[at, 0], spans[at, 1], spans[at, 2] = start, start + below, level + 1
                spans[at + 1, 0], spans[at + 1, 1], spans[at + 1, 2] = start + below, end, level + 1
                nodes += 2
            roots[tree, 0], roots[tree, 1] = root, level
            node += 1
        add_trees(features, links, numbers, roots[tree : tree + 1], places, fitted)
    return nodes
