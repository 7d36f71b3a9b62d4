"""A conditional for every family of a given graph, from the rows that hold all of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..factors import Conditional
from ..memory import require_memory
from ..networks import BayesianNetwork
from ..progress import progress
from ..variables import Discrete, Variable
from ._em import Floats, Update
from ._training import Training
from ._workers import each
from .families import Axis, Options, Sample, smoothed

Parents = Mapping[str, tuple[str, ...]]

_COPIES = 6  # Of a table: its counts, its smoothing, and the network's and the engine's own.


@dataclass(frozen=True)
class Fitted:
    """A network, and the M step of each of its families."""

    network: BayesianNetwork
    updates: Mapping[str, Update]


def check_size(family: Sequence[Variable]) -> None:
    """Refuse a family, its child last, whose discrete axes alone would not fit in memory."""
    cells = math.prod(len(variable) for variable in family if isinstance(variable, Discrete))
    what = f"The conditional of {family[-1].name!r}"
    require_memory(8.0 * _COPIES * min(cells, 10**300), what, (v.name for v in family))


def from_counts(like: Conditional, options: Options, counts: Floats) -> Conditional:
    """The M step of a family that has no shrinkage of its own."""
    return Conditional(like.child, like.given, smoothed(counts, options), like.bases)


class Fitter:
    """Fits the families of one table, each only once however many graphs it turns up in."""

    def __init__(self, training: Training, axes: Mapping[str, Axis], options: Options, n_jobs: int):
        sample = Sample(axes, training.columns, training.weights) if axes else None
        self._shared, self._n_jobs = (training, sample, options), n_jobs
        self._seconds = 0.01 + 1e-6 * training.rows if axes else 5e-9 * training.rows
        self._fits: dict[tuple[object, ...], tuple[Conditional, Update]] = {}

    def fitted(self, parents: Parents, most_intervals: int | None = None) -> Fitted:
        """Every family of a graph. Continuous axes get at most `most_intervals`."""
        families = [(*family, most_intervals) for family in parents.items()]
        new = [family for family in families if family not in self._fits]
        jobs = [(*self._shared, *family) for family in new]
        with progress("Fitting conditionals", len(jobs)) as advance:
            fits = each(_fit_family, jobs, self._n_jobs, self._seconds * len(jobs))
            for family, fit in zip(new, fits, strict=True):
                self._fits[family] = fit
                advance(1)
        conditionals, updates = zip(*map(self._fits.__getitem__, families), strict=True)
        return Fitted(BayesianNetwork(conditionals), dict(zip(parents, updates, strict=True)))


def _fit_family(
    training: Training,
    sample: Sample | None,
    options: Options,
    child: str,
    parents: tuple[str, ...],
    most_intervals: int | None,
) -> tuple[Conditional, Update]:
    family = [training.variables[name] for name in (*parents, child)]
    check_size(family)
    shape = [len(variable) for variable in family if isinstance(variable, Discrete)]
    if sample is not None and len(shape) < len(family):
        fit = sample.fit(child, parents, most_intervals=most_intervals)
        return fit.conditional, fit.updated
    cells, weights = np.zeros(training.rows, np.intp), training.weights
    for variable, size in zip(family, shape, strict=True):
        cells *= size
        cells += training.columns[variable.name]
    if gappy := training.gaps.keys() & {child, *parents}:
        whole = np.all([training.columns[name] >= 0 for name in gappy], axis=0)
        cells, weights = cells[whole], None if weights is None else weights[whole]
    counts = np.bincount(cells, weights, math.prod(shape)).reshape(shape).astype(float)
    conditional = Conditional(family[-1], family[:-1], smoothed(counts, options))
    return conditional, partial(from_counts, conditional, options)
