"""Parquet files, which have their own types."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...errors import FormatError, listing
from ._cells import Cells, Write

BATCH = 2**21
"""Cells read at a time."""


def read_parquet(path: Path) -> Iterator[Cells]:
    """The rows, a batch at a time."""
    with path.open("rb") as file:
        try:
            parquet = pq.ParquetFile(file, buffer_size=2**18, pre_buffer=False)
            names = parquet.schema_arrow.names
            if len(set(names)) < len(names):
                raise FormatError(f"Two of the columns {listing(names)} have the same name.")
            names = [name for name in names if not name.startswith("__index_level_")]
            total, start = parquet.metadata.num_rows, 0
            rows = max(BATCH // max(len(names), 8), 1000)
            for batch in parquet.iter_batches(rows, columns=names, use_threads=False):
                index = pd.RangeIndex(start + 1, start + len(batch) + 1)
                start += len(batch)
                yield Cells(pa.table(batch).replace_schema_metadata(), index, start / total)
            if not total:
                yield Cells(parquet.schema_arrow.empty_table().select(names), pd.RangeIndex(0))
        except (pa.ArrowException, OSError) as error:
            reason = str(error).splitlines()[0]
            raise FormatError(f"This is not a whole Parquet file ({reason})") from None


@contextmanager
def parquet_writer(path: Path, schema: pa.Schema) -> Iterator[Write]:
    """Give a function that adds tables to a new file."""
    # Trying a dictionary on measurements takes most of the time, and saves nothing.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    # The least and greatest label of each group of rows would tell a reader little, at some cost.
    ranged = [field.name for field in schema if not pa.types.is_dictionary(field.type)]
    with pq.ParquetWriter(
        path, schema, use_dictionary=repeating, write_statistics=ranged
    ) as writer:
        yield writer.write_table
