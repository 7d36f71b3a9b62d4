"""Frames and data files into columns of numbers, and back."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._labels import match_states

if TYPE_CHECKING:
    from ._columns import Reading
    from ._decoding import decode
    from ._encoding import Encoded, encode
    from ._filling import fill_gaps
    from ._frames import Table, as_frame, row_name, to_arrow
    from ._patching import patched, wider_types
    from ._reading import Chunk, naming, read_cells, read_chunks, read_table
    from ._typing import Typed, infer_variables
    from ._writing import keeps_types, write_chunks

__all__ = [
    "Chunk",
    "Encoded",
    "Reading",
    "Table",
    "Typed",
    "as_frame",
    "decode",
    "encode",
    "fill_gaps",
    "infer_variables",
    "keeps_types",
    "match_states",
    "naming",
    "patched",
    "read_cells",
    "read_chunks",
    "read_table",
    "row_name",
    "to_arrow",
    "wider_types",
    "write_chunks",
]

# These need pandas, which a program that only matches labels should not wait for.
_MODULES = {
    "_columns": ("Reading",),
    "_decoding": ("decode",),
    "_filling": ("fill_gaps",),
    "_encoding": ("Encoded", "encode"),
    "_frames": ("Table", "as_frame", "row_name", "to_arrow"),
    "_patching": ("patched", "wider_types"),
    "_reading": ("Chunk", "naming", "read_chunks", "read_table", "read_cells"),
    "_typing": ("Typed", "infer_variables"),
    "_writing": ("keeps_types", "write_chunks"),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(
            name, getattr(import_module(f".{_HOMES[name]}", __name__), name)
        )
