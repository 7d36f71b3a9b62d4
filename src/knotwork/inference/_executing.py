"""Call the kernels on a plan: in logarithms if need be, and on several threads if it is large."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numba
import numpy as np

from . import _running
from ._flat import FlatNetwork
from ._layout import Floats, Given, Ints, Records
from ._planning import Plan
from ._running import DONE, Results, Space, space_for

_NEVER = 1 << 62
_LARGE_STEP = 1 << 20  # Operations that are worth waking a thread for.
_PART = 1 << 26  # Operations between two chances to notice Ctrl-C.
_LEAST_PARTS = 4
_NOTHING = np.empty(0)


class Solution(NamedTuple):
    """What plans gave for each row. With `logs`, the beliefs are logarithms."""

    beliefs: Floats
    log_evidence: Floats
    counts: Floats
    logs: bool


class Drawn(NamedTuple):
    """What a walk back through plans picked: see `_running.draw`. -1 where it picked nothing."""

    picks: Ints
    degrees: Ints
    log_evidence: Floats


def solve(
    flat: FlatNetwork,
    plans: Callable[[], Iterable[Plan]],
    given: Given,
    slots: Ints,
    row_weights: Floats = _NOTHING,
) -> Solution:
    """Run plans that between them fill `slots`. Given row weights, they gather expected counts."""
    rows = len(given.codes)
    for logs in (False, True):
        counts = np.zeros(len(given.tables)) if len(row_weights) else _NOTHING
        results = Results(slots, np.empty((rows, slots[-1])), np.zeros(rows), counts, row_weights)
        for plan in plans():
            space, numbers = _prepare(plan, given)
            run = partial(_running.solve, flat.model, plan.tape, numbers, space, results, logs)
            if _finish(plan, space, logs, run) != DONE:
                break
        else:
            break
    return Solution(results.beliefs, results.log_evidence, counts, logs)


def draw(
    flat: FlatNetwork,
    plans: Callable[[], Iterable[Plan]],
    given: Given,
    repeats: int,
    random: np.random.Generator,
    best: bool = False,
) -> Drawn:
    """Run plans forward, and walk back `repeats` times for each row."""
    rows = len(given.codes)
    for logs in (False, True):
        picks = np.full((rows * repeats, len(flat)), -1)
        drawn = Drawn(picks, np.zeros((rows, len(flat)), dtype=np.int64), np.zeros(rows))
        for plan in plans():
            space, numbers = _prepare(plan, given)
            run = partial(
                _running.draw, flat.model, plan.tape, numbers, space, *drawn, random, best, logs
            )
            if _finish(plan, space, logs, run) != DONE:
                break
        else:
            break
    return drawn


def _prepare(plan: Plan, given: Given) -> tuple[Space, Given]:
    plan.check_memory()
    numbers = given if plan.tables is None else Given(plan.tables, *given[1:])
    return space_for(plan.room, plan.tensors), numbers


def _finish(plan: Plan, space: Space, logs: bool, run: Callable[[int, int], int]) -> int:
    """Run to the end. A single row pauses at its large steps, which are shared out here."""
    if plan.operations < _LARGE_STEP or len(plan.tape.rows) > 1 or len(plan.tape.problems) > 1:
        return run(0, _NEVER)

    from concurrent.futures import ThreadPoolExecutor

    tape, threads = plan.tape, _thread_count()
    starts = tape.tensors["start"]
    pause = _LARGE_STEP if threads > 1 else _PART

    def contract(step: Records, part: tuple[Ints, Ints]) -> None:
        dims, offsets = part
        out, a, b = (
            int(starts[step[name]] + offsets[step[f"{name}_role"]]) for name in ("out", "a", "b")
        )
        _running.contract(space.work, dims, step, out, a, b, 1, logs, _running.new_scratch())

    # A pool for each run: one that outlived it would hang in a forked child.
    pool = ThreadPoolExecutor(threads)
    try:
        status = run(0, pause)
        while status >= 0:
            step = tape.steps[status]
            parts = _parts(tape.dims[step["start"] : step["stop"]], step)
            list((pool.map if threads > 1 else map)(partial(contract, step), parts))
            status = run(status + 1, pause)
    finally:
        pool.shutdown(cancel_futures=True)
    return status


def _parts(dims: Ints, step: Records) -> Iterator[tuple[Ints, Ints]]:
    """Cut a step along the slowest axes of its result, so that no two parts write one entry."""
    column = 1 + step["out_role"]

    def cut(dims: Ints, offsets: Ints, pieces: int) -> Iterator[tuple[Ints, Ints]]:
        strides = np.where(dims[:, 0] > 1, dims[:, column], 0)
        axis = int(strides.argmax())
        # Two loops with one stride are a convolution, whose parts would overlap.
        if pieces < 2 or (strides == strides[axis]).sum() > 1 or strides[axis] == 0:
            yield dims[dims[:, 0] > 1] if (dims[:, 0] > 1).any() else dims, offsets
            return
        length = int(dims[axis, 0])
        count = min(length, pieces)
        for k in range(count):
            start, stop = k * length // count, (k + 1) * length // count
            part = dims.copy()
            part[axis, 0] = stop - start
            yield from cut(
                part, offsets + start * dims[axis, 1:], pieces // count if stop - start == 1 else 1
            )

    return cut(dims, np.zeros(3, dtype=np.int64), max(_LEAST_PARTS, step["operations"] // _PART))


def _thread_count() -> int:
    """The cores that this process may use, or fewer by NUMBA_NUM_THREADS or OMP_NUM_THREADS."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    cores: int = numba.config.NUMBA_DEFAULT_NUM_THREADS
    most = min(cores, numba.config.NUMBA_NUM_THREADS)
    return max(1, min(most, int(setting) if setting.isdigit() else most))
