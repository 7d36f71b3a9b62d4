"""The means of all posteriors of hybrid networks, beside pyAgrum on the same networks in bins."""

import itertools

import numpy as np
import pyagrum as gum

import knotwork as kw
from tests.references import reference_hybrids

from ._agrum import to_agrum
from ._common import SHARED, print_table
from .discrete import mean_time


def binned(net, count):
    """Equal bins between the outer knots, with each table taken at its parents' midpoints."""
    edges = {
        name: np.linspace(*c.bases[name].knots[[0, -1]], count + 1)
        for name, c in net.conditionals.items()
        if name in c.bases
    }
    middles = {name: (cuts[1:] + cuts[:-1]) / 2 for name, cuts in edges.items()}
    variables = {n: kw.Discrete(n, count) if n in edges else v for n, v in net.variables.items()}
    conditionals = []
    for name, conditional in net.conditionals.items():
        given = [variables[parent.name] for parent in conditional.given]
        grid = itertools.product(*(middles.get(p.name, p.states) for p in given))
        found = conditional.at(dict(zip(given, map(list, zip(*grid, strict=True)), strict=True)))
        if name in edges:
            below = np.array([found.cdf(cut) for cut in edges[name][1:-1]]).T
            table = np.diff(below, prepend=0, append=1).clip(0)
        else:
            table = found.probabilities
        shape = *map(len, given), len(variables[name])
        conditionals.append(kw.Conditional(variables[name], given, table.reshape(shape)))
    return kw.BayesianNetwork(conditionals), edges, middles


def in_bins(evidence, edges):
    """The same findings for the binned network."""
    return {
        n: int(edges[n][1:-1].searchsorted(v)) if n in edges else v for n, v in evidence.items()
    }


def exact_means(net, evidence):
    found = net.query(evidence).marginals().items()
    return {n: d.mean() if isinstance(d, kw.Density) else d.probabilities for n, d in found}


def compare(title, net, observed, bins):
    cases = net.sample(101 if bins < 50 else 21)[observed].to_dict("records")
    mine, means = mean_time(lambda evidence: exact_means(net, evidence), cases)
    coarse, edges, middles = binned(net, bins)
    peer, hidden = to_agrum(coarse), [name for name in net.variables if name not in observed]

    def masses(engine, evidence):
        engine.setEvidence(in_bins(evidence, edges))
        engine.makeInference()
        return {name: engine.posterior(name).toarray() for name in hidden}

    def binned_means(engine, evidence):
        return {n: p @ middles[n] if n in edges else p for n, p in masses(engine, evidence).items()}

    engines = [gum.LazyPropagation(peer), gum.ShaferShenoyInference(peer)]
    best, rough = min(
        (mean_time(lambda e, engine=engine: binned_means(engine, e), cases) for engine in engines),
        key=lambda result: result[0],
    )
    mean_errors, tail_errors = [], []
    for evidence, exact, found in zip(cases[1:21], means, rough, strict=False):
        post, bins_by_name = net.query(evidence), masses(engines[0], evidence)
        for name in edges.keys() - observed:
            mean_errors.append(abs(found[name] - exact[name]) / post[name].std())
            below = np.interp(post[name].ppf(0.99), edges[name], [0, *bins_by_name[name].cumsum()])
            tail_errors.append(abs(1 - below - 0.01) / 0.01)
    return {
        "network": title,
        "bins": bins,
        "knotwork, ms": mine * 1e3,
        "pyAgrum, ms": best * 1e3,
        "ratio": best / mine,
        "bins' error in a mean, in SDs": float(np.mean(mean_errors)),
        "bins' relative error in a 1% tail": float(np.mean(tail_errors)),
    }


def main():
    known, abalone = reference_hybrids(SHARED), kw.learn(SHARED / "data/abalone.csv")
    rows = [
        compare("diamond", known["diamond"][0], ["d"], 20),
        compare("ladder", known["ladder"][0], ["t1", "flag"], 20),
        *(compare("abalone", abalone, ["sex", "whole_weight"], bins) for bins in (20, 50)),
    ]
    print_table("Hybrid networks: the means of all posteriors", rows)
