"""The syntax that Hugin and Netica share: `head { name = value; ... }`, nested."""

import re
from dataclasses import dataclass

from ._numbers import Floats
from ._source import Source, excerpt, unquoted

STRING = r'"(?:[^"\\]++|\\(?s:.))*+(?:"|\\?\Z)'
"""A pattern for a quoted string. One that never ends takes the rest of the file."""

_SECOND_FIELD = re.compile(r"\w\s*+=(?!=)")
_ITEM = re.compile(r'"([^"]*)"|([^\s(),"]+)')
_ESCAPE = re.compile(r"\\(\n[ \t]*|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\\": "\\", '"': '"'}


@dataclass(slots=True)
class Block:
    """What comes before a brace, and the fields and blocks inside it."""

    source: Source
    head: str
    at: int
    fields: dict[str, tuple[str, int]]
    blocks: list["Block"]

    def word(self, name: str) -> str:
        """A field that is one word, in lower case, or "" if there is none."""
        return self.fields[name][0].strip().lower() if name in self.fields else ""

    def items(self, name: str) -> list[str]:
        """The words and strings in a field's brackets. There are none if the field is absent."""
        text = self.fields[name][0] if name in self.fields else ""
        if text.isascii() and "\\" not in text:  # Nothing is masked or escaped.
            return [string or word for string, word in _ITEM.findall(text)]
        return [word or _unescaped(string) for string, word in _ITEM.findall(text)]

    def numbers(self, name: str) -> Floats:
        """The numbers in a field's brackets, however they are nested."""
        text, at = self.fields[name]
        return self.source.numbers(text.replace("(", " ").replace(")", " ").replace(",", " "), at)


def _unescaped(string: str) -> str:
    return _ESCAPE.sub(
        lambda escape: _ESCAPED.get(escape[1][0], escape[0]), unquoted(f'"{string}"')
    )


def outline(source: Source) -> Block:
    """A whole file as one block."""
    unclosed, at = [Block(source, "", 0, {}, [])], 0
    # Each statement keeps the brace that ends it. A pattern would take far longer to cross a table.
    *statements, rest = source.text.replace("{", "{;").replace("}", "};").split(";")
    for statement in statements:
        if statement.endswith("{"):
            block = Block(source, statement[:-1].strip(), at, {}, [])
            unclosed[-1].blocks.append(block)
            unclosed.append(block)
        elif statement.endswith("}"):
            if statement[:-1].strip():
                raise source.error(at, f"{excerpt(statement[:-1])} needs a ';' after it.")
            if len(unclosed) == 1:
                raise source.error(at, "This brace closes nothing.")
            unclosed.pop()
        else:
            _add_field(unclosed[-1], statement, at)
            at += 1
        at += len(statement)
    if len(unclosed) > 1 or rest.strip():
        raise source.error(at, "The file ends in the middle of a block. Is it cut short?")
    return unclosed[0]


def _add_field(block: Block, text: str, at: int) -> None:
    before, equals, value = text.partition("=")
    names = before.lower().split()
    if not (equals or names):
        return
    if not equals or len(names) != 1:
        raise block.source.error(at, f"Expected 'name = value', not {excerpt(text)}.")
    if "=" in value and _SECOND_FIELD.search(value):
        raise block.source.error(at, f"{excerpt(text)} needs a ';' after it.")
    if value.count("(") != value.count(")"):
        raise block.source.error(at, f"The brackets of {excerpt(names[0])} do not match.")
    block.fields[names[0]] = value, at + len(before) + 1
