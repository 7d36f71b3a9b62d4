"""XMLBIF 0.3, as Weka, JavaBayes, BNJ, AIspace and aGrUM write it, and the version before it."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ..networks import BayesianNetwork, Network
from ._description import Description, Family
from ._export import Spelling, nodes_of
from ._numbers import Floats, rows_text
from ._xml import CHARACTERS, Document, attribute, escaped


def parse(data: bytes) -> BayesianNetwork:
    """The network in an XMLBIF file."""
    document = Document(data, "BIF", "XMLBIF")
    one, text = document.one, document.text
    network = one(document.root, "NETWORK")
    description = Description(document.error)
    for variable in network.findall("VARIABLE"):
        name = text(one(variable, "NAME"))
        for kind in (attribute(variable, "TYPE"), *map(text, variable.findall("TYPE"))):
            if kind and kind.lower() not in ("nature", "chance", "discrete"):
                raise description.unsupported(variable, name, f"a {kind.lower()} node")
        states = [text(state) for state in variable if state.tag in ("OUTCOME", "VALUE")]
        description.declare(variable, name, states)
    for definition in network.findall("DEFINITION") + network.findall("PROBABILITY"):
        parents = [text(given) for given in definition.findall("GIVEN")]
        family = description.family(definition, text(one(definition, "FOR")), parents)
        description.define(family, _table(document, description, family))
    return description.network(network)


def _table(
    document: Document, description: Description[Element], family: Family[Element]
) -> Floats:
    definition = family.at
    entries, defaults = definition.findall("ENTRY"), definition.findall("DEFAULT")
    whole = None
    if not (entries or defaults) or definition.findall("TABLE"):
        whole = document.numbers(document.one(definition, "TABLE"))
        if definition.tag == "PROBABILITY":  # Version 0.3 renamed it, and turned its table round.
            whole = description.child_last(family, whole)
        if not (entries or defaults):
            return whole

    def row_in(element: Element) -> Floats:
        return document.numbers(document.one(element, "TABLE"))

    rows = [(e, list(map(document.text, e.findall("VALUE"))), row_in(e)) for e in entries]
    default = row_in(document.one(definition, "DEFAULT")) if defaults else None
    return description.placed(family, rows, default, whole)


_TRIMMED = rf"(?!\s){CHARACTERS}*(?<!\s)"
_SPELLING = Spelling(_TRIMMED, _TRIMMED)


def lines(net: Network, cautions: list[str]) -> Iterator[str]:
    """A network in version 0.3, without the DTD, which pyAgrum refuses."""
    nodes = nodes_of(net, "XMLBIF", _SPELLING, _SPELLING, cautions)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>'
    yield "<NAME>unknown</NAME>"
    for name, states, _, _ in nodes:
        outcomes = "</OUTCOME>\n  <OUTCOME>".join(map(escaped, states))
        yield f'<VARIABLE TYPE="nature">\n  <NAME>{escaped(name)}</NAME>'
        yield f"  <OUTCOME>{outcomes}</OUTCOME>\n</VARIABLE>"
    for name, _, parents, table in nodes:
        yield f"<DEFINITION>\n  <FOR>{escaped(name)}</FOR>"
        for parent in parents:
            yield f"  <GIVEN>{escaped(parent)}</GIVEN>"
        yield f"  <TABLE>\n{rows_text(table)}\n  </TABLE>\n</DEFINITION>"
    yield "</NETWORK>\n</BIF>"
