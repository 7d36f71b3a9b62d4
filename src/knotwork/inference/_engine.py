"""The way into inference: one engine for each network, built when it is first asked."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..factors import Categorical, Conditional, Density, Factor
from ..variables import Discrete, Named, Variable
from ._evidence import Evidence
from ._explanation import Explanation, most_probable
from ._findings import Findings
from ._flat import FlatNetwork
from ._layout import Floats

if TYPE_CHECKING:
    from ..tables import Encoded


class Cost(NamedTuple):
    """What all posteriors take. Evidence usually makes it less than with none."""

    operations: float
    memory: float  # Bytes.
    largest: tuple[str, ...]  # The variables of the largest clique.


class Engine:
    """A network laid out for the kernels, with its plans. Making one imports Numba.

    `parts` are conditionals, parents first, or factors.
    """

    def __init__(
        self, variables: Mapping[str, Variable], parts: Sequence[Conditional] | Sequence[Factor]
    ):
        from ._planner import Planner

        self._parts = parts
        self.flat = FlatNetwork(variables, parts)
        self.planner = Planner(self.flat)

    def __reduce__(self) -> tuple[type["Engine"], tuple[object, ...]]:
        return Engine, (self.flat.by_name, self._parts)

    def cost(self, findings: Findings | None = None) -> Cost:
        """The cost of all posteriors, found by planning alone."""
        findings = findings or Findings(self.flat)
        codes, soft = findings.given.codes, self.flat.flags(list(findings.soft))
        drafts = [draft for draft, _ in self.planner.drafts(codes, soft, codes[0] < 0, True)]
        worst = max(drafts, key=lambda draft: draft.cost)
        if not worst.countable:
            return Cost(3 * worst.cost, 8 * worst.cost, worst.largest)
        plans = [draft.record() for draft in drafts]
        return Cost(sum(p.operations for p in plans), max(p.memory for p in plans), worst.largest)

    def most_probable(
        self, evidence: Evidence | None, targets: Named | Iterable[Named] | None
    ) -> Explanation:
        """The joint maximum over `targets`, or over every unobserved discrete variable."""
        return most_probable(self, Findings(self.flat, evidence), targets)

    def sample(
        self, count: int, evidence: Evidence | None, seed: Any, n_jobs: int | None
    ) -> Iterator[dict[str, Any]]:
        """Draws from the posterior, as encoded columns, a chunk at a time."""
        from ._sampling import sample

        return sample(self, Findings(self.flat, evidence), count, seed, n_jobs)

    def expected_counts(
        self, encoded: "Encoded", weights: Floats | None = None
    ) -> tuple[dict[str, Floats], Floats]:
        """The E step: each table's expected counts over these rows, and each row's log-likelihood.

        A family with nothing observed at or below its child adds nothing for that row.
        """
        from ._batches import expected_counts

        weights = np.ones(encoded.rows) if weights is None else np.array(weights, dtype=np.float64)
        return expected_counts(self, encoded.columns, weights)

    def complete(self, encoded: "Encoded", seed: Any) -> dict[str, Any]:
        """Encoded columns for all variables, with one joint posterior draw in each row's gaps."""
        from ._sampling import complete

        return complete(self, encoded.columns, encoded.rows, np.random.default_rng(seed))[0]

    def distribution(
        self, findings: Findings, number: int, beliefs: Floats, logs: bool
    ) -> Categorical | Density:
        """A variable's distribution, or a batch of them, from its part of the beliefs."""
        variable = self.flat.variables[number]
        weights = np.exp(beliefs) if logs else beliefs
        if isinstance(variable, Discrete):
            weights.flags.writeable = False
            return Categorical(variable, weights)
        pieces = findings.pieces(number)
        shape = (*beliefs.shape[:-1], len(pieces), beliefs.shape[-1] // len(pieces))
        return Density(
            variable.name, pieces, weights.reshape(shape), beliefs.reshape(shape) if logs else None
        )

    @cached_property
    def universal_parts(self) -> list[tuple[str, int, Any, slice]]:
        """In the network's order: each name, number, variable and part of the universal beliefs."""
        numbers, slices = self.flat.numbers, self.flat.weight_slices
        return [(n, numbers[n], v, slices[numbers[n]]) for n, v in self.flat.by_name.items()]
