"""Tables into CSV, TSV, Parquet and xlsx files, a chunk at a time and whole or not at all."""

import gzip
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import KnotworkError, TooLargeError
from ..saving import replacing
from ._formulas import escape
from ._frames import as_text
from ._reading import format_of, naming

Write = Callable[[pa.Table], None]

_PROBE = 1024
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LETTERS = 2**20, 2**14, 2**15 - 1


def keeps_types(path: Path | None) -> bool:
    """Whether a file of this name tells numbers from text. A name of no format is an error."""
    if path is None:
        return False
    with naming(path):
        return format_of(path) != "text"


def write_chunks(tables: Iterable[pa.Table], path: Path | None, *, overlap: bool = False) -> None:
    """Write one or more tables of the same columns to a file, or as CSV to standard output.

    With `overlap`, a thread writes each table while the next is being made.
    """
    typed, rest = keeps_types(path), iter(tables)
    with ExitStack() as stack:
        draft = stack.enter_context(replacing(path)) if path else None
        first = next(rest)
        if draft and typed:
            opened = (_sheet if format_of(draft) == "xlsx" else _parquet)(draft, first.schema)
        else:
            opened = _text(draft, first.schema)
        write = stack.enter_context(opened)
        pool = stack.enter_context(ThreadPoolExecutor(1))
        writing = pool.submit(write, first)
        while True:
            if not overlap:
                writing.result()
            table = next(rest, None)
            writing.result()
            if table is None:
                return
            writing = pool.submit(write, table)


@contextmanager
def _parquet(path: Path, schema: pa.Schema) -> Iterator[Write]:
    import pyarrow.parquet as pq

    # Trying a dictionary on measurements takes most of the time, and saves nothing.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    # The least and greatest label of each group of rows would tell a reader little, at some cost.
    ranged = [field.name for field in schema if not pa.types.is_dictionary(field.type)]
    with pq.ParquetWriter(
        path, schema, use_dictionary=repeating, write_statistics=ranged
    ) as writer:
        yield writer.write_table


@contextmanager
def _text(path: Path | None, schema: pa.Schema) -> Iterator[Write]:
    name = path.name.lower() if path else ""
    separator = "\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ","
    opened: Any
    if path is None:
        opened = nullcontext(sys.stdout.buffer)
    else:
        opened = gzip.GzipFile(path, "wb", 1, mtime=0) if name.endswith(".gz") else path.open("wb")

    def write(table: pa.Table) -> None:
        for batch in table.to_batches(max(2**20 // table.num_columns, 4096)):
            if len(batch):
                file.write(_lines(batch, separator))

    with opened as file:
        write(pa.table([[name] for name in schema.names], schema.names))
        yield write


def _lines(batch: pa.RecordBatch, separator: str) -> pa.Buffer:
    cells = [_field(column, separator) for column in batch.columns]
    if len(cells) == 1:  # An empty line is not a row.
        cells[0] = cells[0].fill_null('""')
    # Arrow's writer is the quickest, but it quotes either all text or none, and here refuses any.
    options = pyarrow.csv.WriteOptions(
        include_header=False, batch_size=4096, delimiter=separator, quoting_style="none"
    )
    with suppress(pa.ArrowInvalid):
        lines = pa.BufferOutputStream()
        pyarrow.csv.write_csv(pa.record_batch(cells, batch.schema.names), lines, options)
        return lines.getvalue()
    cells[-1] = pc.binary_join_element_wise(cells[-1], "", "\n", null_handling="replace")
    return _bytes(pc.binary_join_element_wise(*cells, separator, null_handling="replace"))


def _field(column: pa.Array, separator: str) -> pa.Array:
    # Spelling a float is slow, and the posteriors of a discrete network repeat.
    if column.type == pa.float64() and len(column[:_PROBE].unique()) < min(len(column), _PROBE) / 2:
        column = column.dictionary_encode()
    if pa.types.is_dictionary(column.type):
        return _field(column.dictionary, separator).take(column.indices)
    text = as_text(column)
    if pa.types.is_primitive(column.type) or not len(text):
        return text
    # Looking through the bytes is far quicker than a pattern on each cell, and seldom finds any.
    data = _bytes(text).to_pybytes()
    if any(sign in data for sign in b"=+@\t\r") or (b"-" in data and not _only_numbers(text, data)):
        text = escape(text)
    # A semicolon parts cells where the comma is the decimal mark, and could start a formula there.
    special = f'{separator};"\r\n'
    if any(letter in data for letter in special.encode()):
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(pc.match_substring_regex(text, f"[{special}]"), quoted, text)
    return text


def _only_numbers(text: pa.Array, data: bytes) -> bool:
    """Whether the cells hold nothing but digits, points, and a minus sign at the start."""
    signed = pc.starts_with(text, "-").true_count
    return bool(len(data.translate(None, b"0123456789.")) == signed)


def _bytes(text: pa.Array) -> pa.Buffer:
    """The cells of a string array, one after another."""
    _, offsets, data = text.buffers()
    start, end = np.frombuffer(offsets, np.int32)[[text.offset, text.offset + len(text)]].tolist()
    return data[start:end] if data else pa.py_buffer(b"")


@contextmanager
def _sheet(path: Path, schema: pa.Schema) -> Iterator[Write]:
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": path.parent, "nan_inf_to_errors": True}
    book = xlsxwriter.Workbook(path, options)
    sheet = book.add_worksheet()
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

    write(pa.table([[name] for name in schema.names], schema.names))
    try:
        with book:
            yield write
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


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
