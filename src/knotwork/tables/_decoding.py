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
from ._frames import categorical, nullable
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
    kinds = set(map(type, variable.states))
    plain = kinds in ({bool}, {int}, {float})
    if variable.dtype in ("category", ORDERED) or (variable.dtype is None and not plain):
        return categorical(codes, list(variable.states), variable.dtype == ORDERED).array
    states = _typed_states(variable.dtype, *variable.states)
    gaps = bool(codes.min(initial=0) < 0)
    if gaps and isinstance(states, np.ndarray) and states.dtype.kind in "iub":
        states = pd.array(states, dtype=nullable(states.dtype))
    labels = pd.api.extensions.take(states, codes, allow_fill=True) if gaps else states.take(codes)
    return pd.Series(labels, dtype=object, copy=False) if labels.dtype == object else labels


@lru_cache(maxsize=4096, typed=True)
def _typed_states(dtype: str | None, *states: Label) -> Any:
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
            if not len(gaps := np.flatnonzero(gaps_in(cells, variable))):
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


def _fill_numbers(cells: pd.Series, gaps: NDArray[np.intp], numbers: NDArray[Any]) -> pd.Series:
    if cells.dtype.kind != "f":
        cells = cells.astype("Float64" if cells.dtype.kind in "iub" else object)
    cells = cells.copy()
    cells.iloc[gaps] = pd.array(numbers, dtype=cells.dtype)
    return cells


def _fill_states(
    cells: pd.Series, gaps: NDArray[np.intp], variable: Discrete, codes: NDArray[Any]
) -> Any:
    own_codes, labels = distinct(cells)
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
    places = np.full(len(variable), -1)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        known = set(labels)
        if new := [fill for fill in fills if fill not in known]:
            cells, labels = cells.cat.add_categories(new), labels + new
        place_of = {label: place for place, label in enumerate(labels)}
        places[needed] = [place_of[fill] for fill in fills]
        own_codes = own_codes.astype(cells.array.codes.dtype)
        own_codes[gaps] = places.take(codes)
        return pd.Categorical.from_codes(own_codes, dtype=cells.dtype, validate=False)
    places[needed] = np.arange(len(needed))
    cells = _able_to_hold(cells, fills)
    # One `take` from the cells and the fills together is quicker than assigning to Arrow's text.
    both = pd.concat([cells, pd.Series(fills, dtype=cells.dtype)], ignore_index=True)
    rows = np.arange(len(cells))
    rows[gaps] = len(cells) + places.take(codes)
    return pd.Series(both.array.take(rows), index=cells.index, dtype=cells.dtype, copy=False)


def _able_to_hold(cells: pd.Series, labels: list[Label]) -> pd.Series:
    """The cells, in a wider type if theirs would change one of the labels."""
    try:
        held = pd.array(labels, dtype=cells.dtype).tolist()
    except (TypeError, ValueError, OverflowError):
        held = None
    numbers = cells.dtype.kind == "f" and all(type(label) in (int, float) for label in labels)
    booleans_into_numbers = cells.dtype.kind in "iuf" and bool in map(type, labels)
    fits = numbers or (held == labels and not booleans_into_numbers)
    return cells if fits else cells.astype(object)
