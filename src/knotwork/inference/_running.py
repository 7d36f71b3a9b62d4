"""Run a tape: load its leaves, contract, and read beliefs or draw from them.

These kernels call each other, which is why they share a file. Rows of a table run side by side as
the fastest axis of every tensor. Each tensor has bounds on the exponents of its positive entries;
it is rescaled only when a step could leave the range of a float. If rescaling is not enough, the
run stops, and the caller starts again in logarithms. So a zero is always a true zero.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiling import inner_kernel, kernel, subroutine
from ._layout import (
    BAND,
    BELIEF,
    CONSTANT,
    MAX,
    PACKED_BAND,
    PROBE,
    TABLE,
    UNITY,
    WEIGHTS,
    Floats,
    Given,
    Ints,
    Model,
    Records,
    Tape,
)
from ._vectors import LANES, add_products

DONE, UNDERFLOW = -1, -2
"""What a run returns, unless it pauses: then it returns the step that the caller is to contract."""

_RANGE = 1000  # Exponents within this are safe, with room for a float's precision.
_LEAST_EXPONENT = -1074  # Of any float. A leaf whose bound is lower may have lost an entry.
_HIGHEST_DEGREE = 800  # Above it a binomial coefficient leaves that range.
_LIST = 1024  # The most index triples that are listed at a time.
_WIDE, _PANEL = 1024, 1 << 15  # The most columns, and the most entries, of a packed panel.
_BLOCK = 64
_U = np.uint64  # An unsigned index needs no test for wrapping around, so loops vectorise.


class Scratch(NamedTuple):
    """Room for the loops of one step or one leaf."""

    triples: NDArray[np.uint32]
    offsets: Ints
    floats: Floats


class Space(NamedTuple):
    """The state of a run, which the caller owns so that a paused run can go on."""

    work: Floats
    ranges: Ints  # Each tensor's least and greatest exponent; then each row's scale, in bits.
    scratch: Scratch


class Results(NamedTuple):
    """Where a run writes. `log_evidence` and `counts` are added to."""

    slots: Ints  # Where each variable's marginal starts in a row of `beliefs`; then each probe's.
    beliefs: Floats
    log_evidence: Floats
    counts: Floats
    row_weights: Floats


def space_for(room: int, tensors: int) -> Space:
    """Room for a tape's entries and its tensors' bounds. Each thread needs its own."""
    scratch = Scratch(
        np.empty((3, _LIST), np.uint32),
        np.empty((9, _WIDE), np.int64),
        np.empty(2 * _WIDE + _PANEL),
    )
    return Space(np.empty(room), np.empty(2 * tensors + _BLOCK, np.int64), scratch)


@inner_kernel
def solve(
    model: Model,
    tape: Tape,
    given: Given,
    space: Space,
    results: Results,
    logs: bool,
    resume: int,
    pause: int,
) -> int:
    """Run every problem on its rows. With `logs`, beliefs come out as logarithms.

    A tape of one row may pause at each step of `pause` operations, and `resume` after it.
    """
    for problem in tape.problems:
        for first in range(problem.row_start, problem.row_stop, problem.block):
            rows = tape.rows[first : min(first + problem.block, problem.row_stop)]
            status = _advance(model, tape, given, problem, rows, space, logs, resume, pause)
            if status == DONE:
                status = _read(model, tape, given, problem, rows, space, results, logs)
            if status != DONE:
                return status
    return DONE


@subroutine
def _advance(
    model: Model,
    tape: Tape,
    given: Given,
    problem: Records,
    rows: Ints,
    space: Space,
    logs: bool,
    resume: int,
    pause: int,
) -> int:
    """Load one block of rows, unless this is a resumption, and take the steps."""
    (work, ranges, scratch), width = space, len(rows)
    tensors = tape.tensors[problem.tensor_start :]
    scales, triples = ranges[len(ranges) - _BLOCK :], tape.triples
    if resume == 0:
        for r in range(width):
            scales[r] = 0
        for t in range(problem.leaf_stop - problem.leaf_start):
            leaf = tape.leaves[problem.leaf_start + t]
            if leaf.terms > _HIGHEST_DEGREE and not logs:
                return UNDERFLOW
            entries = work[tensors[t].start * width : (tensors[t].start + tensors[t].size) * width]
            dims = tape.dims[leaf.dim_start : leaf.dim_stop]
            if leaf.kind == CONSTANT:
                _copy(tape.constants[leaf.start :], entries, width, logs)
                factor = model.factors[leaf.source]
                ranges[2 * t], ranges[2 * t + 1] = min(0, factor.low), max(1, factor.high)
                continue
            ranges[2 * t], ranges[2 * t + 1] = _load(
                model, given, leaf, dims, rows, entries, scratch, logs
            )
            if ranges[2 * t] < _LEAST_EXPONENT and not logs:
                return UNDERFLOW

    for s in range(problem.step_start + resume, problem.step_stop):
        step = tape.steps[s]
        if not logs:
            for attempt in range(2):
                low = ranges[2 * step.a] + ranges[2 * step.b]
                high = ranges[2 * step.a + 1] + ranges[2 * step.b + 1] + step.bits
                if low > -_RANGE and high < _RANGE:
                    break
                if attempt:
                    return UNDERFLOW
                # Only the forward pass needs its scale: each belief is normalised by itself.
                counted = s < problem.step_start + problem.forward
                for t in (step.a, step.b):
                    ranges[2 * t], ranges[2 * t + 1] = _balance(
                        work, tensors[t], width, scales, counted
                    )
            ranges[2 * step.out], ranges[2 * step.out + 1] = low, high
        if step.operations >= pause and not (step.sparse or step.shift):
            return s
        out = tensors[step.out].start * width
        a, b = tensors[step.a].start * width, tensors[step.b].start * width
        nothing = -np.inf if logs else 0.0
        for i in range(tensors[step.out].size * width):
            work[_U(out + i)] = nothing
        if step.sparse and width == 1 and not logs:  # A call would take longer than most steps.
            outs, lefts, rights = _U(step.out_role), _U(step.a_role), _U(step.b_role)
            for k in range(step.start, step.stop):
                product = work[_U(a + triples[lefts, _U(k)])] * work[_U(b + triples[rights, _U(k)])]
                work[_U(out + triples[outs, _U(k)])] += product
        elif step.sparse:
            _apply(
                work, triples[step.out_role, step.start : step.stop],
                triples[step.a_role, step.start : step.stop],
                triples[step.b_role, step.start : step.stop],
                out, a, b, width, width, 7, step.kind == MAX, logs,
            )  # fmt: skip
        elif step.kind == BELIEF and not logs:
            for i in range(step.operations * width):
                work[_U(out + i)] = work[_U(a + i)] * work[_U(b + i)]
        elif step.shift:
            dims, pieces = tape.dims[step.start : step.stop], tape.dims[step.stop]
            for p in range(pieces[0]):
                shift = model.firsts[step.first + p] * step.shift
                _contract(
                    work, dims, step,
                    out + width * _on_piece(step, step.out_role, pieces, p, shift),
                    a + width * _on_piece(step, step.a_role, pieces, p, shift),
                    b + width * _on_piece(step, step.b_role, pieces, p, shift),
                    width, logs, scratch,
                )  # fmt: skip
        else:
            _contract(
                work, tape.dims[step.start : step.stop], step, out, a, b, width, logs, scratch
            )
    return DONE


@subroutine
def _on_piece(step: Records, role: int, pieces: Ints, p: int, shift: int) -> int:
    """Where a tensor's part for one piece starts, in a step with a packed band."""
    return p * pieces[1 + role] + shift * (role == step.shifted)  # type: ignore[no-any-return]


@subroutine
def _copy(values: Floats, entries: Floats, width: int, logs: bool) -> None:
    if width == 1 and not logs:
        for i in range(len(entries)):
            entries[i] = values[i]
        return
    for i in range(len(entries) // width):
        value = np.log(values[i]) if logs else values[i]
        for r in range(width):
            entries[_U(i * width + r)] = value


@subroutine
def _balance(
    work: Floats, tensor: Records, width: int, scales: Ints, counted: bool
) -> tuple[int, int]:
    """Scale each row by a power of 2 that centres its exponents, and give their new bounds."""
    low = high = 0
    start, stop = tensor.start * width, (tensor.start + tensor.size) * width
    for r in range(width):
        least, most = _exponents(work, start + r, stop, width)
        shift = max(-_RANGE, min(_RANGE, -((least + most) // 2)))
        if shift:
            factor = math.ldexp(1.0, shift)
            for i in range(start + r, stop, width):
                work[_U(i)] *= factor
            scales[r] -= shift * counted
        low, high = min(low, least + shift), max(high, most + shift)
    return low, high


@subroutine
def _exponents(values: Floats, start: int, stop: int, stride: int) -> tuple[int, int]:
    least, most = np.inf, 0.0
    for i in range(start, stop, stride):
        value = values[_U(i)]
        most = value if value > most else most
        least = value if 0 < value < least else least
    if most == 0:
        return 0, 0
    return math.frexp(least)[1] - 1, math.frexp(most)[1]


@subroutine
def _load(
    model: Model,
    given: Given,
    leaf: Records,
    dims: Ints,
    rows: Ints,
    entries: Floats,
    scratch: Scratch,
    logs: bool,
) -> tuple[int, int]:
    """Fill a leaf, and give bounds on its exponents."""
    width, terms = len(rows), leaf.terms
    low, high, measure = 0, 1, False
    if leaf.kind == TABLE:
        low, high = _transfer(model, given, leaf, dims, rows, entries, entries[:0], scratch)
    elif leaf.kind in (BAND, PACKED_BAND):
        axis = model.axes[leaf.source]
        low, high = _exponents(
            given.bands, axis.band, axis.band + dims[int(dims[0, 2]), 0] * terms**2, 1
        )
        index, piece = (dims[0], dims[1]) if dims[0, 2] else (dims[1], dims[0])
        for i in range(len(entries) if leaf.kind == BAND else 0):
            entries[i] = 0.0
        term = piece[1] // terms
        for p in range(piece[0]):
            for j in range(terms):
                first = model.firsts[axis.first + p] if leaf.kind == BAND else 0
                at = p * piece[1] + (first + j) * index[1]
                for s in range(terms):
                    value = given.bands[axis.band + (p * terms + j) * terms + s]
                    for r in range(width):
                        entries[_U((at + s * term) * width + r)] = value
    elif leaf.kind in (WEIGHTS, UNITY):
        variable = model.variables[leaf.source]
        weights = given.weights[variable.weights : variable.weights + variable.size]
        if terms > 1:
            log_binomial = 0.0
            for s in range(terms):
                value = log_binomial if leaf.kind == UNITY else -log_binomial - math.log(terms)
                value = value if logs else math.exp(value)
                for p in range(variable.size):
                    weight = 1.0 if leaf.kind == UNITY else weights[p]
                    entry = value + np.log(weight) if logs else value * weight
                    if entry == 0 and weight > 0 and not logs:
                        return _LEAST_EXPONENT - 1, 0
                    for r in range(width):
                        entries[_U((p * terms + s) * width + r)] = entry
                log_binomial += np.log((terms - 1 - s) / (s + 1))
            return (0, 0) if logs else _exponents(entries, 0, len(entries), width)
        codes = scratch.offsets[0]
        for r in range(width):
            codes[r] = given.codes[_U(rows[r]), _U(leaf.source)]
        for state in range(variable.size):
            weight = weights[state]
            measure |= weight != 1.0 and weight != 0.0
            for r in range(width):  # A product and not a branch, which would be a coin toss.
                entries[_U(state * width + r)] = weight * ((codes[r] < 0) | (codes[r] == state))
    else:
        for i in range(len(entries)):
            entries[i] = 1.0
    if logs:
        for i in range(len(entries)):
            entries[i] = np.log(entries[i])
    elif measure:
        return _exponents(entries, 0, len(entries), 1)
    return low, high


@subroutine
def _transfer(
    model: Model,
    given: Given,
    leaf: Records,
    dims: Ints,
    rows: Ints,
    entries: Floats,
    counts: Floats,
    scratch: Scratch,
) -> tuple[int, int]:
    """Cut a table down by each row's evidence, or, given `counts`, spread `entries` back over it.

    An observed state picks one slice, and an observed value blends `order` of them. A row that
    lacks an axis that should be observed gets 1 and counts nothing: another problem has its table.
    Returns bounds on the exponents of the cut.
    """
    width, factor, tables = len(rows), model.factors[leaf.source], given.tables
    starts, wheel = scratch.offsets[0], scratch.offsets[1]
    present, blend, values = scratch.floats, scratch.floats[_BLOCK:], scratch.floats[2 * _BLOCK :]
    for r in range(width):
        starts[r], present[r] = leaf.start, 1.0
    corners, used, blended = 1, 0, 0
    low, high = factor.low, factor.high
    for a in range(factor.axis_start, factor.axis_stop):
        if leaf.free >> (a - factor.axis_start) & 1:
            continue
        axis = model.axes[a]
        order, column = axis.order, model.variables[axis.variable].column
        for r in range(width):
            code = given.codes[_U(rows[r]), _U(axis.variable)]
            present[r] = present[r] if code >= 0 else 0.0
            code = max(code, 0)
            if order == 0:
                starts[r] += code * axis.stride
                continue
            starts[r] += model.firsts[axis.first + code] * axis.stride
            t = given.fractions[rows[r], column]
            for j in range(order):
                value, power = 0.0, 1.0
                for s in range(order):
                    value = (
                        value * (1 - t)
                        + power * given.bands[_U(axis.band + (code * order + j) * order + s)]
                    )
                    power *= t
                values[_U((used + j) * width + r)] = value
        if order:
            least, most = _exponents(values, used * width, (used + order) * width, 1)
            low, high = low + least, high + most + order
            scratch.offsets[2, blended] = a
            blended += 1
            corners *= order
            used += order

    length, stride = (dims[0, 0], dims[0, 2]) if len(dims) else (1, 0)
    for d in range(len(dims)):
        wheel[d] = 0
    for corner in range(corners):
        at, rest, used = 0, corner, 0
        for r in range(width):
            blend[r] = present[r]
        for a in scratch.offsets[2, :blended]:
            axis = model.axes[a]
            rest, j = rest // axis.order, rest % axis.order
            at += j * axis.stride
            for r in range(width):
                blend[r] *= values[_U((used + j) * width + r)]
            used += axis.order
        entry = 0
        while entry < len(entries):
            if len(counts):
                for i in range(length):
                    for r in range(width):
                        counts[_U(starts[r] + at + i * stride)] += (
                            blend[r] * entries[_U(entry + i * width + r)]
                        )
            elif width == 1:
                source, weight = starts[0] + at, blend[0]
                for i in range(length):
                    before = entries[_U(entry + i)] if corner else 1 - present[0]
                    entries[_U(entry + i)] = before + weight * tables[_U(source + i * stride)]
            else:
                for i in range(length):
                    for r in range(width):
                        before = entries[_U(entry + i * width + r)] if corner else 1 - present[r]
                        entries[_U(entry + i * width + r)] = (
                            before + blend[r] * tables[_U(starts[r] + at + i * stride)]
                        )
            entry += length * width
            for d in range(1, len(dims)):
                wheel[d] += 1
                at += dims[d, 2]
                if wheel[d] < dims[d, 0]:
                    break
                at -= dims[d, 0] * dims[d, 2]
                wheel[d] = 0
    return min(0, low), max(1, high)


@inner_kernel
def contract_part(
    work: Floats, dims: Ints, step: Records, at: Ints, logs: bool, scratch: Scratch
) -> None:
    """Contract part of the step at which a run paused, from offsets `at` of out, a and b."""
    extent = 1
    for d in range(len(dims)):
        extent += (dims[d, 0] - 1) * dims[d, 1 + step.out_role]
    for i in range(extent):
        work[_U(at[0] + i)] = -np.inf if logs else 0.0
    _contract(work, dims, step, at[0], at[1], at[2], 1, logs, scratch)


@subroutine
def _contract(
    work: Floats,
    dims: Ints,
    step: Records,
    out: int,
    a: int,
    b: int,
    width: int,
    logs: bool,
    scratch: Scratch,
) -> None:
    """Add the products of `a` and `b` into `out`, over the loops of `dims`, innermost first."""
    of_out, of_a, of_b = step.out_role + 1, step.a_role + 1, step.b_role + 1
    maximum = step.kind == MAX
    run, moving, inner, operations = width, 7, 0, 1
    for d in range(len(dims)):
        operations *= dims[d, 0]
    if width == 1 and operations > 32 and not (logs or maximum):
        # The innermost loops make one run while each tensor is contiguous or constant along them.
        moving = (dims[0, of_out] > 0) + 2 * (dims[0, of_a] > 0) + 4 * (dims[0, of_b] > 0)
        while (
            inner < len(dims)
            and dims[inner, of_out] == run * (moving & 1)
            and dims[inner, of_a] == run * (moving >> 1 & 1)
            and dims[inner, of_b] == run * (moving >> 2)
        ):
            run *= dims[inner, 0]
            inner += 1
        if run < 64 and operations > 1024:
            only_a = only_b = summed = 1
            for d in range(len(dims)):
                if dims[d, of_out] == 0:
                    summed *= dims[d, 0]
                elif dims[d, of_b] == 0:
                    only_a *= dims[d, 0]
                elif dims[d, of_a] == 0:
                    only_b *= dims[d, 0]
            if only_b > only_a:
                a, b, of_a, of_b, only_a, only_b = b, a, of_b, of_a, only_b, only_a
                moving = moving & 1 | (moving & 2) << 1 | (moving & 4) >> 1
            if only_a >= LANES and only_b >= 3 and summed >= 3:
                _multiply_panels(work, dims, of_out, of_a, of_b, out, a, b, scratch)
                return
        if run < LANES or moving in (1, 2, 4):
            run, moving, inner = 1, 7, 0

    outs, lefts, rights = scratch.triples[0], scratch.triples[1], scratch.triples[2]
    outs[0] = lefts[0] = rights[0] = 0
    count = 1
    while inner < len(dims) and count * dims[inner, 0] <= min(_LIST, (1 << 24) // run):
        more = count * dims[inner, 0]
        move_out, move_a, move_b = dims[inner, of_out], dims[inner, of_a], dims[inner, of_b]
        for k in range(count, more):
            outs[_U(k)] = outs[_U(k - count)] + move_out
            lefts[_U(k)] = lefts[_U(k - count)] + move_a
            rights[_U(k)] = rights[_U(k - count)] + move_b
        count = more
        inner += 1
    wheel = scratch.offsets[0]
    for d in range(inner, len(dims)):
        wheel[d] = 0
    while True:
        _apply(
            work,
            outs[:count],
            lefts[:count],
            rights[:count],
            out,
            a,
            b,
            width,
            run,
            moving,
            maximum,
            logs,
        )
        for d in range(inner, len(dims)):
            wheel[d] = wheel[d] + 1 if wheel[d] + 1 < dims[d, 0] else 0
            move = width if wheel[d] else width * (1 - dims[d, 0])
            out, a, b = (
                out + move * dims[d, of_out],
                a + move * dims[d, of_a],
                b + move * dims[d, of_b],
            )
            if wheel[d]:
                break
        else:
            return


@subroutine
def _apply(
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

    Bits 0, 1 and 2 of `moving` say whether `out`, `a` and `b` move along the run.
    """
    if run == 1 and not (logs or maximum):
        for k in range(len(outs)):
            work[_U(out + outs[k])] += work[_U(a + lefts[k])] * work[_U(b + rights[k])]
        return
    whole = run - run % LANES
    if moving == 7 and whole == run and not (logs or maximum):  # Rows side by side, most often.
        for k in range(len(outs)):
            o, i, j = out + outs[k] * width, a + lefts[k] * width, b + rights[k] * width
            stop = o + run
            while o < stop:
                add_products(work, o, (i,), (j,))
                o, i, j = o + LANES, i + LANES, j + LANES
        return
    for k in range(len(outs)):
        o, i, j = out + outs[k] * width, a + lefts[k] * width, b + rights[k] * width
        if logs or maximum:
            for r in range(run):
                old, x, y = work[_U(o + r)], work[_U(i + r)], work[_U(j + r)]
                new = x + y if logs else x * y
                larger = max(old, new)
                if not maximum and min(old, new) - larger > -40:
                    larger += math.log1p(math.exp(min(old, new) - larger))
                work[_U(o + r)] = larger
        elif moving == 7:
            for r in range(0, whole, LANES):
                add_products(work, o + r, (i + r,), (j + r,))
            for r in range(whole, whole + (run & LANES - 1)):
                work[_U(o + r)] += work[_U(i + r)] * work[_U(j + r)]
        elif moving == 6:
            total = 0.0
            for r in range(run):
                total += work[_U(i + r)] * work[_U(j + r)]
            work[_U(o)] += total
        else:
            source, constant = (i, work[_U(j)]) if moving == 3 else (j, work[_U(i)])
            if constant != 0:
                for r in range(0, whole, LANES):
                    add_products(work, o + r, (source + r,), (constant,))
                for r in range(whole, whole + (run & LANES - 1)):
                    work[_U(o + r)] += constant * work[_U(source + r)]


@subroutine
def _multiply_panels(
    work: Floats,
    dims: Ints,
    of_out: int,
    of_a: int,
    of_b: int,
    out: int,
    a: int,
    b: int,
    scratch: Scratch,
) -> None:
    """A step as matrix products. Panels of `a` are packed, and the zeros of `b` are skipped."""
    offsets, sums = scratch.offsets, scratch.floats  # The factors and then the panel follow them.
    factors, picked = sums[_WIDE : 2 * _WIDE], offsets[8]
    outer, wheel = offsets[6], offsets[7]
    # Rows 0 and 1 list the loops that only `a` shares with `out`; 2 and 3 those of `b`; 4 and 5
    # those that are summed. Loops that all three share, or that do not fit, go outside.
    for row in range(6):
        offsets[row, 0] = 0
    padded = 1
    for d in range(len(dims)):
        if dims[d, of_out] and dims[d, of_b] == 0 and padded * dims[d, 0] <= _WIDE:
            padded *= dims[d, 0]
    padded += -padded % LANES
    wide = tall = deep = 1
    outside = 0
    for d in range(len(dims)):
        length = dims[d, 0]
        if dims[d, of_out] == 0 and deep * length <= min(_WIDE // 2, _PANEL // padded):
            row, count, first, second = 4, deep, of_a, of_b
            deep *= length
        elif dims[d, of_out] and dims[d, of_b] == 0 and wide * length <= _WIDE:
            row, count, first, second = 0, wide, of_a, of_out
            wide *= length
        elif dims[d, of_out] and dims[d, of_a] == 0 and tall * length <= _WIDE:
            row, count, first, second = 2, tall, of_b, of_out
            tall *= length
        else:
            outer[outside], wheel[outside] = d, 0
            outside += 1
            continue
        for k in range(count, count * length):
            offsets[row, k] = offsets[row, k - count] + dims[d, first]
            offsets[row + 1, k] = offsets[row + 1, k - count] + dims[d, second]

    for i in range(2 * _WIDE, 2 * _WIDE + deep * padded if padded > wide else 0):
        sums[_U(i)] = 0.0
    while True:
        for k in range(deep):
            source = a + offsets[4, k]
            for m in range(wide):
                sums[_U(2 * _WIDE + k * padded + m)] = work[_U(source + offsets[0, m])]
        for n in range(tall):
            count, source = 0, b + offsets[2, n]
            for k in range(deep):
                factors[_U(count)] = work[_U(source + offsets[5, k])]
                picked[_U(count)] = 2 * _WIDE + k * padded
                count += factors[_U(count)] != 0
            if count == 0:
                continue
            for k in range(count, count + 3):
                factors[_U(k)], picked[_U(k)] = 0.0, 2 * _WIDE
            for m in range(padded):
                sums[m] = 0.0
            for k in range(0, count, 4):
                four = factors[_U(k)], factors[_U(k + 1)], factors[_U(k + 2)], factors[_U(k + 3)]
                p, q, r, s = picked[_U(k)], picked[_U(k + 1)], picked[_U(k + 2)], picked[_U(k + 3)]
                for m in range(0, padded, LANES):
                    add_products(sums, m, (p + m, q + m, r + m, s + m), four)
            target = out + offsets[3, n]
            for m in range(wide):
                work[_U(target + offsets[1, m])] += sums[m]
        for i in range(outside):
            d = outer[i]
            wheel[i] = wheel[i] + 1 if wheel[i] + 1 < dims[d, 0] else 0
            move = 1 if wheel[i] else 1 - dims[d, 0]
            out, a, b = (
                out + move * dims[d, of_out],
                a + move * dims[d, of_a],
                b + move * dims[d, of_b],
            )
            if wheel[i]:
                break
        else:
            return


@subroutine
def _add_log_evidence(
    tape: Tape, problem: Records, rows: Ints, space: Space, logs: bool, log_evidence: Floats
) -> None:
    root = problem.tensor_start + problem.leaf_stop - problem.leaf_start + problem.forward - 1
    for r in range(len(rows)):
        value = space.work[tape.tensors[root].start * len(rows) + r]
        scale = space.ranges[len(space.ranges) - _BLOCK + r]
        log_evidence[rows[r]] += value if logs else np.log(value) + scale * math.log(2.0)


@subroutine
def _read(
    model: Model,
    tape: Tape,
    given: Given,
    problem: Records,
    rows: Ints,
    space: Space,
    results: Results,
    logs: bool,
) -> int:
    """Normalise each belief, and write it out as a marginal, a joint or expected counts."""
    work, scratch, width = space.work, space.scratch, len(rows)
    tensors = tape.tensors[problem.tensor_start :]
    _add_log_evidence(tape, problem, rows, space, logs, results.log_evidence)
    for t in range(problem.leaf_stop - problem.leaf_start):
        leaf = tape.leaves[problem.leaf_start + t]
        if leaf.belief < 0:
            continue
        size, start = tensors[t].size, tensors[leaf.belief].start * width
        belief = work[start : start + size * width]
        dims = tape.dims[leaf.dim_start : leaf.dim_stop]
        span = space.ranges[2 * leaf.belief + 1] - space.ranges[2 * leaf.belief]
        if leaf.terms > 1 and not logs and span > _RANGE:  # A density keeps even its least weight.
            low, high = _balance(work, tensors[leaf.belief], width, space.ranges, False)
            if high - low > _RANGE:
                return UNDERFLOW
        for r in range(width):
            total, most = 0.0, -np.inf
            for i in range(size if logs else 0):
                most = max(most, belief[i * width + r])
            for i in range(size):
                value = belief[_U(i * width + r)]
                total += math.exp(value - most) if logs else value
            total = most + np.log(total) if logs else total
            for i in range(size):
                value = belief[_U(i * width + r)]
                # A certain state is to be exactly 1, which a product with 1 / total may miss.
                value = value - total if logs else 1.0 if value == total > 0 else value / total
                if leaf.kind == WEIGHTS:
                    results.beliefs[_U(rows[r]), _U(results.slots[leaf.source] + i)] = value
                elif leaf.kind == PROBE:
                    at = results.slots[len(model.variables) + leaf.source]
                    for d in range(len(dims)):
                        at += i // dims[d, 1] % dims[d, 0] * dims[d, 2]
                    results.beliefs[rows[r], at] = value
                else:
                    belief[_U(i * width + r)] = math.exp(value) if logs else value
        if leaf.kind == TABLE:
            # A cell's count is the belief times the cell's share of the leaf. The caller supplies
            # the factor that is the cell's own value.
            entries = work[tensors[t].start * width : (tensors[t].start + size) * width]
            _transfer(model, given, leaf, dims, rows, entries, entries[:0], scratch)
            for i in range(size):
                for r in range(width):
                    at = i * width + r
                    share = belief[at] / entries[at] if belief[at] > 0 else 0.0
                    entries[at] = share * results.row_weights[rows[r]]
            _transfer(model, given, leaf, dims, rows, entries, results.counts, scratch)
    return DONE


@kernel
def draw(
    model: Model,
    tape: Tape,
    given: Given,
    space: Space,
    picks: Ints,
    degrees: Ints,
    log_evidence: Floats,
    random: "np.random.Generator",
    best: bool,
    logs: bool,
    resume: int,
    pause: int,
) -> int:
    """Run forward, then walk back by a draw at each step, or by the `best` choice.

    Row r of the evidence gets `len(picks) // rows` draws, in consecutive rows of `picks`. For each
    variable with weights, a pick is its state, or its piece times (degree + 1) plus its term.
    """
    places = np.empty(len(space.ranges), np.int64)
    repeats = len(picks) // len(given.codes)
    for problem in tape.problems:
        leaves = tape.leaves[problem.leaf_start : problem.leaf_stop]
        tensors = tape.tensors[problem.tensor_start :]
        for first in range(problem.row_start, problem.row_stop, problem.block):
            rows = tape.rows[first : min(first + problem.block, problem.row_stop)]
            status = _advance(model, tape, given, problem, rows, space, logs, resume, pause)
            if status != DONE:
                return status
            _add_log_evidence(tape, problem, rows, space, logs, log_evidence)
            for r in range(len(rows)):
                for pick in range(rows[r] * repeats, (rows[r] + 1) * repeats):
                    places[len(leaves) + problem.forward - 1] = 0
                    for s in range(problem.step_stop - 1, problem.step_start - 1, -1):
                        step = tape.steps[s]
                        place, a, b = places[step.out], 0, 0
                        if step.shift:
                            pieces = tape.dims[step.stop]
                            p = place // pieces[1] % pieces[0]
                            shift = model.firsts[step.first + p] * step.shift
                            place -= p * pieces[1]
                            a = _on_piece(step, step.a_role, pieces, p, shift)
                            b = _on_piece(step, step.b_role, pieces, p, shift)
                        places[step.a], places[step.b] = _choose(
                            space.work[tensors[step.a].start * len(rows) + r :],
                            space.work[tensors[step.b].start * len(rows) + r :],
                            len(rows), tape.dims[step.start : step.stop], place, a, b,
                            -1.0 if best else random.random(), logs, space.scratch.offsets,
                        )  # fmt: skip
                    for t in range(len(leaves)):
                        if leaves[t].kind == WEIGHTS:
                            picks[pick, leaves[t].source] = places[t]
                            degrees[rows[r], leaves[t].source] = leaves[t].terms - 1
    return DONE


@subroutine
def _choose(
    left: Floats,
    right: Floats,
    width: int,
    dims: Ints,
    place: int,
    a: int,
    b: int,
    uniform: float,
    logs: bool,
    loops: Ints,
) -> tuple[int, int]:
    """One of the pairs of entries whose products make up entry `place` of a step's result.

    Their offsets start from `a` and `b`. The pair is drawn in proportion to its product, or is the
    largest if `uniform` is negative.
    """
    count = 0
    terms, d = 1, len(dims) - 1
    while d >= 0:
        length, move_a, move_b = dims[d, 0], dims[d, 2], dims[d, 3]
        if dims[d, 1]:
            index = place // dims[d, 1]
            place -= index * dims[d, 1]
            if d and dims[d - 1, 1] == dims[d, 1]:  # Two terms that add up to `index`.
                d -= 1
                least = max(0, index - length + 1)
                a, b = a + least * dims[d, 2], b + (index - least) * move_b
                length, move_a, move_b = min(dims[d, 0] - 1, index) - least + 1, dims[d, 2], -move_b
            else:
                a, b, length = a + index * move_a, b + index * move_b, 1
        if length > 1:
            loops[0, count], loops[1, count], loops[2, count] = length, move_a, move_b
            loops[3, count] = 0
            terms *= length
            count += 1
        d -= 1

    chosen, largest, total = (a, b), -np.inf, 0.0
    # The sweeps find the largest product, then their sum, then the draw.
    for sweep in range(0 if terms == 1 else 1 if uniform < 0 else 3):
        if sweep == 0 and uniform >= 0 and not logs:
            continue
        threshold, total = uniform * total, 0.0
        for _ in range(terms):
            x, y = left[_U(a * width)], right[_U(b * width)]
            value = x + y if logs else x * y
            if sweep == 0:
                if value > largest:
                    chosen, largest = (a, b), value
            else:
                value = math.exp(value - largest) if logs else value
                total += value
                if sweep == 2 and value > 0:
                    chosen = (a, b)
                    if total > threshold:
                        break
            for i in range(count):
                loops[3, i] = loops[3, i] + 1 if loops[3, i] + 1 < loops[0, i] else 0
                move = 1 if loops[3, i] else 1 - loops[0, i]
                a, b = a + move * loops[1, i], b + move * loops[2, i]
                if loops[3, i]:
                    break
    return chosen
