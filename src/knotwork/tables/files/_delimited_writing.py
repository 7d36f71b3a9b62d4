"""Tables as lines of CSV or TSV, quoted only where a cell needs it and never as a formula."""

import gzip
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .._arrow import as_text
from ._cells import Write
from ._formulas import escape

_PROBE = 1024


@contextmanager
def delimited_writer(path: Path | None, schema: pa.Schema) -> Iterator[Write]:
    """Give a function that adds tables to a new file, or to standard output."""
    name = path.name.lower() if path else ""
    separator = "\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ","

    def write(table: pa.Table) -> None:
        for batch in table.to_batches(max(2**20 // table.num_columns, 4096)):
            if len(batch):
                file.write(_lines(batch, separator))

    with _opened(path) as file:
        write(pa.table([[name] for name in schema.names], schema.names))
        yield write


@contextmanager
def _opened(path: Path | None) -> Iterator[Any]:
    with path.open("wb") if path else nullcontext(sys.stdout.buffer) as file:
        if path and path.suffix.lower() == ".gz":
            # With no name or time inside, the same rows give the same bytes.
            with gzip.GzipFile("", "wb", 1, file, mtime=0) as zipped:
                yield zipped
        else:
            yield file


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
