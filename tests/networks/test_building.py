import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import knotwork as kw

rain, hose = kw.Discrete("rain", ["no", "yes"]), kw.Discrete("hose", ["off", "on"])
wet, dose = kw.Discrete("wet", ["no", "yes"]), kw.Continuous("dose", (0, 10))
line = kw.Basis([0, 10], order=2)


@pytest.fixture
def garden():
    return kw.BayesianNetwork(
        [
            kw.Conditional.noisy_or(wet, {rain: 0.8, hose: 0.5}, leak=0.1),
            kw.Conditional(hose, [rain], {"yes": [0.9, 0.1], "no": [0.4, 0.6]}),
            kw.Conditional(rain, table=[0.7, 0.3]),
            kw.Conditional(dose, [rain], np.eye(2), {dose: line}),
        ]
    )


def test_a_network_keeps_its_order_and_pickles(garden):
    garden.query()
    for net in (garden, pickle.loads(pickle.dumps(garden))):
        assert list(net.variables) == list(net.graph) == ["wet", "hose", "rain", "dose"]
        assert set(net.arcs) == set(net.graph.edges) > {("rain", "wet"), ("hose", "wet")}
        assert net.query()["hose"]["on"] == pytest.approx(0.7 * 0.6 + 0.3 * 0.1)


def test_doing_is_not_seeing(garden):
    assert garden.query({"hose": "on"})["rain"]["yes"] == pytest.approx(0.03 / 0.45)
    forced = garden.do({"hose": "on"})
    assert ("rain", "hose") not in forced.arcs
    assert forced.query()["rain"]["yes"] == pytest.approx(0.3)
    assert forced.query()["wet"]["no"] == pytest.approx(0.9 * 0.5 * (0.7 + 0.3 * 0.2))
    assert (garden.do({"dose": 2.5}).sample(3)["dose"] == 2.5).all()


def test_replace_leaves_the_original(garden):
    dry = garden.replace(kw.Conditional(rain, table=[1, 0]))
    assert (dry.query()["rain"]["yes"], garden.query()["rain"]["yes"]) == (0, pytest.approx(0.3))


def test_missing_values_are_unobserved(garden):
    post = garden.query({"rain": None, "dose": math.nan, wet: np.nan})
    assert len(post.marginals()) == 4
    assert post.log_evidence == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize(
    "evidence, message",
    [
        ({"rian": "no"}, "no variable named 'rian'. Did you mean 'rain'"),
        ({"rain": "Yes"}, "states are 'no', 'yes'. Did you mean 'yes'"),
        ({"rain": 1}, "1 is not a state"),
        ({"rain": ["no"]}, "OneOf"),
        ({"rain": kw.Interval(0, 1)}, "cannot take"),
        ({"rain": kw.Likelihood({"no": 1})}, "no weight for 'yes'"),
        ({"rain": kw.Likelihood({"no": 0, "yes": 0})}, "impossible"),
        ({"dose": 11}, "11.0 is outside the bounds of 'dose', 0 to 10"),
        ({"dose": -1}, "to lift that"),
        ({"dose": math.inf}, "not a finite number"),
        ({"dose": "high"}, "not a finite number"),
        ({"dose": (1, 2)}, "a number or an Interval"),
        ({"dose": kw.Interval(2, 2)}, "no width"),
        ({"dose": kw.Interval(11, 12)}, "outside the bounds"),
        ({"dose": 0, "rain": "yes"}, "impossible"),
        ("rain", "Evidence is a mapping"),
    ],
)
def test_bad_evidence_gets_one_clear_line(garden, evidence, message):
    with pytest.raises(kw.KnotworkError, match=message) as caught:
        garden.query(evidence)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "change, message",
    [
        (kw.Conditional(rain, [wet], np.eye(2)), "cycle: .*'rain' -> 'wet'"),
        (kw.Conditional(rain, [kw.Discrete("cloud", 2)], np.eye(2)), "'cloud' is a parent"),
        (kw.Conditional(kw.Discrete("rain", 2), table=[1, 0]), "Two different variables"),
        (kw.Conditional(wet, [dose], np.eye(2), {dose: kw.Basis([0, 5], 2)}), "same outer knots"),
    ],
)
def test_a_broken_network_is_refused(garden, change, message):
    with pytest.raises(kw.KnotworkError, match=message):
        garden.replace(change)


def test_rounded_rows_are_normalised():
    assert_allclose(kw.Conditional(rain, table=[0.33, 0.66]).table, [1 / 3, 2 / 3])


@pytest.mark.parametrize(
    "table, message",
    [
        ([[0.5, 0.5], [0.5, 0.48]], "row of 'wet' for rain='yes' sums to 0.98"),
        ([[1.1, -0.1], [0.5, 0.5]], "row of 'wet' for rain='no' has a negative"),
        ([[1, 0], [math.nan, 1]], "rain='yes' has a negative or NaN"),
        ([0.5, 0.5], r"shaped \(2, 2\), not \(2,\)"),
        ({"no": [1, 0]}, "rain='yes' is missing"),
        ({"no": [1, 0], "maybe": [1, 0]}, "'maybe' is not a state of 'rain'"),
    ],
)
def test_a_bad_table_is_refused_with_its_row(table, message):
    with pytest.raises(kw.KnotworkError, match=message):
        kw.Conditional(wet, [rain], table)


def test_noisy_or_finds_the_present_state_wherever_it_is():
    flu, fever = kw.Discrete("flu", ["yes", "no"]), kw.Discrete("fever", [True, False])
    table = kw.Conditional.noisy_or(fever, {flu: 0.8}, leak=0.5).table
    assert_allclose(table, [[0.9, 0.1], [0.5, 0.5]])
