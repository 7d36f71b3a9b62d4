"""Mendel's laws at one locus, as the tables of conditionals."""

from collections.abc import Callable, Hashable
from functools import wraps
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._locus import Locus

Floats = NDArray[np.float64]


def _shared(make: Callable[..., Floats]) -> Callable[..., Floats]:
    """Make each case of a table once, read-only, for everyone whom it describes."""

    @wraps(make)
    def table(self: "Transmission", *case: Any) -> Floats:
        made = self._made.get((make, case))
        if made is None:
            made = self._made[make, case] = np.ascontiguousarray(make(self, *case))
            made.flags.writeable = False
        return made

    return table


class Transmission:
    """The tables of a locus. `single` is for a person with one allele: a male, on the X."""

    def __init__(self, locus: Locus):
        count = len(locus.alleles)
        self._x_linked = locus.x_linked
        self._made: dict[Hashable, Floats] = {}
        self._population = np.array(list(locus.frequencies.values()))
        self._copying = np.eye(count)  # From a parent's allele to the one passed on.
        for (old, new), rate in locus.mutation.items():
            row, column = locus.alleles.index(old), locus.alleles.index(new)
            self._copying[row, column] = rate
            self._copying[row, row] = max(self._copying[row, row] - rate, 0)
        # The two alleles of each pair.
        self._first, self._second = np.array([*combinations_with_replacement(range(count), 2)]).T

    @_shared
    def founder(self, single: bool) -> Floats:
        """The genotype of someone from the population."""
        return self._population if single else self._union(self._population, self._population)

    @_shared
    def offspring(self, single: bool, has_father: bool, has_mother: bool) -> Floats:
        """A child's genotype, given those of the parents who are known."""
        from_pair = (self._copying[self._first] + self._copying[self._second]) / 2
        egg = from_pair if has_mother else self.gamete(0)
        if single:
            return egg
        from_father = self._copying if self._x_linked else from_pair
        sperm = from_father if has_father else self.gamete(0)
        return self._union(sperm[..., None, :] if has_mother else sperm, egg)

    @_shared
    def gamete(self, copies: int) -> Floats:
        """The allele passed on by a parent with this many; an unknown parent counts as none."""
        if copies == 2:
            return (self._copying[:, None] + self._copying[None, :]) / 2
        return self._copying if copies else self._population @ self._copying

    @_shared
    def pairing(self, single: bool) -> Floats:
        """A person's genotype, given their alleles."""
        certain = np.eye(len(self._population))
        return certain if single else self._union(certain[:, None], certain)

    @_shared
    def twin(self, single: bool) -> Floats:
        """A person's genotype, given their identical twin's."""
        return np.eye(len(self._population if single else self._first))

    @_shared
    def phenotype(self, penetrance: tuple[float, ...]) -> Floats:
        """Affected or unaffected, given the genotype."""
        return np.array([[chance, 1 - chance] for chance in penetrance])

    def _union(self, sperm: Floats, egg: Floats) -> Floats:
        """The distribution of the pair that two alleles make, on the last axis."""
        first, second = self._first, self._second
        swapped = sperm[..., second] * egg[..., first] * (first != second)
        return np.asarray(sperm[..., first] * egg[..., second] + swapped)
