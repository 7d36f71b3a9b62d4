"""XDSL, the format of GeNIe and SMILE."""

from collections.abc import Iterator

import numpy as np

from ..factors import Conditional
from ..networks import BayesianNetwork, Network
from ..variables import Discrete
from ._description import Description, Family
from ._export import Spelling, nodes_of, positions_of, rows_of
from ._source import Floats
from ._xml import CHARACTERS, Element, error_on, escaped, root_of

_KINDS = {
    "equation": "an equation node",
    "mau": "a multi-attribute utility node",
    "noisyadder": "a noisy-adder node",
}


def parse(data: bytes) -> BayesianNetwork:
    """The network in an XDSL file. Variables and states are known by their identifiers."""
    root = root_of(data, "smile", "XDSL")
    description = Description(error_on)
    nodes = root.one("nodes").children
    for node in nodes:
        name = node.attribute("id")
        if node.tag not in ("cpt", "deterministic", "noisymax"):
            kind = _KINDS.get(node.tag, f"a {node.tag} node")
            raise description.unsupported(node.line, name, kind)
        description.declare(node.line, name, [state.attribute("id") for state in node.all("state")])
    for node in (node for dynamic in root.all("dynamic") for node in dynamic.children):
        raise description.unsupported(node.line, node.attribute("id"), "a node with temporal arcs")
    # aGrUM, which signs its files, lists the parents in the opposite order to GeNIe.
    signatures = [g.attributes.get("app", "") for e in root.all("extensions") for g in e.children]
    step = -1 if any(signature.startswith("aGrUM") for signature in signatures) else 1
    for node in nodes:
        parents = node.one("parents").text.split()[::step] if node.all("parents") else []
        family = description.family(node.line, node.attribute("id"), parents)
        if node.tag == "cpt":
            table = description.table(family, node.one("probabilities").numbers())
        elif node.tag == "deterministic":
            table = description.certain(family, node.one("resultingstates").text.split())
        else:
            table = _noisy_max(description, family, node)
        description.define(family, table)
    return description.network(root.line)


def _noisy_max(description: Description, family: Family, node: Element) -> Floats:
    """The table of a child that takes the strongest of its causes' independent effects.

    The child's states run from the strongest to "absent". <parameters> has a row for each state of
    each parent, in the order that <strengths> gives, and then the leak's. A row is what that cause
    would bring about alone, with no leak.
    """
    name, sizes, width = family.child.name, family.shape[:-1], family.shape[-1]
    weights, count = node.one("parameters").numbers(), sum(sizes) + 1
    if weights.size != count * width:
        raise error_on(
            node.line, f"{name!r} needs {count * width:,} parameters, not {weights.size:,}."
        )
    causes = Discrete(f"{name}'s cause", count)
    rows = description.built(
        node.line, Conditional, family.child, [causes], weights.reshape(count, width)
    ).table
    starts = np.cumsum([0, *sizes])
    strengths = node.one("strengths").numbers() if sizes else np.empty(0)
    table: Floats = rows[-1]
    for start, parent in zip(starts, family.parents, strict=False):
        order = strengths[start : start + len(parent)]
        if len(strengths) != count - 1 or sorted(order) != list(range(len(parent))):
            raise error_on(
                node.line,
                f"The strengths of {name!r} must list each state of each parent once, from 0.",
            )
        so_far, effect = table[..., None, :], rows[start + order.argsort()]
        table = so_far * (effect + _weaker(effect)) + _weaker(so_far) * effect
    return table


def _weaker(chances: Floats) -> Floats:
    """For each state, the chance of one after it. Subtraction would lose the small ones."""
    after = np.zeros_like(chances)
    after[..., :-1] = chances[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return after


_IDENTIFIER = r"[^\W\d_]\w*"
_NAMES = Spelling(rf"(?:(?!\s){CHARACTERS})+", _IDENTIFIER)
_LABELS = Spelling(f"{CHARACTERS}*", r"\w+")


def lines(net: Network, cautions: list[str]) -> Iterator[str]:
    """A network with each node after its parents, as GeNIe requires, and drawn below them."""
    nodes = nodes_of(net, "XDSL", _NAMES, _LABELS, cautions)
    positions = positions_of(nodes)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<smile version="1.0" id="Network">\n<nodes>'
    for node in map(nodes.__getitem__, positions):
        yield f'  <cpt id="{escaped(node.name)}">'
        yield from (f'    <state id="{escaped(state)}" />' for state in node.states)
        if node.parents:
            yield f"    <parents>{escaped(' '.join(node.parents))}</parents>"
        yield f"    <probabilities>{' '.join(rows_of(node.table))}</probabilities>\n  </cpt>"
    yield '</nodes>\n<extensions>\n<genie version="1.0" app="knotwork" name="Network">'
    for name, (x, y) in positions.items():
        yield f'  <node id="{escaped(name)}">\n    <name>{escaped(name)}</name>'
        yield '    <interior color="e5f6f7" />\n    <outline color="000080" />'
        yield '    <font color="000000" name="Arial" size="8" />'
        yield f"    <position>{x} {y} {x + 100} {y + 40}</position>\n  </node>"
    yield "</genie>\n</extensions>\n</smile>"
