"""PED and FAM files, by the conventions of LINKAGE and PLINK.

A line is: family, id, father, mother, sex, phenotype, perhaps a liability class, and then two
alleles for each marker. 0 is an unknown parent, sex, status or allele.
"""

import math
import re
import warnings
from pathlib import Path

from ..errors import KnotworkError
from ._columns import LINKAGE_STATUSES
from ._kinship import SEXES
from ._records import Record

Lines = dict[int, list[str]]

_HEADERS = {"fid", "family", "famid", "family_id", "familyid", "ped", "pedigree"}
_ORIGINAL_IDS = re.compile(r"\sPed:\s.*")  # What MAKEPED appends to a line.


def read_linkage(path: str, marker: int | None) -> list[Record]:
    """The people in a file."""
    lines = _lines(path)
    if _has_pointers(lines):
        for number, words in lines.items():
            if words[8] not in ("0", "1"):
                raise KnotworkError(
                    f"Line {number}: MAKEPED has split {words[1]!r} in two to break a loop. Give "
                    "the file from before MAKEPED: loops need no breaking here."
                )
        lines = {number: [*words[:4], words[7], *words[9:]] for number, words in lines.items()}
    classes, alleles = _loci(lines)
    chosen = _chosen(marker, len(next(iter(alleles.values()), ())) // 2)
    values = {number: _phenotype(number, words[5]) for number, words in lines.items()}
    quantitative = not set(values.values()) <= {None, 0, 1, 2}
    records = []
    for number, (family, person, father, mother, sex, *_) in lines.items():
        if person == "0":
            raise KnotworkError(
                f"Line {number}: 0 stands for an unknown parent, so is no one's id."
            )
        value = values[number]
        records.append(
            Record(
                f"Line {number}",
                family,
                person,
                None if father == "0" else father,
                None if mother == "0" else mother,
                sex=SEXES.get(sex.lower()),
                affected=None if quantitative or value is None else LINKAGE_STATUSES[f"{value:g}"],
                genotype=_genotype(alleles[number][2 * chosen - 2 : 2 * chosen])
                if chosen
                else None,
                liability=classes.get(number),
                trait=value if quantitative else None,
            )
        )
    return records


def _lines(path: str) -> Lines:
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise KnotworkError("This is not text in UTF-8. Save it as that.") from None
    lines = {
        number: words
        for number, line in enumerate(text.split("\n"), 1)
        if (words := _ORIGINAL_IDS.sub("", line).split()) and not words[0].startswith("#")
    }
    for number, words in list(lines.items())[:1]:
        if words[0].lower() in _HEADERS and len(words) > 4 and words[4].lower() not in SEXES:
            del lines[number]
    if lines and list(lines.values())[-1] == ["end"]:
        lines.popitem()
    for number, words in lines.items():
        if len(words) < 6:
            raise KnotworkError(
                f"Line {number} has {len(words)} columns, and needs six: family, id, father, "
                "mother, sex and phenotype."
            )
    return lines


def _has_pointers(lines: Lines) -> bool:
    """Whether MAKEPED has added its columns, in which the fifth is each parent's first child."""
    if not lines or any(len(words) < 10 or words[7] not in SEXES for words in lines.values()):
        return False
    arcs = {(words[0], parent, words[1]) for words in lines.values() for parent in words[2:4]}
    parents = {(family, parent) for family, parent, _ in arcs if parent != "0"}
    return bool(parents) and all(
        (family, person, child) in arcs if (family, person) in parents else child == "0"
        for family, person, _, _, child, *_ in lines.values()
    )


def _loci(lines: Lines) -> tuple[dict[int, str], Lines]:
    """Each line's liability class, if the file has them, and its alleles one by one."""
    rest = {
        number: " ".join(words[6:]).replace("/", " ").split() for number, words in lines.items()
    }
    words = {word for line in rest.values() for word in line}
    if all(re.fullmatch("[ACGTDI]{2}|00", word) for word in words):  # PLINK's compound genotypes.
        rest = {number: list("".join(line)) for number, line in rest.items()}
    first, width = next(((number, len(line)) for number, line in rest.items()), (0, 0))
    for number, line in rest.items():
        if len(line) != width:
            raise KnotworkError(
                f"Line {number} has {len(line) + 6} columns, but line {first} has {width + 6}."
            )
    if width % 2 == 0:
        return {}, rest
    classes = {number: line[0] for number, line in rest.items() if line[0] != "0"}
    return classes, {number: line[1:] for number, line in rest.items()}


def _chosen(marker: int | None, count: int) -> int:
    if marker is None:
        if count > 1:
            warnings.warn(
                f"The file has {count:,} markers, and none is used. If one is the disease locus, "
                "give its number as the marker.",
                stacklevel=5,
            )
        return int(count == 1)
    if marker not in range(count + 1):
        raise KnotworkError(f"There is no marker {marker!r}: the file has {count:,}.")
    return marker


def _phenotype(number: int, word: str) -> float | None:
    if word.lower() in ("na", "nan", "x", "?", ".", "-"):
        return None
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise KnotworkError(
            f"Line {number}: The phenotype is {word!r}. Write 2 for affected, 1 for unaffected, "
            "and 0 or -9 for unknown."
        )
    return None if value == -9 else value + 0.0


def _genotype(alleles: list[str]) -> tuple[str, ...] | None:
    """A male's one allele may be followed by a 0."""
    return tuple(allele for allele in alleles if allele != "0") or None
