"""CSV, TSV, Parquet and xlsx files: read whole or in chunks, and written in chunks.

A format's module gives `Cells`. Those of a CSV file or a sheet are text, which an `Interpreter`
turns into values.
"""

from ._chunks import Chunk, read_chunks
from ._columns import Reading
from ._patching import patched, wider_types
from ._paths import keeps_types, naming
from ._whole import read_cells, read_for, read_table
from ._writing import write_chunks

__all__ = [
    "Chunk",
    "Reading",
    "keeps_types",
    "naming",
    "patched",
    "read_cells",
    "read_chunks",
    "read_for",
    "read_table",
    "wider_types",
    "write_chunks",
]
