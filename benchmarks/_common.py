"""What the suites share: the data folder, a clock and a table printer."""

import multiprocessing
import resource
import time
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"


def timed(work, repeats=1, wall=False):
    """The shortest time in seconds of `repeats` calls, and the last call's result.

    It is CPU time, which other programs disturb least, unless `wall`.
    """
    clock, times = time.perf_counter if wall else _cpu_time, []
    for _ in range(repeats):
        start = clock()
        result = work()
        times.append(clock() - start)
    return min(times), result


def _cpu_time():
    """That of this process and of its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def print_table(title, rows):
    """Print dictionaries, which may lack some of each other's keys, as a Markdown table."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    print(f"\n### {title}\n")
    for cells in [columns, ["---"] * len(columns)] + [
        [_cell(row.get(column, "")) for column in columns] for row in rows
    ]:
        print(f"| {' | '.join(cells)} |", flush=True)


def _cell(value):
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def apart(work, *arguments, seconds=None):
    """The result from a new process, or None if it takes too long."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(work, arguments).get(seconds)
        except multiprocessing.TimeoutError:
            return None
