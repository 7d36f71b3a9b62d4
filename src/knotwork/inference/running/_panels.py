"""A large step as matrix products."""

from ...compiling import subroutine
from .._layout import Floats, Ints
from .._odometer import turn
from ._space import PANEL, WIDE, Scratch, U
from ._vectors import LANES, add_products

_PACKED = 2 * WIDE  # In the scratch, the panel follows one row of sums and its factors.


@subroutine
def multiply_panels(
    work: Floats, loops: Ints, starts: tuple[int, int, int], swap: bool, scratch: Scratch
) -> None:
    """Pack panels of `a`, and skip the zeros of `b`; or with `swap`, the reverse.

    This uses up the loops.
    """
    offsets, sums = scratch.offsets, scratch.floats
    factors, picked, wheel = sums[WIDE:_PACKED], offsets[6], offsets[7]
    of_a, of_b = 2 + swap, 3 - swap
    padded = 1
    for d in range(len(loops)):
        if loops[d, 1] and loops[d, of_b] == 0 and padded * loops[d, 0] <= WIDE:
            padded *= loops[d, 0]
    padded += -padded % LANES

    # Rows 0 and 1 list the loops that only `a` shares with `out`; 2 and 3 those of `b`; 4 and 5
    # those that are summed. Loops that all three share, or that do not fit, go outside.
    for row in range(6):
        offsets[row, 0] = 0
    wide = tall = deep = 1
    outside = 0
    for d in range(len(loops)):
        length = loops[d, 0]
        if loops[d, 1] == 0 and deep * length <= min(WIDE // 2, PANEL // padded):
            row, count, first, second = 4, deep, of_a, of_b
            deep *= length
        elif loops[d, 1] and loops[d, of_b] == 0 and wide * length <= WIDE:
            row, count, first, second = 0, wide, of_a, 1
            wide *= length
        elif loops[d, 1] and loops[d, of_a] == 0 and tall * length <= WIDE:
            row, count, first, second = 2, tall, of_b, 1
            tall *= length
        else:
            for column in range(4):
                loops[outside, column] = loops[d, column]
            wheel[outside] = 0
            outside += 1
            continue
        for k in range(count, count * length):
            offsets[row, k] = offsets[row, k - count] + loops[d, first]
            offsets[row + 1, k] = offsets[row + 1, k - count] + loops[d, second]

    for i in range(_PACKED, _PACKED + deep * padded if padded > wide else 0):
        sums[U(i)] = 0.0
    more_to_do = True
    while more_to_do:
        a, b = (starts[2], starts[1]) if swap else (starts[1], starts[2])
        for k in range(deep):
            source = a + offsets[4, k]
            for m in range(wide):
                sums[U(_PACKED + k * padded + m)] = work[U(source + offsets[0, m])]
        for n in range(tall):
            count, source = 0, b + offsets[2, n]
            for k in range(deep):
                factors[U(count)] = work[U(source + offsets[5, k])]
                picked[U(count)] = _PACKED + k * padded
                count += factors[U(count)] != 0
            if count == 0:
                continue
            for k in range(count, count + 3):
                factors[U(k)], picked[U(k)] = 0.0, _PACKED
            for m in range(padded):
                sums[m] = 0.0
            for k in range(0, count, 4):
                four = factors[U(k)], factors[U(k + 1)], factors[U(k + 2)], factors[U(k + 3)]
                p, q, r, s = picked[U(k)], picked[U(k + 1)], picked[U(k + 2)], picked[U(k + 3)]
                for m in range(0, padded, LANES):
                    add_products(sums, m, (p + m, q + m, r + m, s + m), four)
            target = starts[0] + offsets[3, n]
            for m in range(wide):
                work[U(target + offsets[1, m])] += sums[m]
        starts, more_to_do = turn(loops[:outside], wheel, starts)
