import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import knotwork as kw
from tests.learning.examples import collider, mixed, with_a_gap_in_every_row


def test_states_and_arcs_are_kept():
    net = collider()
    table = net.sample(300, seed=0).astype(str).query("e != 'middle'").assign(extra=1)
    fitted = net.fit(table)
    assert dict(fitted.variables) == dict(net.variables)
    assert fitted.arcs == net.arcs
    assert 0 < fitted.query()["e"]["middle"] < 0.02
    with pytest.raises(kw.KnotworkError, match="'top'"):
        net.fit(table.assign(e="top"))


def test_em_reaches_the_maximum_that_a_general_optimiser_finds():
    a, b = kw.Discrete("a", 2), kw.Discrete("b", 3)
    net = kw.BayesianNetwork(
        [kw.Conditional(a, table=[1, 0]), kw.Conditional(b, [a], [[1, 0, 0], [0, 1, 0]])]
    )
    both, only_a, only_b = np.array([[9, 3, 1], [2, 4, 8]]), np.array([30, 5]), np.array([4, 20, 6])

    def loss(logits):
        joint = special.softmax(logits).reshape(2, 3)
        parts = (both, joint), (only_a, joint.sum(axis=1)), (only_b, joint.sum(axis=0))
        return -sum((counts * np.log(chances)).sum() for counts, chances in parts)

    rows = [(i, j, n) for (i, j), n in np.ndenumerate(both)]
    rows += [(i, None, n) for i, n in enumerate(only_a)]
    rows += [(None, j, n) for j, n in enumerate(only_b)]
    fitted = net.fit(
        pd.DataFrame(rows, columns=["a", "b", "n"]), weights="n", smoothing=0, tolerance=1e-10
    )
    expected = special.softmax(optimize.minimize(loss, np.zeros(6), tol=1e-10).x).reshape(2, 3)
    np.testing.assert_allclose(fitted.query().joint("a", "b").values, expected, atol=1e-5)


def test_no_row_is_dropped_when_every_row_has_a_gap():
    net = collider()
    fitted = net.fit(with_a_gap_in_every_row(net.sample(20_000, seed=0)))
    for name, conditional in net.conditionals.items():
        np.testing.assert_allclose(fitted.conditionals[name].table, conditional.table, atol=0.025)


def test_discrete_cells_missing_at_random_leave_no_bias():
    net = collider()
    table = net.sample(20_000, seed=0)
    table.loc[(table.d == "yes") & (np.random.default_rng(0).random(20_000) < 0.8), "c"] = None
    truth = net.query()["c"]["yes"]
    assert net.fit(table).query()["c"]["yes"] == pytest.approx(truth, abs=0.015)
    assert net.fit(table.dropna()).query()["c"]["yes"] < truth - 0.15


@pytest.mark.parametrize("arc", [("x", "y"), ("y", "x")])
def test_continuous_cells_missing_at_random_leave_no_bias(arc):
    table = mixed(3000)[["x", "y"]]
    truth = table.y.mean()
    table.loc[(table.x > 1) & (np.random.default_rng(1).random(3000) < 0.8), "y"] = np.nan
    assert kw.learn(table, arcs=[arc]).query()["y"].mean() == pytest.approx(truth, abs=0.05)
    assert table.y.mean() < truth - 0.6


def latent_classes(rows):
    kind = kw.Discrete("kind", ["common", "rare"])
    signs = [kw.Conditional(kw.Discrete(name, 2), [kind], rows) for name in "abcd"]
    barren = kw.Conditional(kw.Discrete("unseen", 2), [kind], [[0.25, 0.75], [1, 0]])
    return kw.BayesianNetwork([kw.Conditional(kind, table=[0.7, 0.3]), *signs, barren])


def test_a_latent_variable_keeps_the_meaning_of_its_states():
    table = latent_classes([[0.9, 0.1], [0.2, 0.8]]).sample(5000, seed=0)[list("abcd")]
    fitted = latent_classes([[0.6, 0.4], [0.4, 0.6]]).fit(table).conditionals
    np.testing.assert_allclose(fitted["kind"].table, [0.7, 0.3], atol=0.03)
    np.testing.assert_allclose(fitted["a"].table, [[0.9, 0.1], [0.2, 0.8]], atol=0.03)
    np.testing.assert_allclose(fitted["unseen"].table, [[0.25, 0.75], [1, 0]], atol=1e-5)


def test_a_latent_variable_is_found_from_tables_that_say_nothing():
    truth = latent_classes([[0.9, 0.1], [0.2, 0.8]])
    table = truth.sample(5000, seed=0)[list("abcd")]
    fitted = latent_classes(np.full((2, 2), 0.5)).fit(table)
    assert fitted.log_likelihood(table).sum() > truth.log_likelihood(table).sum()


def test_a_latent_class_of_continuous_columns_is_found():
    random = np.random.default_rng(0)
    hidden = random.random(1000) < 0.3
    table = {name: 2.5 * hidden + random.normal(size=1000) for name in "xyz"}
    kind, basis = (
        kw.Discrete("kind", 2),
        kw.Basis(np.linspace(-2, 4, 7)),
    )  # Some values lie outside.
    flat = np.full((2, len(basis)), 1 / len(basis))
    signs = [kw.Conditional(kw.Continuous(name), [kind], flat, {name: basis}) for name in "xyz"]
    fitted = kw.BayesianNetwork([kw.Conditional(kind, table=[0.5, 0.5]), *signs]).fit(table)
    agreement = (fitted.predict(table, ["kind"])["kind"].probabilities.argmax(1) == hidden).mean()
    assert max(agreement, 1 - agreement) > 0.96


def test_a_latent_continuous_variable_carries_the_dependence_of_its_children():
    table = mixed(600)[["group", "x", "y"]]
    net = kw.learn(table, arcs=[("group", "x"), ("x", "y")])
    fitted = net.fit(table.drop(columns="x"))
    expected = table.y[table.group == "v"].mean()
    assert fitted.query({"group": "v"})["y"].mean() == pytest.approx(expected, abs=0.15)


def test_knots_follow_the_new_table():
    table = mixed(500)[["x", "y"]]
    fitted = kw.learn(table).fit(table + 100)
    assert fitted.query()["y"].mean() == pytest.approx(table.y.mean() + 100, abs=0.1)


@pytest.mark.parametrize("options", [{"max_iterations": 0}, {"tolerance": -1}, {"knots": {"z": 3}}])
def test_bad_options_are_refused(options):
    with pytest.raises(kw.KnotworkError):
        collider().fit({"a": ["no"]}, **options)
