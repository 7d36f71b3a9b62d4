"""A data file of any format, as cells and as the values that they stand for."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...errors import KnotworkError, listing
from ...variables import Variable
from .._arrow import as_text, in_one_piece
from .._encoding import near_names
from ._cells import Cells, data_rows
from ._columns import Interpreter, Reading
from ._numbers import MARKS
from ._paths import format_of


class Source:
    """One file, and the variables, if any are known, whose values its columns hold."""

    def __init__(self, path: Path, reading: Reading, variables: Mapping[str, Variable]):
        if reading.decimal not in (None, *MARKS):
            raise KnotworkError(f"The decimal mark is '.' or ',', not {reading.decimal!r}.")
        self._path, self._format = path.expanduser(), format_of(path)
        self.reading, self.variables = reading, variables
        self.is_text = self._format != "parquet"
        self.interpreter = Interpreter(reading, variables, strict=not variables)

    def cells(self) -> Iterator[Cells]:
        """The rows from the start of the file, in at least one part."""
        if self._format == "parquet":
            from ._parquet import read_parquet

            return read_parquet(self._path)
        if self._format == "excel":
            from ._excel import read_excel

            return data_rows(read_excel(self._path, self.reading.sheet), keep_inner=False)
        from ._delimited import read_delimited

        return data_rows(read_delimited(self._path), keep_inner=bool(self.variables))

    def renamed(self, cells: Cells) -> Cells:
        """The cells, with a variable's name on a column that differs only in case or spacing."""
        names = cells.table.column_names
        near = near_names(names, self.variables)
        claims = Counter(near.values())
        near = {column: name for column, name in near.items() if claims[name] == 1}
        if not near:
            return cells
        warnings.warn(
            f"{self._path}: reading {listing(near, 5)} as {listing(near.values(), 5)}.",
            stacklevel=2,
        )
        return replace(cells, table=cells.table.rename_columns([near.get(n, n) for n in names]))

    def values(self, cells: Cells, names: Collection[str]) -> dict[str, Any]:
        """The named columns, as `Interpreter.values` gives them."""
        if self.is_text:
            return self.interpreter.values(cells, names)
        return {name: self._without_missing(cells.table[name]) for name in names}

    def _without_missing(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if not self.reading.missing:
            return column
        gaps = pc.is_in(as_text(in_one_piece(column)), pa.array(self.reading.missing))
        return pc.if_else(gaps, None, column)
