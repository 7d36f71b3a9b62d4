"""A family as a table with a header: a spreadsheet, a CSV file or a frame."""

import os
from typing import Any

import pandas as pd

from ..errors import KnotworkError, listing
from ..tables import as_frame, read_cells, row_name
from ._cells import code, filled, plain, statuses
from ._records import Record

# The headers that each column may have, the first choice first.
_HEADERS = {
    "family": ("family", "familyid", "famid", "fid", "pedigree"),
    "id": ("id", "iid", "individualid", "personid", "individual", "person", "name"),
    "father": ("father", "fatherid", "paternalid", "pat", "dad", "dadid", "sire"),
    "mother": ("mother", "motherid", "maternalid", "mat", "mom", "mum", "momid", "dam"),
    "sex": ("sex", "gender"),
    "affected": ("affected", "affection", "affectionstatus", "phenotype", "status", "disease"),
    "genotype": ("genotype",),
    "liability": ("liability", "liabilityclass"),
    "twins": ("identicaltwins", "identicaltwin", "mztwins", "mztwin", "twins", "twin"),
}
_FOR_PEOPLE = {"name", "note", "notes", "comment", "comments"}


def cells_of(table: Any) -> pd.DataFrame:
    """A table as text, with "" for a gap."""
    if isinstance(table, str | os.PathLike):
        return read_cells(table)
    frame = as_frame(table).astype(object)
    return frame.where(frame.notna(), "").map(_text)


def _text(value: object) -> str:
    whole = isinstance(value, float) and value.is_integer()  # Integers that had gaps among them.
    return f"{value:.0f}" if whole else str(value).strip()


def read_sheet(cells: pd.DataFrame) -> list[Record]:
    """The people in a table of text."""
    headers = _headers(list(cells.columns))
    rows = [row for row, line in enumerate(cells.to_numpy().tolist()) if any(line)]
    places = [row_name(cells, row) for row in rows]
    texts = {header: cells[header].iloc[rows].tolist() for header in cells.columns}
    columns = {role: texts.pop(header) for role, header in headers.items()}
    ids = columns["id"]
    for place, person in zip(places, ids, strict=True):
        if not person:
            raise KnotworkError(f"{place} has no {headers['id']!r}.")

    def known(role: str) -> dict[str, str]:
        return dict(zip(keys, map(code, columns.get(role, ())), strict=False))

    # Two families may use one id, so a message names the row too.
    keys = [f"{person}, {place.lower()}" for person, place in zip(ids, places, strict=True)]
    affected = statuses(known("affected"), headers.get("affected", ""))
    sexes, genotypes, classes, twins = (
        filled(known(role)) for role in ("sex", "genotype", "liability", "twins")
    )
    others = {h: texts[h] for h in texts if plain(h) not in _FOR_PEOPLE and any(texts[h])}
    return [
        Record(
            places[row],
            _family(columns["family"][row], places[row]) if "family" in columns else "",
            ids[row],
            columns["father"][row],
            columns["mother"][row],
            sexes.get(key),
            affected.get(key),
            None if genotypes.get(key) in ("0/0", "./.", "?/?") else genotypes.get(key),
            classes.get(key),
            _twin_mark(twins.get(key, "0"), headers.get("twins", ""), places[row]),
            others={header: column[row] for header, column in others.items()},
        )
        for row, key in enumerate(keys)
    ]


def _headers(names: list[str]) -> dict[str, str]:
    by_plain: dict[str, list[str]] = {}
    for name in names:
        by_plain.setdefault(plain(name), []).append(name)
    headers = {}
    for role, choices in _HEADERS.items():
        found = next((by_plain[choice] for choice in choices if choice in by_plain), [])
        if len(found) > 1:
            raise KnotworkError(f"The columns {listing(found)} both give the {role}. Keep one.")
        if found:
            headers[role] = found[0]
    if absent := [role for role in ("id", "father", "mother") if role not in headers]:
        raise KnotworkError(
            f"A family's table needs a column for {listing(absent)}. It has {listing(names)}."
        )
    return headers


def _family(cell: str, place: str) -> str:
    if not cell:
        raise KnotworkError(f"{place} has no family. Fill that column in on every row.")
    return cell


def _twin_mark(cell: str, header: str, place: str) -> str | None:
    word = cell.lower()
    if word in ("0", "no", "false", "n") or word.startswith("dz"):
        return None
    identical = word.startswith("mz") or not plain(header).startswith("twin")
    if not identical or word in ("yes", "true", "y"):
        raise KnotworkError(
            f"{place}: {cell!r} does not say whose twin this is, and whether identical. Mark the "
            "sets of identical twins MZ1, MZ2 and so on, and other twins DZ."
        )
    return cell
