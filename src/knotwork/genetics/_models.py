"""Primo's two models of inheritance, as conditionals.

Each distinct table is made and checked once, and then shared by everyone whom it describes.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import KnotworkError, listing
from ..factors import Conditional
from ..memory import require_memory
from ..variables import Discrete
from ._genotypes import label_of
from ._kinship import FOUNDER, Kinship, Person
from ._locus import Locus

Floats = NDArray[np.float64]

MODELS = ("genotype", "allele")

_MOST_ALLELES_BY_GENOTYPE = 4


def cheaper_model(locus: Locus) -> str:
    """With k alleles a sibship costs about k**6 / 8 by genotype, and k**5 by allele, which also
    has three times as many tables. Measured times cross at five alleles.
    """
    return "genotype" if len(locus.alleles) <= _MOST_ALLELES_BY_GENOTYPE else "allele"


class Inheritance:
    """The genetic variables of a family. `genotypes` has each person's, and twins share one."""

    def __init__(self, kinship: Kinship, locus: Locus):
        self._kinship, self._locus = kinship, locus
        self.hemizygous = _hemizygous(kinship) if locus.x_linked else set()
        kinds = [locus.genotypes.pairs, locus.genotypes.singles or locus.genotypes.pairs]
        blank = [Discrete("genotype", map(label_of, genotypes)) for genotypes in kinds]
        self.genotypes = {
            person: blank[person in self.hemizygous].renamed(f"{person}_genotype")
            for person in kinship.parents
        }
        self.genotypes.update({t: self.genotypes[first] for t, first in kinship.first_twin.items()})
        self._templates: dict[Hashable, Conditional] = {}

        count = len(locus.alleles)
        self._population = np.array(list(locus.frequencies.values()))
        self._copying = np.zeros((count, count))  # From a parent's allele to the one passed on.
        for (old, new), rate in locus.mutation.items():
            self._copying[locus.alleles.index(old), locus.alleles.index(new)] = rate
        self._copying += np.diag(np.maximum(1 - self._copying.sum(axis=1), 0))
        self._first, self._second = np.triu_indices(count)  # The alleles of each pair.

    def conditionals(self, model: str) -> list[Conditional]:
        """The conditionals of the genetic variables, each after its parents'."""
        if model not in MODELS:
            raise KnotworkError(f"model must be 'genotype', 'allele' or 'auto', not {model!r}.")
        first_twin = self._kinship.first_twin
        people = [p for p in self._kinship.order if first_twin.get(p, p) == p]
        return list(self._by_genotype(people) if model == "genotype" else self._by_allele(people))

    def shared(
        self,
        child: Discrete,
        given: tuple[Discrete, ...],
        table: Callable[..., Floats],
        *case: Any,
    ) -> Conditional:
        """A conditional whose table is `table(*case)`, which is called once for each case."""
        key = (table.__name__, case)
        if key in self._templates:
            return self._templates[key].shared_with(child, given)
        self._templates[key] = Conditional(child, given, table(*case))
        return self._templates[key]

    def _by_genotype(self, people: list[Person]) -> Iterator[Conditional]:
        if len(self._locus.alleles) > _MOST_ALLELES_BY_GENOTYPE:
            require_memory(24.0 * len(self._first) ** 3, "The genotype model")
        for person in people:
            father, mother = parents = self._kinship.parents[person]
            child, single = self.genotypes[person], person in self.hemizygous
            if parents == FOUNDER:
                yield self.shared(child, (), self._founder, single)
            elif single or father is None or mother is None:
                father = None if single else father
                given = tuple(self.genotypes[p] for p in (father, mother) if p is not None)
                known = (father is not None, mother is not None)
                yield self.shared(child, given, self._offspring, single, *known)
            else:
                given = (self.genotypes[father], self.genotypes[mother])
                yield self.shared(child, given, self._offspring, False, True, True)

    def _founder(self, single: bool) -> Floats:
        return self._population if single else self._union(self._population, self._population)

    def _offspring(self, single: bool, has_father: bool, has_mother: bool) -> Floats:
        from_pair = (self._copying[self._first] + self._copying[self._second]) / 2
        egg = from_pair if has_mother else self._gamete(0)
        if single:
            return egg
        from_father = self._copying if self._locus.x_linked else from_pair
        sperm = from_father if has_father else self._gamete(0)
        return self._union(sperm[..., None, :] if has_mother else sperm, egg)

    def _union(self, sperm: Floats, egg: Floats) -> Floats:
        """The distribution of the pair that two alleles make, on the last axis."""
        first, second = self._first, self._second
        swapped = sperm[..., second] * egg[..., first] * (first != second)
        return np.asarray(sperm[..., first] * egg[..., second] + swapped)

    def _by_allele(self, people: list[Person]) -> Iterator[Conditional]:
        blank = Discrete("allele", self._locus.alleles)
        alleles: dict[Person | None, tuple[Discrete, ...]] = {None: ()}
        for person in people:
            parents = self._kinship.parents[person]
            sides = list(zip(("paternal", "maternal"), parents, strict=True))
            own = []
            for side, parent in sides[person in self.hemizygous :]:
                own.append(blank.renamed(f"{person}_{side}"))
                given = alleles[self._kinship.first_twin.get(parent, parent)]
                if parents == FOUNDER:
                    yield self.shared(own[-1], (), self._founder, True)
                else:
                    yield self.shared(own[-1], given, self._gamete, len(given))
            alleles[person] = tuple(own)
            yield self.shared(self.genotypes[person], alleles[person], self._pairing, len(own))

    def _gamete(self, copies: int) -> Floats:
        """The allele passed on by a parent with this many; an unknown parent counts as none."""
        if copies == 2:
            return (self._copying[:, None] + self._copying[None, :]) / 2
        return self._copying if copies else self._population @ self._copying

    def _pairing(self, copies: int) -> Floats:
        certain = np.eye(len(self._population))
        return certain if copies == 1 else self._union(certain[:, None], certain)


def _hemizygous(kinship: Kinship) -> set[Person]:
    if unknown := [person for person in kinship.parents if person not in kinship.sex]:
        raise KnotworkError(
            f"The locus is X-linked, so give the sex of {listing(unknown)}. For a child who is not "
            "yet born, add both a son and a daughter."
        )
    return {person for person, sex in kinship.sex.items() if sex == "male"}
