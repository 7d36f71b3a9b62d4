"""Data files into frames: whole, or a chunk at a time."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import FormatError, KnotworkError, listing
from ..memory import require_memory
from ..variables import Continuous, Variable, names_of
from ._cells import Cells, data_rows, joined
from ._columns import Interpreter, Reading
from ._encoding import near_names
from ._frames import as_text, column_from_arrow
from ._labels import tidy
from ._numbers import MARKS

_TEXT = (".csv", ".tsv", ".txt", ".tab", ".csv.gz", ".tsv.gz", ".txt.gz")
_PARQUET = (".parquet", ".pq")
_CHUNK_CELLS = 2**21
_CHUNK_ROWS = 2**18
_MEMORY_PER_BYTE = 3


def read_table(
    path: str | os.PathLike[str],
    missing: str | Iterable[str] | None = None,
    *,
    decimal: str | None = None,
    discrete: str | Iterable[str] = (),
    sheet: str | None = None,
    numbered: bool = False,
) -> pd.DataFrame:
    """The table in a CSV, TSV, Parquet or xlsx file, as a pandas frame.

    The encoding, the separator, the decimal mark and the header are found from the file. Where it
    leaves a doubt, the error says which argument settles it.

    - `missing`: text that marks a missing cell in any column. If it is empty or names a usual
      mark such as `?`, no other text does in a column of text: `missing=[]` makes `NA` a state.
    - `decimal`: "." or ",", for a file in which 1,234 could be either.
    - `discrete`: columns of labels, in which a word among numbers is no mistake.
    - `sheet`: the name of a workbook's sheet.
    - `numbered`: index the rows by their lines in the file, which later errors then give.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "t.csv").write_text("Trial 3\\n\\nsite;dose\\n007;2,5\\n012;NA\\n")
    ...     read_table(Path(folder, "t.csv"))
      site  dose
    0  007   2.5
    1  012   NaN
    """
    if missing is not None:
        missing = [str(spelling).strip() for spelling in names_of(missing)]
    frame = _read_whole(Path(path), Reading(missing, decimal, names_of(discrete), sheet), {})
    return frame if numbered else frame.reset_index(drop=True)


def read_for(
    path: str | os.PathLike[str], variables: Iterable[Variable], discrete: Iterable[str]
) -> pd.DataFrame:
    """A whole file, in which the columns of these variables are read as their values."""
    named = {variable.name: variable for variable in variables}
    return _read_whole(Path(path), Reading(discrete=list(discrete)), named).reset_index(drop=True)


def read_cells(path: str | os.PathLike[str]) -> pd.DataFrame:
    """A file of names as trimmed text, with "" for an empty cell, indexed by line or row number.

    No cell is taken as a number or a gap, and no spellings are merged.
    """
    with naming(Path(path)):
        cells = joined(list(_Source(Path(path), Reading(), {}).cells()))
    columns = {
        name: [tidy(cell or "") for cell in as_text(column.combine_chunks()).to_pylist()]
        for name, column in zip(cells.table.column_names, cells.table.columns, strict=True)
    }
    return pd.DataFrame(columns, index=cells.index, dtype=object)


def _read_whole(path: Path, reading: Reading, variables: Mapping[str, Variable]) -> pd.DataFrame:
    with naming(path):
        source = _Source(path, reading, variables)
        parts, size = [], 0
        for part in source.cells():
            parts.append(part)
            size += part.table.nbytes
            require_memory(_MEMORY_PER_BYTE * size / part.done, "Reading the whole table")
        cells = source.renamed(joined(parts))
        frame = source.frame(cells, cells.table.column_names)
    for name in variables.keys() & set(frame.columns) if source.is_text else ():
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            with suppress(pa.ArrowException):  # States of mixed types stay categories.
                plain = column_from_arrow(pa.array(frame[name]).dictionary_decode())
                frame[name] = plain.set_axis(frame.index)
    return frame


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
    named = {variable.name: variable for variable in variables}
    with naming(path):
        yield from _chunks(_Source(path, reading, named), typed)


def _chunks(source: "_Source", typed: bool) -> Iterator[Chunk]:
    types = source.types() if typed and source.is_text else None
    for original in chain.from_iterable(part.pieces(_CHUNK_ROWS) for part in source.cells()):
        cells = source.renamed(original)
        names = dict(zip(cells.table.column_names, original.table.column_names, strict=True))
        # With no column to read, the names of the others are what `encode` needs to say so.
        columns = {name: names[name] for name in names if name in source.variables} or names
        frame = source.frame(cells, list(columns))
        if types is not None:
            table = source.cast(original, types)
        else:
            table = source.with_points(cells).rename_columns(original.table.column_names)
        yield Chunk(frame, table, columns, cells.done)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the name of the file before the message of an error about it."""
    try:
        yield
    except KnotworkError as error:
        raise type(error)(f"{path}: {error}") from None


def format_of(path: Path) -> str:
    """Which of "text", "parquet" and "xlsx" a file's name stands for."""
    for form, endings in {"text": _TEXT, "parquet": _PARQUET, "xlsx": (".xlsx",)}.items():
        if path.name.lower().endswith(endings):
            return form
    raise FormatError("The name of a table must end in .csv, .tsv, .parquet or .xlsx.")


class _Source:
    """One file, and what is known about its columns."""

    def __init__(self, path: Path, reading: Reading, variables: Mapping[str, Variable]):
        if reading.decimal not in (None, *MARKS):
            raise KnotworkError(f"The decimal mark is '.' or ',', not {reading.decimal!r}.")
        self._path, self._reading, self.variables = path.expanduser(), reading, variables
        self._format = format_of(path)
        self.is_text = self._format != "parquet"
        self._interpreter = Interpreter(reading, variables or None)
        self._carrier = Interpreter(reading, {})  # For cells passed on.

    def cells(self) -> Iterator[Cells]:
        if self._format == "parquet":
            return _read_parquet(self._path)
        if self._format == "xlsx":
            from ._excel import read_excel

            return data_rows(read_excel(self._path, self._reading.sheet), keep_inner=False)
        from ._delimited import read_delimited

        return data_rows(read_delimited(self._path), keep_inner=bool(self.variables))

    def renamed(self, cells: Cells) -> Cells:
        """The cells, with a variable's name on a column that differs only in case or spacing."""
        names = cells.table.column_names
        near = near_names(names, self.variables)
        near = {c: name for c, name in near.items() if list(near.values()).count(name) == 1}
        if not near:
            return cells
        warnings.warn(
            f"{self._path}: reading {listing(near, 5)} as {listing(near.values(), 5)}.",
            stacklevel=2,
        )
        return replace(cells, table=cells.table.rename_columns([near.get(n, n) for n in names]))

    def frame(self, cells: Cells, names: list[str]) -> pd.DataFrame:
        if self.is_text:
            values = self._interpreter.values(cells, names)
        else:
            values = {name: self._stored(cells.table[name]) for name in names}
        series = {
            name: column if isinstance(column, pd.Series) else column_from_arrow(column)
            for name, column in values.items()
        }
        frame = pd.DataFrame(series, copy=False)
        frame.index = cells.index
        return frame

    def _stored(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """A column of a Parquet file, which has its type already."""
        if self._reading.missing:
            gaps = pc.is_in(as_text(column.combine_chunks()), pa.array(self._reading.missing))
            column = pc.if_else(gaps, None, column)
        return column

    def with_points(self, cells: Cells) -> pa.Table:
        table = cells.table
        for place, name in enumerate(table.column_names if self.is_text else ()):
            if isinstance(self.variables.get(name), Continuous):
                table = table.set_column(place, name, self._interpreter.with_points(cells, name))
        return table

    def types(self) -> dict[str, pa.DataType]:
        """The type of each column of text that holds only numbers, or only truth values."""
        found: dict[str, set[pa.DataType]] = {}
        for cells in self.cells():
            names = [n for n in cells.table.column_names if pa.string() not in found.get(n, ())]
            for name, column in self._carrier.values(cells, names).items():
                kinds = found.setdefault(name, set())
                if column.null_count < len(column):
                    kinds.add(column.type)
        numbers = {pa.int64(), pa.float64()}
        return {
            name: pa.float64() if kinds == numbers else next(iter(kinds), pa.null())
            for name, kinds in found.items()
            if kinds == numbers or (len(kinds) <= 1 and pa.string() not in kinds)
        }

    def cast(self, cells: Cells, types: Mapping[str, pa.DataType]) -> pa.Table:
        columns = dict(zip(cells.table.column_names, cells.table.columns, strict=True))
        for name, column in self._carrier.values(cells, types).items():
            empty = column.null_count == len(column)
            kind = types[name]
            columns[name] = pa.nulls(len(column), kind) if empty else column.cast(kind, safe=False)
        return pa.table(columns)


def _read_parquet(path: Path) -> Iterator[Cells]:
    import pyarrow.parquet as pq

    with path.open("rb") as file:
        try:
            parquet = pq.ParquetFile(file, buffer_size=2**18, pre_buffer=False)
            names = parquet.schema_arrow.names
            if len(set(names)) < len(names):
                raise FormatError(f"Two of the columns {listing(names)} have the same name.")
            names = [name for name in names if not name.startswith("__index_level_")]
            total, start = parquet.metadata.num_rows, 0
            rows = max(_CHUNK_CELLS // max(len(names), 8), 1000)
            for batch in parquet.iter_batches(rows, columns=names, use_threads=False):
                index = pd.RangeIndex(start + 1, start + len(batch) + 1)
                start += len(batch)
                yield Cells(pa.table(batch).replace_schema_metadata(), index, start / total)
            if not total:
                yield Cells(parquet.schema_arrow.empty_table().select(names), pd.RangeIndex(0))
        except (pa.ArrowException, OSError) as error:
            reason = str(error).splitlines()[0]
            raise FormatError(f"This is not a whole Parquet file ({reason})") from None
