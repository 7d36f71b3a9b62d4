import math
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import knotwork as kw
from tests.references import mass_over, quadrature, random_hybrid, reference_hybrids

seeds = st.integers(0, 2**32 - 1)


def case(seed):
    rng = np.random.default_rng(seed)
    net, evidence = random_hybrid(rng), {}
    for name, variable in net.variables.items():
        kind = rng.integers(5)
        if isinstance(variable, kw.Discrete):
            evidence[name] = int(rng.integers(len(variable))) if kind < 2 else None
        elif kind < 2:
            low, high = np.sort(rng.uniform(*np.clip(variable.bounds, -2, 7), size=2)).tolist()
            evidence[name] = kw.Interval(low, rng.choice([high, math.inf])) if kind else low
    return rng, net, evidence


@pytest.mark.parametrize("title", ["mixed-chain", "diamond", "naive-30", "ladder"])
def test_reference_answers(shared, title):
    net, cases = reference_hybrids(shared)[title]
    for known in cases:
        post = net.query(known["evidence"])
        assert post.log_evidence == pytest.approx(known["log_evidence"], abs=1e-9)
        for name, expected in known["posteriors"].items():
            for found in (post[name], net.query(known["evidence"]).marginals()[name]):
                if "probabilities" in expected:
                    assert_allclose(found.probabilities, expected["probabilities"], atol=1e-9)
                    continue
                at = expected["at"]
                assert_allclose(
                    [found.mean(), found.var(), found.pdf(at), found.cdf(at)],
                    [expected[key] for key in ("mean", "var", "pdf", "cdf")],
                    rtol=0,
                    atol=1e-9,
                )


@settings(max_examples=100)
@given(seeds)
def test_posteriors_match_quadrature(seed):
    _, net, evidence = case(seed)
    points, operands = quadrature(net, evidence)
    total = mass_over(net, operands)
    assert net.query(evidence).log_evidence == pytest.approx(np.log(total), abs=1e-10)
    for name, together in net.query(evidence).marginals().items():
        masses = mass_over(net, operands, name) / total
        for found in (together, net.query(evidence)[name]):
            if isinstance(found, kw.Categorical):
                assert_allclose(found.probabilities, masses, rtol=1e-10)
                continue
            mean = masses @ points[name]
            assert found.mean() == pytest.approx(mean, abs=1e-6)
            assert found.var() == pytest.approx(masses @ (points[name] - mean) ** 2, rel=1e-6)
            at = float(points[name][len(masses) // 3])
            density = mass_over(net, quadrature(net, evidence | {name: at})[1]) / total
            assert found.pdf(at) == pytest.approx(density, rel=1e-9)


@given(seeds)
def test_joint_density_matches_quadrature(seed):
    rng, net, evidence = case(seed)
    post = net.query(evidence)
    names = list(post.marginals())[:2]
    if not names or isinstance(joint := post.joint(*names), kw.Factor):
        return
    rows = joint.rvs(3, random_state=rng)
    total = mass_over(net, quadrature(net, evidence)[1])
    expected = [
        mass_over(net, quadrature(net, evidence | row)[1]) / total
        for row in rows.to_dict("records")
    ]
    assert_allclose(joint.pdf(rows), expected, rtol=1e-9)
    name = next(v.name for v in joint.variables if isinstance(v, kw.Continuous))
    beyond = joint.marginal(name).support()[0] - 1
    if math.isfinite(beyond):
        assert (joint.logpdf(rows.assign(**{name: beyond})) == -math.inf).all()


@settings(max_examples=25)
@given(seeds)
def test_draws_follow_the_posterior(seed):
    _, net, evidence = case(seed)
    rows = net.sample(4000, evidence, seed=seed)
    marginals = net.query(evidence).marginals()
    for name in net.variables:
        found = marginals.get(name)
        if found is None:
            assert (rows[name] == evidence[name]).all()
        elif isinstance(found, kw.Categorical):
            shares = [(rows[name] == state).mean() for state in found.states]
            assert_allclose(shares, found.probabilities, atol=0.035)
        else:
            assert rows[name].is_unique
            ranks = found.cdf(np.sort(rows[name].to_numpy()))
            assert_allclose(ranks, np.linspace(0, 1, len(rows)), atol=0.04)
    if len(marginals) > 1:  # Marginals alone would not show a wrong dependence.
        one, other = list(marginals)[-2:]
        points, operands = quadrature(net, evidence)
        masses = mass_over(net, operands, one, other) / mass_over(net, operands)
        expected = np.cos(points[one].clip(0, 4)) @ masses @ np.cos(points[other].clip(0, 4))
        drawn = (np.cos(rows[one].clip(0, 4)) * np.cos(rows[other].clip(0, 4))).mean()
        assert drawn == pytest.approx(expected, abs=0.04)


@settings(max_examples=10)
@given(seeds)
def test_information_matches_fine_quadrature(seed):
    rng = np.random.default_rng(seed)
    net = random_hybrid(rng, count=2)
    operands = quadrature(net, {}, nodes=60)[1]
    pair = mass_over(net, operands, "v0", "v1")
    expected = (pair * np.log(pair / np.outer(pair.sum(axis=1), pair.sum(axis=0)))).sum()
    assert net.query().information("v0")["v1"] == pytest.approx(expected, abs=1e-4)
    assert net.query().information("v1", "v0")["v0"] == pytest.approx(expected, abs=1e-4)


@given(seeds)
def test_most_probable_integrates_continuous_variables_out(seed):
    _, net, evidence = case(seed)
    best = net.most_probable(evidence)
    table = mass_over(net, quadrature(net, evidence)[1], *best.assignment)
    assert table[tuple(best.assignment.values())] == pytest.approx(table.max(), rel=1e-9)
    assert best.log_probability == pytest.approx(np.log(table.max()), abs=1e-9)


@given(seeds)
def test_setting_a_root_equals_observing_it(seed):
    rng = np.random.default_rng(seed)
    net = random_hybrid(rng)
    value = 1 if isinstance(net.variables["v0"], kw.Discrete) else rng.uniform(0, 4)
    forced, seen = net.do({"v0": value}).query(), net.query({"v0": value})
    assert forced["v0"][value] == 1
    for name, expected in seen.marginals().items():
        if isinstance(expected, kw.Density):
            assert forced[name].cdf(1.5) == pytest.approx(expected.cdf(1.5), rel=1e-10)
        else:
            assert_allclose(forced[name].probabilities, expected.probabilities, rtol=1e-10)


@pytest.mark.parametrize("heads, tails", [(3, 5), (300, 200), (1500, 700)])
def test_coin_tosses_give_the_beta_posterior(heads, tails):
    from scipy import special, stats

    bias, line = kw.Continuous("bias", (0, 1)), kw.Basis([0, 1], order=2)
    tosses = [kw.Discrete(f"toss{k}", 2) for k in range(heads + tails)]
    net = kw.BayesianNetwork(
        [kw.Conditional(bias, table=[0.5, 0.5], bases={"bias": line})]
        + [kw.Conditional(toss, [bias], np.eye(2), {"bias": line}) for toss in tosses]
    )
    post = net.query({toss: int(k < heads) for k, toss in enumerate(tosses)})
    exact = stats.beta(heads + 1, tails + 1)
    assert post.log_evidence == pytest.approx(special.betaln(heads + 1, tails + 1), rel=1e-10)
    assert_allclose(
        post["bias"].logpdf([1e-6, 0.5, 0.999]), exact.logpdf([1e-6, 0.5, 0.999]), rtol=1e-9
    )
    assert post["bias"].sf(0.85) == pytest.approx(exact.sf(0.85), rel=1e-8)


def test_tiny_units_do_not_underflow():
    bias, line = kw.Continuous("bias", (0, 1e-200)), kw.Basis([0, 1e-200], order=2)
    tosses = [kw.Discrete(f"toss{k}", 2) for k in range(600)]
    net = kw.BayesianNetwork(
        [kw.Conditional(bias, table=[0.5, 0.5], bases={"bias": line})]
        + [kw.Conditional(toss, [bias], np.eye(2), {"bias": line}) for toss in tosses]
    )
    post = net.query({toss: k % 2 for k, toss in enumerate(tosses)})
    assert post.log_evidence == pytest.approx(2 * math.lgamma(301) - math.lgamma(602), rel=1e-10)


@settings(max_examples=20)
@given(seeds)
def test_steps_cut_among_threads_give_the_same_densities(seed):
    _, net, evidence = case(seed)
    whole = net.query(evidence).marginals()
    with patch("knotwork.inference.running._threads.LARGE_STEP", 8):
        cut = kw.BayesianNetwork(net.conditionals).query(evidence).marginals()
    for name, found in cut.items():
        field = "weights" if isinstance(found, kw.Density) else "probabilities"
        assert_allclose(getattr(found, field), getattr(whole[name], field), rtol=1e-12)
