"""The best graph that can be found for complete rows, within constraints and a budget."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np

from ...progress import progress
from ...variables import Discrete
from .._training import Training
from ..families import Axis
from ._budget import Budget
from ._constraints import Constraints
from ._families import Scores
from ._splines import SplineScores

_MOST_ROUNDS = 8

# A long table is first searched on a few of its rows, which settle most directions far sooner.
_SKETCH_RATIO = 8
_FEWEST_SKETCH_ROWS, _FEWEST_SPLINE_SKETCH_ROWS = 750, 1250

# What the engine spends on each entry of a clique. A spline's entry stands for a few polynomial
# terms on every axis. Both are typical figures, and the fitted network has the last word.
_DISCRETE_OPERATIONS, _SPLINE_OPERATIONS = 4.0, 200.0

# A useless parent gains half a nat for each parameter, and the price of an arc covers the spread
# around that. BIC's price loses weak arcs into variables that have several parents.
_PARAMETER_PRICE = 0.75

# Cells drawn from a network repeat its noise, so a useless arc gains more than it would otherwise.
_DOUBT = 0.4


class Search:
    """The scores of one table, kept for as many searches as the budget makes necessary.

    `observed` is the share of each column that was observed, and not drawn to fill a gap.
    """

    def __init__(
        self,
        training: Training,
        observed: Sequence[float],
        axes: Mapping[str, Axis],
        constraints: Constraints,
        criterion: str,
        chance: np.random.Generator,
        n_jobs: int | None,
    ):
        usual = min(4.5 * training.total ** (2 / 9), 36)  # Functions on a parent's axis.
        training = training.at_most(_most_rows(training), chance).with_effective_weights()
        half_log = math.log(max(training.total, 2)) / 2
        # In a short, wide table the price is the logarithm of the number of pairs.
        log_columns = math.log(len(training.variables))
        arc_price = log_columns + max(half_log, log_columns)
        if criterion != "auto" and not training.has_continuous:
            arc_price = 0.0
        self._constraints = constraints
        self._chance = random.Random(int(chance.integers(1 << 62)))
        self._discrete = not training.has_continuous
        self._per_entry = _DISCRETE_OPERATIONS if self._discrete else _SPLINE_OPERATIONS
        self._sizes = [
            len(variable)
            if isinstance(variable, Discrete)
            else min(axes[name].intervals + 2, usual)
            for name, variable in training.variables.items()
        ]
        self._scores: Scores
        self._sketch: Callable[[], Search] | None = None
        few = training.rows // _SKETCH_RATIO
        if few >= (_FEWEST_SKETCH_ROWS if self._discrete else _FEWEST_SPLINE_SKETCH_ROWS):
            some = training.at_most(few, chance)
            self._sketch = cache(
                partial(Search, some, observed, axes, constraints, criterion, chance, n_jobs)
            )
        if self._discrete:
            from ._counts import CountScores  # Imports Numba.

            price = {"auto": _PARAMETER_PRICE, "aic": 1.0, "bic": half_log}[criterion]
            surcharges = np.maximum(observed, 0.01) ** -_DOUBT
            self._scores = CountScores(
                training, constraints, self._sizes, price, arc_price, surcharges, n_jobs
            )
        else:
            self._scores = SplineScores(training, axes, constraints, self._sizes, arc_price, n_jobs)

    def best(self, start: Sequence[int], operations: float) -> list[int]:
        """Each variable's set of parents, climbing from `start` if that is within the budget."""
        budget = Budget(self._sizes, operations / self._per_entry)
        if self._discrete:  # Such networks are seldom dear, and checking every move is slow.
            found = self._climbed(start, None)
            if budget.holds(found):
                return found
        return self._climbed(start if budget.holds(start) else self._constraints.required, budget)

    def operations(self, parents: Sequence[int]) -> float:
        """What the search takes all posteriors of a graph to cost."""
        return self._per_entry * Budget(self._sizes, math.inf).cost(parents)

    @property
    def narrow(self) -> float:
        """The budget under which any graph whose cliques have three variables can be reached."""
        return 2 * self._per_entry * sum(size**3 for size in self._sizes)

    def _climbed(self, start: Sequence[int], budget: Budget | None) -> list[int]:
        from ._climbing import Climber  # Imports Numba.

        if self._sketch and tuple(start) == self._constraints.required:
            start = self._sketch()._climbed(start, budget)
        with progress("Searching for arcs") as advance:
            climber = Climber(self._scores, self._constraints.required, start, budget, advance)
            climber.climb()
            unsettled = (1 << len(start)) - 1
            if self._sketch:  # The start has been shaken: only its changes are new.
                unsettled = 0
                for child, (old, new) in enumerate(zip(start, climber.parents, strict=True)):
                    if old != new:
                        unsettled |= 1 << child | old ^ new
            for _ in range(_MOST_ROUNDS):
                if not (unsettled := climber.shake(unsettled, self._chance)):
                    break
        return climber.parents


def _most_rows(training: Training) -> int:
    """A longer table is searched on a random sample of this many rows, and fitted on all."""
    if training.has_continuous:
        return min(max(1_000_000 // len(training.variables), 10_000), 50_000)
    return 250_000
