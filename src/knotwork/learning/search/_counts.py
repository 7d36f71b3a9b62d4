"""Scores of discrete families, for every possible next parent in one pass over the rows.

The score of a family is f(parents and child) - f(parents), where f of a set of columns is the sum
of n log n over its cells, less a price for each cell. So one pass that counts a set against every
other column serves each family that the set occurs in.
"""

import math
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._workers import each
from . import _kernels
from ._sets import members

Floats = NDArray[np.float64]

_LARGEST_COUNTS = 1 << 24  # Entries. A set of columns that needs more is not scored.
_KEPT_COUNTS = 1 << 23
_LARGEST_LOOK_UP = 1 << 16
_MOST_BITS = 32  # For each cell of the table.
_WORDS_PER_ENTRY, _ROW_ENTRIES = 6, 15  # Words counted in the time of an entry; a row's fixed cost.


class _Rows:
    """Complete rows, held so that only their unusual cells cost time.

    Each column is renumbered to make its commonest state 0, and a row lists its other states.
    """

    def __init__(self, columns: Sequence[NDArray[np.int32]], weights: Floats | None):
        count = len(columns[0])
        self.weights = np.ones(count) if weights is None else np.array(weights)
        self.codes = np.empty((len(columns), count), np.int32)
        self.starts = np.zeros(count + 1, np.int64)
        self.sizes, self.rare_rows = [], []
        for column, codes in zip(columns, self.codes, strict=True):
            codes[:] = column
            rare, tally = np.empty(count, np.int32), np.bincount(codes)
            ranks = (-tally).argsort(kind="stable").argsort()
            self.rare_rows.append(
                rare[: _kernels.renumber(codes, ranks, rare, self.starts[1:])].copy()
            )
            self.sizes.append(int(np.count_nonzero(tally)))
        self.offsets = np.cumsum([0, *self.sizes])
        self.starts = self.starts.cumsum()
        self.entries = np.empty(self.starts[-1], np.uint32)
        ends = self.starts[:-1].copy()
        for codes, rare, offset in zip(self.codes, self.rare_rows, self.offsets, strict=False):
            _kernels.list_rare_states(codes, rare, offset, ends, self.entries)

        # Rows that weigh the same, in columns with few states, can be counted 64 at a time.
        self._bits: NDArray[np.uint64] | None = None
        if weights is None and self.offsets[-1] <= _MOST_BITS * len(columns):
            marks = np.zeros((self.offsets[-1], -(-count // 64) * 8), np.uint8)
            for codes, size, offset in zip(self.codes, self.sizes, self.offsets, strict=False):
                states = np.arange(size, dtype=np.int32)[:, None]
                marks[offset : offset + size, : -(-count // 8)] = np.packbits(codes == states, 1)
            self._bits = marks.view(np.uint64)
        self._words_per_row = _WORDS_PER_ENTRY * (_ROW_ENTRIES + len(self.entries) / count)
        self._words_per_cell = (int(self.offsets[-1]) - len(columns) + 4) * (count // 64 + 16)

    def counted(self, columns: tuple[int, ...], whole: Floats) -> Floats:
        """The weight of the rows in each cell of `columns` that have each state of any column.

        The last entry of a cell is its total. `whole` has the same for all but the first column.
        """
        if columns:
            cells, rows = len(whole) * self.sizes[columns[0]], self.rare_rows[columns[0]]
        else:
            cells, rows = 1, np.arange(len(self.weights), dtype=np.int32)
        counts, listed = np.zeros((cells, whole.shape[1])), np.array(columns, np.int64)
        by_bits = (cells - len(whole)) * self._words_per_cell < len(rows) * self._words_per_row
        if columns and by_bits and self._bits is not None:
            scratch = np.empty(self._bits.shape[1], np.uint64)
            _kernels.count_by_bits(self._bits, self.offsets, listed, len(whole), scratch, counts)
        else:
            _kernels.count_by_rows(
                self.codes,
                self.weights,
                self.offsets,
                self.starts,
                self.entries,
                listed,
                rows,
                counts,
            )
        _kernels.subtract_the_rest(self.offsets, whole, counts)
        return counts


class CountScores:
    """The log-likelihood of a family, less `price` for each free parameter.

    `surcharges` multiplies the price in every family that a column is part of. A family whose
    counts would not fit in memory scores NaN, which no comparison prefers.

    >>> same = np.array([0, 0, 1, 1], dtype=np.int32)
    >>> scores = CountScores([same, same], None, price=0.5)
    >>> round(scores.family(0, 0), 3), round(scores.family(0, 0b10), 3)  # 4 log(1/2) - 0.5, and -1
    (-3.273, -1.0)
    """

    def __init__(
        self,
        columns: Sequence[NDArray[np.int32]],
        weights: Floats | None,
        price: float,
        surcharges: Floats | float = 1.0,
    ):
        self._rows = rows = _Rows(columns, weights)
        self._charged = np.multiply(rows.sizes, surcharges).tolist()
        self._prices = price * np.array([*self._charged, 1])
        self._width = int(rows.offsets[-1]) + 1
        self._rarity = [len(rare) for rare in rows.rare_rows]
        whole_numbers = weights is None or bool((weights % 1 == 0).all())
        n = np.arange(
            min(rows.weights.sum() + 1.0, _LARGEST_LOOK_UP) * whole_numbers, dtype=np.float64
        )
        self._n_log_n = n * np.log(np.maximum(n, 1))
        self._totals = rows.counted((), np.empty((0, self._width)))
        self._counts: OrderedDict[tuple[int, ...], Floats] = OrderedDict()
        self._kept = 0
        self._scores: dict[int, Floats] = {}

    def prepare(self, n_jobs: int) -> None:
        """Count every pair of columns, on all workers."""
        if self._width**2 <= _KEPT_COUNTS:
            singles = [((column,), self._totals) for column in range(len(self._rarity))]
            seconds = 1e-9 * len(self._rows.entries) ** 2 / len(self._rows.weights)
            counted = each(self._rows.counted, singles, n_jobs, seconds)
            for (columns, _), counts in zip(singles, counted, strict=True):
                self._keep(columns, counts)

    def family(self, child: int, parents: int) -> float:
        """The score of a child with a set of parents."""
        scores = self._with_each(parents)
        return scores.item(child) - scores.item(-1)

    def gains(self, child: int, parents: int, among: int) -> Floats:
        """What each column would add as one more parent. Only those `among` need be right."""
        change = self._with_each(parents | 1 << child) - self._with_each(parents)
        return change[:-1] - float(change[-1])

    def _with_each(self, columns: int) -> Floats:
        """f of the set with each column in turn, and last of the set alone."""
        scores = self._scores.get(columns)
        if scores is None:
            cells = math.prod(map(self._rows.sizes.__getitem__, members(columns)))
            if cells * self._width > _LARGEST_COUNTS:
                scores = np.full(len(self._prices), np.nan)
            else:
                # The rarest column comes first, since only its unusual rows are read.
                ordered = tuple(sorted(members(columns), key=self._rarity.__getitem__))
                scores = self._prices * -math.prod(map(self._charged.__getitem__, members(columns)))
                _kernels.sum_n_log_n(
                    self._counted(ordered), self._n_log_n, self._rows.offsets, scores
                )
            self._scores[columns] = scores
        return scores

    def _counted(self, columns: tuple[int, ...]) -> Floats:
        if not columns:
            return self._totals
        if columns in self._counts:
            self._counts.move_to_end(columns)
            return self._counts[columns]
        counts = self._rows.counted(columns, self._counted(columns[1:]))
        self._keep(columns, counts)
        return counts

    def _keep(self, columns: tuple[int, ...], counts: Floats) -> None:
        self._counts[columns] = counts
        self._kept += counts.size
        while self._kept > _KEPT_COUNTS:
            self._kept -= self._counts.popitem(last=False)[1].size
