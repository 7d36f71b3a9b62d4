"""Learning discrete networks beside pyAgrum: the arcs, and EM over missing cells."""

import warnings
from itertools import combinations

import numpy as np
import pyagrum as gum

import knotwork as kw

from ._agrum import to_agrum
from ._common import SHARED, print_table, timed


def sampled(name, rows):
    """A network, and rows drawn from it with the columns shuffled."""
    net = kw.read(SHARED / "networks" / f"{name}.bif.gz")
    return net, net.sample(rows, seed=0).sample(frac=1, axis=1, random_state=0)


def equivalence_class(arcs):
    """Each joined pair, with its arc if all equivalent graphs share it (Meek's rules)."""
    arcs = set(arcs)
    near = {name: set() for arc in arcs for name in arc}
    for a, b in arcs:
        near[a].add(b)
        near[b].add(a)
    fixed = {(a, b) for a, b in arcs if any((c, b) in arcs for c in near[b] - near[a] - {a})}

    def forced(a, b):
        loose = [c for c in near[a] if (c, b) in fixed and not {(a, c), (c, a)} & fixed]
        return (
            any((c, a) in fixed for c in near[a] - near[b] - {b})
            or any((a, c) in fixed and (c, b) in fixed for c in near[a])
            or any(d not in near[c] for c, d in combinations(loose, 2))
        )

    while more := {arc for arc in arcs - fixed if forced(*arc)}:
        fixed |= more
    return {frozenset(arc): arc if arc in fixed else "either way" for arc in arcs}


def distance(arcs, others):
    """The structural Hamming distance between two graphs' equivalence classes."""
    one, other = equivalence_class(arcs), equivalence_class(others)
    return sum(one.get(pair) != other.get(pair) for pair in one.keys() | other.keys())


def _peer_arcs(table, method):
    learner = gum.BNLearner(table)
    learner.setNumberOfThreads(1)
    getattr(learner, method)()
    seconds, graph = timed(learner.learnDAG)
    return seconds, [tuple(map(learner.nameFromId, arc)) for arc in graph.arcs()]


def compare_arcs(name, miic=True):
    """One row of the table. Both sides start from the same frame."""
    net, table = sampled(name, 20_000)
    kw.learn(table.iloc[:500, :8], n_jobs=1)  # Loads the kernels.
    seconds, learned = timed(lambda: kw.learn(table, n_jobs=1), repeats=3)
    peer_seconds, (search_seconds, climbed) = timed(
        lambda: _peer_arcs(table, "useGreedyHillClimbing")
    )
    return {
        "network": name,
        "knotwork s": seconds,
        "hill climbing s": peer_seconds,
        "of which search s": search_seconds,
        "speed-up": peer_seconds / seconds,
        "knotwork distance": distance(learned.arcs, net.arcs),
        "hill climbing distance": distance(climbed, net.arcs),
        "MIIC distance": distance(_peer_arcs(table, "useMIIC")[1], net.arcs) if miic else "",
    }


def compare_em(iterations):
    """EM on alarm's arcs, with 5,000 rows and a fifth of the cells missing.

    pyAgrum runs for `iterations`, or to its own end if that is None.
    """
    net, table = sampled("alarm", 5_000)
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.2)
    net.fit(table[:100], max_iterations=2)
    steps = 20
    seconds, _ = timed(lambda: net.fit(table, max_iterations=steps, tolerance=0, n_jobs=1), 3)
    whole_seconds, ours = timed(lambda: net.fit(table, smoothing=0, n_jobs=1))

    template = to_agrum(net)
    learner = gum.BNLearner(table.astype(object).fillna("?"), template, ["?"])
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(1e-4)
    learner.useEM(1e-5)
    if iterations:
        learner.EMsetMaxIter(iterations)
    with warnings.catch_warnings(action="ignore"):
        peer_seconds, peer = timed(lambda: learner.learnParameters(template.dag()))
    peer_steps = learner.EMnbrIterations()
    theirs = from_agrum(peer)
    return {
        "knotwork s per iteration": seconds / steps,
        "pyAgrum s per iteration": peer_seconds / peer_steps,
        "speed-up": peer_seconds / peer_steps / (seconds / steps),
        "knotwork s to converge": whole_seconds,
        "knotwork log-likelihood": f"{ours.log_likelihood(table).sum():.1f}",
        "pyAgrum iterations": peer_steps,
        "pyAgrum log-likelihood": f"{theirs.log_likelihood(table).sum():.1f}",
    }


def from_agrum(peer):
    """pyAgrum's network as ours."""
    variables = {name: kw.Discrete(name, peer.variable(name).labels()) for name in peer.names()}
    # The first axis of its tables varies fastest, and is the child's.
    return kw.BayesianNetwork(
        kw.Conditional(
            child, [variables[n] for n in peer.cpt(name).names[:0:-1]], peer.cpt(name)[:]
        )
        for name, child in variables.items()
    )


def _missing_at_random():
    """Cells go missing far more often where another column, always observed, is unusual."""
    net = kw.read(SHARED / "networks" / "alarm.bif.gz")
    truth, rows = net.query().marginals(), []
    for count in (2_000, 20_000, 200_000):
        table = net.sample(count, seed=1)
        chance = np.where(table["BP"] == "LOW", 0.08, 0.01)[:, None]
        gaps = np.random.default_rng(1).random(table.shape) < chance
        table = table.mask(gaps & (table.columns != "BP"))
        row = {"rows": f"{count:,}"}
        for title, kept in (("EM", table), ("dropping rows", table.dropna())):
            found = net.fit(kept, n_jobs=1).query().marginals()
            row[title] = float(
                max(abs(found[n].probabilities - truth[n].probabilities).max() for n in truth)
            )
        rows.append(row)
    return rows


def main():
    print_table("Arcs from 20,000 rows", [compare_arcs("alarm"), compare_arcs("hepar2")])
    print_table("EM on alarm, pyAgrum stopped early", [compare_em(iterations=2)])
    print_table("Largest error of a marginal, with cells missing at random", _missing_at_random())
