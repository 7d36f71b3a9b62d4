"""The compiled score of discrete families, which counts rows one by one or 64 at a time.

Indices are cast to unsigned, which spares Numba's test for negative ones.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...compiling import inner_kernel, subroutine
from ._families import MOST_OFFERS, Families

Floats = NDArray[np.float64]
Codes = NDArray[np.int32]
Bits = NDArray[np.uint64]

COLUMN = np.dtype(
    [
        ("size", np.int64),
        ("first_mark", np.int64),  # Its first state's row in `marks`. Negative if it has none.
        ("commonest", np.int64),  # The state that most rows have.
        ("rare_start", np.int64),  # Where `rare_rows` lists those that have another.
        ("rare_end", np.int64),
        ("most_parents", np.int64),
        ("charged", np.float64),  # The size that its parameters are priced by.
        ("extent", np.float64),  # The size that the budget counts.
    ]
)

MOST_MASKS = 256  # With more cells times states, it is quicker to count row by row.

_ODD_BITS, _ODD_PAIRS = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
_ODD_NIBBLES, _BYTES = np.uint64(0x0F0F0F0F0F0F0F0F), np.uint64(0x0101010101010101)


@inner_kernel
def score_families(
    families: Families,
    first: int,
    candidates: NDArray[np.bool_],
    largest: float,
    columns: NDArray[Any],
    codes: Codes,
    rare_rows: Codes,
    weights: Floats,
    marks: Bits,
    n_log_n: Floats,
    price: float,
    arc_price: float,
    masks: Bits,
    cell_of_row: Codes,
    totals: Floats,
    counts: Floats,
) -> None:
    """Fill in the scores from `first` on, and the best offers among `candidates[child]`.

    A row of `marks` has a bit for each row of the table that is in one state. `n_log_n` holds that
    for the first whole numbers, and is empty if weights have fractions. The rest is scratch.
    """
    for record in range(first, len(families)):
        family = families[record]
        child = columns[family.child]
        extent, cost, marked = child.extent, price * (child.charged - 1), child.first_mark >= 0
        cells = float(child.size)
        for at in range(family.count):
            parent = columns[family.parents[at]]
            cells, extent, cost = cells * parent.size, extent * parent.extent, cost * parent.charged
            marked &= parent.first_mark >= 0
        family.score, family.offers = np.nan, 0
        if cells > len(totals):
            continue
        size = int(cells)
        marked &= size <= MOST_MASKS
        if marked:
            _mask_cells(family, columns, marks, size, masks, totals)
        else:
            _number_cells(family, columns, codes, cell_of_row)
            for cell in range(size):
                totals[cell] = 0.0
            for row in range(len(weights)):
                totals[np.uint32(cell_of_row[row])] += weights[row]
        numbered = not marked
        likelihood = _likelihood(totals, size, child.size, n_log_n)
        family.score = likelihood - cost - arc_price * family.count

        for added in range(len(columns) if family.count < child.most_parents else 0):
            if not candidates[family.child, added]:
                continue
            column = columns[added]
            dearer = cost * (column.charged - 1) + arc_price
            # Not even a likelihood of 1 pays for some parents.
            tried = dearer < -likelihood and extent * column.extent <= largest
            for at in range(family.count):
                tried &= family.parents[at] != added
                # Large families take most of the time, so they try only what helped smaller ones.
                if tried and family.count > 1 and 0 < family.without[at] < first:
                    tried = _helps(families[family.without[at]], added)
            if not tried or size * column.size > len(counts):
                continue
            if marked and column.first_mark >= 0 and size * (column.size - 1) <= MOST_MASKS:
                _count_bits(masks, marks, column, size, totals, counts)
            else:
                if not numbered:
                    _number_cells(family, columns, codes, cell_of_row)
                    numbered = True
                _count_rows(
                    cell_of_row, codes[added], rare_rows, weights, column, size, totals, counts
                )
            gain = _likelihood(counts, size * column.size, child.size, n_log_n) - likelihood
            _offer(family, added, gain - dearer)


@subroutine
def _mask_cells(
    family: Any, columns: NDArray[Any], marks: Bits, cells: int, masks: Bits, totals: Floats
) -> None:
    """Mark and count the rows in each cell of a family. The child's state varies fastest."""
    filled = 1
    for at in range(-1, family.count):
        column = columns[family.child if at < 0 else family.parents[at]]
        for state in range(column.size - 1, -1, -1):
            mark = marks[column.first_mark + state]
            for cell in range(filled):
                source, mask = mark if at < 0 else masks[cell], masks[state * filled + cell]
                for word in range(len(mask)):
                    mask[word] = source[word] & mark[word]
        filled *= column.size
    for cell in range(cells):
        totals[cell] = _shared_bits(masks[cell], masks[cell])


@subroutine
def _count_bits(
    masks: Bits, marks: Bits, column: Any, cells: int, totals: Floats, out: Floats
) -> None:
    """Split each cell by a column's states. State 0 has the rows that the others leave."""
    for cell in range(cells):
        rest = totals[cell]
        for state in range(1, column.size):
            count = _shared_bits(masks[cell], marks[column.first_mark + state]) if rest else 0
            out[state * cells + cell] = count
            rest -= count
        out[cell] = rest


@subroutine
def _shared_bits(one: Bits, other: Bits) -> int:
    count = np.uint64(0)
    for word in range(len(one)):
        # The compiler knows this way of counting bits, and puts one instruction in its place.
        x = one[word] & other[word]
        x -= x >> np.uint64(1) & _ODD_BITS
        x = (x & _ODD_PAIRS) + (x >> np.uint64(2) & _ODD_PAIRS)
        count += ((x + (x >> np.uint64(4))) & _ODD_NIBBLES) * _BYTES >> np.uint64(56)
    return np.int64(count)  # type: ignore[return-value]


@subroutine
def _number_cells(family: Any, columns: NDArray[Any], codes: Codes, out: Codes) -> None:
    """The cell of each row, in the order of `_mask_cells`."""
    for at in range(family.count - 1, -2, -1):
        column = family.child if at < 0 else family.parents[at]
        size, own = columns[column].size * (at < family.count - 1), codes[column]
        for row in range(len(out)):
            out[row] = out[row] * size + own[row]


@subroutine
def _count_rows(
    cell_of_row: Codes,
    states: Codes,
    rare_rows: Codes,
    weights: Floats,
    column: Any,
    cells: int,
    totals: Floats,
    out: Floats,
) -> None:
    """Split each cell by a column's states. The commonest has the rows that the others leave."""
    for cell in range(cells * column.size):
        out[cell] = 0.0
    for at in range(np.uint64(column.rare_start), np.uint64(column.rare_end)):
        row = np.uint32(rare_rows[at])
        out[np.uint64(states[row] * cells + cell_of_row[row])] += weights[row]
    for cell in range(cells):
        rest = totals[cell]
        for state in range(column.size if rest else 0):
            rest -= out[state * cells + cell]
        out[column.commonest * cells + cell] = max(rest, 0.0)  # Fractions may round below it.


@subroutine
def _likelihood(counts: Floats, size: int, states: int, n_log_n: Floats) -> float:
    """The highest log-likelihood of counts in which the child's state varies fastest."""
    likelihood = 0.0
    for start in range(0, size, states):
        total = 0.0
        for cell in range(np.uint64(start), np.uint64(start + states)):
            total += counts[cell]
            likelihood += _n_log_n(counts[cell], n_log_n)
        likelihood -= _n_log_n(total, n_log_n)
    return likelihood


@subroutine
def _n_log_n(count: float, known: Floats) -> float:
    if count < len(known):
        return known[np.uint32(count)]  # type: ignore[no-any-return]
    return count * np.log(count) if count > 0 else 0.0


@subroutine
def _helps(family: Any, added: int) -> bool:
    for at in range(family.offers):
        if family.offered[at] == added:
            return bool(family.gains[at] > 0)
    return False


@subroutine
def _offer(family: Any, added: int, gain: float) -> None:
    at = family.offers
    family.offers += at < MOST_OFFERS
    while at > 0 and family.gains[at - 1] < gain:
        if at < MOST_OFFERS:
            family.offered[at], family.gains[at] = family.offered[at - 1], family.gains[at - 1]
        at -= 1
    if at < MOST_OFFERS:
        family.offered[at], family.gains[at] = added, gain
