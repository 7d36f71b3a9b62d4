"""One row of a family's file."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Record(NamedTuple):
    """A person as a file gives them. `place` is where, and None is anything unknown.

    The parents are as written. Identical twins have the same mark in `twins`. `trait` is a PED
    file's quantitative phenotype.
    """

    place: str
    family: str
    id: str
    father: str
    mother: str
    sex: str | None = None
    affected: bool | None = None
    genotype: Any = None
    liability: str | None = None
    twins: str | None = None
    trait: float | None = None
    others: Mapping[str, str] = {}
