"""What a family's file holds that only a locus can explain: a marker, tests and measurements."""

import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import TypeVar

from ..errors import KnotworkError, listing
from ._cells import Column, filled, numbers, plain, results
from ._locus import Locus
from ._observations import Observations

Value = TypeVar("Value")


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

    tests, measurements = named_in(locus.tests, results), named_in(locus.measurements, numbers)
    found = {**tests, **measurements}
    absent = [name for name in (*locus.tests, *locus.measurements) if name not in found]
    usual = {"affected": observations.affected, "genotype": observations.genotypes}
    absent += [name for name, column in usual.items() if not column]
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
