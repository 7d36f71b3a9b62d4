"""What is known of the people in a family, and how much it says for each genotype."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import KnotworkError, listing, suggestion
from ..variables import Continuous, is_missing
from ._cells import code
from ._genotypes import ByGenotype, Genotype, label_of
from ._kinship import Kinship, Person
from ._locus import Locus
from ._transmission import Floats


@dataclass(frozen=True)
class Observations:
    """The arguments of `Pedigree.risks` that say what is known, as a family's file gives them."""

    affected: Mapping[Any, bool] = field(default_factory=dict)
    genotypes: Mapping[Any, Any] = field(default_factory=dict)
    liability: Mapping[Any, Any] = field(default_factory=dict)
    tests: Mapping[str, Mapping[Any, bool]] = field(default_factory=dict)
    measurements: Mapping[str, Mapping[Any, float]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Finding:
    """One observation, in words and as the logarithm of its likelihood for each genotype."""

    words: str
    log_likelihood: list[float]


class Findings:
    """Observations checked against a family and a locus. People with the same one share it."""

    def __init__(
        self, kinship: Kinship, locus: Locus, hemizygous: set[Person], observed: Observations
    ):
        self._kinship, self._locus, self._hemizygous = kinship, locus, hemizygous
        self._shared: dict[tuple[Any, ...], Finding] = {}
        self.of: dict[Person, list[Finding]] = defaultdict(list)
        self._liability = {
            person: self._liability_class(person, name)
            for person, name in self._known(observed.liability, "liability")
        }
        self.affected = {
            person: _truth(value, "affected", person)
            for person, value in self._known(observed.affected, "affected")
        }
        for person, affected in self.affected.items():
            words = "is affected" if affected else "is unaffected"
            self._add_outcome(person, words, self.penetrance(person), affected)
        for person, written in self._known(observed.genotypes, "genotypes"):
            self._add_genotype(person, written)
        for name, chances, results in _by_name(observed.tests, locus.tests, "test"):
            for person, result in self._known(results, f"The test {name!r}"):
                positive = _truth(result, f"The test {name!r}", person)
                words = f"tests {'positive' if positive else 'negative'} on {name!r}"
                self._add_outcome(person, words, self._chances(person, chances), positive)
        for name, densities, values in _by_name(
            observed.measurements, locus.measurements, "measurement"
        ):
            self._add_measurements(name, densities, values)

    def penetrance(self, person: Person) -> tuple[float, ...]:
        """The probability of being affected with each of a person's genotypes."""
        return self._chances(person, self._liability.get(person, self._locus.penetrance))

    def risks(self, genotypes: Floats) -> Floats:
        """Everyone's probability of being affected, from the table of `Risks`."""
        rows, risks = self._kinship.rows, genotypes @ self._locus.penetrance.listed
        for person, chances in self._liability.items():
            risks[rows[person]] = genotypes[rows[person]] @ chances.listed
        risks[[rows[person] for person in self.affected]] = list(self.affected.values())
        return np.minimum(risks, 1.0)

    def _chances(self, person: Person, chances: ByGenotype[float]) -> tuple[float, ...]:
        pairs = len(self._locus.genotypes.pairs)
        return chances.listed[pairs:] if person in self._hemizygous else chances.listed[:pairs]

    def _genotypes(self, person: Person) -> tuple[Genotype, ...]:
        return self._locus.genotypes.of(person in self._hemizygous)

    def _known(self, given: Any, where: str) -> Iterator[tuple[Person, Any]]:
        if not hasattr(given, "items"):  # A pandas Series will do as well as a mapping.
            raise KnotworkError(f"{where} must give a value for each person, not {given!r}.")
        self._kinship.require(given.keys(), where)
        return ((person, value) for person, value in given.items() if not is_missing(value))

    def _liability_class(self, person: Person, name: Any) -> ByGenotype[float]:
        classes = self._locus.liability
        text = str(name) if str(name) in classes else code(str(name))
        if not classes and text == "1":  # LINKAGE's name for the only class.
            return self._locus.penetrance
        if text not in classes:
            raise KnotworkError(
                f"{person!r} is in the liability class {name!r}, but the locus has "
                f"{listing(classes) or 'no classes'}."
            )
        return classes[text]

    def _add_outcome(
        self, person: Person, words: str, chances: tuple[float, ...], happened: bool
    ) -> None:
        key = (words, chances, person in self._hemizygous)
        if key not in self._shared:
            self._shared[key] = Finding(words, [_log(c if happened else 1 - c) for c in chances])
        self.of[person].append(self._shared[key])

    def _add_genotype(self, person: Person, written: Any) -> None:
        key = (repr(written), person in self._hemizygous)
        if key not in self._shared:
            genotype, choices = self._genotype(person, written), self._genotypes(person)
            error = self._locus.genotyping_error if len(choices) > 1 else 0.0
            chance = [1 - error if g == genotype else error / (len(choices) - 1) for g in choices]
            self._shared[key] = Finding(f"is {label_of(genotype)}", list(map(_log, chance)))
        self.of[person].append(self._shared[key])

    def _genotype(self, person: Person, written: Any) -> Genotype:
        try:
            genotype = self._locus.genotypes.parse(written)
        except KnotworkError as error:
            raise KnotworkError(f"The genotype of {person!r}: {error}") from None
        single = person in self._hemizygous
        if single and len(set(genotype)) == 1:  # Files write a male's one allele twice.
            return genotype[:1]
        if single or len(genotype) == 1:
            has = "male, with one allele" if single else "female, with two alleles"
            raise KnotworkError(f"{person!r} is {has} at an X-linked locus, not {written!r}.")
        return genotype

    def _add_measurements(self, name: str, densities: ByGenotype[Any], given: Any) -> None:
        measurement = Continuous(name)
        values = {
            person: _number(value, measurement, person)
            for person, value in self._known(given, f"The measurement {name!r}")
        }
        if not values:
            return
        points = np.array(list(values.values()))
        logs = np.column_stack([density.logpdf(points) for density in densities.listed])
        pairs = len(self._locus.genotypes.pairs)
        for (person, value), row in zip(values.items(), logs.tolist(), strict=True):
            own = row[pairs:] if person in self._hemizygous else row[:pairs]
            if not all(log < math.inf for log in own):
                raise KnotworkError(
                    f"A density of {name!r} is not finite at {value:g}, the value of {person!r}."
                )
            self.of[person].append(Finding(f"has {name!r} at {value:g}", own))


def _by_name(
    observed: Any, known: Mapping[str, ByGenotype[Any]], kind: str
) -> Iterator[tuple[str, ByGenotype[Any], Any]]:
    if not hasattr(observed, "items"):
        raise KnotworkError(f"{kind}s must be {{name: {{person: result}}}}, not {observed!r}.")
    for name, results in observed.items():
        if name not in known:
            hint = suggestion(name, known) or f" Describe it under the locus's {kind}s."
            raise KnotworkError(f"The locus has no {kind} named {name!r}.{hint}")
        yield name, known[name], results


def _truth(value: Any, where: str, person: Person) -> bool:
    if value not in (True, False):
        raise KnotworkError(f"{where} must be True, False or None for {person!r}, not {value!r}.")
    return bool(value)


def _number(value: Any, measurement: Continuous, person: Person) -> float:
    try:
        return measurement.check(value)
    except KnotworkError as error:
        raise KnotworkError(f"The measurement of {person!r}: {error}") from None


def _log(chance: float) -> float:
    return math.log(chance) if chance else -math.inf
