"""Tables into a workbook of one sheet, in which text is stored as text."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from ...errors import KnotworkError, TooLargeError
from .._arrow import as_text
from ._cells import Write

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LETTERS = 2**20, 2**14, 2**15 - 1


@contextmanager
def excel_writer(path: Path, schema: pa.Schema) -> Iterator[Write]:
    """Give a function that adds tables to a new file."""
    # The rows wait in temporary files, which belong on the disk that is to hold the result.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".knotwork-") as folder:
        options = {"constant_memory": True, "tmpdir": folder, "nan_inf_to_errors": True}
        try:
            with xlsxwriter.Workbook(path, options) as book:
                write = _appending(book.add_worksheet())
                write(pa.table([[name] for name in schema.names], schema.names))
                yield write
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # The OSError that it wraps.


def _appending(sheet: Any) -> Write:
    # Text goes through write_string, which never makes a formula or a link of it.
    writers = {str: sheet.write_string, bool: sheet.write_boolean}
    written = 0

    def write(table: pa.Table) -> None:
        nonlocal written
        if written + len(table) > _SHEET_ROWS or table.num_columns > _SHEET_COLUMNS:
            raise TooLargeError(
                f"A sheet holds {_SHEET_ROWS - 1:,} rows of {_SHEET_COLUMNS:,} columns at most. "
                "Write a .csv or .parquet file."
            )
        for batch in table.to_batches(4096):
            for row in zip(*map(_sheet_cells, batch.columns), strict=True):
                for place, cell in enumerate(row):
                    if cell is not None:
                        writers.get(type(cell), sheet.write_number)(written, place, cell)
                written += 1

    return write


def _sheet_cells(column: pa.Array) -> list[Any]:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type) or pa.types.is_boolean(column.type):
        return [None if cell != cell else cell for cell in column.to_pylist()]
    if pa.types.is_integer(column.type):  # A sheet keeps 15 digits of a number.
        return [str(x) if abs(x or 0) >= 10**15 else x for x in column.to_pylist()]
    text = as_text(column)
    if (pc.max(pc.utf8_length(text)).as_py() or 0) > _CELL_LETTERS:
        raise KnotworkError(
            f"A cell of a sheet holds {_CELL_LETTERS:,} characters at most. Write a .csv file."
        )
    return list(text.to_pylist())
