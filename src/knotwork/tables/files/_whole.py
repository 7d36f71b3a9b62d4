"""A whole data file as a frame."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ...memory import require_memory
from ...variables import Variable, names_of
from .._arrow import as_text, frame_from_arrow, in_one_piece
from .._labels import tidy
from ._cells import joined
from ._columns import Reading
from ._paths import naming
from ._source import Source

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
    reading = Reading(missing, decimal, names_of(discrete), sheet)
    return _read_whole(Path(path), reading, {}, numbered=numbered)


def read_for(
    path: str | os.PathLike[str], variables: Iterable[Variable], discrete: Iterable[str]
) -> pd.DataFrame:
    """A whole file, in which the columns of these variables are read as their values."""
    named = {variable.name: variable for variable in variables}
    return _read_whole(Path(path), Reading(discrete=list(discrete)), named, numbered=False)


def read_cells(path: str | os.PathLike[str]) -> pd.DataFrame:
    """A file of names as trimmed text, with "" for an empty cell, indexed by line or row number.

    No cell is taken as a number or a gap, and no spellings are merged.
    """
    with naming(Path(path)):
        cells = joined(list(Source(Path(path), Reading(), {}).cells()))
    columns = {
        name: [tidy(cell or "") for cell in as_text(in_one_piece(column)).to_pylist()]
        for name, column in zip(cells.table.column_names, cells.table.columns, strict=True)
    }
    return pd.DataFrame(columns, index=cells.index, dtype=object)


def _read_whole(
    path: Path, reading: Reading, variables: Mapping[str, Variable], *, numbered: bool
) -> pd.DataFrame:
    with naming(path):
        source = Source(path, reading, variables)
        parts, size = [], 0
        for part in source.cells():
            parts.append(part)
            size += part.table.nbytes
            require_memory(_MEMORY_PER_BYTE * size / part.done, "Reading the whole table")
        cells = source.renamed(joined(parts))
        values = source.values(cells, cells.table.column_names)
    for name, column in values.items():
        if isinstance(column, pd.Categorical):  # As `read_table` would give it.
            with suppress(pa.ArrowException):  # States of mixed types stay categories.
                values[name] = pa.array(column).dictionary_decode()
    return frame_from_arrow(values, cells.index if numbered else pd.RangeIndex(len(cells.index)))
