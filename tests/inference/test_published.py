"""Against the UAI 2014 solutions, and against pyAgrum."""

import gzip
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import knotwork as kw
from knotwork.formats import read_evidence

# The base-10 logarithm of the largest product of the factors, by log-space variable elimination.
MAXIMA = {
    "Promedus_26": -7.795109225,
    "Grids_12": 302.192901603,
    "Segmentation_12_map": -22.214446404,
    "Alchemy_11": 583.691779506,
    "CSP_12": -1.370370370,
    "Segmentation_11": -24.336468041,
    "Pedigree_13": -25.672051520,
    "Grids_13": 332.907679581,
    "Promedus_11": -9.304569715,
    "Pedigree_11": -28.552394194,
    "DBN_11": 57.962763336,
    "ObjectDetection_74": -75.107536355,
    "linkage_16": -62.391648459,
}


def numbers_in(path):
    return [float(word) for word in gzip.decompress(path.read_bytes()).split()[1:]]


@pytest.mark.parametrize("name", MAXIMA)
def test_uai_instances(shared, name):
    stem = shared / "uai" / f"{name}.uai"
    net = kw.read(f"{stem}.gz")
    evidence = read_evidence(f"{stem}.evid.gz", net)
    best = net.most_probable(evidence)
    assert best.log_probability / math.log(10) == pytest.approx(MAXIMA[name], abs=1e-8)
    states = evidence | best.assignment
    score = sum(math.log10(f[{v: states[v.name] for v in f.variables}]) for f in net.factors)
    assert score == pytest.approx(MAXIMA[name], abs=1e-8)
    if name.endswith("_map"):
        return
    post = net.query(evidence)
    post.marginals()
    found = [len(net.variables)]
    for variable in net.variables.values():
        found += [len(variable), *post[variable].probabilities]
    assert_allclose(found, numbers_in(stem.with_suffix(".uai.MAR.gz")), rtol=0, atol=1e-6)
    [published] = numbers_in(stem.with_suffix(".uai.PR.gz"))
    assert float(f"{post.log_evidence / math.log(10):.6g}") == published


@pytest.mark.parametrize("name", ["alarm", "hepar2", "pathfinder", "andes", "water", "barley"])
def test_marginals_equal_pyagrums(shared, name):
    gum = pytest.importorskip("pyagrum")
    from benchmarks._agrum import to_agrum

    net = kw.read(shared / "networks" / f"{name}.bif.gz")
    row = net.sample(1).iloc[0]
    evidence = {name: row[name] for name in list(net.variables)[::10]}
    peer = gum.LazyPropagation(to_agrum(net))
    peer.setEvidence(evidence)
    post = net.query(evidence)
    for name, found in post.marginals().items():
        assert_allclose(found.probabilities, peer.posterior(name).toarray(), rtol=0, atol=1e-9)
    assert post.log_evidence == pytest.approx(np.log(peer.evidenceProbability()), abs=1e-9)
