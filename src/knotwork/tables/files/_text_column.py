"""A column of a file's text as its distinct labels, so that each is judged only once."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...errors import FormatError
from .._arrow import codes_of, in_one_piece
from .._distinct import tally
from .._labels import MISSING_NUMBERS, tidy
from ._cells import Cells
from ._numbers import IS_NUMBER, MARKS, typed_plainly

Flags = NDArray[np.bool_]


class TextColumn:
    """`labels` are tidied and in order of first appearance; one that is `missing` is empty."""

    def __init__(self, cells: Cells, name: str, missing: Collection[str]):
        self.cells, self.name = cells, name
        encoded = in_one_piece(cells.table[name]).dictionary_encode()
        self._indices, self._written = encoded.indices, encoded.dictionary.to_pylist()
        labels = map(_unquoted, self._written)
        self.labels = ["" if label in missing else label for label in labels]

    @property
    def codes(self) -> NDArray[np.int32]:
        """Each cell's position among the labels, or -1 if it is empty."""
        return codes_of(self._indices)

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return tally(self.codes, len(self.labels))

    @cached_property
    def gaps(self) -> Flags:
        """Which labels would be gaps among numbers."""
        return np.array([label.lower() in MISSING_NUMBERS for label in self.labels], dtype=bool)

    @cached_property
    def digits(self) -> list[str]:
        """The labels, with ordinary digits and signs."""
        return [label if label.isascii() else typed_plainly(label) for label in self.labels]

    @cached_property
    def fits(self) -> dict[str, Flags]:
        """For each decimal mark, which labels are numbers with it."""
        return {m: np.fromiter(map(IS_NUMBER[m], self.digits), bool) for m in MARKS}

    def holding(self, mark: str) -> Flags:
        """Which labels are numbers with this decimal mark, and have it in them."""
        labels = zip(self.digits, self.fits[mark], strict=True)
        return np.array([fits and mark in label for label, fits in labels], dtype=bool)

    def spread(self, values: list[Any], kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
        """Each cell's value in this type, given that of each label as text or as None."""
        if kind == pa.string() and values == self._written:
            return self.cells.table[self.name]
        return pa.array(values, pa.string()).cast(kind).take(self._indices)

    def error(self, chosen: Flags, reason: str) -> FormatError:
        """An error about the first cell that has one of the chosen labels."""
        label = int(chosen.argmax())
        where = self.cells.where(pc.index(self._indices, label).as_py())
        return FormatError(f"{where}, column {self.name!r}: {self.labels[label]!r} {reason}")


def _unquoted(cell: str) -> str:
    label = tidy(cell)
    # A parser does not see the quotation marks of a cell that a space leads.
    return tidy(label[1:-1]) if cell[:2] == ' "' and label[1:].endswith('"') else label
