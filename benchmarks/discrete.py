"""All marginals of discrete networks, with another tenth of the variables observed each time."""

import gzip
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pyagrum as gum

import knotwork as kw

from ._agrum import to_agrum
from ._common import SHARED, print_table, timed

PATIENCE = 10  # Seconds after which the peer gets no more cases. On link, one can take minutes.


def cases_for(net, count):
    """Evidence at sampled values. The first case is for warming up."""
    random, names = np.random.default_rng(0), list(net.variables)
    rows = net.sample(count + 1).to_dict("records")
    observed = max(1, round(len(names) / 10))
    return [{str(n): row[n] for n in random.choice(names, observed, replace=False)} for row in rows]


def ours(net, evidence):
    return {name: d.probabilities for name, d in net.query(evidence).marginals().items()}


def theirs(engine, names, evidence):
    engine.setEvidence(evidence)
    engine.makeInference()
    return {name: engine.posterior(name).toarray() for name in names if name not in evidence}


def mean_time(answer, cases):
    answer(cases[0])
    seconds, answers = timed(lambda: [answer(case) for case in cases[1:]])
    return seconds / len(answers), answers


def largest_error(answers, others):
    pairs = zip(answers, others, strict=True)
    return max(np.abs(a[name] - b[name]).max() for a, b in pairs for name in a)


def first_answers(path, evidence):
    """Reading, planning and one answer, on each side."""
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, path.stem)
        plain.write_bytes(gzip.decompress(path.read_bytes()))

        def peer():
            network = gum.loadBN(str(plain))
            return theirs(gum.LazyPropagation(network), network.names(), evidence)

        mine = timed(lambda: ours(kw.read(plain), evidence), 2)[0]
        try:
            seconds = timed(peer)[0]
            return (seconds if seconds > 1 else min(seconds, timed(peer)[0])) / mine
        except gum.GumException:  # Its reader refuses some labels.
            return "unread"


def compare(path):
    net = kw.read(path)
    operations = net.cost().operations
    cases = cases_for(net, 100 if operations < 1e5 else 20)
    peer = to_agrum(net)
    # Shafer-Shenoy builds whole cliques, which on the largest networks takes minutes and gigabytes.
    kinds = [gum.LazyPropagation, gum.ShaferShenoyInference][: 1 + (net.clique_tree().size < 1e7)]
    engines = [kind(peer) for kind in kinds]
    spent = 0.0
    for count, case in enumerate(cases, 1):  # A trial run, to see how many cases there is time for.
        spent += timed(lambda case=case: theirs(engines[0], net.variables, case))[0]
        if spent > PATIENCE and count > 1:
            break
    cases = cases[:count]
    mine, answers = mean_time(lambda evidence: ours(net, evidence), cases)
    best, expected = min(
        (
            mean_time(lambda e, engine=engine: theirs(engine, net.variables, e), cases)
            for engine in engines
        ),
        key=lambda result: result[0],
    )
    return {
        "network": path.name.split(".")[0],
        "cases": len(answers),
        "knotwork, ms": mine * 1e3,
        "pyAgrum, ms": best * 1e3,
        "ratio": best / mine,
        "largest difference": largest_error(answers, expected),
        "ratio with reading": first_answers(path, cases[0]),
    }


def main():
    rows = [compare(path) for path in sorted((SHARED / "networks").glob("*.bif.gz"))]
    means = {
        column: geometric_mean(row[column] for row in rows if isinstance(row[column], float))
        for column in ("ratio", "ratio with reading")
    }
    print_table("Discrete networks: all marginals", [*rows, {"network": "geometric mean", **means}])
