"""Any table that a user may pass, as a pandas frame."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from ..errors import KnotworkError, listing
from ..variables import Named, Variable, name_of, names_of
from ._arrow import frame_from_arrow

Table: TypeAlias = Any
"""A pandas or Polars frame, an Arrow table, a mapping of columns, or the path of a data file."""


def as_frame(
    table: Table, variables: Iterable[Variable] = (), *, discrete: Named | Iterable[Named] = ()
) -> pd.DataFrame:
    """The table as a pandas frame whose columns have distinct text names.

    The columns of a file that belong to `variables` are read as those variables' values, so that
    nothing about them has to be guessed. `discrete` is as in `read_table`.

    >>> as_frame({"rain": ["no", "yes"], 7: [0.5, 1.5]}).columns.tolist()
    ['rain', '7']
    """
    frame = _convert(table, variables, names_of(discrete))
    if frame.columns.inferred_type != "string":
        frame = frame.set_axis([str(name_of(name)) for name in frame.columns], axis="columns")
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise KnotworkError(
            f"The table has more than one column named {listing(repeated)}. Rename or drop one."
        )
    return frame


def _convert(table: Table, variables: Iterable[Variable], discrete: list[str]) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, str | os.PathLike):
        from .files import read_for

        return read_for(table, variables, discrete)
    if isinstance(table, Mapping):
        try:
            return pd.DataFrame(dict(table), copy=False)
        except (TypeError, ValueError) as error:
            raise KnotworkError(
                f"Each column of a table must be a sequence of the same length: {error}."
            ) from None
    if hasattr(table, "to_arrow") and hasattr(table, "columns"):  # Polars, without string views.
        return _from_arrow(table.to_arrow())
    if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pd.Series):
        return _from_arrow(pa.table(table))
    raise KnotworkError(
        "A table is a pandas or Polars frame, an Arrow table, a mapping of columns or the path "
        f"of a data file, not {type(table).__name__!r}."
    )


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    frame = frame_from_arrow(dict(enumerate(table.columns)), pd.RangeIndex(table.num_rows))
    frame.columns = table.column_names  # Two may be the same.
    return frame
