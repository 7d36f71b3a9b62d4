"""Ways to deal the boxes of a directed graph into layers, and how much room each would take."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from ._geometry import Link, Size


class Plan(NamedTuple):
    """The layer of each box, and whether the layers are columns and not rows.

    If it is `winding`, links within every other layer run backwards, so a chain goes to and fro.
    """

    layers: list[int]
    sideways: bool
    plain: bool = False  # Then the layers are only a guess, and each link just has to go down.
    winding: bool = False

    def spans(self, links: Sequence[Link]) -> list[int]:
        """How many layers each link goes down."""
        return [self.layers[end] - self.layers[start] for start, end in links]

    def runs_back(self, start: int, end: int) -> bool:
        """Whether a link goes against the direction of the layer that it lies in."""
        return self.winding and self.layers[start] == self.layers[end] and self.layers[end] % 2 == 1

    def extent(self, sizes: Sequence[Size], links: Sequence[Link], gap: float) -> Size:
        """The least width and height of a drawing, in which a passing link takes half a gap."""
        layers, (starts, ends) = np.array(self.layers), np.array(links).T
        along, across = (np.array(sizes)[:, :: -1 if self.sideways else 1] + (gap / 2, gap)).T
        count = layers.max() + 2
        passing = np.bincount(layers[starts] + 1, minlength=count)
        passing -= np.bincount(np.maximum(layers[ends], layers[starts] + 1), minlength=count)
        length = (np.bincount(layers, along, count) + passing.cumsum() * gap / 2).max()
        depths = np.zeros(count)
        np.maximum.at(depths, layers, across)
        return (depths.sum(), length) if self.sideways else (length, depths.sum())


def depths(count: int, links: Sequence[Link]) -> list[int]:
    """Each box's layer below its parents. One with more children lies just above the first."""
    parents: dict[int, list[int]] = {box: [] for box in range(count)}
    children = defaultdict(list)
    for start, end in links:
        parents[end].append(start)
        children[start].append(end)
    layers, order = [0] * count, list(TopologicalSorter(parents).static_order())
    for box in order:
        layers[box] = max((layers[parent] + 1 for parent in parents[box]), default=0)
    for box in reversed(order):
        if len(children[box]) > len(parents[box]):
            layers[box] = min(layers[child] for child in children[box]) - 1
    return layers


def plans(layers: list[int], links: Sequence[Link]) -> Iterator[Plan]:
    """The plain layers, then the fullest split into several, and then a few merged into one."""
    fullest, deepest = int(np.bincount(layers).max()), max(layers) + 1
    for sideways in (False, True):
        yield Plan(layers, sideways, plain=True)
        for parts in (2, 3, 4, 5, 7, 10, 14):
            if fullest >= 3 * parts:
                yield Plan(_split(layers, links, math.ceil(fullest / parts)), sideways)
        for merged in (1.3, 1.5, 2, 3):
            for shift in (0, 1):
                yield Plan([int((layer + shift) / merged) for layer in layers], sideways)
        yield Plan([layer // math.isqrt(deepest) for layer in layers], sideways, winding=True)


def _split(layers: Sequence[int], links: Sequence[Link], most: int) -> list[int]:
    """At most so many boxes in a layer. Those with links to below go last, to keep them short."""
    pull = [0] * len(layers)
    for start, end in links:
        pull[start], pull[end] = pull[start] + 1, pull[end] - 1
    members = defaultdict(list)
    for box, layer in enumerate(layers):
        members[layer].append(box)
    split, first = [0] * len(layers), 0
    for _, boxes in sorted(members.items()):
        parts = math.ceil(len(boxes) / most)
        dealt = sorted((pull[box], place % parts, box) for place, box in enumerate(boxes))
        for place, (_, _, box) in enumerate(dealt):
            split[box] = first + place * parts // len(boxes)
        first += parts
    return split
