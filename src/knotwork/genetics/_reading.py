"""From a family's file, or table, to its people."""

import os
import warnings
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any
from unicodedata import normalize

from ..errors import FormatError, KnotworkError, TooLargeError, listing
from ._cells import GAPS, Column, code
from ._linkage import read_linkage
from ._observations import Observations
from ._records import Record

Key = tuple[str, str]
"""A family, and an id in it."""

_NOBODY = GAPS | {"0", "-9"}  # As a parent, unless it is someone's id.


@dataclass(frozen=True)
class Found:
    """The arguments of a Pedigree, what was observed, and the columns that a locus may explain."""

    parents: dict[str, tuple[str | None, str | None]]
    sex: dict[str, str]
    twins: list[list[str]]
    observations: Observations
    columns: dict[str, Column]


def read_family(source: Any, family: str | int | None, marker: int | None) -> Found:
    """See `Pedigree.read`."""
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    if path.lower().endswith((".ped", ".fam", ".pre")):
        read = partial(read_linkage, path, marker)
    else:
        from ._sheet import cells_of, read_sheet  # These need pandas.

        read = partial(read_sheet, cells_of(source))
    try:
        return _assembled(read(), family)
    except TooLargeError:
        raise
    except KnotworkError as error:
        raise FormatError(f"{path}: {error}" if path else str(error)) from None


def _assembled(records: list[Record], family: str | int | None) -> Found:
    if family is not None:
        families = list(dict.fromkeys(record.family for record in records))
        records = [record for record in records if record.family == str(family)]
        if not records:
            raise KnotworkError(f"There is no family {family!r}, only {listing(families)}.")
    if not records:
        raise KnotworkError("There is nobody in this family.")
    ids = _ids(records)
    people = {ids[record.family, record.id]: record for record in records}
    twins = defaultdict(list)
    columns: dict[str, Column] = defaultdict(dict)
    for person, record in people.items():
        if record.twins:
            twins[record.family, record.twins].append(person)
        for header, cell in record.others.items():
            columns[header][person] = cell
    for (_, mark), members in twins.items():
        if len(members) < 2:
            raise KnotworkError(
                f"Only {members[0]!r} has the twin mark {mark!r}. Identical twins share theirs."
            )

    def each(field: str) -> dict[Any, Any]:
        values = ((person, getattr(record, field)) for person, record in people.items())
        return {person: value for person, value in values if value is not None}

    traits = each("trait")
    return Found(
        {p: (ids[r.family, r.father], ids[r.family, r.mother]) for p, r in people.items()},
        each("sex"),
        list(twins.values()),
        Observations(
            each("affected"),
            each("genotype"),
            each("liability"),
            measurements={"phenotype": traits} if traits else {},
        ),
        dict(columns),
    )


def _ids(records: list[Record]) -> dict[Key, Any]:
    """Who each id or parent's cell stands for: the id itself, or "family/id" if two families share
    any id, or None.
    """
    rows: dict[Key, Record] = {}
    for record in records:
        first = rows.setdefault((record.family, record.id), record)
        if first is not record:
            raise KnotworkError(
                f"{record.place}: The id {record.id!r} is a duplicate of that in "
                f"{first.place.lower()}. Give each person one row."
            )
    meant: dict[Key, Key | None] = {}
    unlisted: dict[Key, Record] = {}
    for record in records:
        for cell in (record.father, record.mother):
            key = (record.family, cell)
            if key in rows or key in meant:
                continue
            if (whole := (record.family, code(cell))) in rows:
                meant[key] = whole
            elif code(cell).lower() in _NOBODY:
                meant[key] = None
            else:
                unlisted.setdefault(key, record)
    if unlisted:
        _report_unlisted(unlisted, rows)
    keys = [*rows, *unlisted]
    unique = len({name for _, name in keys}) == len(keys)
    ids = {(family, name): name if unique else f"{family}/{name}" for family, name in keys}
    if len(set(ids.values())) < len(ids):
        raise KnotworkError("Ids with a '/' in them clash. Read one family at a time.")
    return ids | {key: person and ids[person] for key, person in meant.items()}


def _report_unlisted(unlisted: dict[Key, Record], rows: dict[Key, Record]) -> None:
    """Refuse a parent who is surely someone with a row, spelled another way. Warn of the rest."""
    spellings = {(family, _loose(name)): name for family, name in rows}
    for (family, parent), record in unlisted.items():
        if near := spellings.get((family, _loose(parent))):
            raise KnotworkError(
                f"{record.place}: The parent {parent!r} has no row. Did you mean {near!r}?"
            )
    warnings.warn(
        f"These parents have no row, and are taken as founders of whom nothing is known: "
        f"{listing(parent for _, parent in unlisted)}.",
        stacklevel=6,
    )


def _loose(name: str) -> str:
    """An id without its case, width, spaces or full stop, or the zeros that a number may gain."""
    return "".join(code(normalize("NFKC", name)).casefold().split()).lstrip("0").rstrip(".")
