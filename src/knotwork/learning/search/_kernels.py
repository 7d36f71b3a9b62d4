"""The hot loops of the structure search, which count rows by the states of several columns.

Indices are cast to unsigned, which spares Numba's test for negative ones.
"""

import numpy as np
from numpy.typing import NDArray

from ...compiling import inner_kernel, subroutine

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Codes = NDArray[np.int32]
Bits = NDArray[np.uint64]

_ODD_BITS, _ODD_PAIRS = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
_ODD_NIBBLES, _BYTES = np.uint64(0x0F0F0F0F0F0F0F0F), np.uint64(0x0101010101010101)


@inner_kernel
def renumber(codes: Codes, ranks: Integers, rare_rows: Codes, lengths: Integers) -> int:
    """Put each state's rank in its place, and list and count the rows where that is not 0."""
    found = 0
    for row in range(len(codes)):
        rank = ranks[np.uint32(codes[row])]
        codes[row] = rank
        rare_rows[np.uint64(found)] = row
        lengths[row] += rank > 0
        found += rank > 0
    return found


@inner_kernel
def list_rare_states(
    codes: Codes, rare_rows: Codes, offset: int, ends: Integers, entries: NDArray[np.uint32]
) -> None:
    """Append a column's state, numbered from `offset`, to the entries of each of its rare rows."""
    for signed in rare_rows:
        row = np.uint32(signed)
        entries[np.uint64(ends[row])] = offset + codes[row]
        ends[row] += 1


@inner_kernel
def count_by_rows(
    codes: Codes,
    weights: Floats,
    offsets: Integers,
    starts: Integers,
    entries: NDArray[np.uint32],
    columns: Integers,
    rows: Codes,
    out: Floats,
) -> None:
    """Add each of `rows` to its cell of `columns`: at its rare states, and last at the total."""
    total = np.uint64(out.shape[1] - 1)
    for signed in rows:
        row, cell = np.uint32(signed), 0
        for column in columns:
            place = np.uint64(column)
            cell = cell * (offsets[np.uint64(column + 1)] - offsets[place]) + codes[place, row]
        counts, weight = out[np.uint64(cell)], weights[row]
        counts[total] += weight
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + np.uint32(1)])):
            counts[entries[at]] += weight


@inner_kernel
def count_by_bits(
    bits: Bits, offsets: Integers, columns: Integers, first: int, inside: Bits, out: Floats
) -> None:
    """Count the cells from `first` on, where bits[s] marks the rows that have state s.

    `inside` is scratch, for the rows of one cell.
    """
    for cell in range(first, len(out)):
        rest = cell
        for at in range(len(columns) - 1, -1, -1):
            start, size = offsets[columns[at]], offsets[columns[at] + 1] - offsets[columns[at]]
            marks, rest = bits[start + rest % size], rest // size
            others = marks if at == len(columns) - 1 else inside
            for word in range(len(inside)):
                inside[word] = marks[word] & others[word]
        out[cell, -1] = _shared_bits(inside, inside)
        for column in range(len(offsets) - 1 if out[cell, -1] else 0):
            for state in range(offsets[column] + 1, offsets[column + 1]):
                out[cell, state] = _shared_bits(inside, bits[state])


@subroutine
def _shared_bits(one: Bits, other: Bits) -> int:
    count = np.uint64(0)
    for word in range(len(one)):
        # The compiler knows this way of counting bits, and puts one instruction in its place.
        x = one[word] & other[word]
        x -= x >> np.uint64(1) & _ODD_BITS
        x = (x & _ODD_PAIRS) + (x >> np.uint64(2) & _ODD_PAIRS)
        count += ((x + (x >> np.uint64(4))) & _ODD_NIBBLES) * _BYTES >> np.uint64(56)
    return int(count)


@inner_kernel
def subtract_the_rest(offsets: Integers, whole: Floats, out: Floats) -> None:
    """Complete counts that leave out state 0 of every column, and the first `len(whole)` cells.

    Those cells have state 0 of the first column, and `whole` is not split by that column.
    """
    total = np.uint64(out.shape[1] - 1)
    for cell in range(len(whole)):
        for state in range(out.shape[1]):
            out[cell, state] = whole[cell, state]
    for cell in range(len(whole), len(out)):
        counts = out[cell]
        if counts[total] > 0:
            for column in range(len(offsets) - 1):
                common = counts[total]
                for at in range(np.uint64(offsets[column] + 1), np.uint64(offsets[column + 1])):
                    common -= counts[at]
                counts[np.uint64(offsets[column])] = common
            if len(whole):
                rest = out[cell % len(whole)]
                for state in range(len(counts)):
                    rest[state] -= counts[state]


@inner_kernel
def sum_n_log_n(counts: Floats, known: Floats, offsets: Integers, out: Floats) -> None:
    """Add n log n over the counts of each column's states, and last over the cells' totals.

    `known` holds it for the first whole numbers, and is empty if counts have fractions.
    """
    width = counts.shape[1]
    for cell in counts:
        if cell[width - 1] > 0:
            for column in range(len(offsets)):
                end = offsets[column + 1] if column + 1 < len(offsets) else width
                added = 0.0
                for state in range(np.uint64(offsets[column]), np.uint64(end)):
                    count = cell[state]
                    if 0 <= count < len(known):
                        added += known[np.uint32(count)]
                    elif count > 0:
                        added += count * np.log(count)
                out[column] += added
