"""Imputed values into a chunk's own cells, so that the output keeps every other cell as it was."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ...variables import Discrete, Variable
from .._arrow import as_text, in_one_piece, is_text, to_arrow
from .._encoding import missing_cells
from .._filling import rows_with_fills
from .._frames import array_of, columns_of
from .._labels import value_of
from ._chunks import Chunk, read_chunks
from ._columns import Reading


def wider_types(
    path: Path, reading: Reading, first: Chunk, variables: Mapping[str, Variable]
) -> dict[str, pa.DataType]:
    """New types for the columns that have gaps, and whose types could not hold what fills them.

    Every chunk must have the same types, so this looks through the file if any is in doubt.
    """
    wider = {}
    for name in first.columns.keys() & variables.keys():
        kind = first.cells[first.columns[name]].type
        if (holding := _holding(kind, variables[name])) != kind:
            wider[name] = holding
    complete = set(wider)
    for chunk in read_chunks(path, [variables[name] for name in wider], reading) if wider else ():
        read = columns_of(chunk.frame)
        complete = {n for n in complete if not missing_cells(read[n], variables[n]).any()}
        if not complete:
            break
    return {name: kind for name, kind in wider.items() if name not in complete}


def _holding(kind: pa.DataType, variable: Variable) -> pa.DataType:
    if is_text(kind):
        return kind
    if not isinstance(variable, Discrete):
        return kind if pa.types.is_floating(kind) else pa.float64()
    if pa.types.is_dictionary(kind):
        text = pa.dictionary(pa.int32(), pa.string(), kind.ordered)
        return kind if is_text(kind.value_type) and kind.index_type == pa.int32() else text
    with suppress(pa.ArrowException):  # Words, or words among numbers.
        values = pa.array([value_of(state) for state in variable.states])
        if kind == pa.null():
            return pa.array(variable.states).type
        if not is_text(values.type) and (kind == pa.bool_()) == (values.type == pa.bool_()):
            with suppress(pa.ArrowInvalid):  # Too large for the type, or not whole.
                return values.cast(kind).type
            return pa.float64()
    return pa.string()


def patched(
    chunk: Chunk,
    filled: pd.DataFrame,
    variables: Mapping[str, Variable],
    types: Mapping[str, pa.DataType],
) -> pa.Table:
    """The chunk's cells, with the gaps of its frame taken from `filled`."""
    columns = dict(zip(chunk.cells.column_names, chunk.cells.columns, strict=True))
    before, after = columns_of(chunk.frame), columns_of(filled)
    for name, own_name in chunk.columns.items():
        cells = in_one_piece(columns[own_name])
        kind = types.get(name, cells.type)
        gaps = np.flatnonzero(missing_cells(before[name], variables[name]))
        if not len(gaps):
            columns[own_name] = _as_type(cells, kind)
        elif pa.types.is_dictionary(kind):
            columns[own_name] = to_arrow(after[name].cells).cast(kind)
        else:
            columns[own_name] = _replaced(_as_type(cells, kind), gaps, after[name].cells)
    return pa.table(columns)


def _replaced(cells: pa.Array, gaps: NDArray[np.intp], filled: Any) -> pa.Array:
    if isinstance(filled, pd.Categorical) and is_text(cells.type):
        fills, places = (
            to_arrow(array_of(filled.categories)),
            filled.codes.take(gaps).astype(np.intp),
        )
    else:
        fills, places = to_arrow(filled.take(gaps)), np.arange(len(gaps))
    both = pa.concat_arrays([cells, _as_type(fills, cells.type)])
    return both.take(rows_with_fills(len(cells), gaps, places))


def _as_type(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if column.type == kind:
        return column
    if is_text(kind):
        return as_text(column).cast(kind)
    if pa.types.is_dictionary(column.type) and not pa.types.is_dictionary(kind):
        column = column.dictionary_decode()
    if is_text(column.type) and pa.types.is_integer(kind):  # A state such as "1.0".
        column = column.cast(pa.float64())
    return column.cast(kind, safe=False)
