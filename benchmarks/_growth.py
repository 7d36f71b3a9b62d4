"""Time a feature on generated inputs at three sizes: its ratio to a peer, and how it grows.

A growth of 1 is linear: it is the exponent of time, or of peak memory, between the last two sizes.
"""

import math
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

from ._common import print_table, timed

PEER_SECONDS = 2  # A peer that has taken this long is not given the next size.


@dataclass(frozen=True)
class Trial:
    """One size of a case. Each side prepares, untimed, the call to time.

    `check(our answer, theirs)` raises if the two disagree. A peer that loops over rows may take
    only a `share` of them, and its time is scaled up.
    """

    ours: Callable
    theirs: Callable | None = None
    check: Callable | None = None
    share: float = 1.0


@dataclass(frozen=True)
class Case:
    title: str
    sizes: tuple
    trial: Callable  # From a size to a Trial.
    peer: str = "none"
    peer_errors: tuple = ()
    peer_sizes: int = 3  # How many it is given, where the next would take it a minute or more.


def best_time(prepare):
    """The shortest of as many runs, up to seven, as fit in a second, and the answer."""
    seconds, answer = timed(prepare())
    repeats = min(6, int(1 / max(seconds, 1e-6)))
    return min([seconds, *(timed(prepare())[0] for _ in range(repeats))]), answer


def peak_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(case):
    case.trial(case.sizes[0]).ours()()  # Load the kernels.
    times, peaks, ratios, peer_time = [], [], [], 0.0
    for size in case.sizes:
        trial = case.trial(size)
        seconds, ours = best_time(trial.ours)
        times.append(seconds)
        peaks.append(peak_memory(trial.ours()))
        if not trial.theirs or peer_time > PEER_SECONDS or len(ratios) >= case.peer_sizes:
            ratios.append(None)
            continue
        try:
            peer_time, theirs = best_time(trial.theirs)
        except case.peer_errors:
            ratios.append("fails")
            continue
        trial.check(ours, theirs)
        ratios.append(peer_time / trial.share / seconds)
    return growth_row(case, times, peaks, ratios)


def growth_row(case, times, peaks, ratios):
    """A row of the table. A ratio is the peer's time over ours, a word, or None if not run."""
    span = math.log(case.sizes[2] / case.sizes[1])
    shown = [f"{ratio:,.1f}" if isinstance(ratio, float) else ratio or "-" for ratio in ratios]
    return {
        "feature, and what grows": case.title,
        "sizes": " / ".join(f"{size:,}" for size in case.sizes),
        "ms": " / ".join(f"{1e3 * time:,.{1 + (time < 1e-3)}f}" for time in times),
        "peer": case.peer,
        "ratio": " / ".join(shown) if any(ratios) else "",
        "time growth": round(math.log(times[2] / times[1]) / span, 2),
        "memory growth": round(math.log(peaks[2] / peaks[1]) / span, 2),
    }


def print_growth(title, cases):
    print_table(title, [measure(case) for case in cases])
