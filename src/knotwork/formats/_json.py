"""knotwork's own format, which keeps everything. docs/files.md describes it."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from ..errors import FormatError, KnotworkError
from ..factors import Conditional, Factor
from ..networks import BayesianNetwork, MarkovNetwork, Network
from ..splines import Basis
from ..variables import Continuous, Discrete, Label, Variable, look_up
from ._source import Floats, Source

VERSION = 1

Item = TypeVar("Item")

_KINDS = {str: "text", list: "a list", dict: "an object", int: "a whole number"}


def parse(data: bytes) -> Network:
    """The network in a JSON file."""
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise FormatError(f"line {error.lineno}: This is not valid JSON: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise FormatError("line 1: This is not JSON in UTF-8, or it nests too deeply.") from None
    if not isinstance(document, dict) or document.get("format") != "knotwork":
        raise FormatError('line 1: This JSON is not a network: it lacks "format": "knotwork".')
    if document.get("version") != VERSION:
        raise FormatError(
            f"line 1: The file is of version {document.get('version')!r}, and this knotwork reads "
            f"version {VERSION}. Upgrade knotwork."
        )
    return _Reader(data, document).network()


class _Reader:
    def __init__(self, data: bytes, document: dict[str, Any]):
        self._data, self._document = data, document
        self._variables: dict[str, Any] = {}

    def network(self) -> Network:
        self._each("variables", self._declare)
        if "factors" in self._document:
            factors = self._each("factors", self._factor)
            if not all(isinstance(variable, Discrete) for variable in self._variables.values()):
                raise self._error("variables", "A Markov network's variables must be discrete.")
            return self._whole("factors", lambda: MarkovNetwork(factors, self._variables.values()))
        conditionals = self._each("conditionals", self._conditional)
        net = self._whole("conditionals", lambda: BayesianNetwork(conditionals))
        for name in self._variables:
            if name not in net.variables:
                raise self._error("conditionals", f"{name!r} has no conditional.")
        return net

    def _whole(self, key: str, build: Callable[[], Item]) -> Item:
        try:
            return build()
        except KnotworkError as error:
            raise self._error(key, str(error)) from None

    def _each(self, key: str, build: Callable[[Any], Item]) -> list[Item]:
        built: list[Item] = []
        for entry in self._whole(key, lambda: _field(self._document, key, list)):
            try:
                built.append(build(entry))
            except (KnotworkError, OverflowError, RecursionError) as error:
                raise self._error(key, str(error), len(built)) from None
        return built

    def _error(self, key: str, message: str, entry: int | None = None) -> FormatError:
        """The error for one of the document's lists, or for one of its entries."""
        source = Source(self._data)
        start = re.search(rf'"{key}"\s*:\s*\[\s*(?=[{{\]])', source.text)
        if not start or entry is None:
            return source.error(start.start() if start else 0, message)
        at, decoder, comma = start.end(), json.JSONDecoder(), re.compile(r"\s*,\s*")
        for _ in range(entry):
            try:
                after = comma.match(source.text, decoder.raw_decode(source.text, at)[1])
            except (ValueError, RecursionError):  # The key was met elsewhere first.
                break
            at = after.end() if after else at
        return source.error(at, message)

    def _declare(self, entry: Any) -> None:
        name = _field(entry, "name", str)
        if name in self._variables:
            raise KnotworkError(f"The variable {name!r} is declared twice.")
        if "bounds" in entry:
            low, high = _pair(entry, "bounds")
            bounds = (-math.inf if low is None else low, math.inf if high is None else high)
            self._variables[name] = Continuous(name, bounds)
        else:
            dtype = _field(entry, "dtype", str) if "dtype" in entry else None
            states = map(_label_from, _field(entry, "states", list))
            self._variables[name] = Discrete(name, states, dtype)

    def _named(self, entry: Any, key: str) -> list[Any]:
        return [look_up(self._variables, name) for name in _field(entry, key, list)]

    def _factor(self, entry: Any) -> Factor:
        variables = self._named(entry, "variables")
        return Factor(variables, _array(entry, "values", _shape(variables, {})))

    def _conditional(self, entry: Any) -> Conditional:
        child = look_up(self._variables, _field(entry, "child", str))
        given = self._named(entry, "given")
        listed = _field(entry, "bases", dict) if "bases" in entry else {}
        bases = {
            name: Basis(_array(basis, "knots"), _field(basis, "order", int), _pair(basis, "tails"))
            for name, basis in listed.items()
        }
        table = _array(entry, "table", _shape([*given, child], bases))
        return Conditional(child, given, table, bases)


def _field(entry: Any, key: str, kind: type) -> Any:
    if not isinstance(entry, dict) or type(entry.get(key)) is not kind:
        raise KnotworkError(f'Expected an object in which "{key}" is {_KINDS[kind]}.')
    return entry[key]


def _pair(entry: Any, key: str) -> tuple[float | None, float | None]:
    pair = _field(entry, key, list)
    if len(pair) != 2 or not all(end is None or type(end) in (int, float) for end in pair):
        raise KnotworkError(f'"{key}" must hold two items, each a number or null.')
    return pair[0], pair[1]


def _shape(variables: list[Variable], bases: Mapping[str, Basis]) -> tuple[int, ...]:
    for variable in variables:
        if isinstance(variable, Continuous) and variable.name not in bases:
            raise KnotworkError(f"The continuous variable {variable.name!r} has no basis here.")
    return tuple(len(v) if isinstance(v, Discrete) else len(bases[v.name]) for v in variables)


def _array(entry: Any, key: str, shape: tuple[int, ...] = (-1,)) -> Floats:
    numbers = _field(entry, key, list)
    if not set(map(type, numbers)) <= {int, float}:
        raise KnotworkError(f'"{key}" must be a flat list of numbers.')
    try:
        return np.array(numbers, dtype=np.float64).reshape(shape)
    except ValueError:
        raise KnotworkError(
            f'"{key}" has {len(numbers):,} numbers, which do not make the shape {shape}.'
        ) from None


def _label_from(value: Any) -> Label:
    if isinstance(value, list):
        return tuple(map(_label_from, value))
    if value in ({"float": "inf"}, {"float": "-inf"}):
        return float(value["float"])
    return value


def lines(net: Network, cautions: list[str]) -> Iterator[str]:
    """A network with one line for each variable and each table."""
    yield f'{{\n"format": "knotwork",\n"version": {VERSION},\n"variables": ['
    yield from _entries(map(_variable_entry, net.variables.values()))
    if isinstance(net, BayesianNetwork):
        yield '],\n"conditionals": ['
        yield from _entries(map(_conditional_entry, net.conditionals.values()))
    else:
        assert isinstance(net, MarkovNetwork)
        yield '],\n"factors": ['
        yield from _entries(
            {"variables": [v.name for v in f.variables], "values": f.values.ravel().tolist()}
            for f in net.factors
        )
    yield "]\n}"


def _entries(entries: Iterable[dict[str, Any]]) -> Iterator[str]:
    line = None
    for entry in entries:
        if line:
            yield f"{line},"
        line = f"  {json.dumps(entry, ensure_ascii=False, allow_nan=False)}"
    if line:
        yield line


def _variable_entry(variable: Variable) -> dict[str, Any]:
    if isinstance(variable, Continuous):
        bounds = [bound if math.isfinite(bound) else None for bound in variable.bounds]
        return {"name": variable.name, "bounds": bounds}
    states = [_label_entry(variable.name, state) for state in variable.states]
    dtype = {"dtype": variable.dtype} if variable.dtype is not None else {}
    return {"name": variable.name, "states": states, **dtype}


def _label_entry(name: str, label: Label) -> Any:
    if isinstance(label, tuple):
        return [_label_entry(name, part) for part in label]
    if isinstance(label, float) and math.isinf(label):
        return {"float": str(label)}
    if isinstance(label, str | int) or (isinstance(label, float) and not math.isnan(label)):
        return label
    raise FormatError(
        f"The state {label!r} of {name!r} cannot be saved. Label the states with text, numbers or "
        "booleans."
    )


def _conditional_entry(conditional: Conditional) -> dict[str, Any]:
    bases = {
        name: {"knots": basis.knots.tolist(), "order": basis.order, "tails": basis.tails}
        for name, basis in conditional.bases.items()
    }
    return {
        "child": conditional.child.name,
        "given": [parent.name for parent in conditional.given],
        **({"bases": bases} if bases else {}),
        "table": conditional.table.ravel().tolist(),
    }
