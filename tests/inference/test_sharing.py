"""Rows of a table, and repeated queries, share the tensors that their evidence does not change."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

import knotwork as kw
from tests.references import mass_over, quadrature, random_hybrid

seeds = st.integers(0, 2**32 - 1)


def extreme_network(rng, count=7):
    """Factors of very different sizes, so that shared tensors are rescaled, and the log joint."""
    variables = [kw.Discrete(f"v{k}", 2) for k in range(count)]
    factors, logs = [], np.zeros((2,) * count)
    for _ in range(2 * count):
        pair = np.sort(rng.choice(count, 2, replace=False))
        own = rng.choice([-620, 0, 620]) + rng.uniform(-60, 60, (2, 2)) * rng.choice([0.02, 1])
        factors.append(kw.Factor([variables[k] for k in pair], np.exp(own)))
        logs = logs + own.reshape([2 if k in pair else 1 for k in range(count)])
    return kw.MarkovNetwork(factors, variables), logs - logsumexp(logs)


@settings(max_examples=60)
@given(seeds, st.sampled_from([150, 400]), st.integers(1, 2))
def test_shared_tensors_keep_their_scale_from_block_to_block(seed, rows, targets):
    rng = np.random.default_rng(seed)
    net, logs = extreme_network(rng)
    cells = rng.integers(2, size=(rows, 3)).astype(float)
    cells[rng.random(rows) < 0.05, 0] = np.nan
    table = pd.DataFrame(cells, columns=["v0", "v1", "v2"])
    sliced = [logs[tuple(slice(None) if np.isnan(c) else int(c) for c in row)] for row in cells]
    assert_allclose(net.log_likelihood(table), [logsumexp(one) for one in sliced], atol=1e-9)
    expected = [softmax(one).reshape(-1, 2).sum(axis=0) for one in sliced]
    found = net.predict(table, ["v6", "v5"][:targets])["v6"].probabilities
    assert_allclose(found, expected, rtol=1e-9, atol=1e-300)


@settings(max_examples=100)
@given(seeds)
def test_a_reverse_pass_that_rescales_shared_tensors_spoils_no_later_query(seed):
    rng = np.random.default_rng(seed)
    net, logs = extreme_network(rng, count=4)
    for state in rng.integers(2, size=5).tolist():
        found = net.query({"v0": state}).log_evidence - net.query().log_evidence
        assert found == pytest.approx(logsumexp(logs[state]), abs=1e-9)


@settings(max_examples=30)
@given(seeds)
def test_a_reused_plan_follows_new_values_and_intervals(seed):
    rng = np.random.default_rng(seed)
    net = random_hybrid(rng)
    kinds = {name: rng.integers(3) for name in list(net.variables)[1:]}
    for row in net.sample(4, seed=seed).to_dict("records"):
        evidence = {name: row[name] for name, kind in kinds.items() if kind}
        for name, value in evidence.items():
            if kinds[name] == 2 and isinstance(net.variables[name], kw.Continuous):
                evidence[name] = kw.Interval(value - 0.5, value + 1)
        points, operands = quadrature(net, evidence)
        masses, post = mass_over(net, operands, "v0"), net.query(evidence)
        assert post.log_evidence == pytest.approx(np.log(masses.sum()), abs=1e-9)
        for found in (post["v0"], net.query(evidence).marginals()["v0"]):
            if isinstance(found, kw.Density):
                assert found.mean() == pytest.approx(masses @ points["v0"] / masses.sum(), abs=1e-6)
            else:
                assert_allclose(found.probabilities, masses / masses.sum(), rtol=1e-9)


@settings(max_examples=20)
@given(seeds)
def test_rows_with_the_same_gaps_each_draw_from_their_own_posterior(seed):
    net = random_hybrid(np.random.default_rng(seed))
    table = net.sample(2, seed=seed).astype(float).assign(v0=np.nan, v1=np.nan, v2=np.nan)
    filled = net.impute(pd.concat([table] * 2000, ignore_index=True), "draw", seed)
    for row in range(2):
        points, operands = quadrature(net, {"v3": table["v3"][row]})
        masses = mass_over(net, operands, "v0", "v2") / mass_over(net, operands)
        expected = np.cos(points["v0"].clip(0, 4)) @ masses @ np.cos(points["v2"].clip(0, 4))
        drawn = np.cos(filled[["v0", "v2"]][row::2].clip(0, 4)).prod(axis=1).mean()
        assert drawn == pytest.approx(expected, abs=0.06)
