"""Learning on generated tables of three sizes: each feature's ratio to a peer, and its growth."""

import warnings
from collections import Counter
from functools import partial
from itertools import pairwise

import numpy as np
import pyagrum as gum

import knotwork as kw
from knotwork.learning import arc_confidence, report

from ._agrum import to_agrum
from ._generated import braid, chain, skewed, star
from ._growth import Case, Trial, print_growth
from .learning import from_agrum
from .learning_densities import gaussian_mixture

learn = partial(kw.learn, n_jobs=1)
RUNS = 10  # Of the bootstrap.


def with_gaps(table, share=0.1):
    return table.mask(np.random.default_rng(0).random(table.shape) < share)


def mixed(rows, count):
    """A chain of skewed columns, of which every other one is cut into three classes."""
    table = skewed(rows, count)
    return table.assign(
        **{name: np.digitize(table[name], [4.5, 6]) for name in table.columns[1::2]}
    )


def peer_learner(table, *template):
    learner = gum.BNLearner(table, *template)
    learner.setNumberOfThreads(1)
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useSmoothingPrior()
    return learner


def as_likely_under(truth):
    """Our network must predict new rows as well as the peer's, to a hundredth of the entropy."""

    def check(ours, theirs):
        rows = truth.sample(2000, seed=1)
        own, peer = (net.log_likelihood(rows).mean() for net in (ours, from_agrum(theirs)))
        assert own > peer - 0.01 * abs(peer), (own, peer)

    return check


def arcs(truth, rows):
    table = truth.sample(rows, seed=0)
    return Trial(
        lambda: partial(learn, table),
        lambda: lambda: peer_learner(table).learnBN(),
        as_likely_under(truth),
    )


def constrained(count):
    truth = braid(count)
    table, names = truth.sample(3000, seed=0), list(truth.variables)
    tiers, require = [names[: count // 2], names[count // 2 :]], truth.arcs[::5]
    forbid = [(child, parent) for parent, child in truth.arcs[1::5]]

    def theirs():
        learner = peer_learner(table)
        learner.setSliceOrder(tiers).setMaxIndegree(2)
        for arc in require:
            learner.addMandatoryArc(*arc)
        for arc in forbid:
            learner.addForbiddenArc(*arc)
        return learner.learnBN()

    ours = partial(learn, table, require=require, forbid=forbid, tiers=tiers, max_parents=2)
    return Trial(lambda: ours, lambda: theirs, as_likely_under(truth))


def parameters(count, rows):
    truth = braid(count)
    table, template = truth.sample(rows, seed=0), to_agrum(truth)
    return Trial(
        lambda: partial(truth.fit, table, n_jobs=1),
        lambda: lambda: peer_learner(table, template).learnParameters(template.dag()),
        as_likely_under(truth),
    )


def em(count, rows):
    """Both sides run to their own end."""
    truth = braid(count)
    table, template = with_gaps(truth.sample(rows, seed=0)), to_agrum(truth)
    marked = table.astype(object).fillna("?")

    def theirs():
        return peer_learner(marked, template, ["?"]).useEM(1e-4).learnParameters(template.dag())

    return Trial(
        lambda: partial(truth.fit, table, n_jobs=1), lambda: theirs, as_likely_under(truth)
    )


def bootstrap(rows):
    truth = braid(10)
    table = truth.sample(rows, seed=0)

    def theirs():
        found = Counter()
        for run in range(RUNS):
            learner = peer_learner(table.sample(frac=1, replace=True, random_state=run))
            found.update(frozenset(map(learner.nameFromId, a)) for a in learner.learnDAG().arcs())
        return {pair for pair, count in found.items() if count > RUNS / 2}

    def check(ours, theirs):
        sure = set(map(frozenset, ours.query("confidence > 0.5")[["from", "to"]].values))
        true = set(map(frozenset, truth.arcs))
        assert len(sure ^ true) <= len(theirs ^ true) + 2, (sure ^ true, theirs ^ true)

    return Trial(lambda: partial(arc_confidence, table, runs=RUNS, n_jobs=1), lambda: theirs, check)


def continuous(rows, count):
    table = skewed(rows + 2000, count)
    train, test = table[:rows], table[rows:]

    def check(ours, theirs):
        assert ours.log_likelihood(test).mean() > theirs - 0.05

    return Trial(
        lambda: partial(learn, train), lambda: partial(gaussian_mixture, train, test, 20), check
    )


def mixed_arcs(rows, count):
    table = mixed(rows, count)
    text = table.astype(dict.fromkeys(table.columns[1::2], str))
    neighbours = set(map(frozenset, pairwise(table.columns)))

    def theirs():
        from pgmpy.causal_discovery import HillClimbSearch

        search = HillClimbSearch(scoring_method="bic-cg", return_type="dag", show_progress=False)
        return search.fit(text).causal_graph_.edges

    def check(ours, theirs):
        own, peer = (len(neighbours - set(map(frozenset, found))) for found in (ours.arcs, theirs))
        assert own <= peer, (own, peer)

    return Trial(lambda: partial(learn, table), lambda: theirs, check)


def alone(work, table):
    return Trial(lambda: partial(work, table, n_jobs=1))


def refit(table):
    return alone(learn(table, arcs=pairwise(table.columns)).fit, table)


ROWS, FEW_ROWS, COLUMNS = (1000, 10_000, 100_000), (300, 1000, 10_000), (10, 30, 100)
CLIMB, MIXTURE = "pyAgrum hill climbing", "scikit-learn mixtures"
CASES = [
    Case("learn discrete, rows", ROWS, lambda n: arcs(braid(20), n), CLIMB),
    Case("learn discrete, columns", COLUMNS, lambda n: arcs(braid(n), 3000), CLIMB),
    Case("learn discrete, children", COLUMNS, lambda n: arcs(star(n), 3000), CLIMB),
    Case("learn discrete, states", (2, 5, 50), lambda n: arcs(chain(20, n), 20_000), CLIMB),
    Case("learn with constraints, columns", COLUMNS, constrained, CLIMB),
    Case(
        "learn discrete with gaps, rows",
        FEW_ROWS,
        lambda n: alone(kw.learn, with_gaps(braid(20).sample(n, seed=0))),
    ),
    Case("learn continuous, rows", FEW_ROWS, lambda n: continuous(n, 5), MIXTURE),
    Case("learn continuous, columns", (3, 8, 30), lambda n: continuous(1000, n), MIXTURE),
    Case("learn mixed, rows", FEW_ROWS, lambda n: mixed_arcs(n, 6), "pgmpy hill climbing"),
    Case(
        "learn mixed with gaps, rows",
        FEW_ROWS,
        lambda n: alone(kw.learn, with_gaps(mixed(n, 6))),
    ),
    Case("fit discrete, rows", ROWS, lambda n: parameters(30, n), "pyAgrum"),
    Case("fit discrete, columns", (10, 100, 1000), lambda n: parameters(n, 1000), "pyAgrum"),
    Case("fit discrete by EM, rows", FEW_ROWS, lambda n: em(10, n), "pyAgrum"),
    Case("fit mixed, rows", ROWS, lambda n: refit(mixed(n, 6))),
    Case("fit mixed by EM, rows", FEW_ROWS, lambda n: refit(with_gaps(mixed(n, 6)))),
    Case("bootstrap discrete, rows", FEW_ROWS, bootstrap, CLIMB),
    Case(
        "report discrete, columns", COLUMNS, lambda n: alone(report, braid(n).sample(3000, seed=0))
    ),
    Case("report mixed, rows", FEW_ROWS, lambda n: alone(report, mixed(n, 6))),
]


def main():
    with warnings.catch_warnings(action="ignore"):  # The peers' own.
        print_growth("Learning", CASES)
