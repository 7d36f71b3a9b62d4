"""State positions back into labels, in the column types that they were learned from."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import KnotworkError
from ..variables import Discrete, Label, Variable
from ._distinct import distinct, spread
from ._encoding import as_numbers
from ._frames import nullable
from ._labels import MISSING, match_states, value_of

ORDERED = "ordered category"
"""The `Discrete.dtype` of an ordered pandas category, which pandas has no name for."""


def decode(variables: Iterable[Variable], columns: Mapping[str, NDArray[Any]]) -> pd.DataFrame:
    """The frame that encoded columns stand for. Variables without a column are left out.

    >>> decode([Discrete("coin", ["heads", "tails"])], {"coin": np.array([1, 0])})
        coin
    0  tails
    1  heads
    """
    decoded = {
        variable.name: _labels(variable, column) if isinstance(variable, Discrete) else column
        for variable in variables
        if (column := columns.get(variable.name)) is not None
    }
    return pd.DataFrame(decoded, copy=False)


def _labels(variable: Discrete, codes: NDArray[Any]) -> Any:
    # A state's type is part of the key because (0, 1) == (False, True).
    states = _typed_states(variable.states, variable.dtype, type(variable.states[0]).__name__)
    if isinstance(states, pd.CategoricalDtype):
        return pd.Categorical.from_codes(codes, dtype=states, validate=False)
    gaps = bool(codes.min(initial=0) < 0)
    if gaps and isinstance(states, np.ndarray) and states.dtype.kind in "iub":
        states = pd.array(states, dtype=nullable(states.dtype))
    labels = pd.api.extensions.take(states, codes, allow_fill=True) if gaps else states.take(codes)
    return pd.Series(labels, dtype=object, copy=False) if labels.dtype == object else labels


@lru_cache(maxsize=4096)
def _typed_states(states: tuple[Label, ...], dtype: str | None, first: str) -> Any:
    """The states as an array to take from, or as the categories of a categorical type."""
    if dtype is None and set(map(type, states)) in ({bool}, {int}, {float}):
        return np.array(states)
    if dtype in (None, "category", ORDERED):
        return pd.CategoricalDtype(pd.Index(states, tupleize_cols=False), ordered=dtype == ORDERED)
    try:
        typed = pd.Series(states, dtype=dtype)
    except (TypeError, ValueError, OverflowError):
        raise KnotworkError(f"A column of type {dtype!r} cannot hold {states[0]!r}.") from None
    return typed.to_numpy() if isinstance(typed.dtype, np.dtype) else typed.array


def fill_gaps(
    frame: pd.DataFrame, variables: Iterable[Variable], columns: Mapping[str, NDArray[Any]]
) -> pd.DataFrame:
    """A copy of the frame whose missing cells, and no others, are taken from encoded columns.

    A column keeps its type wherever that can hold the new values.

    >>> frame = pd.DataFrame({"dose": [2.0, None], "note": ["a", None]})
    >>> fill_gaps(frame, [Discrete("dose", ["1", "2"])], {"dose": np.array([1, 0])}).dose.tolist()
    [2.0, 1.0]
    """
    filled = frame.copy()
    for variable in variables:
        if variable.name in frame.columns and variable.name in columns:
            cells, column = frame[variable.name], columns[variable.name]
            if not (gaps := gaps_in(cells, variable)).any():
                continue
            if isinstance(variable, Discrete):
                filled[variable.name] = _fill_states(cells, gaps, variable, column[gaps])
            else:
                filled[variable.name] = _fill_numbers(cells, gaps, column[gaps])
    return filled


def gaps_in(cells: pd.Series, variable: Variable) -> NDArray[np.bool_]:
    """Which cells of a variable's column are missing."""
    if not isinstance(variable, Discrete):
        return np.isnan(as_numbers(cells))
    codes, labels = distinct(cells)
    return spread([found == MISSING for found in match_states(variable, labels)], True, codes, bool)


def _fill_numbers(cells: pd.Series, gaps: NDArray[np.bool_], numbers: NDArray[Any]) -> pd.Series:
    if cells.dtype.kind != "f":
        cells = cells.astype("Float64" if cells.dtype.kind in "iub" else object)
    cells = cells.copy()
    cells.iloc[gaps] = pd.array(numbers, dtype=cells.dtype)
    return cells


def _fill_states(
    cells: pd.Series, gaps: NDArray[np.bool_], variable: Discrete, codes: NDArray[Any]
) -> pd.Series:
    labels = distinct(cells)[1]
    positions = match_states(variable, labels)
    # A state is written as the column already writes it: 1.0 among floats, even if it is "1".
    spelled = dict(zip(reversed(positions), reversed(labels), strict=True))
    if cells.dtype.kind in "iufb" and labels:
        states = [value_of(state) for state in variable.states]
    elif isinstance(cells.dtype, pd.StringDtype):
        states = [str(state) for state in variable.states]
    else:
        states = list(variable.states)
    needed = np.flatnonzero(np.bincount(codes))
    fills = [spelled.get(position, states[position]) for position in needed.tolist()]
    cells = _able_to_hold(cells, fills)
    places = np.full(len(variable), -1)
    places[needed] = np.arange(len(needed))
    cells.iloc[gaps] = pd.array(fills, dtype=cells.dtype).take(places.take(codes))
    return cells


def _able_to_hold(cells: pd.Series, labels: list[Label]) -> pd.Series:
    """A copy of the cells, in a wider type if theirs would change one of the labels."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.cat.add_categories([new for new in labels if new not in cells.cat.categories])
    try:
        held = pd.array(labels, dtype=cells.dtype).tolist()
    except (TypeError, ValueError, OverflowError):
        held = None
    numbers = cells.dtype.kind == "f" and all(type(label) in (int, float) for label in labels)
    booleans_into_numbers = cells.dtype.kind in "iuf" and bool in map(type, labels)
    fits = numbers or (held == labels and not booleans_into_numbers)
    return cells.copy() if fits else cells.astype(object)
