"""From a list of people to everyone's risk, beside building and solving the network in pyAgrum."""

import itertools
from functools import partial
from operator import mul

import numpy as np

from knotwork.genetics import Locus, Pedigree

from ._agrum import gum
from ._common import print_table, timed

FREQUENCY, PENETRANCE = 0.05, (0.01, 0.05, 0.9)


def family(size, cousin_marriages=0, seed=0):
    """Descendants of one couple, who marry strangers or, a few times, a first cousin.

    The status of three people in ten is known.
    """
    random = np.random.default_rng(seed)
    parents, sex, single = {"p0": (None, None)}, {"p0": 0}, ["p0"]

    def add(pair, one):
        person = f"p{len(parents)}"
        parents[person], sex[person] = pair, one
        return person

    def grandparents(person):
        return {parents[parent] for parent in parents[person] if parent} - {(None, None)}

    while len(parents) < size:
        person = single.pop(0)
        cousins = [
            other
            for other in (single if cousin_marriages and len(parents) > 20 else ())
            if sex[other] != sex[person]
            and parents[other] != parents[person]
            and grandparents(other) & grandparents(person)
        ]
        if cousins:
            partner, cousin_marriages = cousins[0], cousin_marriages - 1
            single.remove(partner)
        else:
            partner = add((None, None), 1 - sex[person])
        couple = (partner, person) if sex[person] else (person, partner)
        for _ in range(min(random.integers(2, 5), size - len(parents))):
            single.append(add(couple, random.integers(2)))
    assert not cousin_marriages
    return parents, {p: bool(random.random() < 0.1) for p in parents if random.random() < 0.3}


def with_knotwork(parents, affected):
    locus = Locus(
        {"A": 1 - FREQUENCY, "a": FREQUENCY}, dict(zip(["AA", "Aa", "aa"], PENETRANCE, strict=True))
    )
    risks = Pedigree(parents).risks(locus, affected)
    return [risks[person].affected for person in parents]


def with_agrum(engine, phenotypes, parents, affected):
    """With `phenotypes`, the network of `Pedigree.network`. Without, the smaller one that `risks`
    solves, which has only genotypes and takes each known status as a likelihood.
    """

    def offspring(sperm, egg):
        return [(1 - sperm) * (1 - egg), sperm * (1 - egg) + (1 - sperm) * egg, sperm * egg]

    mendel = [p for pair in itertools.product([0, 0.5, 1], repeat=2) for p in offspring(*pair)]
    chances = {True: list(PENETRANCE), False: [1 - chance for chance in PENETRANCE]}
    net = gum.BayesNet()
    nodes = {person: net.add(f"{person}_genotype", 3) for person in parents}
    for person, pair in parents.items():
        for parent in filter(None, pair):
            net.addArc(nodes[parent], nodes[person])
        net.cpt(nodes[person]).fillWith(mendel if pair[0] else offspring(FREQUENCY, FREQUENCY))
    for person in parents if phenotypes else ():
        genotype, nodes[person] = nodes[person], net.add(f"{person}_phenotype", 2)
        net.addArc(genotype, nodes[person])
        net.cpt(nodes[person]).fillWith([p for chance in PENETRANCE for p in (chance, 1 - chance)])
    inference = engine(net)
    for person, ill in affected.items():
        inference.addEvidence(nodes[person], int(not ill) if phenotypes else chances[ill])
    inference.makeInference()
    weights = (1, 0) if phenotypes else PENETRANCE
    return [
        affected.get(person, sum(map(mul, inference.posterior(node).tolist(), weights)))
        for person, node in nodes.items()
    ]


def compared(size, cousin_marriages=0, peer=True):
    people = family(size, cousin_marriages)
    ours, risks = timed(lambda: with_knotwork(*people), 15 if size < 1000 else 2)
    row = {
        "people": f"{size:,}",
        "cousin marriages": cousin_marriages,
        "knotwork, ms": 1000 * ours,
        "µs a person": 1e6 * ours / size,
    }
    for phenotypes, name in [(True, "with phenotypes"), (False, "genotypes only")] * peer:
        theirs, answers = min(
            timed(partial(with_agrum, engine, phenotypes, *people), 3 if size < 1000 else 1)
            for engine in (gum.LazyPropagation, gum.ShaferShenoyInference)
        )
        row[f"pyAgrum {name}, ms"], row[f"ratio {name}"] = 1000 * theirs, theirs / ours
        difference = float(np.abs(np.subtract(risks, answers)).max())
        row["largest difference"] = max(difference, row.get("largest difference", 0.0))
    return row


def main():
    rows = [compared(200, 5), compared(200), compared(1000)]
    rows += [compared(size, peer=False) for size in (10_000, 100_000)]
    print_table("Every risk in a family, beside pyAgrum's faster engine", rows)
