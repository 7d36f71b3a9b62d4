"""What the writers of other programs' formats share: checks of what fits, and numbers as text."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import FormatError, listing
from ..graphs import parents_first
from ..networks import BayesianNetwork, Network
from ..variables import Discrete
from ._source import Floats


class Spelling(NamedTuple):
    """Patterns for the names, or the labels, of a format."""

    possible: str
    """Those that the format can hold and that we read back unchanged."""

    portable: str
    """Those that its other readers take too."""


class Node(NamedTuple):
    """A discrete variable with text labels, its parents' names, and its table."""

    name: str
    states: list[str]
    parents: list[str]
    table: Floats


def discrete_variables(net: Network, form: str) -> list[Discrete]:
    """A network's variables, which must all be discrete."""
    others = [name for name, v in net.variables.items() if not isinstance(v, Discrete)]
    if others:
        raise FormatError(
            f"{form} cannot hold continuous variables, such as {listing(others, 5)}. Save the "
            "network as .json."
        )
    return [variable for variable in net.variables.values() if isinstance(variable, Discrete)]


def nodes_of(
    net: Network, form: str, names: Spelling, labels: Spelling, cautions: list[str]
) -> dict[str, Node]:
    """A Bayesian network's nodes by name, once it is known that the format can hold them."""
    if not isinstance(net, BayesianNetwork):
        raise FormatError(f"{form} cannot hold a Markov network. Save it as .uai or .json.")
    variables = discrete_variables(net, form)
    nodes = {}
    for variable in variables:
        name, states = variable.name, list(map(str, variable.states))
        if len(set(states)) < len(states):
            raise FormatError(
                f"{form} holds labels as text, in which the states of {name!r} are not distinct: "
                f"{listing(variable.states)}. Save the network as .json."
            )
        conditional = net.conditionals[name]
        nodes[name] = Node(name, states, [p.name for p in conditional.given], conditional.table)
    if retyped := [v.name for v in variables if not all(isinstance(s, str) for s in v.states)]:
        cautions.append(
            f"{form} holds labels as text, so those of {listing(retyped, 5)} will read back as "
            "text. Only .json keeps their types."
        )
    _check_spelling(form, names, {name: f"the name {name!r}" for name in nodes}, cautions)
    owners = {
        s: f"the label {s!r} of {node.name!r}" for node in nodes.values() for s in node.states
    }
    _check_spelling(form, labels, owners, cautions)
    return nodes


def _check_spelling(
    form: str, spelling: Spelling, words: dict[str, str], cautions: list[str]
) -> None:
    possible, portable = (re.compile(pattern).fullmatch for pattern in spelling)
    unusual = [word for word in words if not portable(word)]
    for word in unusual:
        if not possible(word) or re.search("[\ud800-\udfff]", word):
            raise FormatError(
                f"{form} cannot hold {words[word]}. Rename it, or save the network as .json."
            )
    if unusual:
        more = f" and {len(unusual) - 1:,} more" if len(unusual) > 1 else ""
        cautions.append(
            f"knotwork reads back {words[unusual[0]]}{more}, but other programs may refuse such "
            f"spelling in {form}. They are more lenient with .xmlbif."
        )


def rows_of(table: Floats, separator: str = " ") -> Iterator[str]:
    """Each row along the last axis, in the fewest digits that give the same numbers back."""
    rows = table.reshape(-1, table.shape[-1] if table.ndim else 1)
    for start in range(0, len(rows), 4096):
        for row in rows[start : start + 4096].tolist():
            yield separator.join(map(repr, row))


def positions_of(nodes: dict[str, Node]) -> dict[str, tuple[int, int]]:
    """A place in pixels for each node, after and below its parents, for editors to draw it at."""
    levels: dict[str, int] = {}
    filled: Counter[int] = Counter()
    positions = {}
    for name in parents_first({name: node.parents for name, node in nodes.items()}):
        level = levels[name] = max((levels[p] + 1 for p in nodes[name].parents), default=0)
        positions[name] = (20 + 130 * filled[level], 20 + 90 * level)
        filled[level] += 1
    return positions
