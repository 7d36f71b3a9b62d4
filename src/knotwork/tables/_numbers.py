"""Numbers as they are written in different countries: 1,234.5 or 1.234,5 or 1 234,5."""

import re
import unicodedata
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from ._labels import MISSING_NUMBERS, NUMBER

MARKS = (".", ",")
_THOUSANDS = {".": ", '\u2019", ",": ". '\u2019"}
_PROBE = 200


def _pattern(mark: str) -> str:
    plain = NUMBER.replace(r"\.", f"[{mark}]")
    grouped = rf"[+-]?[1-9]\d{{0,2}}(?:[{_THOUSANDS[mark]}]\d{{3}})+(?:[{mark}]\d+)?"
    return rf"^(?:{plain}|{grouped}|[+-]?(?i:inf|infinity))$"


_PATTERNS = {mark: _pattern(mark) for mark in MARKS}
_is_plain = re.compile(NUMBER, re.ASCII).fullmatch


def typed_plainly(label: str) -> str:
    """The text with ordinary digits, spaces and minus signs."""
    return unicodedata.normalize("NFKC", label).replace("\u2212", "-")


def are_numbers(labels: pa.Array, mark: str) -> pa.Array:
    """Which labels are numbers if `mark` is the decimal mark."""
    return pc.match_substring_regex(labels, _PATTERNS[mark])


def with_points(numbers: pa.Array, mark: str) -> pa.Array:
    """Numbers written with `mark`, rewritten with a decimal point and no thousands marks."""
    bare = pc.replace_substring_regex(numbers, f"^[+]|[{_THOUSANDS[mark]}]", "")
    return pc.replace_substring(bare, mark, ".")


def readings(label: str) -> set[str]:
    """The numbers that a label could be, under either decimal mark.

    >>> sorted(readings("1,234"))
    ['1.234', '1234']
    """
    labels = pa.array([typed_plainly(label)])
    fitting = [mark for mark in MARKS if are_numbers(labels, mark)[0].as_py()]
    return {with_points(labels, mark)[0].as_py() for mark in fitting}


def plain_numbers(text: pa.ChunkedArray) -> tuple[pa.ChunkedArray, str | None, set[str]] | None:
    """The values of a column that leaves no doubt, its decimal mark, and how it spells its gaps.

    This is the quick way, for numbers with no thousands marks; for any other column it gives None.
    The first cells say what to try, because a cast that fails is slow.
    """
    probe = set(text[:_PROBE].to_pylist()) - {None}
    gaps = {cell for cell in probe if cell.lower() in MISSING_NUMBERS}
    probe -= gaps
    if not probe or not all(_is_plain(cell.replace(",", ".")) for cell in probe):
        return None
    if gaps:
        text = pc.if_else(pc.is_in(text, pa.array(gaps)), None, text)
    marks = [mark for mark in MARKS if all(re.match(_PATTERNS[mark], cell) for cell in probe)]
    with suppress(pa.ArrowInvalid):
        if marks == ["."]:
            return text.cast(pa.float64()), ".", gaps
        if marks == [","] and not pc.any(pc.match_substring(text, ".")).as_py():
            return pc.replace_substring(text, ",", ".").cast(pa.float64()), ",", gaps
        if all(cell.lstrip("-").isdigit() for cell in probe):
            padded = pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1))
            return None if pc.any(padded).as_py() else (text.cast(pa.int64()), None, gaps)
    return None
