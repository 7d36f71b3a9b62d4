"""From rows to a network: search and fit in turn, and with gaps, structural EM around both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..errors import KnotworkError
from ..networks import BayesianNetwork
from ._em import Stopping, maximised, with_table
from ._gaps import Completions, drawn_alone, rounds_needed, single_cases, without_barren
from ._parameters import Fitted, Fitter
from ._training import Columns, Training
from ._workers import check_count
from .families import Axis, Options
from .search import Constraints, Search

BUDGET = 2e8
"""The operations that all posteriors of a learned network may take."""

_BETWEEN_ROUNDS, _FIRST_SPLINE_STEP = Stopping(iterations=5, tolerance=0.5), Stopping(iterations=1)
_MOST_CASES, _MOST_SPLINE_CASES = 250_000, 50_000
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
        axes = _axes(training, guess, self.options)
        # Scores that choose among arcs always smooth: unsmoothed splines would take every parent.
        scoring = axes
        if self.constraints.leave_a_choice and not self.options.automatic:
            automatic = replace(self.options, smoothing=None, criterion="auto")
            scoring = _axes(training.with_effective_weights(), guess, automatic)
        choose = partial(self._chosen, axes, scoring, chance)
        parents: Sequence[int] = self.constraints.required
        if not training.gaps:
            return choose(training, training.columns, parents)[1].network

        most = _MOST_SPLINE_CASES if axes else _MOST_CASES
        cases = training if guess else single_cases(training, most, chance)
        completions = Completions(cases, guess or drawn_alone(cases, chance))
        # Arcs, knots and shrinkage are chosen on a completion of the rows, drawn from the last
        # network. EM then fits the tables exactly.
        rounds = rounds_needed(cases) if axes or self.constraints.leave_a_choice else 1
        while True:
            left = rounds - completions.count
            # Doubting the drawn cells from the start would keep out the arcs that improve them.
            parents, fit = choose(cases, completions.latest, parents, doubting=left < rounds / 3)
            net = self._without_zeros(fit.network)
            if left <= 0 and not completions.drifting():
                return maximised(net, fit.updates, training, self.stopping)[0]
            if not axes or completions.count == 1:
                stopping = _FIRST_SPLINE_STEP if axes else _BETWEEN_ROUNDS
                net, _ = maximised(net, fit.updates, cases, stopping)
            completions.add(net.engine.complete(cases.encoded, chance))

    def _chosen(
        self,
        axes: Mapping[str, Axis],
        scoring: Mapping[str, Axis],
        chance: np.random.Generator,
        cases: Training,
        columns: Columns,
        parents: Sequence[int],
        doubting: bool = False,
    ) -> tuple[Sequence[int], Fitted]:
        """Arcs and conditionals for completed rows. Width is given up first, then resolution."""
        least = allowed = self.budget
        if self.constraints.leave_a_choice:
            observed = [1 - doubting * cases.gaps.get(name, 0) / cases.rows for name in columns]
            search = Search(
                replace(cases, columns=columns),
                observed,
                scoring,
                self.constraints,
                self.options.criterion,
                chance,
                self.n_jobs,
            )
            if axes:  # Below a width of two, coarser knots lose less than fewer arcs would.
                least = min(search.narrow, _MOST_COARSENING * self.budget)
                allowed = max(self.budget, least)
            parents = search.best(parents, allowed)

        rows = without_barren(cases, columns, self.constraints.named(parents))
        fitter = Fitter(rows, axes, self.options, self.n_jobs)

        def fit(most_intervals: int | None = None) -> tuple[Fitted, float]:
            made = fitter.fitted(self.constraints.named(parents), most_intervals)
            return made, made.network.cost().operations if axes else 0.0

        made, cost = fit()
        while cost > self.budget and allowed > least:
            fair = min(allowed, 2 * search.operations(parents)) * self.budget / cost
            allowed = max(0.8 * fair, least)
            parents = search.best(parents, allowed)
            made, cost = fit()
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


def _axes(training: Training, guess: Columns | None, options: Options) -> dict[str, Axis]:
    """None for a discrete table. Knots come from the observed values, if there are any."""
    if not training.has_continuous:
        return {}
    axes = {}
    for name, variable in training.variables.items():
        source = guess if guess and training.gaps.get(name) == training.rows else training.columns
        axes[name] = Axis(variable, source[name], options, training.weights)
    return axes
