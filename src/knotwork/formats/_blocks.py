"""The syntax that Hugin and Netica share: `head { name = value; ... }`, nested."""

import re
from dataclasses import dataclass, field

from ._source import Floats, Source, excerpt, unquoted

STRING = r'"(?:[^"\\]++|\\(?s:.))*+(?:"|\\?\Z)'
"""A pattern for a quoted string. One that never ends takes the rest of the file."""

_STATEMENT = re.compile(r"\s*+([^{};]*+)([{};])")
_FIELD = re.compile(r"([^\s=]++)\s*+=")
_SECOND_FIELD = re.compile(r"\w\s*+=(?!=)")
_ITEM = re.compile(r'"[^"]*"|[^\s(),"]+')
_ESCAPE = re.compile(r"\\(\n[ \t]*|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\\": "\\", '"': '"'}


@dataclass(slots=True)
class Block:
    """What comes before a brace, and the fields and blocks inside it."""

    source: Source
    head: str
    at: int
    fields: dict[str, tuple[str, int]] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)

    def word(self, name: str) -> str:
        """A field that is one word, in lower case, or "" if there is none."""
        return self.fields[name][0].strip().lower() if name in self.fields else ""

    def items(self, name: str) -> list[str]:
        """The words and strings in a field's brackets. There are none if the field is absent."""
        text = self.fields[name][0] if name in self.fields else ""
        return [_unescaped(item) if item[0] == '"' else item for item in _ITEM.findall(text)]

    def numbers(self, name: str) -> Floats:
        """The numbers in a field's brackets, however they are nested."""
        text, at = self.fields[name]
        return self.source.numbers(text.replace("(", " ").replace(")", " ").replace(",", " "), at)


def _unescaped(string: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1][0], escape[0]), unquoted(string))


def outline(source: Source) -> Block:
    """A whole file as one block."""
    unclosed, at = [Block(source, "", 0)], 0
    while statement := _STATEMENT.match(source.text, at):
        (text, mark), start, at = statement.groups(), statement.start(1), statement.end()
        if mark == "{":
            block = Block(source, text.strip(), start)
            unclosed[-1].blocks.append(block)
            unclosed.append(block)
        elif mark == ";":
            if text:
                _add_field(unclosed[-1], text, start)
        elif text:
            raise source.error(start, f"{excerpt(text)} needs a ';' after it.")
        elif len(unclosed) > 1:
            unclosed.pop()
        else:
            raise source.error(start, "This brace closes nothing.")
    if len(unclosed) > 1 or source.text[at:].strip():
        raise source.error(at, "The file ends in the middle of a block. Is it cut short?")
    return unclosed[0]


def _add_field(block: Block, text: str, at: int) -> None:
    error, found = block.source.error, _FIELD.match(text)
    if not found:
        raise error(at, f"Expected 'name = value', not {excerpt(text)}.")
    name, value = found[1].lower(), text[found.end() :]
    if "=" in value and _SECOND_FIELD.search(value):
        raise error(at, f"{excerpt(text)} needs a ';' after it.")
    if value.count("(") != value.count(")"):
        raise error(at, f"The brackets of {excerpt(name)} do not match.")
    block.fields[name] = value, at + found.end()
