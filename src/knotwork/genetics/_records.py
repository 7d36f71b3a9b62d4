"""One row of a family's file."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Record:
    """A person as a file gives them. `place` is where, and None is anything unknown.

    Identical twins have the same mark in `twins`. `trait` is a PED file's quantitative phenotype.
    """

    place: str
    family: str
    id: str
    father: str | None
    mother: str | None
    sex: str | None = None
    affected: bool | None = None
    genotype: Any = None
    liability: str | None = None
    twins: str | None = None
    trait: float | None = None
    others: dict[str, str] = field(default_factory=dict)
