"""Tables into a file of any format, a chunk at a time and whole or not at all."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pyarrow as pa

from ...saving import replacing
from ._cells import Write
from ._paths import format_of, naming


def write_chunks(tables: Iterable[pa.Table], path: Path | None, *, overlap: bool = False) -> None:
    """Write one or more tables of the same columns to a file, or as CSV to standard output.

    With `overlap`, a thread writes each table while the next is being made.
    """
    if path:
        with naming(path):
            format_of(path)  # A wrong name is refused before any table is made.
    rest = iter(tables)
    with replacing(path) if path else nullcontext() as draft:
        first = next(rest)
        with _writer(draft, first.schema) as write:
            if overlap:
                _write_behind(write, first, rest)
                return
            write(first)
            for table in rest:
                write(table)


def _write_behind(write: Write, first: pa.Table, rest: Iterator[pa.Table]) -> None:
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write, first)
        for table in rest:
            writing.result()
            writing = pool.submit(write, table)
        writing.result()


def _writer(path: Path | None, schema: pa.Schema) -> AbstractContextManager[Write]:
    if path and format_of(path) == "parquet":
        from ._parquet import parquet_writer

        return parquet_writer(path, schema)
    if path and format_of(path) == "excel":
        from ._excel_writing import excel_writer

        return excel_writer(path, schema)
    from ._delimited_writing import delimited_writer

    return delimited_writer(path, schema)
