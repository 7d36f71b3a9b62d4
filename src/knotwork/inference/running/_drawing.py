"""Run a tape forward, then walk back through it to one state of every variable."""

import math

import numpy as np

from ...compiling import kernel, subroutine
from .._layout import WEIGHTS, Floats, Given, Ints, Model, Records, Tape
from .._odometer import turn
from ._space import DONE, UNDERFLOW, Space, U, place
from ._stepping import add_log_evidence, load_leaves, take_steps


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
    """Walk back by a draw at each step, or by the `best` choice.

    Row r of the evidence gets `len(picks) // rows` draws, in consecutive rows of `picks`. For each
    variable with weights, a pick is its state, or its piece times (degree + 1) plus its term.
    """
    entries = np.empty(len(space.ranges), np.int64)  # The one chosen in each tensor.
    starts = np.empty((len(model.firsts) + 1, 2), np.int64)
    repeats = len(picks) // len(given.codes)
    for problem in tape.problems:
        leaves = tape.leaves[problem.leaf_start : problem.leaf_stop]
        tensors = tape.tensors[problem.tensor_start :]
        for first in range(problem.row_start, problem.row_stop, problem.block):
            rows = tape.rows[first : min(first + problem.block, problem.row_stop)]
            if not resume and load_leaves(model, tape, given, problem, rows, space, logs) != DONE:
                return UNDERFLOW
            status = take_steps(tape, model.firsts, problem, len(rows), space, logs, resume, pause)
            if status != DONE:
                return status
            add_log_evidence(tensors[problem.root], problem, rows, space, logs, log_evidence)
            for walk in range(len(rows) * repeats):
                r = walk // repeats
                entries[problem.root] = 0
                for s in range(problem.step_stop - 1, problem.step_start - 1, -1):
                    step = tape.steps[s]
                    entry, runs = _starts(step, tape.dims, model.firsts, entries[step.out], starts)
                    count, a, b = _summed_loops(
                        tape.dims[step.start : step.stop], entry, space.loops
                    )
                    if count == 0 and runs == 1:
                        a, b = a + starts[0, 0], b + starts[0, 1]
                    else:
                        left, width_a = place(problem, tensors[step.a], len(rows))
                        right, width_b = place(problem, tensors[step.b], len(rows))
                        a, b = _choose(
                            space.work[left + r * (width_a > 1) :], width_a, a,
                            space.work[right + r * (width_b > 1) :], width_b, b,
                            starts[:runs], space.loops[:count], space.scratch.offsets[0],
                            -1.0 if best else random.random(), logs,
                        )  # fmt: skip
                    entries[step.a], entries[step.b] = a, b
                for t in range(len(leaves)):
                    if leaves[t].kind == WEIGHTS:
                        picks[rows[r] * repeats + walk % repeats, leaves[t].source] = entries[t]
                        degrees[rows[r], leaves[t].source] = leaves[t].terms - 1
    return DONE


@subroutine
def _starts(step: Records, dims: Ints, firsts: Ints, entry: int, starts: Ints) -> tuple[int, int]:
    """List where `a` and `b` start on each piece of a packed band that adds to an entry.

    Returns the entry without its piece and its index, and how many pairs were listed.
    """
    if not step.band:
        starts[0, 0] = starts[0, 1] = 0
        return entry, 1
    pieces, shifts = dims[step.stop], dims[step.stop + 1]
    order = round(math.sqrt(pieces[1 + step.band]))
    kept_piece = entry // pieces[1] % pieces[0] if pieces[1] else 0
    kept_index = entry // shifts[1] % shifts[0] if shifts[1] else 0
    count = 0
    for p in range(kept_piece, kept_piece + 1 if pieces[1] else pieces[0]):
        first = firsts[step.first + p]
        if shifts[1] == 0 or first <= kept_index < first + order:
            starts[count, 0] = p * pieces[2] + first * shifts[2]
            starts[count, 1] = p * pieces[3] + first * shifts[3]
            starts[count, step.band - 1] += (kept_index - first) * order if shifts[1] else 0
            count += 1
    return entry - kept_piece * pieces[1] - kept_index * shifts[1], count


@subroutine
def _summed_loops(dims: Ints, entry: int, loops: Ints) -> tuple[int, int, int]:
    """List the loops over the products that make up one entry of a step's result.

    Returns how many there are, and the offsets in `a` and `b` of the first product.
    """
    count, a, b, d = 0, 0, 0, len(dims) - 1
    while d >= 0:
        length, move_a, move_b = dims[d, 0], dims[d, 2], dims[d, 3]
        if dims[d, 1]:
            index = entry // dims[d, 1]
            entry -= index * dims[d, 1]
            if d and dims[d - 1, 1] == dims[d, 1]:  # Two terms that add up to `index`.
                d -= 1
                least = max(0, index - length + 1)
                a, b = a + least * dims[d, 2], b + (index - least) * move_b
                length, move_a, move_b = min(dims[d, 0] - 1, index) - least + 1, dims[d, 2], -move_b
            else:
                a, b, length = a + index * move_a, b + index * move_b, 1
        if length > 1:
            loops[count, 0], loops[count, 1] = length, 0
            loops[count, 2], loops[count, 3] = move_a, move_b
            count += 1
        d -= 1
    return count, a, b


@subroutine
def _choose(
    left: Floats,
    width_a: int,
    a: int,
    right: Floats,
    width_b: int,
    b: int,
    starts: Ints,
    loops: Ints,
    wheel: Ints,
    uniform: float,
    logs: bool,
) -> tuple[int, int]:
    """A pair of entries, drawn in proportion to its product, or the largest if `uniform` < 0."""
    for d in range(len(loops)):
        wheel[d] = 0
    chosen, largest, total = (0, 0), -np.inf, 0.0
    # The sweeps find the largest product, then their sum, then the draw.
    for sweep in range(0 if logs or uniform < 0 else 1, 1 if uniform < 0 else 3):
        threshold, total = uniform * total, 0.0
        for start in range(len(starts)):
            at, more_to_do = (0, a + starts[start, 0], b + starts[start, 1]), True
            while more_to_do:
                x, y = left[U(at[1] * width_a)], right[U(at[2] * width_b)]
                value = x + y if logs else x * y
                if sweep == 0:
                    if value > largest:
                        chosen, largest = (at[1], at[2]), value
                else:
                    value = math.exp(value - largest) if logs else value
                    total += value
                    if sweep == 2 and value > 0:
                        chosen = at[1], at[2]
                        if total > threshold:
                            return chosen
                at, more_to_do = turn(loops, wheel, at)
    return chosen
