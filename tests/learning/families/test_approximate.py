"""Conditionals from formulas, with distances measured on the formula's own quantiles."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import knotwork as kw

approximate = kw.Conditional.approximate
REAL, POSITIVE = kw.Continuous("y"), kw.Continuous("cost", (0, math.inf))
DOSE, SWITCH = kw.Continuous("dose", (0, 10)), kw.Discrete("on", ["no", "yes"])


def distance(density, truth):
    x = truth.ppf((np.arange(20_000) + 0.5) / 20_000)
    return np.maximum(1 - density.pdf(x) / truth.pdf(x), 0).mean()


@pytest.mark.parametrize("tolerance", [1e-2, 1e-4])
@pytest.mark.parametrize(
    ("child", "truth"),
    [
        (REAL, stats.norm(1e6, 2)),
        (REAL, stats.cauchy()),
        (REAL, stats.laplace()),
        (POSITIVE, stats.lognorm(2)),
        (POSITIVE, stats.gamma(0.7)),
        (DOSE, stats.uniform(1, 3)),
    ],
)
def test_a_root_is_within_the_tolerance(child, truth, tolerance):
    fitted = approximate(child, distribution=lambda: truth, tolerance=tolerance)
    assert distance(fitted.at(), truth) < tolerance


def test_it_holds_at_any_value_of_the_parents():
    def formula(on, dose):  # Not in the order of `given`: the names decide.
        return stats.lognorm(0.4, scale=np.exp(0.2 * dose + (on == "yes")))

    fitted = approximate(POSITIVE, [DOSE, SWITCH], distribution=formula)
    for dose in np.linspace(0, 10, 14):
        for on in SWITCH.states:
            assert distance(fitted.at({"dose": dose, "on": on}), formula(on, dose)) < 1e-3


@pytest.mark.parametrize("parent", [DOSE, POSITIVE, REAL])
@pytest.mark.parametrize(
    "form",
    [
        lambda p: [1 - p, p],
        lambda p: np.array([1 - p, p]),
        lambda p: np.stack([1 - p, p], axis=-1),
        lambda p: {"yes": p, "no": 1 - p},
    ],
)
def test_a_discrete_child(parent, form):
    fitted = approximate(SWITCH, [parent], distribution=lambda v: form(special.expit(2 * v - 9)))
    x = np.clip(np.linspace(-30, 30, 999), *parent.bounds)
    found = fitted.at({parent.name: x}).probabilities[:, 1]
    np.testing.assert_allclose(found, special.expit(2 * x - 9), atol=1e-3)


def test_a_discrete_family_is_exact():
    heads = kw.Discrete("heads", 3)
    fitted = approximate(heads, [kw.Discrete("k", 3)], distribution=lambda k: stats.binom(2, k / 4))
    np.testing.assert_allclose(fitted.table, np.array([[16, 0, 0], [9, 6, 1], [4, 8, 4]]) / 16)


def test_it_says_what_it_reached_and_why():
    with pytest.warns(UserWarning, match=r"within 0\.\d+ .* dose=3\.3: the formula jumps"):
        approximate(SWITCH, [DOSE], distribution=lambda dose: [dose < 3.3, dose >= 3.3])
    with pytest.warns(UserWarning, match="would pass most_cells=500"):
        approximate(REAL, [DOSE], distribution=lambda dose: stats.norm(dose, 0.1), most_cells=500)
    with pytest.warns(UserWarning, match="0.5 of its mass outside"):
        half = approximate(POSITIVE, distribution=lambda: stats.norm())
    assert distance(half.at(), stats.halfnorm()) < 1e-3


@pytest.mark.parametrize(
    ("child", "given", "formula", "message"),
    [
        (REAL, [POSITIVE], lambda cost: stats.norm(cost), "'cost' is unbounded"),
        (SWITCH, [REAL], lambda y: [np.sin(y) ** 2, np.cos(y) ** 2], "'y' is unbounded"),
        (REAL, [DOSE], lambda dose: stats.norm(0, dose), "invalid parameters at dose=0"),
        (REAL, [DOSE], lambda dose: dose, "must return a continuous"),
        (REAL, [DOSE], lambda dose: stats.poisson(dose), "must return a continuous"),
        (REAL, [DOSE], lambda: stats.norm(), "one argument for each parent"),
        (REAL, [], 3, "must be a function"),
        (REAL, ["dose"], lambda dose: stats.norm(), "needs variables"),
        (SWITCH, [DOSE], lambda dose: dose / 10, "one probability"),
        (SWITCH, [DOSE], lambda dose: [dose, dose], "sum to 1 at dose=0"),
    ],
)
def test_bad_formulas_are_named(child, given, formula, message):
    with pytest.raises(kw.KnotworkError, match=message):
        approximate(child, given, distribution=formula)


def test_the_risk_model_agrees_with_simulation():
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "risk_model.py"))
    for exact, simulated, error in example["answers"](500_000).values():
        assert exact == pytest.approx(simulated, abs=4 * error)
