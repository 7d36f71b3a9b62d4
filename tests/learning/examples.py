"""Small networks and tables whose truth is known."""

import numpy as np
import pandas as pd

import knotwork as kw


def collider():
    """a -> c <- b, c -> d -> e: every arc's direction follows from the distribution."""
    a, b, c, d = (kw.Discrete(name, ["no", "yes"]) for name in "abcd")
    e = kw.Discrete("e", ["low", "middle", "high"])
    return kw.BayesianNetwork(
        [
            kw.Conditional(a, table=[0.6, 0.4]),
            kw.Conditional(b, table=[0.3, 0.7]),
            kw.Conditional(c, [a, b], [[[0.9, 0.1], [0.5, 0.5]], [[0.4, 0.6], [0.1, 0.9]]]),
            kw.Conditional(d, [c], [[0.8, 0.2], [0.15, 0.85]]),
            kw.Conditional(e, [d], [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]),
        ]
    )


def mixed(rows, seed=0):
    """group -> x -> y -> high, and a column of noise."""
    random = np.random.default_rng(seed)
    group = random.integers(2, size=rows)
    x = 2.0 * group + random.normal(size=rows)
    y = x + 0.5 * random.normal(size=rows)
    high = y + 0.5 * random.logistic(size=rows) > 1
    noise = random.exponential(size=rows)
    return pd.DataFrame(
        {"group": np.array(["u", "v"])[group], "x": x, "y": y, "high": high, "noise": noise}
    )


def tangled(rows, columns, seed=0):
    """Continuous columns, each of which depends on three earlier ones."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, columns))
    for at in range(3, columns):
        values[:, at] = 0.5 * values[:, at] + values[:, random.choice(at, 3, False)].sum(axis=1)
        values[:, at] /= values[:, at].std()
    return pd.DataFrame(values).add_prefix("x")


def with_a_gap_in_every_row(table, seed=0):
    gaps = np.random.default_rng(seed).integers(table.shape[1], size=len(table))
    return table.mask(gaps[:, None] == np.arange(table.shape[1]))


def pairs(arcs):
    return {frozenset(arc) for arc in arcs}


def assert_same(net, other):
    assert net.arcs == other.arcs
    for name, conditional in net.conditionals.items():
        np.testing.assert_array_equal(conditional.table, other.conditionals[name].table)
