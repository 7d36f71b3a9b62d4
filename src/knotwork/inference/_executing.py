"""Call the kernels on a plan: in logarithms if need be, and on several threads if it is large."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numba
import numpy as np

from ..compiling import entry_point
from . import _running
from ._flat import FlatNetwork
from ._layout import Floats, Given, Ints, Records, Tape
from ._planning import Plan
from ._running import DONE, Results, Space, space_for

_NEVER = 1 << 62
_SMALL_PLAN = 1 << 20  # Operations.
_LARGE_STEP = 1 << 24  # Operations that are worth waking a thread for.
_PART = 1 << 26  # Operations between two chances to notice Ctrl-C.
_LEAST_PARTS = 4
_NOTHING = np.empty(0)
_unchecked: list[Callable[..., int]] = []  # The entry point of `_running.solve`, once it is loaded.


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
        if all(_run(_running.solve, flat, plan, given, (results,), logs) for plan in plans()):
            break
    return Solution(results.beliefs, results.log_evidence, counts, logs)


def draw(
    flat: FlatNetwork,
    plans: Callable[[], Iterable[Plan]],
    given: Given,
    repeats: int,
    random: "np.random.Generator",
    best: bool = False,
) -> Drawn:
    """Run plans forward, and walk back `repeats` times for each row."""
    rows = len(given.codes)
    for logs in (False, True):
        picks = np.full((rows * repeats, len(flat)), -1)
        drawn = Drawn(picks, np.zeros((rows, len(flat)), dtype=np.int64), np.zeros(rows))
        outputs = *drawn, random, best
        if all(_run(_running.draw, flat, plan, given, outputs, logs) for plan in plans()):
            break
    return drawn


class Answering:
    """Plans for one row of evidence that between them fill a row of beliefs.

    `slots` says where each variable's marginal starts, then each probe's, then the end. `complete`
    says that the plans take in all of the evidence.
    """

    def __init__(self, flat: FlatNetwork, plans: Sequence[Plan], slots: Ints, complete: bool):
        self.flat, self.plans, self.slots, self.complete = flat, plans, slots, complete
        self.operations = sum(plan.operations for plan in plans)
        self._shape = 1, int(slots[-1])
        # A small plan that runs again and again keeps its working memory, and skips all checks.
        self._idle: list[Space] = []
        self._small = len(plans) == 1 and self.operations < _SMALL_PLAN
        self._has_run = False
        self.bytes_kept = sum(plan.memory - 8 * plan.room * (not self._small) for plan in plans)

    def solve(self, given: Given) -> Solution:
        """Run the plans."""
        if self._small and self._has_run:
            try:
                space = self._idle.pop()
            except IndexError:
                space = _space(self.plans[0])
            results = Results(self.slots, np.empty(self._shape), np.zeros(1), _NOTHING, _NOTHING)
            arguments = self.flat.model, self.plans[0].tape, given, space, results, False, 0, _NEVER
            if not _unchecked:
                _unchecked.append(entry_point(_running.solve, *arguments))
            status = _unchecked[0](*arguments)
            self._idle.append(space)
            if status == DONE:
                return Solution(results.beliefs, results.log_evidence, _NOTHING, False)
        self._has_run = True
        return solve(self.flat, lambda: self.plans, given, self.slots)

    def draw(self, given: Given, repeats: int, random: "np.random.Generator", best: bool) -> Drawn:
        """Run the plans forward, and walk back."""
        return draw(self.flat, lambda: self.plans, given, repeats, random, best)


def _space(plan: Plan) -> Space:
    plan.check_memory()
    return space_for(plan.room, plan.tensors)


def _run(
    kernel: Callable[..., int],
    flat: FlatNetwork,
    plan: Plan,
    given: Given,
    outputs: tuple[object, ...],
    logs: bool,
) -> bool:
    """Run one plan to its end, in calls short enough to interrupt. False if it underflowed."""
    space = _space(plan)

    def call(tape: Tape, resume: int = 0, pause: int = _NEVER) -> int:
        return kernel(flat.model, tape, given, space, *outputs, logs, resume, pause)

    if len(plan.tape.problems) == len(plan.tape.rows) == 1 and plan.operations >= _LARGE_STEP:
        return _with_threads(plan.tape, space, logs, partial(call, plan.tape)) == DONE
    tapes = [plan.tape] if plan.operations < _PART else _portions(plan.tape)
    return all(call(tape) == DONE for tape in tapes)


def _portions(tape: Tape) -> Iterator[Tape]:
    """The same work as a tape for each problem and each few blocks of its rows."""
    for place, problem in enumerate(tape.problems):
        rows = problem["block"] * (1 + _PART // (problem["block"] * (problem["operations"] + 1)))
        for first in range(problem["row_start"], problem["row_stop"], rows):
            some = tape.problems[place : place + 1].copy()
            some["row_start"], some["row_stop"] = first, min(first + rows, problem["row_stop"])
            yield tape._replace(problems=some)


def _with_threads(tape: Tape, space: Space, logs: bool, run: Callable[[int, int], int]) -> int:
    """Run a single row, which pauses at its large steps so that they can be shared out."""
    from concurrent.futures import ThreadPoolExecutor

    threads, starts = _thread_count(), tape.tensors["start"]
    pause = _LARGE_STEP if threads > 1 else _PART

    def contract(step: Records, part: tuple[Ints, Ints]) -> None:
        dims, offsets = part
        at = [starts[step[name]] + offsets[step[f"{name}_role"]] for name in ("out", "a", "b")]
        scratch = space_for(0, 0).scratch
        _running.contract_part(space.work, dims, step, np.array(at), logs, scratch)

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
