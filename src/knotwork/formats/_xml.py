"""XML as a tree that knows its lines. Entities are refused, and nothing outside is opened."""

import re
from dataclasses import dataclass, field
from xml.parsers.expat import ErrorString, ExpatError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from ..errors import FormatError
from ._source import Floats, excerpt, floats, is_number

CHARACTERS = r"[^\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
"""A pattern for a character that XML can hold."""

_ESCAPES = {ord(character): f"&#{ord(character)};" for character in "\t\n\r"} | {
    ord("&"): "&amp;",
    ord("<"): "&lt;",
    ord(">"): "&gt;",
    ord('"'): "&quot;",
}
_OLD_DECLARATION = re.compile(rb"\A<\?XML\b[^>\n]*>")  # JavaBayes wrote it in upper case.


def escaped(text: str) -> str:
    """Text for an element or an attribute."""
    return text.translate(_ESCAPES)


def error_on(line: int, message: str) -> FormatError:
    """The error for a fault on a line."""
    return FormatError(f"line {line}: {message}")


@dataclass(slots=True)
class Element:
    """An element. Its tag and its attributes' names are in lower case, without a namespace."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        """The text directly inside, without the spaces around it."""
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list["Element"]:
        """The children with any of these tags."""
        return [child for child in self.children if child.tag in tags]

    def one(self, tag: str) -> "Element":
        """The only child with this tag."""
        found = self.all(tag)
        if len(found) != 1:
            raise error_on(self.line, f"<{self.tag}> needs one <{tag}>, not {len(found)}.")
        return found[0]

    def attribute(self, name: str) -> str:
        """An attribute that must be there."""
        if name not in self.attributes:
            raise error_on(self.line, f"<{self.tag}> needs the attribute {name!r}.")
        return self.attributes[name]

    def numbers(self) -> Floats:
        """The text as a list of numbers."""
        text = "".join(self.pieces)
        try:
            return floats(text)
        except ValueError:
            word = next(word for word in re.finditer(r"\S+", text) if not is_number(word[0]))
            line = self.line + text.count("\n", 0, word.start())
            raise error_on(line, f"{excerpt(word[0])} is not a number.") from None


class _Builder:
    """What the parser calls as it goes."""

    def __init__(self) -> None:
        self.parser = DefusedXMLParser(target=self)
        self.expat = self.parser.parser
        self.expat.specified_attributes = True  # A DTD's defaults could multiply a file's size.
        self._open = [Element("", {}, 1)]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        plain = {_local(name): value for name, value in attributes.items()}
        element = Element(_local(tag), plain, self.expat.CurrentLineNumber)
        self._open[-1].children.append(element)
        self._open.append(element)

    def data(self, text: str) -> None:
        self._open[-1].pieces.append(text)

    def end(self, tag: str) -> None:
        self._open.pop()

    def close(self) -> Element:
        return self._open[0].children[0]


def _local(name: str) -> str:
    return name.rpartition("}")[2].lower()


def root_of(data: bytes, tag: str, form: str) -> Element:
    """The outermost element of a document, which must have this tag."""
    builder = _Builder()
    try:
        builder.parser.feed(_OLD_DECLARATION.sub(b"", data))
        root: Element = builder.parser.close()
    except DefusedXmlException:
        message = "The file declares an XML entity, which knotwork never expands. Remove it."
        raise error_on(builder.expat.CurrentLineNumber, message) from None
    except (ParseError, ExpatError) as error:
        message = f"This is not well-formed XML: {ErrorString(error.code)}."
        raise error_on(builder.expat.CurrentLineNumber, message) from None
    except (LookupError, ValueError):
        raise error_on(1, "The declared encoding is not known. Save the file as UTF-8.") from None
    if root.tag != tag:
        raise error_on(root.line, f"{form} starts with <{tag}>, not <{root.tag}>.")
    return root
