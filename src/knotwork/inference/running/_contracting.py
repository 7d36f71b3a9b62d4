"""One step, `out += a * b`, over loops that each have a length and a stride in all three."""

import math

import numpy as np
from numpy.typing import NDArray

from ...compiling import inner_kernel, subroutine
from .._layout import Floats, Ints
from .._odometer import turn
from ._panels import multiply_panels
from ._space import LIST, Scratch, U
from ._vectors import LANES, add_products

# The tensors that move along a run of neighbouring entries, as bits. The others stay on one entry.
_OUT, _A, _B = 1, 2, 4
_ALL = _OUT | _A | _B


@subroutine
def moving_bits(out: bool, a: bool, b: bool) -> int:
    """Which of the three tensors move along a run, as `add_listed` takes it."""
    return out * _OUT + a * _A + b * _B


@inner_kernel
def contract_part(
    work: Floats, loops: Ints, at: Ints, maximum: bool, logs: bool, scratch: Scratch
) -> None:
    """Clear and contract part of the step at which a run paused, from offsets `at` of out, a, b."""
    extent = 1
    for d in range(len(loops)):
        extent += (loops[d, 0] - 1) * loops[d, 1]
    for i in range(extent):
        work[U(at[0] + i)] = -np.inf if logs else 0.0
    contract(work, loops, (at[0], at[1], at[2]), at[:0], (0, 0, 0), 0, maximum, logs, scratch)


@subroutine
def contract(
    work: Floats,
    loops: Ints,
    starts: tuple[int, int, int],
    firsts: Ints,
    shifts: tuple[int, int, int],
    banded: int,
    maximum: bool,
    logs: bool,
    scratch: Scratch,
) -> None:
    """Add the products of `a` and `b` into `out`, over the loops, innermost first.

    Given `firsts`, the last loop is over pieces, and each tensor also moves by its shift times the
    piece's first function. `banded` is positive if `a` has more zeros, and negative if `b` has.
    """
    count = len(loops) - (len(firsts) > 0)
    operations = only_a = only_b = summed = 1
    for d in range(count):
        operations *= loops[d, 0]
        if loops[d, 1] == 0:
            summed *= loops[d, 0]
        elif loops[d, 3] == 0:
            only_a *= loops[d, 0]
        elif loops[d, 2] == 0:
            only_b *= loops[d, 0]

    # The innermost loops make one run while each tensor is contiguous or constant along them.
    run, inner, moving = 1, 0, _ALL
    if operations >= LANES and not (logs or maximum):
        moving = moving_bits(loops[0, 1] > 0, loops[0, 2] > 0, loops[0, 3] > 0)
        while (
            inner < count
            and loops[inner, 1] == run * (moving & _OUT > 0)
            and loops[inner, 2] == run * (moving & _A > 0)
            and loops[inner, 3] == run * (moving & _B > 0)
        ):
            run *= loops[inner, 0]
            inner += 1
    if run < LANES or moving & moving - 1 == 0:
        run, inner, moving = 1, 0, _ALL

    if operations > 1024 and summed >= 3 and not (logs or maximum or len(firsts)):
        swap = only_b > only_a
        if banded and min(only_a, only_b) >= LANES:  # Only the zeros of the second are skipped.
            swap = banded > 0
        wide, tall = (only_b, only_a) if swap else (only_a, only_b)
        if wide >= LANES and tall >= 3 and (run < 64 or banded):
            multiply_panels(work, loops, starts, swap, scratch)
            return

    outs, lefts, rights = scratch.triples[0], scratch.triples[1], scratch.triples[2]
    outs[0] = lefts[0] = rights[0] = 0
    listed = 1
    while inner < count and listed * loops[inner, 0] <= min(LIST, (1 << 24) // run):
        more = listed * loops[inner, 0]
        move_out, move_a, move_b = loops[inner, 1], loops[inner, 2], loops[inner, 3]
        for k in range(listed, more):
            outs[U(k)] = outs[U(k - listed)] + move_out
            lefts[U(k)] = lefts[U(k - listed)] + move_a
            rights[U(k)] = rights[U(k - listed)] + move_b
        listed = more
        inner += 1

    wheel = scratch.offsets[0]
    for d in range(inner, len(loops)):
        wheel[d] = 0
    while True:
        first = firsts[wheel[count]] if len(firsts) else 0
        out, a, b = starts
        add_listed(
            work, outs[:listed], lefts[:listed], rights[:listed],
            out + first * shifts[0], a + first * shifts[1], b + first * shifts[2],
            1, run, moving, maximum, logs,
        )  # fmt: skip
        starts, more_to_do = turn(loops[inner:], wheel[inner:], starts)
        if not more_to_do:
            return


@subroutine
def add_listed(
    work: Floats,
    outs: NDArray[np.uint32],
    lefts: NDArray[np.uint32],
    rights: NDArray[np.uint32],
    out: int,
    a: int,
    b: int,
    width: int,
    run: int,
    moving: int,
    maximum: bool,
    logs: bool,
) -> None:
    """One product for each index triple and each place in a contiguous `run`.

    An index counts in units of `width` entries in the tensors that are `moving` along the run.
    """
    if moving == _OUT | _B:
        a, b, lefts, rights, moving = b, a, rights, lefts, _OUT | _A
    step_out, step_a, step_b = moving & _OUT, moving >> 1 & 1, moving >> 2
    unit_a, unit_b = width if step_a else 1, width if step_b else 1
    whole, plain = run - run % LANES, not (logs or maximum)
    if plain and run == 1:
        for k in range(len(outs)):
            work[U(out + outs[k])] += work[U(a + lefts[k])] * work[U(b + rights[k])]
        return
    if plain and whole and moving == _ALL:
        for k in range(len(outs)):
            o, i, j = out + outs[k] * width, a + lefts[k] * width, b + rights[k] * width
            stop = o + whole
            while o < stop:
                add_products(work, o, (i,), (j,))
                o, i, j = o + LANES, i + LANES, j + LANES
    elif plain and whole and moving == _OUT | _A:
        for k in range(len(outs)):
            o, i, factor = out + outs[k] * width, a + lefts[k] * width, work[U(b + rights[k])]
            stop = o + whole if factor != 0 else o
            while o < stop:
                add_products(work, o, (i,), (factor,))
                o, i = o + LANES, i + LANES
    elif plain and moving == _A | _B:
        for k in range(len(outs)):
            i, j, total = a + lefts[k], b + rights[k], 0.0
            for r in range(run):
                total += work[U(i + r)] * work[U(j + r)]
            work[U(out + outs[k])] += total
        return
    else:
        whole = 0
    for r in range(whole, run):  # What vectors left over.
        o, i, j = out + r * step_out, a + r * step_a, b + r * step_b
        for k in range(len(outs)):
            at = U(o + outs[k] * width)
            x, y = work[U(i + lefts[k] * unit_a)], work[U(j + rights[k] * unit_b)]
            if plain:
                work[at] += x * y
                continue
            old, new = work[at], x + y if logs else x * y
            larger = max(old, new)
            if not maximum and min(old, new) - larger > -40:
                larger += math.log1p(math.exp(min(old, new) - larger))
            work[at] = larger
