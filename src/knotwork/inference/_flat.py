"""A network's variables and tables, numbered and laid out flat for the kernels."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ..factors import Conditional, Factor
from ..variables import Continuous, Discrete, Variable
from ._layout import AXIS, FACTOR, VARIABLE, Flags, Floats, Given, Ints, Model
from ._lines import Line


class FlatNetwork:
    """The numbering depends on names and arcs alone, so no result depends on declaration order.

    `parts` are either conditionals, parents first, or factors.
    """

    def __init__(
        self, variables: Mapping[str, Variable], parts: Sequence[Conditional] | Sequence[Factor]
    ):
        self.by_name = variables
        conditionals = [part for part in parts if isinstance(part, Conditional)]
        self.directed = bool(conditionals)
        depths = dict.fromkeys(variables, 0)
        for conditional in conditionals:
            if conditional.given:
                depths[conditional.child.name] = 1 + max(
                    [depths[p.name] for p in conditional.given]
                )
        self.names = sorted(sorted(variables), key=depths.__getitem__)
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self.variables = [variables[name] for name in self.names]
        self.conditionals = sorted(conditionals, key=lambda c: self.numbers[c.child.name])
        self.parts: Sequence[Conditional | Factor] = self.conditionals or sorted(
            parts, key=lambda part: [v.name for v in part.variables]
        )
        self.lines = self._lines()
        self.band_starts: dict[int, int] = {}
        self.model, self.given = self._lay_out()

    def __len__(self) -> int:
        return len(self.names)

    def flags(self, numbers: Sequence[int] | Ints | slice = ()) -> Flags:
        """True for these variables and False for the rest."""
        flags = np.zeros(len(self), dtype=np.bool_)
        flags[numbers if isinstance(numbers, slice) else np.array(numbers, dtype=np.intp)] = True
        return flags

    @cached_property
    def weight_slices(self) -> list[slice]:
        """Each variable's part of the weights. In a discrete network, also of all the marginals."""
        starts = self.model.variables["weights"].tolist()
        return list(map(slice, starts, [*starts[1:], None]))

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
        factors = self.model.factors
        on_axes = factors["zeros"].repeat(factors["axis_stop"] - factors["axis_start"]) > 0
        return self.flags(self.model.axes["variable"][on_axes])

    def _lines(self) -> dict[int, Line]:
        if not any(isinstance(variable, Continuous) for variable in self.variables):
            return {}
        bases = {name: [] for name in self.names}  # type: ignore[var-annotated]
        for conditional in self.conditionals:  # Parents come first, and so does a variable's own.
            for name, basis in conditional.bases.items():
                bases[name].append(basis)
        return {
            number: Line(variable, bases[variable.name][0], bases[variable.name][1:])
            for number, variable in enumerate(self.variables)
            if isinstance(variable, Continuous)
        }

    def _lay_out(self) -> tuple[Model, Given]:
        firsts, bands = [np.empty(0, dtype=np.int64)], [np.empty(0)]
        first_at = band_at = 0
        places = {}
        for number, line in self.lines.items():
            self.band_starts[number] = band_at
            keys = [None, *line.others]
            for key, (first, coefficients) in zip(keys, line.bands(line.pieces), strict=True):
                places[number, key] = (coefficients.shape[1], band_at, first_at)
                firsts.append(first)
                bands.append(coefficients.ravel())
                first_at, band_at = first_at + len(first), band_at + coefficients.size

        arrays = [p.table if isinstance(p, Conditional) else p.values for p in self.parts]
        numbers = self.numbers
        axes = np.zeros(sum(array.ndim for array in arrays), dtype=AXIS)
        axes["variable"] = [numbers[v.name] for part in self.parts for v in part.variables]
        axes["size"] = [size for array in arrays for size in array.shape]
        axes["stride"] = [stride >> 3 for array in arrays for stride in array.strides]
        owners = np.arange(len(arrays)).repeat([array.ndim for array in arrays])
        for at in np.flatnonzero(self.flags(list(self.lines))[axes["variable"]]).tolist():
            number, owner = int(axes["variable"][at]), owners[at]
            key = None if owner == number else self.conditionals[owner].bases[self.names[number]]
            axes["order"][at], axes["band"][at], axes["first"][at] = places[number, key]
        # Nothing depends on a variable with one state, so no table need mention it.
        kept = (axes["size"] > 1) | (axes["order"] > 0)
        if not kept.all():
            axes, owners = axes[kept], owners[kept]

        tables = np.concatenate([np.empty(0), *(array.ravel() for array in arrays)])
        factors = np.zeros(len(arrays), dtype=FACTOR)
        factors["start"] = _starts([array.size for array in arrays])[:-1]
        bounds = _starts(np.bincount(owners, minlength=len(arrays)))
        factors["axis_start"], factors["axis_stop"] = bounds[:-1], bounds[1:]
        factors["child"] = np.arange(len(arrays)) if self.directed else -1
        if arrays:
            least = np.minimum.reduceat(tables, factors["start"])
            factors["zeros"] = least == 0
            if not least.all():
                least = np.minimum.reduceat(np.where(tables > 0, tables, 1.0), factors["start"])
            most = 1.0 if self.directed else np.maximum.reduceat(tables, factors["start"])
            factors["low"], factors["high"] = np.frexp(least)[1] - 1, np.frexp(most)[1]

        variables, weights = self._variable_records(axes["variable"])
        uses = owners[np.argsort(axes["variable"], kind="stable")]
        return Model(variables, factors, axes, uses, np.concatenate(firsts)), Given(
            tables,
            np.concatenate(bands),
            weights,
            np.full((1, len(self)), -1, dtype=np.int32),
            np.zeros((1, len(self.lines))),
        )

    def _variable_records(self, on_axes: Ints) -> tuple[np.ndarray, Floats]:
        variables = np.zeros(len(self), dtype=VARIABLE)
        variables["size"] = [
            len(v.states) if isinstance(v, Discrete) else len(self.lines[number].pieces)
            for number, v in enumerate(self.variables)
        ]
        starts = _starts(variables["size"])
        bounds = _starts(np.bincount(on_axes, minlength=len(self)))
        variables["weights"], variables["column"] = starts[:-1], -1
        variables["use_start"], variables["use_stop"] = bounds[:-1], bounds[1:]
        weights = np.ones(starts[-1])
        for column, (number, line) in enumerate(self.lines.items()):
            variables["column"][number] = column
            weights[starts[number] : starts[number + 1]] = line.weights(line.pieces)
        return variables, weights


def _starts(sizes: Sequence[int] | Ints) -> Ints:
    starts = np.zeros(len(sizes) + 1, dtype=np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=starts[1:])
    return starts
