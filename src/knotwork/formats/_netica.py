"""Netica's DNET-1 format, which knotwork reads but does not write."""

import itertools
import math
import re
from collections.abc import Iterator

import numpy as np

from ..networks import BayesianNetwork
from ._blocks import STRING, Block, outline
from ._description import Description, Family
from ._numbers import Floats, is_number
from ._source import Asides, Source, excerpt

_ASIDES = Asides("/", r"//.*|/\*(?s:.*?)(?:\*/|\Z)", STRING)
_NODE = re.compile(r"(define\s++)?node\s++([^\s()]++)\s*+(?:\(([^()]*+)\))?")
_STATE_FIELDS = {"states", "statetitles", "levels", "numstates"}
_INHERITED = {"kind", "discrete", "parents", "probs", "functable", "equation", *_STATE_FIELDS}


def parse(data: bytes) -> BayesianNetwork:
    """The network in a DNE file. A discretised node becomes a discrete variable."""
    source = Source(data, _ASIDES)
    description = Description(source.error)
    nets = outline(source).blocks
    if len(nets) != 1 or nets[0].head.split()[:1] != ["bnet"]:
        raise source.error(nets[-1].at if nets else 0, "Expected one block, 'bnet name { ... }'.")
    nodes = [(name, node) for name, node in _nodes(nets[0]) if not _is_note(node)]
    for name, node in nodes:
        if node.word("kind") not in ("nature", ""):
            raise description.unsupported(node.at, name, f"a {node.word('kind')[:20]} node")
        if set(node.items("delays")) - {"0"}:
            raise description.unsupported(node.at, name, "a node with time delays")
        if not _STATE_FIELDS & node.fields.keys() and node.word("discrete") == "false":
            raise description.unsupported(node.at, name, "a continuous node without levels")
        description.declare(node.at, name, _states(description, name, node))
    for name, node in nodes:
        family = description.family(node.at, name, node.items("parents"))
        description.define(family, _table(description, family, node))
    return description.network(len(source.text))


def _nodes(net: Block) -> Iterator[tuple[str, Block]]:
    """Each node, with the fields that it inherits from the classes that `define node` makes."""
    classes: dict[str, Block] = {}
    for block in net.blocks:
        head = _NODE.fullmatch(block.head)
        if not head:
            if "kind" in block.fields or "probs" in block.fields:
                raise net.source.error(block.at, f"Expected a node, not {excerpt(block.head)}.")
            continue
        for name in (head[3] or "").replace(",", " ").split():
            if name not in classes:
                raise net.source.error(block.at, f"The class {excerpt(name)} is not defined.")
            for key in _INHERITED & classes[name].fields.keys():
                block.fields.setdefault(key, classes[name].fields[key])
        if head[1]:
            classes[head[2]] = block
        else:
            yield head[2], block


def _is_note(node: Block) -> bool:
    """Netica saves a text box as a constant that has no value."""
    has_value = node.fields.keys() & {"value", "functable", "equation", *_STATE_FIELDS}
    return node.word("kind") in ("constant", "assume") and not has_value


def _states(description: Description[int], name: str, node: Block) -> list[str]:
    for labels in (node.items("states"), node.items("statetitles")):
        if labels and all(labels):
            return labels
    if levels := node.items("levels"):
        if node.word("discrete") != "false":
            return levels
        return [f"{low} to {high}" for low, high in itertools.pairwise(levels)]
    count = node.word("numstates")
    if not re.fullmatch("[0-9]{1,18}", count):
        raise description.error(node.at, f"{name!r} has no states.")
    description.reserve_states(node.at, name, int(count))
    return [f"state{position}" for position in range(int(count))]


def _table(description: Description[int], family: Family[int], node: Block) -> Floats:
    name = family.child.name
    if "probs" in node.fields:
        numbers, rows = node.numbers("probs"), math.prod(family.shape[:-1])
        if numbers.size == rows * (len(family.child) - 1):  # A row's last number may be left out.
            given = numbers.reshape(rows, len(family.child) - 1)
            numbers = np.column_stack([given, np.maximum(1 - given.clip(0, 2).sum(axis=1), 0)])
        return numbers
    if "functable" in node.fields:
        return description.certain(family, _outcomes(family, node))
    if "equation" in node.fields:
        raise description.unsupported(node.at, name, "given by an equation")
    raise description.error(node.at, f"{name!r} has no table.")


def _outcomes(family: Family[int], node: Block) -> list[str]:
    """A function table's states, which it gives by name, as #position, or by value."""
    states = family.child.states
    known = {f"#{position}": state for position, state in enumerate(states)}
    known.update(zip(states, states, strict=True))
    items = node.items("functable")
    levels = node.numbers("levels") if "levels" in node.fields else np.empty(0)
    for item in filter(is_number, set(items) - known.keys()):
        value = float(item)
        if node.word("discrete") != "false":
            holds = levels == value
        else:  # Levels may fall as well as rise. A value on a level belongs to the state above it.
            low, high = np.minimum(levels[:-1], levels[1:]), np.maximum(levels[:-1], levels[1:])
            holds = (low <= value) & (value < high)
            if not holds.any():
                holds = high == value
        if len(holds) == len(states) and holds.any():
            known[item] = states[holds.argmax()]
    return [known.get(item, item) for item in items]
