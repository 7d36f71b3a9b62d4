"""The long runs of learning: andes, pyAgrum's EM to its end, and a million rows."""

import tracemalloc

import numpy as np
import pandas as pd

import knotwork as kw

from ._common import print_table, timed
from .learning import compare_arcs, compare_em


def wide_table(rows, continuous):
    """100 columns, each a noisy function of two near it. All but `continuous` have four states."""
    random, columns = np.random.default_rng(0), []
    for at in range(100):
        signal = np.tanh(columns[at - 1]) + 0.5 * columns[at - 2] if at >= 2 else 0.0
        value = signal + random.normal(size=rows)
        is_continuous = at * continuous % 100 < continuous
        columns.append(value if is_continuous else np.digitize(value, [-1, 0, 1]) - 1.5)
    return pd.DataFrame({f"x{at}": column for at, column in enumerate(columns)}, copy=False)


def scaling(rows, continuous):
    """Time, and the peak of the memory that is taken on top of the table's."""
    table = wide_table(rows, continuous)
    tracemalloc.start()
    seconds, net = timed(lambda: kw.learn(table, n_jobs=1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "continuous columns": continuous,
        "rows": f"{rows:,}",
        "seconds, with memory traced": seconds,
        "peak MiB": peak / 2**20,
        "arcs": len(net.arcs),
    }


def main():
    print_table("Arcs from 20,000 rows", [compare_arcs("andes")])
    print_table("EM on alarm, both to convergence", [compare_em(iterations=None)])
    sizes = [(rows, continuous) for continuous in (0, 50) for rows in (250_000, 1_000_000)]
    print_table("100 columns", [scaling(*size) for size in sizes])
