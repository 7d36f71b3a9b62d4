"""BIF, the Interchange Format for Bayesian Networks, as JavaBayes, bnlearn and aGrUM write it."""

import itertools
import math
import re
from collections.abc import Iterator

from ..networks import BayesianNetwork, Network
from ._description import Description, Family
from ._export import Spelling, nodes_of
from ._numbers import Floats, floats_of, nested_text
from ._source import Asides, Source, excerpt, unquoted

# A comment that never ends takes the rest of the file. The slashes of a URL start none.
_ASIDES = Asides("/", r"(?<!:)//.*|/\*(?s:.*?)(?:\*/|\Z)", r'"[^"\n]*"')
_HEAD = re.compile(r"^[ \t;]*+(variable|probability)\b", re.MULTILINE)
_PROPERTY = re.compile(r"(?:^|;)\s*+property\b[^;]*+(?=;)")
_TYPE = re.compile(r"[\s;]*+type\s++discrete\s*+\[\s*+(\d{1,18})\s*+\]\s*+\{([^{}]*+)\}[\s;]*+")
_ENTRY = re.compile(r"\s*+(?:(table|default)\b|\((.*)\))(.*)", re.DOTALL)


def parse(data: bytes) -> BayesianNetwork:
    """The network in a BIF file."""
    source = Source(data, _ASIDES)
    description = Description(source.error)
    tables = []
    for keyword, head, body, at, body_at in _blocks(source):
        if "property" in body:
            body = _PROPERTY.sub(lambda found: ";".ljust(len(found[0])), body)
        if keyword == "variable":
            _declare(description, at, unquoted(head), body)
        else:
            tables.append((head, body, at, body_at))
    for head, body, at, body_at in tables:
        child, *parents = _family_names(description, at, head)
        family = description.family(at, child, parents)
        description.define(family, _table(source, description, family, body, body_at))
    return description.network(len(source.text))


def _blocks(source: Source) -> Iterator[tuple[str, str, str, int, int]]:
    """Each variable and probability block. The format allows any text between blocks."""
    text, at = source.text, 0
    while (start := text.find("{", at)) >= 0 and text.find("}", at, start) < 0:
        end, depth = start, 1
        while depth:  # Plain searches, because a pattern takes far longer to cross a large table.
            after, end = end + 1, text.find("}", end + 1)
            if end < 0:
                raise source.error(start, "This block never ends. Is the file cut short?")
            depth += text.count("{", after, end) - 1
        if head := _HEAD.search(text[at:start]):
            name = text[at + head.end() : start].strip()
            yield head[1], name, text[start + 1 : end], at + head.start(1), start + 1
        at = end + 1
    if (stray := text.find("}", at)) >= 0:
        raise source.error(stray, "This brace closes nothing.")


def _words(text: str, count: int | None = None) -> list[str]:
    """Commas and spaces both part words, unless commas alone give the count that is due."""
    words = text.replace(",", " ").split()
    if count is not None and len(words) > count and text.count(",") == count - 1:
        words = [word.strip() for word in text.split(",")]
    return list(map(unquoted, words)) if '"' in text else words


def _declare(description: Description[int], at: int, name: str, body: str) -> None:
    found = _TYPE.fullmatch(body)
    if not found:
        if re.search(r"\btype\s++continuous", body):
            raise description.unsupported(at, name, "a continuous variable")
        raise description.error(at, f"{name!r} needs 'type discrete [ count ] {{ states }};'.")
    count = int(found[1])
    states = _words(found[2], count)
    if len(states) != count:
        raise description.error(at, f"{name!r} declares {count:,} states but lists {len(states)}.")
    description.declare(at, name, states)


def _family_names(description: Description[int], at: int, head: str) -> list[str]:
    inside = head[1:-1].replace("|", ",")
    names = _words(inside)
    if not (names and head[0] == "(" and head[-1] == ")"):
        raise description.error(at, f"Expected ( child | parents ), not {excerpt(head)}.")
    if all(map(description.variables.__contains__, names)):
        return names
    return _words(inside, inside.count(",") + 1) if '"' not in inside else names


def _table(
    source: Source, description: Description[int], family: Family[int], body: str, at: int
) -> Floats:
    """The table of a probability block: a `table` or a `default`, and labelled rows over it."""
    table = _plain_rows(family, body)
    if table is not None:
        return table
    *entries, rest = body.split(";")
    if rest.strip():
        raise source.error(at + len(body) - len(rest), f"{excerpt(rest)} needs a ';' after it.")
    rows = []
    lists: dict[str, Floats] = {}
    for entry in entries:
        if found := _ENTRY.fullmatch(entry):
            values = source.numbers(found[3].replace(",", " "), at + found.start(3))
            if not found[1]:
                rows.append((at, _words(found[2], len(family.parents)), values))
            elif lists.setdefault(found[1], values) is not values:
                raise source.error(at, f"{family.child.name!r} has a second {found[1]!r}.")
        elif entry.strip():
            raise source.error(at, f"Expected 'table', 'default' or a row, not {excerpt(entry)}.")
        at += len(entry) + 1
    whole = description.child_last(family, lists["table"]) if "table" in lists else None
    return description.placed(family, rows, lists.get("default"), whole)


def _plain_rows(family: Family[int], body: str) -> Floats | None:
    """The table in a few calls, if the block is just its rows, in one of the two usual orders.

    That is nearly all of most files. Anything else gives None, and is read entry by entry.
    """
    *sizes, width = family.shape
    rows, text = math.prod(sizes), body.replace(",", " ").replace(";", " ; ")
    if family.parents:
        before, *pieces = text.replace(")", "(").split("(")
        labels, words = " ".join(pieces[::2]).split(), " ".join(pieces[1::2]).split()
        if before.strip() or len(pieces) != 2 * rows:
            return None
    else:
        labels, words = [], text.split()
        if not words or words.pop(0) != "table":
            return None
    if len(words) != rows * (width + 1) or words[width :: width + 1].count(";") != rows:
        return None
    del words[width :: width + 1]
    try:
        values = floats_of(words)
    except ValueError:
        return None
    states, count = [parent.states for parent in family.parents], len(sizes)
    if count < 2 or labels[:1] == labels[count : count + 1]:
        return values if labels == _in_order(states) else None
    # The first parent changes from the first row to the second, as bnlearn and aGrUM have it.
    if labels[::-1] != _in_order([own[::-1] for own in states[::-1]]):
        return None
    return values.reshape(*sizes[::-1], width).transpose(*range(count - 1, -1, -1), count)


def _in_order(states: list[tuple[str, ...]]) -> list[str]:
    """The labels of all the rows, one after another, with the last parent varying fastest."""
    return list(itertools.chain.from_iterable(itertools.product(*states)))


_QUOTABLE = r'[^"\r\n]*'
_KEYWORD = "network|variable|probability|property|type|discrete|default|table"
_IDENTIFIER = rf"(?a:(?!(?:{_KEYWORD})\Z|\d+[eE]-?\d+\Z)\d*[A-Za-z_][\w.%?-]*)"
_NAMES = Spelling(_QUOTABLE, _IDENTIFIER)
_LABELS = Spelling(_QUOTABLE, f"{_IDENTIFIER}|-?[0-9]+")
_BARE = re.compile(r'(?:[^\s{}()\[\];,|"/]|/(?![/*]))+')


def lines(net: Network, cautions: list[str]) -> Iterator[str]:
    """A network in bnlearn's dialect, with quotes only where a word needs them."""
    nodes = nodes_of(net, "BIF", _NAMES, _LABELS, cautions)
    names = {node.name: _word(node.name) for node in nodes}
    states = {node.name: list(map(_word, node.states)) for node in nodes}
    yield "network unknown {\n}"
    for name, labels in states.items():
        yield f"variable {names[name]} {{"
        yield f"  type discrete [ {len(labels)} ] {{ {', '.join(labels)} }};\n}}"
    for name, own, parents, table in nodes:
        rows = nested_text(table.reshape(-1, len(own)))[2:-2].replace(" ", ", ").split("), (")
        if parents:
            yield f"probability ( {names[name]} | {', '.join(map(names.__getitem__, parents))} ) {{"
            keys = map(", ".join, itertools.product(*map(states.__getitem__, parents)))
            for key, row in zip(keys, rows, strict=True):
                yield f"  ({key}) {row};"
        else:
            yield f"probability ( {names[name]} ) {{\n  table {rows[0]};"
        yield "}"


def _word(text: str) -> str:
    return text if text.isidentifier() or _BARE.fullmatch(text) else f'"{text}"'
