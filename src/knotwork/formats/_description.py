"""A network as every program's file describes it: named states, then a table for each family."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, ParamSpec, TypeVar

import numpy as np

from ..errors import FormatError, KnotworkError, TooLargeError, listing, suggestion
from ..factors import Conditional
from ..memory import require_memory
from ..networks import BayesianNetwork
from ..variables import Discrete, Label
from ._source import Floats

MOST_ENTRIES = 2**26
"""In all the tables of one file."""

MOST_AXES = 60
"""NumPy's arrays have at most 64."""

_ENTRIES_PER_STATE = 16  # What a label and its place in a dictionary cost, in floats.
_FEW_ENTRIES = 2**19
_EXACT = 1e-14  # Well within what Conditional leaves alone, however a row is summed.

Arguments = ParamSpec("Arguments")
Built = TypeVar("Built")


class Family(NamedTuple):
    """A child and its parents, the shape of their table, and where the file gives it."""

    child: Discrete
    parents: tuple[Discrete, ...]
    shape: tuple[int, ...]
    at: int


class Description:
    """What a reader has found so far. Each part is checked as it comes, and a fault gets its line.

    `at` is always a place in the file, in whatever unit `error` takes.
    """

    def __init__(self, error: Callable[[int, str], FormatError]):
        self.error = error
        self.variables: dict[str, Discrete] = {}
        self._declared_at: dict[str, int] = {}
        self._tables: dict[str, tuple[Family, Floats]] = {}
        self._entries = 0

    def built(
        self,
        at: int,
        build: Callable[Arguments, Built],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Built:
        """Call a constructor, and give its complaint a line."""
        try:
            return build(*arguments, **options)
        except KnotworkError as error:
            raise self.error(at, str(error)) from None

    def unsupported(self, at: int, name: str, kind: str) -> FormatError:
        """The error for a node that is not a discrete chance node with a table."""
        return self.error(
            at,
            f"{name!r} is {kind}, which knotwork cannot represent. Make it a discrete chance node "
            "with a table, or remove it.",
        )

    def declare(self, at: int, name: str, states: Sequence[Label] | int) -> Discrete:
        """Add a variable."""
        if name in self.variables:
            raise self.error(at, f"The variable {name!r} is declared twice.")
        if isinstance(states, int):
            self.reserve_states(at, name, states)
        self.variables[name] = variable = self.built(at, Discrete, name, states)
        self._declared_at[name] = at
        return variable

    def reserve_states(self, at: int, name: str, count: int) -> None:
        """Make sure of room for states that a file counts without listing them."""
        self._reserve(at, count * _ENTRIES_PER_STATE, f"The {count:,} states of {name!r}")

    def scope(self, at: int, names: Sequence[str]) -> tuple[list[Discrete], tuple[int, ...]]:
        """The variables of a table that is about to be read, and its shape, if there is room."""
        try:
            variables = [self.variables[name] for name in names]
        except KeyError as error:
            (name,) = error.args
            hint = suggestion(name, self.variables)
            raise self.error(at, f"The variable {name!r} is not declared.{hint}") from None
        shape = tuple([len(variable.states) for variable in variables])
        entries = math.prod(shape) if len(shape) <= MOST_AXES else math.inf
        if self._entries + entries <= _FEW_ENTRIES:
            self._entries += int(entries)
        else:
            self._reserve(at, entries, f"The table over {listing(names)}")
        return variables, shape

    def family(self, at: int, child: str, parents: Sequence[str]) -> Family:
        """The family whose table comes next."""
        if child in self._tables:
            raise self.error(at, f"{child!r} has two tables. Keep one.")
        variables, shape = self.scope(at, [*parents, child])
        return Family(variables[-1], tuple(variables[:-1]), shape, at)

    def table(self, family: Family, numbers: Floats, *, child_first: bool = False) -> Floats:
        """A flat list as a table. The last parent varies fastest, and the child faster still,
        unless `child_first` makes it the slowest.
        """
        size = math.prod(family.shape)
        if numbers.size != size:
            raise self.error(
                family.at,
                f"The table of {family.child.name!r} needs {size:,} numbers, not {numbers.size:,}.",
            )
        if child_first:
            numbers = numbers.reshape(family.shape[-1], -1).T
        return numbers.reshape(family.shape)

    def placed(
        self,
        family: Family,
        rows: Iterable[tuple[int, Sequence[str], Floats]],
        default: Floats | None = None,
        whole: Floats | None = None,
    ) -> Floats:
        """A table from rows, each with its place in the file and its parents' labels.

        The rest comes from the `whole` table, or else from the `default` row.
        """
        name, parents = family.child.name, family.parents
        given: dict[tuple[int, ...], Floats] = {}
        for at, labels, row in rows:
            if len(labels) != len(parents):
                raise self.error(
                    at, f"A row of {name!r} needs {len(parents)} labels, not {len(labels)}."
                )
            pairs = zip(parents, labels, strict=True)
            index = tuple(self.built(at, parent.index, label) for parent, label in pairs)
            if index in given:
                raise self.error(at, f"{name!r} has two rows for ({listing(labels)}).")
            given[index] = self._row(at, family, row)
        if whole is not None:
            table = whole
        elif default is not None:
            table = np.tile(self._row(family.at, family, default), (*family.shape[:-1], 1))
        elif len(given) == math.prod(family.shape[:-1]):
            table = np.empty(family.shape)
        else:
            index = next(index for index in np.ndindex(family.shape[:-1]) if index not in given)
            absent = listing(parent.states[at] for parent, at in zip(parents, index, strict=True))
            raise self.error(family.at, f"The table of {name!r} lacks the row ({absent}).")
        for index, row in given.items():
            table[index] = row
        return table

    def certain(self, family: Family, outcomes: Sequence[str]) -> Floats:
        """The table of a child that takes one given state for each combination of its parents."""
        rows = math.prod(family.shape[:-1])
        if len(outcomes) != rows:
            raise self.error(
                family.at,
                f"{family.child.name!r} needs {rows:,} resulting states, not {len(outcomes):,}.",
            )
        table = np.zeros((rows, family.shape[-1]))
        table[np.arange(rows), [self.built(family.at, family.child.index, o) for o in outcomes]] = 1
        return table.reshape(family.shape)

    def define(self, family: Family, table: Floats) -> None:
        """Add a family's table, whose numbers `network` checks."""
        self._tables[family.child.name] = family, table

    def network(self, end: int) -> BayesianNetwork:
        """The whole network, in the order of declaration. `end` is the end of the file."""
        if not self.variables:
            raise self.error(end, "The file declares no variables. Is it of another format?")
        for name, at in self._declared_at.items():
            if name not in self._tables:
                raise self.error(at, f"{name!r} has no table. Is the file cut short?")
        conditionals = self._conditionals()
        try:
            return BayesianNetwork(map(conditionals.__getitem__, self.variables))
        except KnotworkError as error:  # A cycle, which the message spells out.
            words = set(str(error).replace(": ", " -> ").split(" -> "))
            named = [f.at for name, (f, _) in self._tables.items() if repr(name) in words]
            raise self.error(max(named, default=end), str(error)) from None

    def _conditionals(self) -> dict[str, Conditional]:
        """One pass over all the tables finds those that need neither mending nor refusing.

        Checking them one by one would take a third of the time of reading a typical file.
        """
        tables = [table for _, table in self._tables.values()]
        numbers = np.concatenate(tables, axis=None)
        numbers.flags.writeable = False
        rows = [table.size // table.shape[-1] for table in tables]
        widths = np.array([table.shape[-1] for table in tables]).repeat(rows)
        with np.errstate(invalid="ignore", over="ignore"):
            totals = np.add.reduceat(
                np.where(numbers >= 0, numbers, np.nan), widths.cumsum() - widths
            )
        firsts = [0, *itertools.accumulate(rows[:-1])]
        sound = np.logical_and.reduceat(np.abs(totals - 1) < _EXACT, firsts).tolist()
        conditionals, start = {}, 0
        for (name, (family, table)), is_sound in zip(self._tables.items(), sound, strict=True):
            own = numbers[start : start + table.size].reshape(family.shape)
            build = Conditional._adopt if is_sound else Conditional
            conditionals[name] = self.built(family.at, build, family.child, family.parents, own)
            start += table.size
        return conditionals

    def _row(self, at: int, family: Family, row: Floats) -> Floats:
        if len(row) != len(family.child):
            name, width = family.child.name, len(family.child)
            raise self.error(at, f"A row of {name!r} needs {width} numbers, not {len(row)}.")
        return row

    def _reserve(self, at: int, entries: float, what: str) -> None:
        if self._entries + entries > MOST_ENTRIES:
            limits = f"{MOST_ENTRIES:,} entries in a file, and {MOST_AXES} variables in a table"
            raise TooLargeError(str(self.error(at, f"{what} would pass the limit of {limits}.")))
        self._entries += int(entries)
        if self._entries > _FEW_ENTRIES:
            require_memory(32 * self._entries, what)
