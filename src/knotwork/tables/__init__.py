"""Frames and data files into columns of numbers, and back. Importing this imports pandas."""

from ._decoding import decode, fill_gaps
from ._encoding import Encoded, encode
from ._frames import Table, as_frame, row_name
from ._typing import Typed, infer_variables

__all__ = [
    "Encoded",
    "Table",
    "Typed",
    "as_frame",
    "decode",
    "encode",
    "fill_gaps",
    "infer_variables",
    "row_name",
]
