"""Scores and M steps on encoded columns."""

import pickle

import numpy as np
import pytest
from scipy import stats

import knotwork as kw
from knotwork.learning.families import Axis, Options, Sample, smoothed
from knotwork.tables import encode, infer_variables
from tests.learning.families.test_conditional import rows


def sample_of(table):
    variables = infer_variables(table).variables
    columns = encode(table, variables.values()).columns
    return Sample({n: Axis(v, columns[n], Options()) for n, v in variables.items()}, columns)


@pytest.fixture(scope="module")
def sample():
    return sample_of(rows(1000, 0)[0])


@pytest.mark.parametrize(
    ("child", "parents"),
    [
        ("sum", ["x", "z"]),
        ("wide", ["x", "z"]),
        ("forked", ["x"]),
        ("yes", ["x", "z"]),
        ("shifted", ["kind", "x"]),
    ],
)
def test_scores_rank_the_true_parents_first_and_are_honest(sample, child, parents):
    score = sample.score(child, parents)
    assert score > sample.score(child, parents[:-1]) + 10
    if child != "shifted":
        assert score > sample.score(child, [*parents, "kind"])
    fit = sample.fit(child, parents)
    held_out = fit.conditional.log_likelihood(rows(5000, 1)[0]).mean()
    assert fit.score / 1000 == pytest.approx(held_out, abs=0.08)
    assert held_out - 0.35 < score / 1000 < held_out + 0.08


def test_unrelated_parents_seldom_gain():
    for count in 30, 500:
        noise = np.random.default_rng(0).normal(size=(12, count))
        sample = sample_of({f"v{k}": np.exp(v) if k % 2 else v for k, v in enumerate(noise)})
        pairs = [(a, b) for a in sample.axes for b in sample.axes if a != b]
        assert np.mean([sample.score(a, [b]) > sample.score(a) for a, b in pairs]) < 0.08


def test_limits_hold_and_knots_nest(sample):
    fine = sample.fit("sum", ["x", "z"]).conditional
    small = sample.fit("sum", ["x", "z"], most_cells=500, most_intervals={"x": 3}).conditional
    assert small.table.size <= 500 < fine.table.size
    assert len(small.bases["x"].knots) == 4
    for name, basis in small.bases.items():
        assert set(basis.knots) < set(fine.bases[name].knots)
    kw.BayesianNetwork([small, sample.fit("x").conditional, sample.fit("z").conditional])


def test_the_m_step_keeps_the_quality_of_the_fit(sample):
    fits = [pickle.loads(pickle.dumps(sample.fit(*f))) for f in [("x",), ("forked", ["x"])]]
    net = kw.BayesianNetwork(fit.conditional for fit in fits)
    encoded, test = encode(rows(1000, 0)[0], net.variables.values()), rows(3000, 1)[0]
    before = net.log_likelihood(test).mean()
    for _ in range(10):
        counts, _ = net.engine.expected_counts(encoded)
        net = kw.BayesianNetwork(f.updated(counts[f.conditional.child.name]) for f in fits)
    assert net.log_likelihood(test).mean() > before - 0.03


def test_a_family_without_complete_rows_is_the_childs_own_density():
    table = rows(200, 0)[0][["x", "sum"]]
    table.loc[:99, "x"] = table.loc[100:, "sum"] = np.nan
    fitted = sample_of(table).fit("sum", ["x"]).conditional.table
    np.testing.assert_allclose(fitted, np.broadcast_to(fitted[0], fitted.shape))


def test_counts_are_shrunk_as_far_as_the_rows_are_alike():
    rng = np.random.default_rng(0)
    alike = smoothed(rng.multinomial(10, [0.2, 0.8], 50).astype(float), Options())
    assert np.abs(alike[:, 0] - 0.2).mean() < 0.03  # The counts themselves are off by 0.1.
    assert 0.98 < smoothed(np.eye(8) * 20, Options())[0, 0] < 1
    given = smoothed(np.array([[3.0, 0.0], [0.0, 3.0]]), Options(smoothing=2))
    np.testing.assert_allclose(given, [[0.8, 0.2], [0.2, 0.8]])


def test_a_broad_child_gets_a_small_table_and_a_sharp_one_more_knots():
    x, z, noise = np.random.default_rng(0).normal(size=(3, 1000))
    sample = sample_of({"x": x, "z": z, "broad": x + z + 2 * noise, "sharp": x + noise / 30})
    broad, sharp = sample.fit("broad", ["x", "z"]), sample.fit("sharp", ["x"])
    assert broad.conditional.table.size < 6000
    assert len(sharp.conditional.bases["sharp"].knots) > 1.5 * sample.axes["sharp"].usual
    assert sharp.score / 1000 > stats.norm(0, 1 / 30).logpdf(noise / 30).mean() - 0.45


@pytest.mark.parametrize("steps", [0, 3])
def test_fine_corrections_leave_the_marginal_smooth(steps):
    """The child's mean zigzags with its parent, and its marginal is exactly normal."""
    x, noise = np.random.default_rng(0).normal(size=(2, 4000))
    zigzag = stats.norm.ppf(np.abs(2 * (6 * stats.norm.cdf(x) % 1) - 1))
    table = {"x": x, "y": 0.8 * zigzag + 0.6 * noise}
    fits = [sample_of(table).fit(*family) for family in [("x",), ("y", ["x"])]]
    net = kw.BayesianNetwork(fit.conditional for fit in fits)
    for _ in range(steps):
        counts, _ = net.engine.expected_counts(encode(table, net.variables.values()))
        net = kw.BayesianNetwork(f.updated(counts[f.conditional.child.name]) for f in fits)
    heights = net.query()["y"].pdf(np.linspace(-2.5, 2.5, 200))
    assert np.count_nonzero(np.diff(np.sign(np.diff(heights)))) == 1
    np.testing.assert_allclose(heights, stats.norm.pdf(np.linspace(-2.5, 2.5, 200)), atol=0.015)


def test_gaps_that_depend_on_the_child_do_not_pull_it_toward_its_own_density():
    x, y = np.random.default_rng(0).normal(size=(2, 3000))
    fitted = sample_of({"x": np.where(y > 0, x, np.nan), "y": y}).fit("y", ["x"]).conditional
    assert fitted.at({"x": 0.0}).cdf(0.0) < 0.03
