"""From a family's file, or table, to its people."""

import os
import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ..errors import FormatError, KnotworkError, listing, suggestion
from ._columns import Column
from ._observations import Observations
from ._records import Record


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
        from ._linkage import read_linkage

        try:
            return _assembled(read_linkage(path, marker), family)
        except KnotworkError as error:
            raise FormatError(f"{path}: {error}") from None
    from ._sheet import cells_of, read_sheet

    cells = cells_of(source)
    try:
        return _assembled(read_sheet(cells), family)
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


def _ids(records: list[Record]) -> dict[tuple[str, str | None], Any]:
    """Each (family, id) as one id: as it is, or "family/id" if two families share any id."""
    rows: dict[tuple[str, str], Record] = {}
    for record in records:
        first = rows.setdefault((record.family, record.id), record)
        if first is not record:
            raise KnotworkError(
                f"{record.place}: The id {record.id!r} is a duplicate of that in "
                f"{first.place.lower()}. Give each person one row."
            )
    unlisted = {
        (record.family, parent): record
        for record in records
        for parent in (record.father, record.mother)
        if parent is not None and (record.family, parent) not in rows
    }
    spellings = {(family, name.casefold()): name for family, name in rows} if unlisted else {}
    for (family, parent), record in unlisted.items():
        if (family, parent.casefold()) in spellings:
            hint = suggestion(parent, [spellings[family, parent.casefold()]])
            raise KnotworkError(f"{record.place}: The parent {parent!r} has no row.{hint}")
    if unlisted:
        warnings.warn(
            f"These parents have no row, and are taken as founders of whom nothing is known: "
            f"{listing(parent for _, parent in unlisted)}.",
            stacklevel=5,
        )
    keys = [*rows, *unlisted]
    unique = len({name for _, name in keys}) == len(keys)
    ids: dict[tuple[str, str | None], Any] = {
        (family, name): name if unique else f"{family}/{name}" for family, name in keys
    }
    if len(set(ids.values())) < len(ids):
        raise KnotworkError("Ids with a '/' in them clash. Read one family at a time.")
    return ids | {(record.family, None): None for record in records}
