"""Each feature on generated inputs at three sizes: its ratio to a peer, and how it grows.

A growth of 1 is linear: it is the exponent of time, or of peak memory, between the last two sizes.
Every network is new, so planning is part of the time. A peer stops once a size takes it a second.
"""

import itertools
import math
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum as gum

import knotwork as kw

from ._agrum import to_agrum
from ._common import print_table, timed


def network(parents, states=3):
    random = np.random.default_rng(len(parents))
    variables = [
        kw.Discrete(f"x{k}", [f"s{s}" for s in range(states)]) for k in range(len(parents))
    ]
    return kw.BayesianNetwork(
        kw.Conditional(
            child,
            [variables[k] for k in own],
            random.dirichlet(np.ones(states), (states,) * len(own)),
        )
        for child, own in zip(variables, parents, strict=True)
    )


def chain(count, states=3):
    return network([[k - 1] * (k > 0) for k in range(count)], states)


def star(count):
    return network([[0] * (k > 0) for k in range(count)])


def braid(count):
    """Each variable has two parents among the five before it."""
    random = np.random.default_rng(count)
    return network([random.permutation(np.arange(max(0, k - 5), k))[:2] for k in range(count)])


def continuous(count, parent_of):
    random, own, other = (
        np.random.default_rng(count),
        kw.Basis(range(11), 3),
        kw.Basis(range(11), 2),
    )
    variables = [kw.Continuous(f"x{k}", (0, 10)) for k in range(count)]
    root = kw.Conditional(variables[0], [], random.dirichlet(np.ones(12)), {"x0": own})
    children = [
        kw.Conditional(
            child, [parent], random.dirichlet(np.ones(12), 11), {parent: other, child: own}
        )
        for child, parent in ((variables[k], variables[parent_of(k)]) for k in range(1, count))
    ]
    return kw.BayesianNetwork([root, *children])


def every_tenth(net):
    return {
        name: "s0" if isinstance(variable, kw.Discrete) else 3.3
        for name, variable in list(net.variables.items())[4::10]
    }


def asking(make, ours, theirs=None):
    """A case in which each side starts from its own finished network."""

    def case(size):
        net = make(size)
        evidence = every_tenth(net)
        return (
            lambda: partial(ours, kw.BayesianNetwork(net.conditionals), evidence),
            theirs and (lambda: partial(theirs, to_agrum(net), evidence)),
        )

    return case


def propagation(peer, evidence):
    engine = gum.LazyPropagation(peer)
    engine.setEvidence(evidence)
    return engine


def marginals(net, evidence):
    return net.query(evidence).marginals()


def agrum_marginals(peer, evidence):
    engine = propagation(peer, evidence)
    return [engine.posterior(node) for node in peer.nodes()]


def agrum_one(peer, evidence):
    engine = propagation(peer, evidence)
    engine.addTarget("x2")
    return engine.posterior("x2")


def agrum_joint(peer, evidence):
    engine = propagation(peer, evidence)
    engine.addJointTarget({"x0", f"x{peer.size() - 1}"})
    return engine.jointPosterior({"x0", f"x{peer.size() - 1}"})


def agrum_information(peer, evidence):
    others = peer.names() - {"x0", *evidence}
    return [
        gum.InformationTheory(propagation(peer, evidence), "x0", name).mutualInformationXY()
        for name in others
    ]


def on_rows(make, ours):
    def case(rows):
        net = make()
        table = net.sample(rows)
        table = table.mask(np.random.default_rng(0).random(table.shape) < 0.2)
        return lambda: partial(ours, net, table), None

    return case


def on_variables(ours):
    def case(count):
        return on_rows(partial(braid, count), ours)(1000)

    return case


def saving(suffix):
    def case(count):
        net, path = braid(count), Path(FOLDER.name, f"net{suffix}")

        def theirs(peer):
            gum.saveBN(peer, str(path))
            return gum.loadBN(str(path))

        def ours():
            kw.write(net, path)
            return kw.read(path)

        return lambda: ours, lambda: partial(theirs, to_agrum(net))

    return case


def learning_discrete(rows, count):
    table = braid(count).sample(rows)
    text = table.astype(str)

    def theirs():
        learner = gum.BNLearner(text)
        learner.useGreedyHillClimbing()
        learner.useScoreBIC()
        learner.useSmoothingPrior()
        learner.setNumberOfThreads(1)
        return learner.learnBN()

    return lambda: partial(kw.learn, table, n_jobs=1), lambda: theirs


def refitting(rows):
    net = braid(30)
    table = net.sample(rows)
    text, peer = table.astype(str), to_agrum(net)

    def theirs():
        learner = gum.BNLearner(text, peer)
        learner.useScoreBIC()
        learner.useSmoothingPrior()
        return learner.learnParameters(peer.dag())

    return lambda: partial(net.fit, table, n_jobs=1), lambda: theirs


def skewed(rows, count):
    random = np.random.default_rng(rows)
    columns = itertools.accumulate(
        random.gamma(2, size=(count, rows)), lambda last, noise: np.sqrt(last) * 2 + noise / 2
    )
    return pd.DataFrame({f"x{k}": column for k, column in enumerate(columns)})


def fitting(ours, count=5):
    return lambda rows: (lambda: partial(ours, skewed(rows, count)), None)


def regressing(name):
    from knotwork import estimators

    def ours(table):
        features = table.drop(columns="x2")
        return getattr(estimators, name)().fit(features, table["x2"]).predict_interval(features)

    return fitting(ours)


FOLDER = tempfile.TemporaryDirectory()
VARIABLES, ROWS = (20, 200, 2000), (1000, 10_000, 100_000)
CASES = {
    "marginals, chain length": (VARIABLES, asking(chain, marginals, agrum_marginals)),
    "marginals, children": (VARIABLES, asking(star, marginals, agrum_marginals)),
    "marginals, variables": (VARIABLES, asking(braid, marginals, agrum_marginals)),
    "marginals, table entries": (
        (100, 10_000, 100_000),
        asking(lambda entries: chain(20, math.isqrt(entries)), marginals, agrum_marginals),
    ),
    "one marginal, variables": (VARIABLES, asking(braid, lambda n, e: n.query(e)["x2"], agrum_one)),
    "joint, variables": (
        VARIABLES,
        asking(braid, lambda n, e: n.query(e).joint("x0", f"x{len(n.variables) - 1}"), agrum_joint),
    ),
    "information, variables": (
        VARIABLES,
        asking(braid, lambda n, e: n.query(e).information("x0"), agrum_information),
    ),
    "most_probable, variables": (
        VARIABLES,
        asking(braid, lambda n, e: n.most_probable(e), lambda p, e: propagation(p, e).mpe()),
    ),
    "clique_tree, variables": (
        VARIABLES,
        asking(
            braid,
            lambda n, e: n.clique_tree().cliques,
            lambda p, e: gum.JunctionTreeGenerator().junctionTree(p),
        ),
    ),
    "1,000 posterior draws, variables": (VARIABLES, asking(braid, lambda n, e: n.sample(1000, e))),
    "marginals, continuous chain": (
        VARIABLES,
        asking(partial(continuous, parent_of=lambda k: k - 1), marginals),
    ),
    "marginals, continuous children": (
        (5, 50, 500),
        asking(partial(continuous, parent_of=lambda k: 0), marginals),
    ),
    "predict, rows": (ROWS, on_rows(partial(braid, 50), lambda n, t: n.predict(t, "x9", n_jobs=1))),
    "predict, variables": (VARIABLES, on_variables(lambda n, t: n.predict(t, "x9", n_jobs=1))),
    "log_likelihood, variables": (
        VARIABLES,
        on_variables(lambda n, t: n.log_likelihood(t, n_jobs=1)),
    ),
    "impute, rows": (ROWS, on_rows(partial(braid, 50), lambda n, t: n.impute(t, n_jobs=1))),
    "impute by draws, continuous, rows": (
        ROWS,
        on_rows(
            partial(continuous, 10, lambda k: k // 2), lambda n, t: n.impute(t, "draw", n_jobs=1)
        ),
    ),
    "write and read BIF, variables": (VARIABLES, saving(".bif")),
    "write and read XMLBIF, variables": (VARIABLES, saving(".bifxml")),
    "learn, discrete rows": (ROWS, lambda rows: learning_discrete(rows, 20)),
    "learn, discrete variables": ((10, 30, 100), lambda count: learning_discrete(3000, count)),
    "fit, discrete rows": (ROWS, refitting),
    "learn, continuous rows": (ROWS, fitting(partial(kw.learn, n_jobs=1))),
    "fit_conditional, rows": (ROWS, fitting(lambda t: kw.fit_conditional(t, "x1", ["x0"]), 2)),
    "NetworkRegressor, rows": ((300, 3000, 30_000), regressing("NetworkRegressor")),
    "DensityRegressor, rows": ((300, 3000, 30_000), regressing("DensityRegressor")),
}


def best_time(prepare):
    first = timed(prepare())[0]
    return first if first > 0.3 else min(first, *(timed(prepare())[0] for _ in range(2)))


def peak_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(title, sizes, case):
    case(sizes[0])[0]()()  # Load the kernels.
    times, peaks, ratios, peer_time = [], [], [], 0.0
    for size in sizes:
        ours, theirs = case(size)
        times.append(best_time(ours))
        peaks.append(peak_memory(ours()))
        if theirs and peer_time < 1:
            try:
                peer_time = best_time(theirs)
                ratios.append(f"{peer_time / times[-1]:,.1f}")
            except gum.GumException:
                ratios.append("it fails")
    span = math.log(sizes[2] / sizes[1])
    return {
        "feature, and what grows": title,
        "sizes": " / ".join(f"{size:,}" for size in sizes),
        "ms": " / ".join(f"{1e3 * time:,.1f}" for time in times),
        "ratio to pyAgrum": " / ".join(ratios),
        "time growth": round(math.log(times[2] / times[1]) / span, 2),
        "memory growth": round(math.log(peaks[2] / peaks[1]) / span, 2),
    }


def main():
    print_table("Growth", [measure(title, *rest) for title, rest in CASES.items()])
