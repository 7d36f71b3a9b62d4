"""Single questions to generated networks, with every tenth variable observed.

Unless a case says "again", the network is new, so laying it out and planning count in knotwork's
time. Building it counts on neither side.
"""

import math
from functools import partial

import numpy as np
import pyagrum as gum
from numpy.testing import assert_allclose

import knotwork as kw

from ._agrum import to_agrum
from ._generated import braid, chain, continuous, star
from ._growth import Case, Trial, print_growth
from .hybrid import binned, in_bins

VARIABLES = 20, 200, 2000
BINS = "pyAgrum, 20 bins"


def every_tenth(net):
    return {
        name: "s0" if isinstance(variable, kw.Discrete) else 3.3
        for name, variable in list(net.variables.items())[4::10]
    }


def asking(title, make, ours, theirs, check=assert_allclose, sizes=VARIABLES, peer_sizes=3):
    def trial(size):
        net = make(size)
        evidence = every_tenth(net)
        return Trial(
            lambda: partial(ours, kw.BayesianNetwork(net.conditionals), evidence),
            theirs and (lambda: partial(theirs, to_agrum(net), evidence)),
            check,
        )

    return Case(
        title, sizes, trial, "pyAgrum" if theirs else "none", (gum.GumException,), peer_sizes
    )


def propagation(peer, evidence):
    engine = gum.LazyPropagation(peer)
    engine.setEvidence(evidence)
    return engine


def marginals(net, evidence):
    return {name: found.probabilities for name, found in net.query(evidence).marginals().items()}


def agrum_marginals(peer, evidence, engine=None):
    engine = engine or gum.LazyPropagation(peer)
    engine.setEvidence(evidence)
    return {name: engine.posterior(name).toarray() for name in peer.names() - evidence.keys()}


def same_by_name(ours, theirs, **tolerance):
    assert ours.keys() == theirs.keys()
    for name, found in ours.items():
        assert_allclose(found, theirs[name], **tolerance)


def again(count):
    net = braid(count)
    peer, evidence = to_agrum(net), every_tenth(net)
    engine, other = gum.LazyPropagation(peer), dict.fromkeys(evidence, "s1")

    def prepared(ask):
        ask(other)
        ask(other)
        return partial(ask, evidence)

    return Trial(
        partial(prepared, partial(marginals, net)),
        partial(prepared, lambda found: agrum_marginals(peer, found, engine)),
        same_by_name,
    )


def agrum_one(peer, evidence):
    engine = propagation(peer, evidence)
    engine.addTarget("x2")
    return engine.posterior("x2").toarray()


def ends(net):
    return "x0", f"x{len(net.variables) - 1}"


def agrum_joint(peer, evidence):
    engine, last = propagation(peer, evidence), f"x{peer.size() - 1}"
    engine.addJointTarget({"x0", last})
    return engine.jointPosterior({"x0", last}).reorganize([last, "x0"]).toarray()


def agrum_information(peer, evidence):
    def nats(name):
        theory = gum.InformationTheory(propagation(peer, evidence), "x0", name)
        return theory.mutualInformationXY() * math.log(2)

    return {name: nats(name) for name in peer.names() - {"x0", *evidence}}


def agrum_best(peer, evidence):
    return peer.log2JointProbability(propagation(peer, evidence).mpe()) * math.log(2)


def agrum_forced(peer, evidence):
    forced = gum.BayesNet(peer)
    for parent in forced.parents("x7"):
        forced.eraseArc(parent, forced.idFromName("x7"))
    forced.cpt("x7").fillWith([1, 0, 0])
    return agrum_marginals(forced, evidence)


def agrum_tree(peer, evidence):
    tree = gum.JunctionTreeGenerator().junctionTree(peer)
    return [tree.clique(node) for node in tree.nodes()]


def no_larger(ours, theirs):
    assert sum(3 ** len(c) for c in ours) <= 1.1 * sum(3 ** len(c) for c in theirs)


def markov(count):
    net = braid(count)
    factors = [kw.Factor(c.variables, c.table) for c in net.conditionals.values()]
    peer, evidence = gum.MarkovRandomField.fromBN(to_agrum(net)), every_tenth(net)
    return Trial(
        lambda: partial(marginals, kw.MarkovNetwork(factors), evidence),
        lambda: lambda: agrum_marginals(peer, evidence, gum.ShaferShenoyMRFInference(peer)),
        same_by_name,
    )


def our_means(net, evidence):
    return {name: found.mean() for name, found in net.query(evidence).marginals().items()}


def means(parent_of, repeated=False):
    """Beside the same network in 20 bins, whose means are near the exact ones."""

    def trial(count):
        net = continuous(count, parent_of)
        (coarse, edges, middles), evidence = binned(net, 20), every_tenth(net)
        bins = in_bins(evidence, edges)

        def ours():
            fresh = kw.BayesianNetwork(net.conditionals)
            for value in (1.0, 2.0) * repeated:
                our_means(fresh, dict.fromkeys(evidence, value))
            return partial(our_means, fresh, evidence)

        def theirs():
            peer = to_agrum(coarse)
            engine = gum.LazyPropagation(peer) if repeated else None
            for state in (1, 2) * repeated:
                agrum_marginals(peer, dict.fromkeys(bins, state), engine)
            return lambda: {
                name: masses @ middles[name]
                for name, masses in agrum_marginals(peer, bins, engine).items()
            }

        return Trial(ours, theirs, partial(same_by_name, atol=0.5))

    return trial


CASES = [
    Case("marginals again, variables", VARIABLES, again, "pyAgrum"),
    asking("marginals, variables", braid, marginals, agrum_marginals, same_by_name),
    asking("marginals, chain length", chain, marginals, agrum_marginals, same_by_name),
    asking("marginals, children", star, marginals, agrum_marginals, same_by_name, peer_sizes=2),
    asking(
        "marginals, entries of a table",
        lambda entries: chain(20, math.isqrt(entries)),
        marginals,
        agrum_marginals,
        same_by_name,
        (100, 10_000, 100_000),
    ),
    asking(
        "one marginal, variables", braid, lambda n, e: n.query(e)["x2"].probabilities, agrum_one
    ),
    asking("joint, variables", braid, lambda n, e: n.query(e).joint(ends(n)).values, agrum_joint),
    asking(
        "log_evidence, variables",
        braid,
        lambda net, evidence: net.query(evidence).log_evidence,
        lambda peer, evidence: np.log(propagation(peer, evidence).evidenceProbability()),
    ),
    asking(
        "information, variables",
        braid,
        lambda net, evidence: net.query(evidence).information("x0"),
        agrum_information,
        partial(same_by_name, atol=1e-9),
        peer_sizes=2,
    ),
    asking(
        "most_probable, variables",
        braid,
        lambda net, evidence: net.most_probable(evidence).log_probability,
        agrum_best,
    ),
    asking(
        "do and marginals, variables",
        braid,
        lambda net, evidence: marginals(net.do({"x7": "s0"}), evidence),
        agrum_forced,
        same_by_name,
    ),
    asking(
        "clique_tree, variables", braid, lambda n, e: n.clique_tree().cliques, agrum_tree, no_larger
    ),
    asking("calibrate, variables", braid, lambda n, e: n.clique_tree().calibrate(e).beliefs, None),
    Case("Markov marginals, variables", VARIABLES, markov, "pyAgrum"),
    Case("continuous means again, chain length", VARIABLES, means(lambda k: k - 1, True), BINS),
    Case("continuous means, chain length", VARIABLES, means(lambda k: k - 1), BINS),
    Case("continuous means, children", (5, 50, 500), means(lambda k: 0), BINS, (), 2),
]


def main():
    print_growth("Queries", CASES)
