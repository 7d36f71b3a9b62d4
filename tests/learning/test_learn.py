import os
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import knotwork as kw
from knotwork.learning import _parameters, arc_confidence, report
from knotwork.learning.search import _counts, _splines
from tests.learning.examples import assert_same, collider, mixed, pairs, with_a_gap_in_every_row


def test_given_arcs_are_kept_exactly_and_counted():
    table = collider().sample(500, seed=0)
    net = kw.learn(table, arcs=[("e", "a"), ("b", "a")], smoothing=0)
    assert net.arcs == (("e", "a"), ("b", "a"))
    expected = pd.crosstab([table["e"], table["b"]], table["a"], normalize="index")
    np.testing.assert_allclose(net.conditionals["a"].table.reshape(6, 2), expected)
    assert kw.learn(table, arcs=[]).arcs == ()


def test_an_unseen_combination_stays_possible():
    table = {"a": ["no", "yes"] * 200, "b": ["no", "yes"] * 200}
    assert np.isfinite(kw.learn(table).query({"a": "no", "b": "yes"}).log_evidence)


def test_the_density_is_near_the_truth():
    train, test = mixed(2000)[["x", "y"]], mixed(2000, seed=1)
    truth = np.log(stats.norm.pdf(test.x) / 2 + stats.norm.pdf(test.x, 2) / 2)
    truth += stats.norm.logpdf(test.y, test.x, 0.5)
    assert 0 < truth.mean() - kw.learn(train).log_likelihood(test).mean() < 0.06


def test_useless_columns_are_reported_and_may_be_named_in_constraints():
    table = mixed(60)[["group", "high"]].assign(id=range(60), site="A", note=None)
    with pytest.warns(UserWarning, match=r"'id' \(identifier\), 'site' \(constant\), 'note' \(emp"):
        net = kw.learn(table, forbid=[("id", "group")], tiers=[["site"], ["high"]])
    assert list(net.variables) == ["group", "high"]
    assert kw.learn(table[["site", "high"]], arcs=[("site", "high")]).arcs == (("site", "high"),)
    with pytest.raises(kw.KnotworkError, match=r"'id', which was left out \(identifier\)"):
        kw.learn(table, require=[("id", "high")])


@pytest.mark.parametrize(
    ("table", "message"), [({"a": []}, "no rows"), ({"a": [1, 1]}, r"no column .*'a' \(constant\)")]
)
def test_a_table_with_nothing_to_learn_is_refused(table, message):
    with pytest.raises(kw.KnotworkError, match=message):
        kw.learn(table)


@pytest.mark.parametrize("option", ["arcs", "require"])
def test_a_family_too_large_to_hold_is_refused_by_name(option):
    table = pd.DataFrame(np.random.default_rng(0).integers(10, size=(200, 15))).add_prefix("x")
    with pytest.raises(kw.TooLargeError, match="conditional of 'x0'"):
        kw.learn(table, **{option: [(name, "x0") for name in table.columns[1:]]})


@pytest.mark.parametrize("gaps", [False, True])
def test_weights_count_rows(gaps):
    table = collider().sample(4000, seed=0)
    table = with_a_gap_in_every_row(table) if gaps else table
    counted = table.value_counts(dropna=False).reset_index()
    net, expected = kw.learn(counted, weights="count", smoothing=1), kw.learn(table, smoothing=1)
    assert net.arcs == expected.arcs
    for name, conditional in net.conditionals.items():
        np.testing.assert_allclose(conditional.table, expected.conditionals[name].table, atol=1e-3)


def test_arcs_are_found_when_every_row_has_a_gap():
    net = collider()
    assert set(kw.learn(with_a_gap_in_every_row(net.sample(5000, seed=0))).arcs) == set(net.arcs)


def test_a_mixed_table_with_a_gap_in_every_row_loses_little():
    table, test = mixed(1000), mixed(2000, seed=1)
    net = kw.learn(with_a_gap_in_every_row(table), discrete=["high"])
    assert pairs(net.arcs) >= pairs([("group", "x"), ("x", "y"), ("y", "high")])
    assert net.log_likelihood(test).mean() > kw.learn(table).log_likelihood(test).mean() - 0.06


def test_threads_do_not_change_the_network(monkeypatch):
    for module in _parameters, _counts, _splines:
        monkeypatch.setattr(module, "WORTH_THREADS", 0.0)
    for table in (mixed(300), with_a_gap_in_every_row(collider().sample(500, seed=0))):
        assert_same(kw.learn(table, n_jobs=1), kw.learn(table, n_jobs=3))


def test_the_hash_seed_does_not_change_the_network():
    program = (
        "import knotwork as kw; from tests.learning.examples import *\n"
        "net = kw.learn(with_a_gap_in_every_row(mixed(150)), tiers=[{'x', 'y'}, {'high'}])\n"
        "print(net.arcs, [c.table.var().hex() for c in net.conditionals.values()])"
    )
    path = os.pathsep.join(sys.path)
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program],
            env=os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": path},
        )
        for seed in "12"
    )
    assert b"'x'" in first
    assert first == second


def test_dask_serves_scores_and_bootstrap_runs():
    distributed = pytest.importorskip("distributed")
    table, discrete = mixed(200)[["x", "y"]], collider().sample(500, seed=0)
    with (
        distributed.Client(
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            n_workers=1,
            threads_per_worker=2,
        ) as client,
        joblib.parallel_config(backend="dask"),
    ):
        net = kw.learn(table)
        confidence = arc_confidence(discrete, runs=4)
        assert client.cluster.scheduler.n_tasks > 0
    assert_same(net, kw.learn(table, n_jobs=1))
    pd.testing.assert_frame_equal(confidence, arc_confidence(discrete, runs=4, n_jobs=1))


def test_the_bootstrap_tells_sure_arcs_and_directions_from_others():
    net, random = collider(), np.random.default_rng(0)
    table = net.sample(4000, seed=0).assign(p=random.integers(2, size=4000))
    table["q"] = table["p"] ^ (random.random(4000) < 0.2)
    found = arc_confidence(table, runs=30).set_index(["from", "to"])
    assert (found.loc[list(net.arcs)] >= 0.9).all(axis=None)
    (either_way,) = found.drop(list(net.arcs)).query("confidence > 0.3").itertuples()
    assert set(either_way.Index) == {"p", "q"}
    assert 0.5 <= either_way.direction < 0.8


def test_the_bootstrap_keeps_the_constraints():
    table = collider().sample(500, seed=0)
    found = arc_confidence(table, runs=10, require=[("e", "a")], forbid=[("c", "d"), ("d", "c")])
    assert found.set_index(["from", "to"]).loc["e", "a"].tolist() == [1, 1]
    assert frozenset("cd") not in pairs(found[["from", "to"]].values)


def test_the_report_tests_on_held_out_rows():
    table = mixed(1500).drop(columns="noise").assign(site="<A>")
    table["ties"] = np.random.default_rng(0).exponential(size=1500).clip(1).round(2)
    result = report(table)
    assert_same(result.network, kw.learn(table.drop(columns="site")))
    assert (result.rows, result.held_out_rows, result.skipped) == (1500, 300, {"site": "constant"})
    assert result.log_likelihood > result.baseline_log_likelihood + 1
    columns = result.columns
    np.testing.assert_allclose(columns["actual"], columns["claimed"], atol=result.margin)
    assert result.margin == pytest.approx(2 * stats.binom(300, 0.5).std() / 300)
    assert columns.loc["high", "actual"] > columns.loc["high", "baseline actual"] + 0.2
    for part in ("'site' (constant)", "discrete, 2 states", "-> ", f"{result.log_likelihood:.3f}"):
        assert part in str(result)


def test_the_report_is_not_fooled_by_a_network_that_memorises():
    table = pd.DataFrame(np.random.default_rng(0).integers(5, size=(400, 4)), columns=list("abcd"))
    result = report(table, arcs=[("a", "d"), ("b", "d"), ("c", "d")], smoothing=0.1)
    assert result.log_likelihood < result.baseline_log_likelihood
    assert result.columns.loc["d", "actual"] < result.columns.loc["d", "claimed"] - 0.2


def test_the_report_says_when_there_are_too_few_rows_and_escapes_names():
    result = report({"<b>": ["u", "v", "u"]})
    assert "too few rows" in str(result)
    assert "<b>" not in result._repr_html_()


def test_a_column_with_two_values_survives_resampling():
    table = mixed(60)[["x"]].assign(rare=[1.5, 2.5] + [None] * 58)
    assert report(table, continuous="rare", held_out=0.8).held_out_rows > 40
    assert len(arc_confidence(table, continuous="rare", runs=6)) <= 1


@pytest.mark.parametrize("scale", [1 / 3000, 1e19])
def test_the_scale_of_relative_weights_does_not_matter(scale):
    table = collider().sample(3000, seed=0)
    net = kw.learn(table, weights=np.full(3000, scale), smoothing=0)
    assert pairs(net.arcs) == pairs(kw.learn(table).arcs) >= pairs(collider().arcs)
