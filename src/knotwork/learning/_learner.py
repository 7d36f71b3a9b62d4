"""From rows to a network: search and fit in turn, and with gaps, structural EM around both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..errors import KnotworkError
from ..networks import BayesianNetwork
from ._em import Stopping, maximised, with_table
from ._parameters import Fitted, Fitter
from ._training import Columns, Training, gaps_in
from ._workers import check_count
from .families import Axis, Options
from .search import Constraints, Search, members

BUDGET = 2e8
"""The operations that all posteriors of a learned network may take."""

_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 8
_BETWEEN_ROUNDS = Stopping(iterations=5, tolerance=0.5)
_MOST_CASES = 250_000
_MOST_COARSENING = 16.0  # What half as many intervals on every axis save.


@dataclass(frozen=True)
class Learner:
    """Everything that decides a network, except the rows."""

    constraints: Constraints
    options: Options
    budget: float
    seed: Any
    n_jobs: int
    stopping: Stopping = field(default_factory=Stopping)

    def __post_init__(self) -> None:
        if not (isinstance(self.budget, Real) and self.budget > 0):
            raise KnotworkError(f"budget must be a number of operations, not {self.budget!r}.")
        if not isinstance(self.n_jobs, Integral) or self.n_jobs == 0:
            raise KnotworkError(
                f"n_jobs must be a number of workers, or -1 for all, not {self.n_jobs!r}."
            )
        if not (self.seed is None or isinstance(self.seed, np.random.Generator)):
            check_count("seed", self.seed, 0)

    def network(self, training: Training, guess: Columns | None = None) -> BayesianNetwork:
        """Learn a network. `guess` holds the columns with a first value in every gap."""
        chance = np.random.default_rng(self.seed)
        axes = self._axes(training, guess)
        if not training.gaps:
            return self._chosen(training, axes, self.constraints.required, chance)[1].network

        # Arcs and knots are chosen on a completion of the rows, and EM then fits them exactly.
        # The first completion knows nothing of the arcs, so it takes some rounds to forget it.
        cases = training if guess else _single_cases(training, chance)
        columns = guess or _drawn_alone(cases, chance)
        parents: Sequence[int] = self.constraints.required
        has_choices = training.has_continuous or self.constraints.leave_a_choice
        for round_number in range(1, _MOST_ROUNDS + 1):
            before = parents
            parents, fit = self._chosen(replace(cases, columns=columns), axes, parents, chance)
            net = self._without_zeros(fit.network)
            settled = round_number >= _FEWEST_ROUNDS and _pairs(parents) == _pairs(before)
            if settled or round_number == _MOST_ROUNDS or not has_choices:
                break
            net, _ = maximised(net, fit.updates, cases, _BETWEEN_ROUNDS)
            columns = cases.filled_from(net.engine.complete(cases.encoded, chance))
        return maximised(net, fit.updates, training, self.stopping)[0]

    def _axes(self, training: Training, guess: Columns | None) -> dict[str, Axis]:
        """Knots come from the observed values, if there are any."""
        if not training.has_continuous:
            return {}
        columns = {
            name: guess[name] if guess and training.gaps.get(name) == training.rows else column
            for name, column in training.columns.items()
        }
        return {
            name: Axis(variable, columns[name], self.options, training.weights)
            for name, variable in training.variables.items()
        }

    def _chosen(
        self,
        training: Training,
        axes: Mapping[str, Axis],
        parents: Sequence[int],
        chance: np.random.Generator,
    ) -> tuple[Sequence[int], Fitted]:
        """Arcs and conditionals for complete rows. Width is given up first, then resolution."""
        fitter = Fitter(training, axes, self.options, self.n_jobs)

        def fit(most_intervals: int | None = None) -> tuple[Fitted, float]:
            made = fitter.fitted(self.constraints.named(parents), most_intervals)
            return made, made.network.cost().operations if training.has_continuous else 0.0

        if not self.constraints.leave_a_choice:
            made, cost = fit()
        else:
            criterion = self.options.criterion
            search = Search(training, axes, self.constraints, criterion, chance, self.n_jobs)
            # Past a width of two, coarser knots lose less than fewer arcs would.
            least = min(search.narrow, _MOST_COARSENING * self.budget) if axes else self.budget
            allowed = max(self.budget, least)
            while True:
                parents = search.best(parents, allowed)
                made, cost = fit()
                if cost <= self.budget or allowed <= least:
                    break
                fair = min(allowed, 2 * search.operations(parents)) * self.budget / cost
                allowed = max(0.8 * fair, least)

        while cost > self.budget:
            bases = (b for c in made.network.conditionals.values() for b in c.bases.values())
            finest = max(len(basis.knots) - 1 for basis in bases)
            intervals = int(finest * 0.9 * max(self.budget / cost, 1 / 16) ** 0.25)
            coarser, cheaper = fit(max(intervals, 2))
            if (
                cheaper > 0.95 * cost
            ):  # The knots are fixed, or the cost lies in discrete variables.
                break
            made, cost = coarser, cheaper
        return parents, made

    def _without_zeros(self, net: BayesianNetwork) -> BayesianNetwork:
        """EM never moves a zero, so one that came of a completion would stay for good."""
        if self.options.smoothing != 0:
            return net
        return BayesianNetwork(
            with_table(c, c.table + 1e-3 / c.table.shape[-1]) for c in net.conditionals.values()
        )


def _pairs(parents: Sequence[int]) -> set[frozenset[int]]:
    return {frozenset((at, child)) for child, own in enumerate(parents) for at in members(own)}


def _single_cases(training: Training, chance: np.random.Generator) -> Training:
    """A row for each case that the weights count, so that each draws its own completion."""
    if training.weights is None or not training.has_counts:
        return training
    share = max(_MOST_CASES, training.rows) / training.total
    counts = chance.binomial(training.weights.astype(np.int64), min(share, 1.0))
    return training.weighted(None).taken(np.repeat(np.arange(training.rows), counts))


def _drawn_alone(training: Training, chance: np.random.Generator) -> Columns:
    """The columns, with each gap filled from its own column's other cells."""
    columns = dict(training.columns)
    for name, count in training.gaps.items():
        gaps = gaps_in(columns[name])
        columns[name] = filled = columns[name].copy()
        filled[gaps] = chance.choice(filled[~gaps], count) if count < training.rows else 0
    return columns
