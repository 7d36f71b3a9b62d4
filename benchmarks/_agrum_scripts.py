"""Each command's job as a user of pyAgrum and pandas would script it: `python THIS JOB ARGUMENTS`.

A job imports only what it uses.
"""

import json
import sys

import pyagrum as gum


def query(model, name, state):
    net = gum.loadBN(model)
    engine = gum.LazyPropagation(net)
    engine.setEvidence({name: state})
    engine.makeInference()
    print(json.dumps({other: engine.posterior(other).tolist() for other in net.names()}))


def info(model):
    net = gum.loadBN(model)
    print(f"{net.size():,} variables, {net.sizeArcs():,} arcs")
    for node in net.nodes():
        print(net.variable(node), [net.variable(parent).name() for parent in net.parents(node)])
    tree = gum.JunctionTreeGenerator().junctionTree(net)
    print(max(len(tree.clique(node)) for node in tree.nodes()))


def convert(model, output):
    gum.saveBN(gum.loadBN(model), output)


def sample(model, rows, output):
    net = gum.loadBN(model)  # The generator does not keep it alive.
    generator = gum.BNDatabaseGenerator(net)
    generator.drawSamples(int(rows))
    generator.toCSV(output)


def observed_cells(frame):
    for row in frame.to_dict("records"):
        yield {name: cell for name, cell in row.items() if isinstance(cell, str)}


def predict(model, table, target, output):
    import pandas as pd

    net, frame = gum.loadBN(model), pd.read_csv(table)
    engine = gum.LazyPropagation(net)
    engine.addTarget(target)
    answers = []
    for evidence in observed_cells(frame.drop(columns=target)):
        engine.setEvidence(evidence)
        answers.append(engine.posterior(target).tolist())
    frame[[f"{target}_p_{state}" for state in net.variable(target).labels()]] = answers
    frame.to_csv(output, index=False)


def impute(model, table, output):
    import pandas as pd

    net, frame = gum.loadBN(model), pd.read_csv(table)
    engine = gum.LazyPropagation(net)
    labels = {name: net.variable(name).labels() for name in frame}
    rows = []
    for row in observed_cells(frame):
        engine.setEvidence(row)
        gaps = labels.keys() - row.keys()
        rows.append(row | {n: labels[n][engine.posterior(n).toarray().argmax()] for n in gaps})
    pd.DataFrame(rows, columns=frame.columns).to_csv(output, index=False)


def learn(table, output):
    learner = gum.BNLearner(table)
    learner.setNumberOfThreads(1)
    learner.useGreedyHillClimbing()
    learner.useSmoothingPrior(0.5)
    gum.saveBN(learner.learnBN(), output)


def pedigree(family, frequency):
    """The chance of two copies of a recessive allele. A state counts a person's copies."""
    import csv

    import numpy as np

    passes = np.array([[1, 0], [0.5, 0.5], [0, 1]])
    child = np.array([[np.convolve(father, mother) for father in passes] for mother in passes])
    allele = [1 - float(frequency), float(frequency)]
    with open(family) as file:  # noqa: PTH123
        people = list(csv.DictReader(file))
    net = gum.BayesNet()
    for person in people:
        net.add(person["id"], 3)
        for parent in filter(None, (person["father"], person["mother"])):
            net.addArc(parent, person["id"])
        table = child if person["father"] else np.convolve(allele, allele)
        net.cpt(person["id"]).fillWith(table.ravel().tolist())
    engine = gum.ShaferShenoyInference(net)
    likelihoods = {"yes": [0, 0, 1], "no": [1, 1, 0]}
    engine.setEvidence({p["id"]: likelihoods[p["affected"]] for p in people if p["affected"]})
    engine.makeInference()
    print(json.dumps({p["id"]: engine.posterior(p["id"])[2] for p in people}))


if __name__ == "__main__":
    gum.setNumberOfThreads(1)
    globals()[sys.argv[1]](*sys.argv[2:])
