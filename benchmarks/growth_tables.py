"""Whole tables against generated networks, with a fifth of the cells missing.

The peers of `predict`, `log_likelihood` and `impute` are loops over the first rows.
"""

from functools import partial

import numpy as np
import pyagrum as gum
from numpy.testing import assert_allclose

import knotwork as kw

from ._agrum import to_agrum
from ._generated import braid, chain, continuous
from ._growth import Case, Trial, print_growth
from .growth_queries import every_tenth
from .hybrid import binned, in_bins
from .tables import findings_of

ROWS, VARIABLES = (1000, 10_000, 100_000), (20, 200, 2000)
LOOPED = 2000  # Cells that a peer's loop is given.
TARGET = "x9"


def scoring(net, rows, ours, theirs):
    """Each side has the table's first rows agree: exactly, or as nearly as 20 bins can."""
    table = net.sample(rows)
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.2)
    coarse, edges, middles = binned(net, 20) if net.conditionals[TARGET].bases else (net, {}, {})
    cases = [
        in_bins(case, edges) for case in findings_of(table.head(max(3, LOOPED // table.shape[1])))
    ]
    peer = to_agrum(coarse)

    def check(found, expected):
        if not edges:
            assert_allclose(np.asarray(found)[: len(cases)], expected)
        else:
            assert np.abs(np.asarray(found)[: len(cases)] - expected).mean() < 0.3

    return Trial(
        lambda: partial(ours, kw.BayesianNetwork(net.conditionals), table),
        lambda: partial(theirs, peer, cases, middles),
        check,
        len(cases) / rows,
    )


def predict(net, table):
    found = net.predict(table, TARGET, n_jobs=1)[TARGET]
    return found.mean() if isinstance(found, kw.Density) else found.probabilities


def agrum_predict(peer, cases, middles):
    engine, answers = gum.LazyPropagation(peer), []
    engine.addTarget(TARGET)
    for case in cases:
        engine.setEvidence({name: state for name, state in case.items() if name != TARGET})
        answers.append(engine.posterior(TARGET).toarray())
    return np.array(answers) @ middles[TARGET] if middles else np.array(answers)


def log_likelihood(net, table):
    return net.log_likelihood(table, n_jobs=1)


def agrum_log_likelihood(peer, cases, middles):
    engine, answers = gum.LazyPropagation(peer), []
    for case in cases:
        engine.setEvidence(case)
        answers.append(engine.evidenceProbability())
    if not all(answers):
        raise FloatingPointError("It has no logarithms, and underflows.")
    return np.log(answers)


def impute(net, table):
    column = net.impute(table, n_jobs=1)[TARGET]
    return column if column.dtype == float else column.cat.codes


def agrum_impute(peer, cases, middles):
    engine, answers = gum.LazyPropagation(peer), []
    for case in cases:
        engine.setEvidence(case)
        gaps = peer.names() - case.keys() | {TARGET}
        masses = {name: engine.posterior(name).toarray() for name in gaps}
        answers.append({n: p @ middles[n] if middles else p.argmax() for n, p in masses.items()})
    return [filled[TARGET] for filled in answers]


def sampling(net, rows):
    peer = to_agrum(net)

    def theirs():
        generator = gum.BNDatabaseGenerator(peer)
        generator.drawSamples(rows)
        return generator.to_pandas()

    def check(ours, expected):
        shares = [(frame[TARGET] == "s0").mean() for frame in (ours, expected)]
        assert abs(shares[0] - shares[1]) < 4 / rows**0.5

    fresh = partial(kw.BayesianNetwork, net.conditionals)
    return Trial(lambda: partial(fresh().sample, rows, n_jobs=1), lambda: theirs, check)


def posterior_draws(count):
    net = braid(count)
    fresh = partial(kw.BayesianNetwork, net.conditionals)
    return Trial(lambda: partial(fresh().sample, 1000, every_tenth(net), n_jobs=1))


def imputed_draws(rows):
    net = tree()
    table = net.sample(rows).mask(np.random.default_rng(0).random((rows, 10)) < 0.2)
    return Trial(lambda: partial(net.impute, table, "draw", n_jobs=1))


def tree():
    return continuous(10, lambda k: k // 2)


def cases_of(title, ours, theirs):
    def case(grows, sizes, make):
        return Case(
            f"{title}, {grows}",
            sizes,
            lambda size: scoring(*make(size), ours, theirs),
            "pyAgrum, 20 bins" if "continuous" in grows else "pyAgrum",
            (FloatingPointError, gum.GumException),
        )

    yield case("rows", ROWS, lambda rows: (braid(50), rows))
    yield case("variables", VARIABLES, lambda count: (braid(count), 1000))
    yield case("states", (3, 10, 100), lambda states: (chain(20, states), 1000))
    if ours is not log_likelihood:  # A probability of bins is not a density.
        yield case("continuous rows", ROWS, lambda rows: (tree(), rows))


CASES = [
    *cases_of("predict", predict, agrum_predict),
    *cases_of("log_likelihood", log_likelihood, agrum_log_likelihood),
    *cases_of("impute", impute, agrum_impute),
    Case("impute by draws, continuous rows", ROWS, imputed_draws),
    Case("sample, rows", ROWS, lambda rows: sampling(braid(20), rows), "pyAgrum"),
    Case("sample, variables", VARIABLES, lambda count: sampling(braid(count), 1000), "pyAgrum"),
    Case("sample given evidence, variables", VARIABLES, posterior_draws),
]


def main():
    print_growth("Tables", CASES)
