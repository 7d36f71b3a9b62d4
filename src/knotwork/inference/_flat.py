"""A network's variables and tables, numbered and laid out flat for the kernels."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from ..factors import Conditional, Factor
from ..splines import Basis
from ..variables import Continuous, Discrete, Variable
from ._layout import AXIS, FACTOR, VARIABLE, Flags, Floats, Given, Ints, Model, Records
from ._lines import Line


class _Bands(NamedTuple):
    """The bases of all continuous variables, end to end."""

    firsts: Ints
    coefficients: Floats
    # The order, and the starts in those two, by variable and basis. None is a variable's own.
    places: dict[tuple[int, Basis | None], tuple[int, int, int]]


_NO_BANDS = _Bands(np.empty(0, np.int64), np.empty(0), {})


class FlatNetwork:
    """The numbering depends on names and arcs alone, so no result depends on declaration order.

    `parts` are either conditionals, parents first, or factors. Their tables are laid out when a
    question first needs them.
    """

    def __init__(
        self, variables: Mapping[str, Variable], parts: Sequence[Conditional] | Sequence[Factor]
    ):
        self.by_name = variables
        conditionals = {part.child.name: part for part in parts if isinstance(part, Conditional)}
        self.directed = bool(conditionals)
        depths = dict.fromkeys(variables, 0)
        for name, conditional in conditionals.items():
            for parent in conditional.given:
                if depths[parent.name] >= depths[name]:
                    depths[name] = depths[parent.name] + 1
        self.names = sorted(sorted(variables), key=depths.__getitem__)
        self.numbers = numbers = {name: number for number, name in enumerate(self.names)}
        self.variables = [variables[name] for name in self.names]
        self.conditionals = [conditionals[name] for name in self.names] if conditionals else []
        self.parts: Sequence[Conditional | Factor] = self.conditionals or sorted(
            parts, key=lambda part: [v.name for v in part.variables]
        )
        self.scopes = [[numbers[v.name] for v in part.variables] for part in self.parts]
        self.lines = self._lines()
        self.sizes = [  # In states or pieces.
            len(v.states) if isinstance(v, Discrete) else len(self.lines[number].pieces)
            for number, v in enumerate(self.variables)
        ]

    def __len__(self) -> int:
        return len(self.names)

    def flags(self, numbers: Sequence[int] | Ints | slice = ()) -> Flags:
        """True for these variables and False for the rest."""
        flags = np.zeros(len(self.names), dtype=np.bool_)
        if isinstance(numbers, slice) or len(numbers):
            flags[list(numbers) if isinstance(numbers, tuple) else numbers] = True
        return flags

    def band_start(self, number: int) -> int:
        """Where a continuous variable's bases start in the bands."""
        return self._bands.places[number, None][1]

    @cached_property
    def given(self) -> Given:
        """The network's numbers, and one row in which nothing is observed."""
        weights = np.ones(sum(self.sizes))
        for number, line in self.lines.items():
            weights[self.weight_slices[number]] = line.weights(line.pieces)
        return Given(
            np.concatenate(self._tables or [np.empty(0)], axis=None),
            self._bands.coefficients,
            weights,
            np.full((1, len(self)), -1, dtype=np.int32),
            np.zeros((1, len(self.lines))),
        )

    @cached_property
    def model(self) -> Model:
        """The network's structure."""
        axes, owners = self._axes()
        factors = self._factors(_bounds(owners, len(self.parts)))
        variables = np.empty(len(self), dtype=VARIABLE)
        variables["size"], variables["column"] = self.sizes, -1
        variables["weights"] = variables["size"].cumsum() - variables["size"]
        bounds = _bounds(axes["variable"], len(self))
        variables["use_start"], variables["use_stop"] = bounds[:-1], bounds[1:]
        if self.lines:
            variables["column"][list(self.lines)] = range(len(self.lines))
        uses = owners[axes["variable"].argsort(kind="stable")]
        return Model(variables, factors, axes, uses, self._bands.firsts)

    @cached_property
    def weight_slices(self) -> list[slice]:
        """Each variable's part of the weights. In a discrete network, also of all the marginals."""
        starts = [0, *accumulate(self.sizes)]
        return list(map(slice, starts, starts[1:]))

    @cached_property
    def childless(self) -> Flags:
        """The variables of a Bayesian network that no table but their own holds."""
        variables = self.model.variables
        return np.asarray(variables["use_stop"] - variables["use_start"] <= 1)

    @cached_property
    def risky_factors(self) -> Ints:
        """The tables that hold a zero. Only these can make a row of evidence impossible."""
        return np.flatnonzero(self.model.factors["zeros"])

    @cached_property
    def risky(self) -> Flags:
        """The variables of those tables."""
        return self.flags(
            [v for factor in self.risky_factors.tolist() for v in self.scopes[factor]]
        )

    @cached_property
    def _tables(self) -> list[Floats]:
        return [p.table if isinstance(p, Conditional) else p.values for p in self.parts]

    @cached_property
    def _bands(self) -> _Bands:
        if not self.lines:
            return _NO_BANDS
        firsts, bands, places = [], [], {}
        first_at = band_at = 0
        for number, line in self.lines.items():
            keys = [None, *line.others]
            for key, (first, coefficients) in zip(keys, line.bands(line.pieces), strict=True):
                places[number, key] = (coefficients.shape[1], band_at, first_at)
                firsts.append(first)
                bands.append(coefficients)
                first_at, band_at = first_at + len(first), band_at + coefficients.size
        return _Bands(np.concatenate(firsts), np.concatenate(bands, axis=None), places)

    def _lines(self) -> dict[int, Line]:
        continuous = {n: v for n, v in enumerate(self.variables) if isinstance(v, Continuous)}
        bases: dict[str, list[Basis]] = {variable.name: [] for variable in continuous.values()}
        for conditional in self.conditionals if bases else ():
            for name, basis in conditional.bases.items():  # A variable's own comes first.
                bases[name].append(basis)
        return {n: Line(v, bases[v.name][0], bases[v.name][1:]) for n, v in continuous.items()}

    def _axes(self) -> tuple[Records, Ints]:
        """The axes of all tables, and the table of each."""
        owners = np.arange(len(self.parts)).repeat(list(map(len, self.scopes)))
        axes = np.zeros(len(owners), dtype=AXIS)
        axes["variable"] = list(chain.from_iterable(self.scopes))
        axes["size"] = [size for table in self._tables for size in table.shape]
        axes["stride"] = [stride >> 3 for table in self._tables for stride in table.strides]
        if self.lines:
            axes[["order", "band", "first"]] = [
                self._bands.places[v, None if v == owner else conditional.bases[self.names[v]]]
                if v in self.lines
                else (0, 0, 0)
                for owner, conditional in enumerate(self.conditionals)
                for v in self.scopes[owner]
            ]
        if 1 not in self.sizes:
            return axes, owners
        # Nothing depends on a variable with one state, so no table need mention it.
        kept = (axes["size"] > 1) | (axes["order"] > 0)
        return axes[kept], owners[kept]

    def _factors(self, bounds: Ints) -> Records:
        factors, tables = np.empty(len(self.parts), dtype=FACTOR), self.given.tables
        if not len(factors):
            return factors
        starts = np.array([0, *accumulate([table.size for table in self._tables[:-1]])])
        factors["start"], factors["axis_start"], factors["axis_stop"] = (
            starts,
            bounds[:-1],
            bounds[1:],
        )
        factors["child"] = np.arange(len(factors)) if self.directed else -1
        least = np.minimum.reduceat(tables, starts)
        factors["zeros"] = zeros = least == 0
        if np.count_nonzero(zeros):
            least = np.minimum.reduceat(np.where(tables > 0, tables, 1.0), starts)
        factors["low"] = np.frexp(least)[1] - 1
        factors["high"] = 1 if self.directed else np.frexp(np.maximum.reduceat(tables, starts))[1]
        return factors


def _bounds(groups: Ints, count: int) -> Ints:
    """Where each of `count` groups would start once sorted, then the end."""
    return np.bincount(groups + 1, minlength=count + 1).cumsum()
