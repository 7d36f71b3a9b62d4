"""Labels into state positions and cells into floats, checked once so that kernels need not."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import KnotworkError, listing
from ..variables import Continuous, Discrete, Label, Variable, is_missing
from ._distinct import distinct, spread
from ._frames import Column, columns_of, row_name
from ._labels import MISSING, MISSING_NUMBERS, UNKNOWN, caseless, match_states
from ._tables import Table, as_frame

_LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True, eq=False)
class Encoded:
    """A table as kernels take it.

    `columns` holds one contiguous array for each variable that has a column: int32 state positions
    with -1 for a gap, or float64 with NaN. `ignored` counts the invalid cells taken as gaps.
    """

    columns: dict[str, NDArray[Any]]
    rows: int
    ignored: dict[str, int] = field(default_factory=dict)


def encode(
    frame: Table,
    variables: Iterable[Variable],
    *,
    invalid: str = "raise",
    allow_none: bool = False,
) -> Encoded:
    """The columns of a table that belong to these variables, as numbers.

    An unknown state or a value out of bounds is an error, or a gap if `invalid` is "missing".
    So is a table with no column for any variable, unless `allow_none` is set.

    >>> encode({"coin": ["tails", None]}, [Discrete("coin", ["heads", "tails"])]).columns
    {'coin': array([ 1, -1], dtype=int32)}
    """
    if invalid not in ("raise", "missing"):
        raise KnotworkError(f"invalid must be 'raise' or 'missing', not {invalid!r}.")
    named = {variable.name: variable for variable in variables}
    frame = as_frame(frame, named.values())
    present = columns_of(frame)
    _check_names(present, named, allow_none)
    columns, ignored = {}, {}
    for name, variable in named.items():
        if name not in present:
            continue
        if isinstance(variable, Discrete):
            column, wrong = _encode_states(present[name], variable)
        else:
            column, wrong = _encode_numbers(present[name], variable)
        if wrong is not None and wrong.any():
            if invalid == "raise":
                raise _invalid_cell(frame, variable, int(wrong.argmax()))
            ignored[name] = int(wrong.sum())
            column[wrong] = MISSING if isinstance(variable, Discrete) else np.nan
        columns[name] = column
    return Encoded(columns, len(frame), ignored)


def _check_names(columns: Collection[str], variables: Collection[str], allow_none: bool) -> None:
    for column, name in near_names(columns, variables).items():
        raise KnotworkError(
            f"The column {column!r} differs from the variable {name!r} only in case or "
            f"spacing. Rename it to {name!r}, or drop it to leave that variable unobserved."
        )
    if not allow_none and not any(name in columns for name in variables):
        raise KnotworkError(
            f"No column of the table is named after a variable. The columns are "
            f"{listing(columns, 8) or 'none'}; the variables are {listing(variables, 8)}."
        )


def near_names(columns: Collection[str], variables: Collection[str]) -> dict[str, str]:
    """For each column that differs only in case or spacing from a variable with none, its name."""
    extra = [column for column in columns if column not in variables]
    if not extra or len(columns) - len(extra) == len(variables):
        return {}
    absent = {_bare(name): name for name in sorted(set(variables).difference(columns))}
    return {column: absent[_bare(column)] for column in extra if _bare(column) in absent}


def _bare(name: str) -> str:
    """A name without case or spacing, for which programs also write _, and . or - between words."""
    return re.sub(r"[ _\ufeff]|(?<=[^\W\d])[.-](?=[^\W\d])", "", caseless(name))


def _encode_states(
    cells: Column, variable: Discrete
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    codes, labels = distinct(cells)
    positions = match_states(variable, labels)
    if positions == list(range(len(positions))):
        return codes.astype(np.int32), None
    column = spread(positions, MISSING, codes, np.int32)
    return column, column == UNKNOWN if UNKNOWN in positions else None


def _encode_numbers(
    cells: Column, variable: Continuous
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    column = as_numbers(cells)
    low, high = max(variable.bounds[0], -_LARGEST), min(variable.bounds[1], _LARGEST)
    if np.fmin.reduce(column, initial=low) == low and np.fmax.reduce(column, initial=high) == high:
        return column, None
    return column, (column < low) | (column > high)


def missing_cells(column: Column, variable: Variable) -> NDArray[np.bool_]:
    """Which cells of a variable's column are gaps."""
    if not isinstance(variable, Discrete):
        return np.isnan(as_numbers(column))
    return _encode_states(column, variable)[0] == MISSING  # type: ignore[no-any-return]


def as_numbers(column: Column) -> NDArray[np.float64]:
    """A new array of the cells as floats: NaN for a gap, and infinity for what is no number."""
    cells = column.cells
    if cells.dtype.kind in "iufb":
        if not isinstance(cells, np.ndarray):
            cells = cells.to_numpy(np.float64, na_value=np.nan)
        return np.array(cells, dtype=np.float64)
    codes, labels = distinct(column)
    return spread([_as_number(label) for label in labels], np.nan, codes, np.float64)


def _as_number(label: Label) -> float:
    if is_missing(label):
        return np.nan
    if isinstance(label, str):
        if label.strip().lower() in MISSING_NUMBERS:
            return np.nan
        if "_" in label:  # Python reads 1_2 as twelve.
            return np.inf
    try:
        return float(label)
    except (TypeError, ValueError, OverflowError):
        return np.inf


def _invalid_cell(frame: pd.DataFrame, variable: Variable, row: int) -> KnotworkError:
    (value,) = frame[variable.name].iloc[row : row + 1].tolist()
    reason = f"{value!r} is not a number."
    try:
        variable.index(value) if isinstance(variable, Discrete) else variable.check(value)
    except KnotworkError as error:
        reason = str(error)
    if isinstance(value, str) and value.strip().lower() in MISSING_NUMBERS:
        reason += " If it marks a missing value, leave the cell empty."
    return KnotworkError(f"{row_name(frame, row)}, column {variable.name!r}: {reason}")
