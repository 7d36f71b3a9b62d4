"""The text of a file: its words and numbers, and the line that a fault is on.

A place in a file is an offset into its text. Lines are counted only when there is an error.
"""

import re

import numpy as np
from numpy.typing import NDArray

from ..errors import FormatError

Floats = NDArray[np.float64]

# Inside quotes, each character that means something to a parser is swapped for a lone surrogate,
# which decoded text never holds. A quoted string is then one word to `str.split` and to patterns.
_SPACES = [code for code in range(0x3001) if chr(code).isspace()]
_HIDDEN = {code: 0xD800 + at for at, code in enumerate([*b'{}()[];,|="', *_SPACES])}
_SHOWN = {hidden: code for code, hidden in _HIDDEN.items()}

_STRETCH = re.compile(r"(?s:.){1,1000000}\S*")
_WORD = re.compile(r"\S+")


class Source:
    """A file's text. With `asides`, a pattern for comments and quoted strings, comments become
    spaces and each string becomes one word, for `unquoted` to restore. Offsets do not change.

    >>> source = Source(b'a "b; c" % d', re.compile('%.*|".*?"'))
    >>> [unquoted(word) for word in source.text.split()]
    ['a', 'b; c']
    """

    def __init__(self, data: bytes, asides: re.Pattern[str] | None = None):
        self._original = _decoded(data)
        self.text = asides.sub(_masked, self._original) if asides else self._original

    def error(self, at: int, message: str) -> FormatError:
        """The error for a fault at an offset, or at the first word after it."""
        word = _WORD.search(self.text, at)
        end = word.start() if word else len(self._original.rstrip())
        line = self._original.count("\n", 0, end) + 1
        return FormatError(f"line {line}: {message}")

    def numbers(self, text: str, at: int) -> Floats:
        """The numbers in a piece of text that starts at offset `at`."""
        try:
            return floats(text)
        except ValueError:
            word = next(word for word in _WORD.finditer(text) if not is_number(word[0]))
            raise self.error(at + word.start(), f"{excerpt(word[0])} is not a number.") from None


def _decoded(data: bytes) -> str:
    encoding: str | None = "ascii"
    if not data.isascii():  # Importing chardet takes longer than reading most networks.
        import chardet

        known = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
        encoding = chardet.detect(data, max_bytes=len(data), include_encodings=known)["encoding"]
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FormatError(f"line {line}: This is not text. Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _masked(aside: re.Match[str]) -> str:
    text = aside[0]
    return f'"{text[1:-1].translate(_HIDDEN)}"' if text[0] == '"' else " " * len(text)


def unquoted(word: str) -> str:
    """A word of `Source.text` as it was written, without its quotes."""
    if len(word) > 1 and word[0] == word[-1] == '"':
        word = word[1:-1]
    return word if word.isascii() else word.translate(_SHOWN)


def excerpt(text: str) -> str:
    """The start of some of `Source.text`, for a message."""
    return repr(text.strip()[:40].partition("\n")[0].translate(_SHOWN))


def floats(text: str) -> Floats:
    """The numbers between the spaces of a text. Anything else there is a ValueError."""
    if len(text) < 1_000_000:
        return floats_of(text.split())
    # A list of all the words would take many times the memory of the text.
    return np.concatenate([floats_of(stretch[0].split()) for stretch in _STRETCH.finditer(text)])


def floats_of(words: list[str]) -> Floats:
    """The numbers that some words spell. Any other word is a ValueError."""
    if "_" in "".join(words):  # Python alone would read 1_0 as ten.
        raise ValueError(words)
    return np.array(words, dtype=np.float64)


def is_number(word: str) -> bool:
    """Whether `floats` takes a word."""
    try:
        floats(word)
    except ValueError:
        return False
    return True
