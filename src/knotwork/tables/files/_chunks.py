"""A data file a chunk at a time, with its own cells beside their values, so as to pass them on."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ...variables import Continuous, Variable
from .._arrow import frame_from_arrow
from ._cells import Cells
from ._columns import Interpreter, Reading
from ._paths import naming
from ._source import Source

_MOST_ROWS = 2**18


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a file."""

    frame: pd.DataFrame
    """The variables' columns, indexed by each row's place in the file."""
    cells: pa.Table
    """All columns, as the file has them."""
    columns: Mapping[str, str]
    """The name in `cells` of each column of `frame`."""
    done: float
    """The share of the file that has been read."""


def read_chunks(
    path: Path, variables: Iterable[Variable], reading: Reading, *, typed: bool = False
) -> Iterator[Chunk]:
    """A file in chunks of bounded size, of which there is at least one.

    The cells of a CSV file or a sheet are text, unless `typed` asks for numbers and booleans. That
    takes one more pass, because every chunk must have the same types.
    """
    with naming(path):
        source = Source(path, reading, {variable.name: variable for variable in variables})
        types = _Types(source) if typed and source.is_text else None
        for part in source.cells():
            for cells in part.pieces(_MOST_ROWS):
                yield _chunk(source, cells, types)


def _chunk(source: Source, original: Cells, types: "_Types | None") -> Chunk:
    cells = source.renamed(original)
    names = dict(zip(cells.table.column_names, original.table.column_names, strict=True))
    # With no column to read, the names of the others are what `encode` needs to say so.
    columns = {name: names[name] for name in names if name in source.variables} or names
    frame = frame_from_arrow(source.values(cells, columns), cells.index)
    if types:
        return Chunk(frame, types.cast(original), columns, cells.done)
    kept = {
        own_name: source.interpreter.with_points(cells, name)
        if source.is_text and isinstance(source.variables.get(name), Continuous)
        else cells.table[name]
        for name, own_name in names.items()
    }
    return Chunk(frame, pa.table(kept), columns, cells.done)


class _Types:
    """The type of each column of a file's text that holds only numbers, or only truth values."""

    def __init__(self, source: Source):
        self._interpreter = Interpreter(source.reading, {}, strict=False)
        found: dict[str, set[pa.DataType]] = {}
        for cells in source.cells():
            names = [n for n in cells.table.column_names if pa.string() not in found.get(n, ())]
            for name, column in self._interpreter.values(cells, names).items():
                kinds = found.setdefault(name, set())
                if column.null_count < len(column):
                    kinds.add(column.type)
        numbers = {pa.int64(), pa.float64()}
        self._types = {
            name: pa.float64() if kinds == numbers else next(iter(kinds), pa.null())
            for name, kinds in found.items()
            if kinds == numbers or (len(kinds) <= 1 and pa.string() not in kinds)
        }

    def cast(self, cells: Cells) -> pa.Table:
        columns = dict(zip(cells.table.column_names, cells.table.columns, strict=True))
        for name, column in self._interpreter.values(cells, self._types).items():
            kind, empty = self._types[name], column.null_count == len(column)
            columns[name] = pa.nulls(len(column), kind) if empty else column.cast(kind, safe=False)
        return pa.table(columns)
