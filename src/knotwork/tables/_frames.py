"""Any table that a user may pass, as a pandas frame."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import KnotworkError, listing
from ..variables import Label, Named, Variable, name_of, names_of

Table: TypeAlias = Any
"""A pandas or Polars frame, an Arrow table, a mapping of columns, or the path of a data file."""

FILE_LINE = "line in the file"
"""The name of an index that holds each row's place in a file."""


class Column(NamedTuple):
    """A column's name and its NumPy or pandas array, which must not be changed."""

    name: str
    cells: Any


def columns_of(frame: pd.DataFrame) -> dict[str, Column]:
    """The columns of a frame whose names are distinct."""
    # Each public way makes a Series, which costs several times what encoding 1,000 cells does.
    arrays = zip(frame.columns.tolist(), frame._iter_column_arrays(), strict=True)
    return {name: Column(name, cells) for name, cells in arrays}


def frame_of(arrays: Mapping[str, Any], index: pd.Index | None = None) -> pd.DataFrame:
    """A frame that holds these arrays, neither copied nor changed in type."""
    columns = dict(arrays)
    for name, cells in arrays.items():
        if cells.dtype.type is np.object_:  # pandas would look for text and dates in a bare array.
            columns[name] = pd.Series(cells, index, object, copy=False)
    return pd.DataFrame(columns, index, copy=False)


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
        from ._reading import read_for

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
    columns = {place: column_from_arrow(column) for place, column in enumerate(table.columns)}
    frame = pd.DataFrame(columns, index=pd.RangeIndex(table.num_rows), copy=False)
    frame.columns = table.column_names
    return frame


def column_from_arrow(column: pa.ChunkedArray) -> pd.Series:
    """A column in which integers and booleans with gaps are still integers and booleans."""
    kind = column.type
    if pa.types.is_decimal(kind):
        return column.cast(pa.float64()).to_pandas()
    if pa.types.is_dictionary(kind):  # Arrow's own way is slow, and refuses Polars' unsigned codes.
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        if whole.dictionary.null_count or len(whole.dictionary.unique()) < len(whole.dictionary):
            whole = whole.dictionary_decode().dictionary_encode()
        labels = whole.dictionary.to_pylist()
        return pd.Series(categorical(codes_of(whole.indices), labels, kind.ordered), copy=False)
    if column.null_count and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        return column.to_pandas(types_mapper=lambda _: nullable(kind.to_pandas_dtype()))
    return column.to_pandas()


def codes_of(indices: pa.Array) -> NDArray[np.int32]:
    """Arrow's codes with -1 for a gap. Arithmetic is several times quicker than `fill_null`."""
    indices = indices.cast(pa.int32())
    if not indices.null_count:
        return np.asarray(indices.to_numpy())
    codes = np.frombuffer(indices.buffers()[1], np.int32, len(indices), 4 * indices.offset)
    gaps: NDArray[np.int8] = indices.is_null().to_numpy(zero_copy_only=False).view(np.int8)
    return codes | -gaps


def categorical(
    codes: NDArray[np.integer], labels: Sequence[Label], ordered: bool = False
) -> pd.Categorical:
    """A category column. Its type, which is slow to make, is shared with the chunks before it."""
    dtype = (_category_type if len(labels) <= 100 else _category_type.__wrapped__)(ordered, *labels)
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


@lru_cache(maxsize=4096, typed=True)
def _category_type(ordered: bool, *labels: Label) -> pd.CategoricalDtype:
    mixed = len(set(map(type, labels))) > 1
    return pd.CategoricalDtype(
        pd.Index(labels, dtype=object if mixed else None, tupleize_cols=False), ordered
    )


def to_arrow(cells: Any) -> pa.Array:
    """A series or an array as Arrow holds it. Labels of mixed types become text."""
    try:
        column = pa.array(cells, from_pandas=True)
    except pa.ArrowException:
        column = pa.array(
            pd.Series(cells, dtype=object).map(str, na_action="ignore"), from_pandas=True
        )
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def as_text(column: pa.Array) -> pa.Array:
    """The cells as a CSV file spells them."""
    if pa.types.is_dictionary(column.type):
        return as_text(column.dictionary).take(column.indices)
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    try:
        return column.cast(pa.string())
    except pa.ArrowException:  # Lists, and bytes that are not text.
        return pa.array([None if x is None else str(x) for x in column.to_pylist()], pa.string())


def nullable(dtype: Any) -> Any:
    """The pandas type that holds the values of a NumPy integer or boolean type, and gaps."""
    name = pd.api.types.pandas_dtype(dtype).name
    return pd.api.types.pandas_dtype(
        "boolean" if name == "bool" else name.replace("u", "U").replace("int", "Int")
    )


def row_name(frame: pd.DataFrame, position: int) -> str:
    """What a message calls a row: its index label, or its line if it comes from a file.

    >>> row_name(pd.DataFrame({"x": [1, 2]}, index=["Ann", "Bo"]), 1)
    "Row 'Bo'"
    """
    label = frame.index[position : position + 1].tolist()[0]
    return f"{'Line' if frame.index.name == FILE_LINE else 'Row'} {label!r}"
