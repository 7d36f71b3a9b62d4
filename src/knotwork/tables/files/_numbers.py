"""Numbers as they are written in different countries: 1,234.5 or 1.234,5 or 1 234,5."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from .._labels import MISSING_NUMBERS, NUMBER

MARKS = (".", ",")
_THOUSANDS = {".": ", '\u2019", ",": ". '\u2019"}
_PROBE = 50


def _pattern(mark: str) -> str:
    plain = NUMBER.replace(r"\.", f"[{mark}]")
    grouped = rf"[+-]?[1-9]\d{{0,2}}(?:[{_THOUSANDS[mark]}]\d{{3}})+(?:[{mark}]\d+)?"
    return rf"^(?:{plain}|{grouped}|[+-]?(?i:inf|infinity))$"


IS_NUMBER = {mark: re.compile(_pattern(mark), re.ASCII).fullmatch for mark in MARKS}
"""For each decimal mark, whether some text is a number with it."""

_TO_POINT = {mark: str.maketrans(mark, ".", _THOUSANDS[mark]) for mark in MARKS}


def typed_plainly(label: str) -> str:
    """The text with ordinary digits, spaces and minus signs."""
    return unicodedata.normalize("NFKC", label).replace("\u2212", "-")


def with_point(number: str, mark: str) -> str:
    """A number written with `mark`, rewritten with a decimal point and no thousands marks."""
    return number.translate(_TO_POINT[mark]).removeprefix("+")


def readings(label: str) -> set[str]:
    """The numbers that a label could be, under either decimal mark.

    >>> sorted(readings("1,234"))
    ['1.234', '1234']
    """
    label = typed_plainly(label)
    return {with_point(label, mark) for mark in MARKS if IS_NUMBER[mark](label)}


class Numbers(NamedTuple):
    """A column of numbers, and what it shows of its file's habits."""

    values: pa.ChunkedArray
    text: pa.ChunkedArray
    """The numbers as they were written, but with decimal points and no thousands marks."""
    mark: str | None
    gaps: set[str]


def evident_numbers(text: pa.ChunkedArray, missing: Collection[str] = ()) -> Numbers | None:
    """A column of numbers that leaves no doubt, with no look at each cell; or else None.

    The first cells say what to try, because a cast that fails is slow. If it does fail, the
    cells that are unlike them, such as a rare NA, say what to try next.
    """
    first = _Probe.of(text[:_PROBE], missing)
    if not first.marks:
        return None
    if numbers := _numbers_like(first, text, missing):
        return numbers
    signs = "".join(sign for sign in ".,-" if sign in first.letters)
    unlike = text.filter(pc.match_substring_regex(text, f"[^0-9{signs}]")).unique()
    if not len(unlike):
        return None
    both = pa.chunked_array([*text[:_PROBE].chunks, unlike[:_PROBE]])
    return _numbers_like(_Probe.of(both, missing), text, missing)


def without(text: pa.ChunkedArray, gaps: Collection[str]) -> pa.ChunkedArray:
    """The text, with no value in place of these cells."""
    return pc.if_else(pc.is_in(text, pa.array(gaps)), None, text) if gaps else text


class _Probe(NamedTuple):
    """What a few cells of a column show."""

    marks: list[str]  # With each of these, they are all numbers or gaps.
    letters: str  # Those of the numbers.
    gaps: set[str]
    is_padded: bool

    @classmethod
    def of(cls, cells: pa.ChunkedArray, missing: Collection[str]) -> "_Probe":
        written = set(cells.to_pylist()) - {None}
        trimmed = set(map(str.strip, written))
        gaps = {cell for cell in trimmed.difference(missing) if cell.lower() in MISSING_NUMBERS}
        numbers = trimmed.difference(gaps, missing)
        marks = [mark for mark in MARKS if all(map(IS_NUMBER[mark], numbers))]
        return cls(marks, "".join(numbers), gaps, trimmed != written)


def _numbers_like(probe: _Probe, text: pa.ChunkedArray, missing: Collection[str]) -> Numbers | None:
    """The column, if all of it is written as the cells of the probe are."""
    marks, letters, gaps, is_padded = probe
    text = without(pc.utf8_trim_whitespace(text) if is_padded else text, {*gaps, *missing})
    with suppress(pa.ArrowInvalid):
        if marks and letters.replace("-", "").isdigit():
            padded = pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1))
            if not pc.any(padded).as_py():
                return Numbers(text.cast(pa.int64()), text, None, gaps)
        elif len(marks) == 1 and marks[0] in letters:
            pointed = _with_points(text, marks[0], letters)
            if pointed is not None:
                return Numbers(pointed.cast(pa.float64()), pointed, marks[0], gaps)
    return None


def _with_points(text: pa.ChunkedArray, mark: str, first_letters: str) -> pa.ChunkedArray | None:
    """The cells, ready for a cast that fails on any that is no number; or None if one is not."""
    if thousands := [sign for sign in _THOUSANDS[mark] if sign in first_letters]:
        if not pc.all(pc.match_substring_regex(text, _pattern(mark))).as_py():
            return None
        for sign in thousands:
            text = pc.replace_substring(text, sign, "")
    if mark == ".":
        return text
    has_points = pc.any(pc.match_substring(text, ".")).as_py()
    return None if has_points else pc.replace_substring(text, ",", ".")
