"""XMLBIF 0.3, as Weka, JavaBayes, BNJ, AIspace and aGrUM write it, and the version before it."""

from collections.abc import Iterator

from ..networks import BayesianNetwork, Network
from ._description import Description, Family
from ._export import Spelling, nodes_of, rows_of
from ._source import Floats
from ._xml import CHARACTERS, Element, error_on, escaped, root_of


def parse(data: bytes) -> BayesianNetwork:
    """The network in an XMLBIF file."""
    network = root_of(data, "bif", "XMLBIF").one("network")
    description = Description(error_on)
    for variable in network.all("variable"):
        name = variable.one("name").text
        kinds = [variable.attributes.get("type", ""), *(t.text for t in variable.all("type"))]
        for kind in map(str.lower, kinds):
            if kind not in ("", "nature", "chance", "discrete"):
                raise description.unsupported(variable.line, name, f"a {kind} node")
        description.declare(variable.line, name, [s.text for s in variable.all("outcome", "value")])
    for definition in network.all("definition", "probability"):
        parents = [given.text for given in definition.all("given")]
        family = description.family(definition.line, definition.one("for").text, parents)
        description.define(family, _table(description, family, definition))
    return description.network(network.line)


def _table(description: Description, family: Family, definition: Element) -> Floats:
    entries, defaults = definition.all("entry"), definition.all("default")
    whole = None
    if definition.all("table") or not (entries or defaults):
        # Version 0.3 renamed <PROBABILITY>, and turned its table round.
        old = definition.tag == "probability"
        whole = description.table(family, definition.one("table").numbers(), child_first=old)
    return description.placed(
        family,
        [(e.line, [v.text for v in e.all("value")], e.one("table").numbers()) for e in entries],
        default=definition.one("default").one("table").numbers() if defaults else None,
        whole=whole,
    )


_TRIMMED = rf"(?!\s){CHARACTERS}*(?<!\s)"
_SPELLING = Spelling(_TRIMMED, _TRIMMED)


def lines(net: Network, cautions: list[str]) -> Iterator[str]:
    """A network in version 0.3, without the DTD, which pyAgrum refuses."""
    nodes = nodes_of(net, "XMLBIF", _SPELLING, _SPELLING, cautions).values()
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>'
    yield "<NAME>unknown</NAME>"
    for node in nodes:
        yield f'<VARIABLE TYPE="nature">\n  <NAME>{escaped(node.name)}</NAME>'
        yield from (f"  <OUTCOME>{escaped(state)}</OUTCOME>" for state in node.states)
        yield "</VARIABLE>"
    for node in nodes:
        yield f"<DEFINITION>\n  <FOR>{escaped(node.name)}</FOR>"
        yield from (f"  <GIVEN>{escaped(parent)}</GIVEN>" for parent in node.parents)
        yield "  <TABLE>"
        yield from (f"    {row}" for row in rows_of(node.table))
        yield "  </TABLE>\n</DEFINITION>"
    yield "</NETWORK>\n</BIF>"
