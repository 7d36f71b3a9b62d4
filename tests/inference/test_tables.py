from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import knotwork as kw
from knotwork.inference import IgnoredCells
from knotwork.tables import encode
from tests.references import (
    brute_force,
    mass_over,
    quadrature,
    random_evidence,
    random_hybrid,
    random_markov,
    random_network,
)

seeds = st.integers(0, 2**32 - 1)
makers = st.sampled_from([random_network, random_markov, random_hybrid])


def with_gaps(net, rows, seed, share=0.4):
    table = net.sample(rows, seed=seed).astype(float)
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


@pytest.fixture
def lamp():
    switch, light = kw.Discrete("switch", ["off", "on"]), kw.Discrete("light", ["dark", "lit"])
    hour = kw.Continuous("hour", (0, 24))
    return kw.BayesianNetwork(
        [
            kw.Conditional(switch, table=[0.6, 0.4]),
            kw.Conditional(light, [switch], [[1, 0], [0.1, 0.9]]),
            kw.Conditional(hour, table=[0.2, 0.8], bases={"hour": kw.Basis([0, 24], 2)}),
        ]
    )


@settings(max_examples=60)
@given(seeds, makers, st.sampled_from([1, 12, 400]))
def test_each_row_equals_its_single_query(seed, make, rows):
    net = make(np.random.default_rng(seed))
    table = with_gaps(net, rows, seed).drop(columns=["v0", "v1"] if seed % 2 else [])
    found, logs = net.predict(table, ["v0", "v1", "v3"]), net.log_likelihood(table)
    total = net.query().log_evidence
    for row, cells in list(enumerate(table.to_dict("records")))[-12:]:
        assert logs[row] == pytest.approx(net.query(cells).log_evidence - total, abs=1e-11)
        for name, batch in found.items():
            single = net.query(cells | {name: None})[name]
            if isinstance(single, kw.Categorical):
                assert_allclose(batch.probabilities[row], single.probabilities, rtol=1e-10)
            else:
                assert batch.mean()[row] == pytest.approx(single.mean(), abs=1e-10)
                assert batch.logpdf(1.3)[row] == pytest.approx(single.logpdf(1.3), abs=1e-10)


@settings(max_examples=30)
@given(seeds, makers, st.sampled_from(["point", "draw"]))
def test_impute_fills_the_gaps_and_nothing_else(seed, make, method):
    net = make(np.random.default_rng(seed))
    table = with_gaps(net, 300, seed).assign(note="kept").set_axis(range(900, 600, -1))
    filled = net.impute(table, method)
    pd.testing.assert_frame_equal(filled.mask(table.isna()), table, check_dtype=False)
    assert filled.notna().all(axis=None)
    if method == "draw":
        assert np.isfinite(net.log_likelihood(filled)).all()
        return
    for index, cells in table.drop(columns="note").head(5).iterrows():
        for name, found in net.query(cells.to_dict()).marginals().items():
            if isinstance(found, kw.Density):
                assert filled.loc[index, name] == pytest.approx(found.mean(), abs=1e-10)
            else:
                assert found[filled.loc[index, name]] == pytest.approx(max(found.probabilities))


@settings(max_examples=10)
@given(seeds, makers)
def test_imputing_a_few_rows_at_a_time_fills_the_same_cells(seed, make):
    net = make(np.random.default_rng(seed))
    table = with_gaps(net, 200, seed)
    whole = net.impute(table)
    with patch("knotwork.inference.frames._BELIEFS", 300):
        pd.testing.assert_frame_equal(net.impute(table), whole)


@settings(max_examples=40)
@given(seeds, st.sampled_from([random_network, random_markov]), st.booleans())
def test_draws_follow_the_joint_posterior(seed, make, by_imputing):
    rng = np.random.default_rng(seed)
    net = make(rng, count=5)
    evidence = random_evidence(rng, net)
    if by_imputing:
        evidence = {name: state for name, state in evidence.items() if isinstance(state, int)}
    joint = brute_force(net, evidence)
    if joint.sum() == 0:
        with pytest.raises(kw.ImpossibleEvidenceError):
            net.sample(3, evidence)
        return
    if by_imputing:
        gaps = {name: np.full(5000, evidence.get(name, np.nan)) for name in net.variables}
        rows = net.impute(gaps, "draw", seed)
    else:
        rows = net.sample(5000, evidence, seed)
    counts = np.zeros(joint.shape)
    np.add.at(counts, tuple(rows.to_numpy(dtype=int).T), 1)
    assert not counts[joint == 0].any()
    assert_allclose(counts / 5000, joint / joint.sum(), atol=0.03)


@settings(max_examples=20)
@given(seeds)
def test_expected_counts_are_the_likelihoods_derivative(seed):
    rng = np.random.default_rng(seed)
    net = random_hybrid(rng, count=3)
    table, weights = with_gaps(net, 6, seed).assign(v2=net.sample(6)["v2"]), rng.random(6)
    counts, logs = net.engine.expected_counts(encode(table, net.variables.values()), weights)

    def log_likelihoods(net):
        rows = [row.dropna().to_dict() for _, row in table.iterrows()]
        return np.log([mass_over(net, quadrature(net, row)[1]) for row in rows])

    assert_allclose(logs, log_likelihoods(net), atol=1e-10)
    for name, old in net.conditionals.items():
        change = 1e-6 * rng.normal(size=old.table.shape)
        change -= (change * old.table).sum(axis=-1, keepdims=True)
        new = kw.Conditional(old.child, old.given, old.table * (1 + change), old.bases)
        gain = weights @ (log_likelihoods(net.replace(new)) - logs)
        assert (counts[name] * change).sum() == pytest.approx(gain, abs=1e-10)


def test_no_result_depends_on_the_threads(lamp):
    one, two = (lamp.sample(200_000, {"light": "dark"}, seed=3, n_jobs=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)
    streamed = pd.concat(lamp.sample_chunks(200_000, {"light": "dark"}, 3), ignore_index=True)
    pd.testing.assert_frame_equal(one, streamed)
    gaps = one.mask(np.random.default_rng(0).random(one.shape) < 0.3)
    assert_array_equal(*(lamp.log_likelihood(gaps, n_jobs=n) for n in (1, 2)))
    pd.testing.assert_frame_equal(*(lamp.impute(gaps, "draw", n_jobs=n) for n in (1, 2)))


@pytest.mark.parametrize("evidence", [None, {"light": "lit", "hour": kw.Interval(1, 2)}])
def test_no_rows(lamp, evidence):
    empty = lamp.sample(0, evidence)
    assert empty.shape == (0, 3)
    assert lamp.predict(empty, ["switch", "hour"])["switch"].probabilities.shape == (0, 2)
    assert lamp.log_likelihood(empty).shape == (0,)
    assert lamp.impute(empty).shape == lamp.impute(empty, "draw").shape == (0, 3)


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_every_kind_of_table(lamp, kind):
    table = kind({"light": ["lit", None, "dark"], "extra": [1, 2, 3]})
    assert_allclose(lamp.predict(table, "switch")["switch"]["on"], [1, 0.4, 0.04 / 0.64])


def test_an_impossible_row_is_named_even_far_from_the_target(lamp):
    table = pd.DataFrame({"switch": ["on", "off"], "light": "lit", "hour": 3.0}, index=["a", "b"])
    for ask in (lambda: lamp.predict(table, "hour"), lambda: lamp.impute(table, "draw")):
        with pytest.raises(
            kw.ImpossibleEvidenceError, match=r"'b'.*: switch='off', light='lit' has"
        ):
            ask()
    assert lamp.log_likelihood(table)[1] == -np.inf


def test_invalid_cells_are_refused_or_counted(lamp):
    table = {"switch": ["off", "broken", "on"], "light": ["lit", "lit", "dark"], "hour": [1, 2, 99]}
    with pytest.raises(kw.KnotworkError, match="'broken'"):
        lamp.predict(table, "hour")
    with pytest.warns(IgnoredCells) as caught:
        found = lamp.predict(table, ["hour", "light"], invalid="missing")
    assert (caught[0].message.counts, caught[0].message.rows) == ({"switch": 1, "hour": 1}, 1)
    assert_allclose(found["hour"].mean(), 0.2 * 8 + 0.8 * 16)


def test_a_lone_targets_own_column_is_not_even_checked(lamp):
    found = lamp.predict({"light": ["lit"], "switch": ["unheard of"]}, "switch")
    assert found["switch"]["on"] == [1]
    with pytest.raises(kw.KnotworkError, match="No column"):
        lamp.predict({"lamp": ["lit"]}, "switch")


def test_a_costly_batch_is_run_in_portions_with_the_same_answers(monkeypatch):
    net = random_hybrid(np.random.default_rng(1))
    table = with_gaps(net, 500, seed=1)
    whole = net.log_likelihood(table), net.impute(table, "draw")
    monkeypatch.setattr("knotwork.inference.running._threads.PART", 100)
    assert_array_equal(net.log_likelihood(table), whole[0])
    pd.testing.assert_frame_equal(net.impute(table, "draw"), whole[1])


def test_dask_frames_are_answered_lazily_by_worker_processes(lamp):
    frames, distributed = pytest.importorskip("dask.dataframe"), pytest.importorskip("distributed")
    table = lamp.sample(600).astype({"switch": str, "light": str})
    parts = frames.from_pandas(table, npartitions=3)
    lazy = lamp.predict(parts, ["switch", "hour"]), lamp.log_likelihood(parts)
    assert [answer.npartitions for answer in lazy] == [3, 3]
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster, distributed.Client(cluster):
        predicted, logs = (answer.compute() for answer in lazy)
    assert_allclose(logs, lamp.log_likelihood(table))
    assert_allclose(predicted["hour_mean"], lamp.predict(table, "hour")["hour"].mean())
    assert_array_equal(predicted.iloc[:, 0], lamp.predict(table, "switch")["switch"].mode())
