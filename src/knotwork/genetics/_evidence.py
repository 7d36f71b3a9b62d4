"""Findings as evidence for a network, and the people to blame when they cannot all be true."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

from ..errors import ImpossibleEvidenceError
from ..inference import Likelihood, Posterior
from ..networks import BayesianNetwork
from ..variables import Discrete
from ._kinship import Parents, Person
from ._observations import Finding


class Evidence:
    """Each person's findings as one likelihood on their genotype.

    That spares the network a variable for each phenotype, test and measurement.
    """

    def __init__(
        self,
        net: BayesianNetwork,
        genotypes: Mapping[Person, Discrete],
        findings: Mapping[Person, list[Finding]],
        parents: Mapping[Person, Parents],
    ):
        self._net, self._genotypes, self._findings = net, genotypes, findings
        self._parents = parents
        self._combined: dict[tuple[Finding, ...], tuple[Likelihood, float]] = {}

    def posterior(self, once: bool) -> tuple[Posterior, float]:
        """The posterior under all the findings, and the logarithm of their probability.

        `once` is that of `query`.
        """
        people = list(self._findings)
        try:
            return self._query(people, once)
        except ImpossibleEvidenceError:
            culprits = self._conflict([], self._narrowed(people))
        said = "; ".join(
            f"{person!r} {' and '.join(finding.words for finding in self._findings[person])}"
            for person in culprits
        )
        law = "Mendel's laws and this locus" if len(culprits) > 1 else "this locus"
        raise ImpossibleEvidenceError(
            f"This cannot be, under {law}: {said}. Check these people and their parentage, or "
            "allow for mutation, genotyping error or incomplete penetrance."
        )

    def _query(self, people: Iterable[Person], once: bool = False) -> tuple[Posterior, float]:
        gathered: dict[str, tuple[Finding, ...]] = defaultdict(tuple)
        for person in people:
            gathered[self._genotypes[person].name] += tuple(self._findings[person])
        evidence, scales = {}, []
        for name, findings in gathered.items():
            if findings not in self._combined:
                self._combined[findings] = self._likelihood(name, findings)
            evidence[name], scale = self._combined[findings]
            scales.append(scale)
        posterior = self._net.query(evidence, once=once)
        return posterior, posterior.log_evidence + math.fsum(scales)

    def _likelihood(self, name: str, findings: tuple[Finding, ...]) -> tuple[Likelihood, float]:
        """The product of some findings, scaled to a largest value of 1, and the scale's log."""
        logs = list(map(sum, zip(*[finding.log_likelihood for finding in findings], strict=True)))
        scale = max(logs)
        if scale == -math.inf:
            raise ImpossibleEvidenceError
        variable = self._net.variables[name]
        assert isinstance(variable, Discrete)
        weights = [math.exp(log - scale) for log in logs]
        return Likelihood(dict(zip(variable.states, weights, strict=True))), scale

    def _possible(self, people: list[Person]) -> bool:
        try:
            self._query(people)
        except ImpossibleEvidenceError:
            return False
        return True

    def _narrowed(self, people: list[Person]) -> list[Person]:
        """Fewer people who still conflict, for a few times the cost of one query.

        Most conflicts lie within a couple and their children, so those are never parted.
        """
        households: dict[Parents, list[Person]] = {}
        for person, parents in self._parents.items():
            known = [parent for parent in parents if parent is not None]
            households.setdefault(parents if known else (person, None), known).append(person)
        left = list(households.values())
        while len(left) > 1:
            for half in (left[: len(left) // 2], left[len(left) // 2 :]):
                members = set(chain.from_iterable(half))
                suspects = [person for person in people if person in members]
                if suspects and not self._possible(suspects):
                    left, people = half, suspects
                    break
            else:
                break
        return people

    def _conflict(self, kept: list[Person], suspects: list[Person]) -> list[Person]:
        """Suspects who conflict with `kept`, and of whom none can be spared, found by halving."""
        if kept and not self._possible(kept):
            return []
        if len(suspects) == 1:
            return suspects
        first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        late = self._conflict(kept + first, second)
        return self._conflict(kept + late, first) + late
