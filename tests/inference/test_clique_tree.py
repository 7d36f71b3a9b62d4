import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import knotwork as kw
from tests.references import brute_force, marginal_of, random_hybrid, random_markov, random_network

seeds = st.integers(0, 2**32 - 1)
RULES = ["min-neighbors", "min-weight", "min-fill", "weighted-min-fill"]


@settings(max_examples=100)
@given(seeds, st.sampled_from([random_network, random_markov]), st.sampled_from([*RULES, "auto"]))
def test_passing_messages_by_hand_gives_the_beliefs(seed, make, heuristic):
    net = make(np.random.default_rng(seed), count=7, zeros=0)
    tree, evidence = net.clique_tree(heuristic), {"v0": 0}
    graph, cliques = tree.graph, tree.cliques
    assert nx.is_tree(graph)
    assert sorted(tree.order) == sorted(net.variables)
    assert not any(set(a) <= set(b) for a, b in itertools.permutations(cliques, 2))
    for name in net.variables:
        assert nx.is_connected(graph.subgraph(k for k in graph if name in cliques[k]))
    assert tree.size == sum(potential.values.size for potential in tree.potentials)

    potentials = [
        p.reduce(evidence) if "v0" in c else p
        for p, c in zip(tree.potentials, cliques, strict=True)
    ]
    messages = {}
    for sender, receiver in tree.schedule:
        incoming = [messages[other, sender] for other in graph[sender] if other != receiver]
        separator = graph.edges[sender, receiver]["separator"]
        messages[sender, receiver] = kw.product([potentials[sender], *incoming]).marginal(separator)
    joint = brute_force(net, evidence)
    for k, belief in enumerate(tree.calibrate(evidence).beliefs):
        by_hand = kw.product([potentials[k], *(messages[other, k] for other in graph[k])])
        assert_allclose(by_hand.values, marginal_of(net, joint, *cliques[k]), rtol=1e-12)
        assert_allclose(belief.values, by_hand.normalize().values, rtol=1e-12)


@given(seeds, st.sampled_from(RULES))
def test_each_heuristic_takes_a_variable_with_the_least_score(seed, heuristic):
    rng = np.random.default_rng(seed)
    variables = [kw.Discrete(f"v{k}", int(rng.integers(2, 6))) for k in range(16)]
    scopes = [[variables[k] for k in rng.permutation(16)[: rng.integers(2, 4)]] for _ in range(22)]
    factors = [kw.Factor(scope, np.ones([len(v) for v in scope])) for scope in scopes]
    graph, size = kw.MarkovNetwork(factors).graph, {v.name: len(v) for v in variables}

    def score(name):
        fill = [
            pair for pair in itertools.combinations(graph[name], 2) if not graph.has_edge(*pair)
        ]
        return {
            "min-neighbors": len(graph[name]),
            "min-weight": math.prod(size[other] for other in [name, *graph[name]]),
            "min-fill": len(fill),
            "weighted-min-fill": sum(size[a] * size[b] for a, b in fill),
        }[heuristic]

    for name in kw.CliqueTree(factors, heuristic).order:
        assert score(name) == min(map(score, graph))
        graph.add_edges_from(itertools.combinations(graph[name], 2))
        graph.remove_node(name)


def test_a_hybrid_tree_has_densities_for_beliefs():
    net = random_hybrid(np.random.default_rng(2))
    tree = net.clique_tree()
    for clique, belief in zip(tree.cliques, tree.calibrate().beliefs, strict=True):
        assert tuple(variable.name for variable in belief.variables) == clique
    assert ", ".join(tree.cliques[0]) in repr(tree)


def test_an_unknown_heuristic_lists_the_known_ones():
    with pytest.raises(kw.KnotworkError, match=r"'min-fill'.*not 'best'"):
        kw.CliqueTree([kw.Factor([kw.Discrete("a", 2)], [1, 1])], "best")
