"""What the cells of a family's table mean."""

import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import TypeAlias, TypeVar

from ..errors import KnotworkError, listing
from ._locus import Locus
from ._observations import Observations

Column: TypeAlias = dict[str, str]
"""Each person's cell, as text."""

Value = TypeVar("Value")

GAPS = frozenset(
    {"", "?", "-", "--", ".", "na", "n/a", "#n/a", "nan", "none", "null", "unknown", "missing"}
    | {"untested", "not tested"}
)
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
LINKAGE_STATUSES = {"2": True, "1": False, "0": None, "-9": None}


def plain(header: str) -> str:
    """A column's name without its case, spacing or punctuation."""
    return re.sub(r"[\W_]", "", header.casefold())


def filled(column: Column) -> Column:
    """The cells that hold something."""
    return {person: cell for person, cell in column.items() if cell.lower() not in GAPS}


def statuses(column: Column, header: str) -> dict[str, bool]:
    """Who is affected. Numbers are LINKAGE's codes if any is 2 or -9, and otherwise 1 is yes."""
    cells = set(column.values())
    if cells & {"2", "-9"}:
        return _truths(column, header, {**_STATUSES, **LINKAGE_STATUSES})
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
        if cell.lower() not in words:
            raise KnotworkError(
                f"{header!r} is {cell!r} for {person!r}. Write yes or no, or leave it empty."
            )
        if (truth := words[cell.lower()]) is not None:
            truths[person] = truth
    return truths


def _results(column: Column, header: str) -> dict[str, bool]:
    return _truths(column, header, _RESULTS)


def _numbers(column: Column, header: str) -> dict[str, float]:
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
    numbers = {}
    for person, cell in cells.items():
        try:
            numbers[person] = float(cell.replace(",", "."))
        except ValueError:
            raise KnotworkError(
                f"{header!r} is {cell!r} for {person!r}. Write a number, or leave it empty."
            ) from None
    return numbers


def check_marker(locus: Locus, observations: Observations) -> None:
    """Refuse a PED file's marker, whose genotypes come as tuples, if its alleles are foreign."""
    marker = (written for written in observations.genotypes.values() if isinstance(written, tuple))
    if foreign := {allele for genotype in marker for allele in genotype} - set(locus.alleles):
        raise KnotworkError(
            f"The file's marker has the alleles {listing(sorted(foreign))}, and the locus has "
            f"{listing(locus.alleles)}. Name the locus's alleles as the file does or, if the "
            "marker is another locus, choose marker 0."
        )


def observations_for(
    locus: Locus, observations: Observations, columns: Mapping[str, Column]
) -> Observations:
    """The observations, and the other columns that are named after a test or a measurement."""
    if not columns:
        return observations
    headers = {plain(header): header for header in columns}

    def named_in(
        known: Mapping[str, object], parse: Callable[[Column, str], Value]
    ) -> dict[str, Value]:
        found = {name: headers.pop(plain(name)) for name in known if plain(name) in headers}
        return {name: parse(columns[header], header) for name, header in found.items()}

    tests, measurements = named_in(locus.tests, _results), named_in(locus.measurements, _numbers)
    found = {**tests, **measurements}
    absent = [name for name in (*locus.tests, *locus.measurements) if name not in found]
    absent += ["affected"] * (not observations.affected) + ["genotype"] * (
        not observations.genotypes
    )
    for header in headers.values():
        if filled(columns[header]):
            _refuse_finding(header, absent)
    if headers:
        warnings.warn(
            f"The family's table has {listing(headers.values())}, which the locus has no test or "
            "measurement for. The risks leave that out.",
            stacklevel=3,
        )
    return replace(
        observations, tests=tests, measurements={**observations.measurements, **measurements}
    )


def _refuse_finding(header: str, absent: list[str]) -> None:
    """Refuse to leave out a column that plainly bears on the risks."""
    for name in absent:
        if plain(name) in re.split(r"[\W_]+", header.casefold())[:1] or get_close_matches(
            plain(header), [plain(name)], cutoff=0.8
        ):
            raise KnotworkError(
                f"The family's table has the column {header!r}. Name it {name!r} if it is that, "
                "or else remove it."
            )
    if "carrier" in plain(header):
        raise KnotworkError(
            f"The risks cannot use the column {header!r}. Give what it says in a column "
            "'genotype', with cells such as A/a, or give the locus a test of that name."
        )
