"""Whole tables, from a pandas frame to the answer, in microseconds a row."""

import logging
import os
import warnings
from statistics import geometric_mean

import numpy as np
import pandas as pd
import pyagrum as gum

import knotwork as kw

from ._agrum import to_agrum
from ._common import SHARED, print_table, timed
from .hybrid import binned, in_bins

NETWORKS = ["cancer", "asia", "sachs", "child", "insurance", "water", "alarm", "hepar2"]
NETWORKS += ["win95pts", "pathfinder", "andes"]
ROWS = 100_000


def to_pgmpy(net):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    peer = DiscreteBayesianNetwork(net.arcs)
    peer.add_nodes_from(net.variables)
    for name, c in net.conditionals.items():
        peer.add_cpds(
            TabularCPD(
                name,
                len(c.child),
                c.table.reshape(-1, len(c.child)).T,
                [parent.name for parent in c.given] or None,
                [len(parent) for parent in c.given] or None,
                {variable.name: list(variable.states) for variable in c.variables},
            )
        )
    return peer


def a_row(work, rows, repeats=1):
    seconds, result = timed(work, repeats)
    return 1e6 * seconds / rows, result


def with_gaps(table):
    return table.mask(np.random.default_rng(0).random(table.shape) < 0.3)


def findings_of(table):
    return [{n: v for n, v in row.items() if pd.notna(v)} for row in table.to_dict("records")]


def agrum_loop(peer, target, cases):
    """A targeted query for each row, with the faster of a kept engine and a new one."""

    def ask(engine, evidence):
        engine.setEvidence(evidence)
        engine.makeInference()
        return engine.posterior(target).toarray()

    def targeted():
        engine = gum.LazyPropagation(peer)
        engine.addTarget(target)
        return engine

    kept = targeted()
    return min(
        a_row(lambda: [ask(kept, case) for case in cases], len(cases)),
        a_row(lambda: [ask(targeted(), case) for case in cases], len(cases)),
        key=lambda result: result[0],
    )


def predicting(name, net):
    target = max(net.variables, key=net.graph.degree)
    table = with_gaps(net.sample(ROWS).drop(columns=target))
    net.predict(table.head(500), target)
    mine, found = a_row(lambda: net.predict(table, target, n_jobs=1)[target], ROWS, 2)
    loop, expected = agrum_loop(to_agrum(net), target, findings_of(table.head(100)))
    # pgmpy takes no gaps, so each row goes to it with the columns that the row has.
    rows, peer = (
        [pd.DataFrame([case]) for case in findings_of(table.head(4)) if case],
        to_pgmpy(net),
    )
    pgmpy_row(peer, target, rows[0])
    slow = a_row(lambda: [pgmpy_row(peer, target, row) for row in rows], len(rows))[0]
    return {
        "network": name,
        "knotwork": mine,
        "ratio to pyAgrum": loop / mine,
        "ratio to pgmpy": slow / mine,
        "largest difference": float(np.abs(found.probabilities[:100] - expected).max()),
    }


def pgmpy_row(peer, target, row):
    """What predict_probability does for a row, but for the target alone, which is less work."""
    from pgmpy.inference import VariableElimination

    return VariableElimination(peer).query([target], row.iloc[0].to_dict(), show_progress=False)


def sampling_and_scoring(name, net):
    from pgmpy.sampling import BayesianModelSampling
    from pgmpy.structure_score import LogLikelihood

    net.log_likelihood(net.sample(500))
    drawing, table = a_row(lambda: net.sample(ROWS, n_jobs=1), ROWS, 2)
    scoring, logs = a_row(lambda: net.log_likelihood(table, n_jobs=1), ROWS, 2)
    agrum, pgmpy, rows = to_agrum(net), to_pgmpy(net), 10_000
    generator = gum.BNDatabaseGenerator(agrum)

    def agrum_sample():
        generator.drawSamples(rows)
        return generator.to_pandas()

    def agrum_score(some):
        at, found = agrum.completeInstantiation(), []
        for row in some.to_dict("records"):
            at.fromdict(row)
            found.append(agrum.log2JointProbability(at) * np.log(2))
        return found

    sampler = BayesianModelSampling(pgmpy)
    text = table.head(rows).astype(object)
    peer_drawing = min(
        a_row(agrum_sample, rows)[0],
        a_row(lambda: sampler.forward_sample(rows, show_progress=False, n_jobs=1), rows)[0],
    )
    by_agrum, expected = a_row(lambda: agrum_score(text.head(500)), 500)
    by_pgmpy = a_row(lambda: LogLikelihood(text).score(pgmpy), rows)[0]  # It gives only a total.
    return {
        "network": name,
        "sample": drawing,
        "sample ratio": peer_drawing / drawing,
        "log_likelihood": scoring,
        "log_likelihood ratio": min(by_agrum, by_pgmpy) / scoring,
        "largest difference": float(np.abs(logs[:500] - expected).max()),
    }


def hybrid(name, target):
    """A learned network, beside pyAgrum on the same network in 20 bins."""
    net = kw.learn(SHARED / f"data/{name}.csv")
    whole = net.sample(20_000)
    table = with_gaps(whole.drop(columns=target))
    net.predict(table.head(500), target)
    mine = a_row(lambda: net.predict(table, target, n_jobs=1)[target].mean(), len(table))[0]
    coarse, edges, _ = binned(net, 20)
    cases = [in_bins(case, edges) for case in findings_of(table.head(100))]
    return {
        "network": name,
        "predict": mine,
        "ratio to pyAgrum in 20 bins": agrum_loop(to_agrum(coarse), target, cases)[0] / mine,
        "sample": a_row(lambda: net.sample(ROWS, n_jobs=1), ROWS, 2)[0],
        "log_likelihood": a_row(lambda: net.log_likelihood(whole, n_jobs=1), len(whole), 2)[0],
    }


def threads(name, net):
    target = max(net.variables, key=net.graph.degree)
    rows = 40_000_000 // len(net.variables)
    whole = net.sample(rows)
    table = with_gaps(whole.drop(columns=target))
    jobs = {
        "predict": lambda n: net.predict(table, target, n_jobs=n),
        "log_likelihood": lambda n: net.log_likelihood(whole, n_jobs=n),
        "sample": lambda n: net.sample(rows, n_jobs=n),
    }
    gains = {
        title: timed(lambda job=job: job(1), 3, wall=True)[0]
        / timed(lambda job=job: job(2), 3, wall=True)[0]
        for title, job in jobs.items()
    }
    return {"network": name, **gains}


def with_means(rows):
    ratios = [column for column in rows[0] if "ratio" in column]
    means = {column: geometric_mean(row[column] for row in rows) for column in ratios}
    return [*rows, {"network": "geometric mean", **means}]


def main():
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    nets = {name: kw.read(SHARED / f"networks/{name}.bif.gz") for name in NETWORKS}
    rows = [predicting(*pair) for pair in nets.items()]
    print_table("predict with 30% of cells missing, microseconds a row", with_means(rows))
    rows = [sampling_and_scoring(*pair) for pair in nets.items()]
    print_table("sample and complete-row log_likelihood, microseconds a row", with_means(rows))
    rows = [hybrid("abalone", "rings"), hybrid("power", "electrical_output")]
    print_table("Learned hybrid networks, microseconds a row", rows)
    if os.cpu_count() > 1:
        print_table("Two threads against one", [threads(n, nets[n]) for n in ("alarm", "hepar2")])
