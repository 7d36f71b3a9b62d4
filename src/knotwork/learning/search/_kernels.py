"""The hot loops of the structure search, which count rows by the states of several columns.

Indices are cast to unsigned, which spares Numba's test for negative ones.
"""

import numpy as np
from numpy.typing import NDArray

from ...compiling import inner_kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Codes = NDArray[np.int32]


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
def split_counts(
    codes: Codes,
    weights: Floats,
    offsets: Integers,
    starts: Integers,
    entries: NDArray[np.uint32],
    columns: Integers,
    rows: Codes,
    whole: Floats,
    out: Floats,
) -> None:
    """Split the counts `whole` by one more column, the first of `columns`.

    out[cell, s] weighs the rows that lie in one cell of `columns` and have state s of some column.
    Only `rows`, where the new column is not 0, are read: the rest follow by subtraction, as does
    state 0 of every column. The last entry of each cell is its total.
    """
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
