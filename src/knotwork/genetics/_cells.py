"""What the cells of a family's file mean."""

import re
from collections.abc import Mapping
from typing import TypeAlias

from ..errors import KnotworkError
from ..tables import MISSING_NUMBERS

Column: TypeAlias = dict[str, str]
"""Each person's cell, as text."""

GAPS = MISSING_NUMBERS | {"unknown", "untested", "not tested"}
_TRUTHS = {
    **dict.fromkeys(["yes", "y", "true", "t", "1", "+", "present"], True),
    **dict.fromkeys(["no", "n", "false", "f", "0", "absent"], False),
}
_STATUSES = {
    **_TRUTHS,
    **dict.fromkeys(["affected", "case"], True),
    **dict.fromkeys(["unaffected", "not affected", "healthy", "normal", "control"], False),
}
_RESULTS = {**_TRUTHS, "positive": True, "pos": True, "negative": False, "neg": False}
_LINKAGE_STATUSES = {"2": True, "1": False, "0": None, "-9": None}


def plain(header: str) -> str:
    """A column's name without its case, spacing or punctuation."""
    return re.sub(r"[\W_]", "", header.casefold())


def code(cell: str) -> str:
    """A whole number without the decimals that pandas and spreadsheets give it.

    >>> code("2.0"), code("2,00"), code("2.5")
    ('2', '2', '2.5')
    """
    whole = cell.endswith("0") and re.fullmatch(r"(-?\d+)[.,]0+", cell)
    return whole[1] if whole else cell


def filled(column: Column) -> Column:
    """The cells that hold something."""
    return {person: cell for person, cell in column.items() if cell.lower() not in GAPS}


def statuses(column: Column, header: str) -> dict[str, bool]:
    """Who is affected. Numbers are LINKAGE's codes if any is 2 or -9, and otherwise 1 is yes."""
    cells = set(map(code, set(column.values())))
    if cells & {"2", "-9"}:
        return _truths(column, header, {**_STATUSES, **_LINKAGE_STATUSES})
    if "1" in cells and plain(header) != "affected":
        raise KnotworkError(
            f"A 1 under {header!r} could mean affected or, as in a PED file, unaffected. Write "
            "yes and no, or name the column 'affected' if 1 means yes."
        )
    return _truths(column, header, _STATUSES)


def _truths(column: Column, header: str, words: Mapping[str, bool | None]) -> dict[str, bool]:
    if "+" in column.values():  # Only then is a dash more than a gap.
        column = {person: "no" if cell == "-" else cell for person, cell in column.items()}
    truths = {}
    for person, cell in filled(column).items():
        if (word := code(cell).lower()) not in words:
            raise KnotworkError(
                f"{header!r} is {cell!r} for {person!r}. Write yes or no, or leave it empty."
            )
        if (truth := words[word]) is not None:
            truths[person] = truth
    return truths


def results(column: Column, header: str) -> dict[str, bool]:
    """Who tested positive."""
    return _truths(column, header, _RESULTS)


def numbers(column: Column, header: str) -> dict[str, float]:
    """Each person's measurement."""
    cells = filled(column)
    commas = [cell for cell in cells.values() if "," in cell]
    if commas and (
        any("." in cell for cell in cells.values())
        or all(re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell) for cell in commas)
    ):
        raise KnotworkError(
            f"The comma in {commas[0]!r} under {header!r} could mark decimals or thousands. Write "
            "the column with decimal points and no separators."
        )
    values = {}
    for person, cell in cells.items():
        try:
            values[person] = float(cell.replace(",", "."))
        except ValueError:
            raise KnotworkError(
                f"{header!r} is {cell!r} for {person!r}. Write a number, or leave it empty."
            ) from None
    return values
