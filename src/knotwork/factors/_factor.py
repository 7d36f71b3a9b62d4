"""Non-negative tables over discrete variables, and their algebra."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import KnotworkError, listing
from ..memory import require_memory
from ..variables import Discrete, Label, Named, by_name, look_up, name_of, names_of

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False, init=False, repr=False)  # Equal tables are still two factors.
class Factor:
    """A non-negative number for each combination of states, with one axis for each variable.

    Operators align axes by variable and return a new factor.

    >>> coin, die = Discrete("coin", ["heads", "tails"]), Discrete("die", 3)
    >>> joint = Factor([coin], [0.4, 0.6]) * Factor([die], [1, 1, 2]).normalize()
    >>> joint[{"coin": "tails", "die": 2}]
    0.3
    >>> (joint % die).values
    array([0.4, 0.6])
    """

    variables: tuple[Discrete, ...]
    values: Floats

    __array_ufunc__ = None  # So that a NumPy number on the left defers to our operators.
    __iter__ = None

    def __init__(self, variables: Discrete | Iterable[Discrete], values: ArrayLike):
        scope = tuple(variables) if isinstance(variables, Iterable) else (variables,)
        for variable in scope:
            if not isinstance(variable, Discrete):
                raise KnotworkError(f"A factor needs Discrete variables, not {variable!r}.")
        names = [variable.name for variable in scope]
        if len(set(names)) < len(names):
            raise KnotworkError(f"The factor over {listing(names)} names a variable twice.")
        shape = tuple(map(len, scope))
        try:
            table = np.array(values, dtype=np.float64, order="C")
        except (TypeError, ValueError):
            raise KnotworkError(
                f"The factor over {listing(names)} needs an array of numbers shaped {shape}."
            ) from None
        if table.shape != shape:
            raise KnotworkError(
                f"The factor over {listing(names)} must be shaped {shape}, not {table.shape}."
            )
        self._hold(scope, table)

    def _hold(self, scope: tuple[Discrete, ...], table: Floats) -> None:
        if not (table.min() >= 0 and table.max() < math.inf):
            at = tuple(np.argwhere(~((table >= 0) & (table < math.inf)))[0])
            where = {v.name: v.states[index] for v, index in zip(scope, at, strict=True)}
            raise KnotworkError(
                f"A factor's values must be finite and not negative, but it is {table[at]} at "
                f"{where}."
            )
        table.flags.writeable = False
        vars(self).update(variables=scope, values=table)

    def __reduce__(self) -> tuple[type["Factor"], tuple[object, ...]]:
        return Factor, (self.variables, self.values)

    def __getitem__(self, assignment: Mapping[Any, Label]) -> float:
        positions = self._positions(assignment)
        if len(positions) < len(self.variables):
            absent = [v.name for axis, v in enumerate(self.variables) if axis not in positions]
            raise KnotworkError(f"Give a state for {listing(absent)} too, or use reduce().")
        return float(self.values[tuple(positions[axis] for axis in sorted(positions))])

    def __mul__(self, other: "Factor | float") -> "Factor":
        return self._combine(other, np.multiply)

    def __add__(self, other: "Factor | float") -> "Factor":
        return self._combine(other, np.add)

    def __truediv__(self, other: "Factor | float") -> "Factor":
        return self._combine(other, _divide)

    def __rtruediv__(self, other: float) -> "Factor":
        return Factor([], other) / self

    __rmul__ = __mul__
    __radd__ = __add__

    def __mod__(self, variables: Named | Iterable[Named]) -> "Factor":
        return self.marginalize(variables)

    def marginalize(self, *variables: Named | Iterable[Named]) -> "Factor":
        """Sum these variables out."""
        return self._collapse(variables, np.add)

    def maximize(self, *variables: Named | Iterable[Named]) -> "Factor":
        """Keep the largest value over these variables."""
        return self._collapse(variables, np.maximum)

    def marginal(self, *variables: Named | Iterable[Named]) -> "Factor":
        """Sum out all other variables, and put the axes in the order asked."""
        kept = tuple(self.variables[axis] for axis in self._axes(variables))
        summed = self.marginalize([v for v in self.variables if v not in kept])
        return _adopt(kept, summed._aligned(kept))

    def normalize(self) -> "Factor":
        """Scale the values to sum to 1."""
        largest = self.values.max()
        if largest == 0:
            raise KnotworkError(f"{self!r} is zero everywhere, so it cannot be normalised.")
        scaled = self.values / largest  # The sum itself could overflow.
        return _adopt(self.variables, scaled / scaled.sum())

    def reduce(self, evidence: Mapping[Any, Label]) -> "Factor":
        """Zero the states that were not observed, and keep every axis."""
        positions = self._positions(evidence)
        kept = tuple(positions.get(axis, slice(None)) for axis in range(len(self.variables)))
        values = np.zeros_like(self.values)
        values[kept] = self.values[kept]
        return _adopt(self.variables, values)

    def to_frame(self) -> "pd.DataFrame":
        """One row for each combination of states, with a column for each variable and the value."""
        import pandas as pd

        names = [variable.name for variable in self.variables]
        if not names:
            return pd.DataFrame({"value": [float(self.values)]})
        index = pd.MultiIndex.from_product([v.states for v in self.variables], names=names)
        frame = index.to_frame(index=False)
        frame.insert(len(names), "value", self.values.ravel(), allow_duplicates=True)
        return frame

    def __repr__(self) -> str:
        names = ", ".join(variable.name for variable in self.variables)
        return f"<Factor ({names}), values {self.values.shape}>"

    def __str__(self) -> str:
        return f"{self!r}\n{self.to_frame()}"

    def _repr_html_(self) -> str:
        return str(self.to_frame()._repr_html_())

    def _axes(self, variables: Iterable[Named | Iterable[Named]]) -> list[int]:
        axes = {variable.name: axis for axis, variable in enumerate(self.variables)}
        names = [name for group in variables for name in names_of(group)]
        return [look_up(axes, name) for name in dict.fromkeys(names)]

    def _positions(self, assignment: Mapping[Any, Label]) -> dict[int, int]:
        pairs = zip(self._axes(assignment), assignment.values(), strict=True)
        return {axis: self.variables[axis].index(label) for axis, label in pairs}

    def _collapse(self, variables: Iterable[Named | Iterable[Named]], how: np.ufunc) -> "Factor":
        axes = tuple(self._axes(variables))
        kept = tuple(v for axis, v in enumerate(self.variables) if axis not in axes)
        return _adopt(kept, how.reduce(self.values, axis=axes))

    def _aligned(self, scope: Sequence[Discrete]) -> Floats:
        """The values with one axis for each of `scope`, of length 1 where this factor has none."""
        own = {variable.name: axis for axis, variable in enumerate(self.variables)}
        moved = self.values.transpose([own[v.name] for v in scope if v.name in own])
        return moved.reshape([len(v) if v.name in own else 1 for v in scope])

    def _combine(self, other: "Factor | float", how: Callable[[Any, Any], Floats]) -> "Factor":
        if isinstance(other, Real):
            return _adopt(self.variables, how(self.values, float(other)))
        if not isinstance(other, Factor):
            return NotImplemented  # type: ignore[no-any-return]
        scope = tuple(by_name(self.variables + other.variables).values())
        require_memory(8 * math.prod(map(len, scope)), "This factor", (v.name for v in scope))
        return _adopt(scope, how(self._aligned(scope), other._aligned(scope)))


def _adopt(scope: tuple[Discrete, ...], table: ArrayLike) -> Factor:
    """A factor that takes over a freshly computed table, without a copy."""
    factor = object.__new__(Factor)
    factor._hold(scope, np.asarray(table, order="C"))
    return factor


def _divide(top: Floats, bottom: Floats) -> Floats:
    if np.any((bottom == 0) & (top != 0)):
        raise KnotworkError("A factor's positive value cannot be divided by zero; only 0 / 0 is 0.")
    return top / np.where(bottom == 0, 1.0, bottom)


def product(factors: Iterable[Factor]) -> Factor:
    """The product of any number of factors.

    >>> coin = Discrete("coin", 2)
    >>> product([Factor([coin], [1, 2])] * 3).values
    array([1., 8.])
    """
    return reduce(Factor.__mul__, factors, Factor([], 1.0))


def eliminate(factors: Iterable[Factor], variable: Named) -> list[Factor]:
    """One step of variable elimination: multiply the factors that hold a variable, and sum it out.

    The other factors come back in their order, followed by the new one.

    >>> a, b = Discrete("a", 2), Discrete("b", 2)
    >>> eliminate([Factor([a], [1, 2]), Factor([b], [1, 1]), Factor([a, b], np.eye(2))], a)
    [<Factor (b), values (2,)>, <Factor (b), values (2,)>]
    """
    factors, name = list(factors), name_of(variable)
    held = look_up(by_name(v for factor in factors for v in factor.variables), name)
    others = [factor for factor in factors if held not in factor.variables]
    return [*others, product(f for f in factors if held in f.variables) % held]
