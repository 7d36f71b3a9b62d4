"""The paper's method, against a long run of plain EM on SciPy's splines."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline

import knotwork as kw


def splines(x, knots, order, scaled):
    padded = np.pad(np.linspace(x.min(), x.max(), knots), order - 1, mode="edge")
    design = BSpline.design_matrix(x, padded, order - 1).toarray()
    return design * order / (padded[order:] - padded[:-order]) if scaled else design


def maximum(parent, child, weights=None):
    """The highest mean log-likelihood of any table, by plain EM until duality proves it."""
    shares = np.full(len(child), 1 / len(child)) if weights is None else weights / weights.sum()
    theta = np.full((parent.shape[1], child.shape[1]), 1 / child.shape[1])
    while True:
        densities = ((parent @ theta) * child).sum(axis=1)
        slope = (parent.T * (shares / densities)) @ child
        if slope.max(axis=1).sum() - 1 < 5e-5:
            return shares @ np.log(densities)
        theta *= slope / (theta * slope).sum(axis=1, keepdims=True)


def greedy(score, axes):
    """Algorithm 1: the knots and the order of each axis, in one flat tuple."""
    sizes = (2, 2) * axes
    while True:
        larger = [tuple(s + (k == at) for k, s in enumerate(sizes)) for at in range(len(sizes))]
        best = max(larger, key=score)
        if score(best) <= score(sizes):
            return sizes
        sizes = best


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(3)
    x = rng.beta(2, 3, 400)
    y = rng.gamma(3, 1, 400) + 6 * x
    return pd.DataFrame({"x": x, "y": y, "big": y > 5, "kind": rng.choice(list("abc"), 400)})


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_fixed_knots_reach_the_maximum(table, order):
    weights = np.random.default_rng(0).uniform(0.1, 3, len(table))
    fitted = kw.fit_conditional(table, "y", "x", smoothing=0, knots=4, order=order, weights=weights)
    best = maximum(splines(table.x, 4, order, False), splines(table.y, 4, order, True), weights)
    assert best - 1e-3 < np.average(fitted.log_likelihood(table), weights=weights) < best + 5e-5
    assert fitted.bases["y"] == kw.Basis(np.linspace(table.y.min(), table.y.max(), 4), order)


def test_mixed_types_reach_the_maximum(table):
    fitted = kw.fit_conditional(table, "big", ["kind", "x"], smoothing=0, knots=3, order=2)
    kinds = pd.get_dummies(table.kind).to_numpy(float)
    parent = (kinds[:, :, None] * splines(table.x, 3, 2, False)[:, None]).reshape(len(table), -1)
    best = maximum(parent, pd.get_dummies(table.big).to_numpy(float))
    assert fitted.log_likelihood(table).mean() == pytest.approx(best, abs=1e-3)


def test_discrete_families_are_counted(table):
    fitted = kw.fit_conditional(table, "big", "kind", smoothing=0)
    np.testing.assert_allclose(fitted.table, pd.crosstab(table.kind, table.big, normalize="index"))


@pytest.mark.parametrize(("criterion", "price"), [("bic", np.log(400) / 2), ("aic", 1)])
def test_the_search_is_the_greedy_one(table, criterion, price):
    def score(sizes):
        parent, child = splines(table.x, *sizes[:2], False), splines(table.y, *sizes[2:], True)
        return 400 * maximum(parent, child) - price * parent.shape[1] * (child.shape[1] - 1)

    bases = kw.fit_conditional(table, "y", "x", smoothing=0, criterion=criterion).bases
    found = [size for name in "xy" for size in (len(bases[name].knots), bases[name].order)]
    assert tuple(found) == greedy(score, 2)


def test_the_joint_density_is_the_tensor_product_with_most_likelihood(table):
    joint = kw.fit_joint(table[["x", "y"]], smoothing=0, knots=3, order=3)
    product = splines(table.x, 3, 3, True)[:, :, None] * splines(table.y, 3, 3, True)[:, None]
    best = maximum(np.ones((len(table), 1)), product.reshape(len(table), -1))
    assert joint.logpdf(table).mean() == pytest.approx(best, abs=1e-3)
    assert [variable.name for variable in joint.variables] == ["x", "y"]


def test_the_support_is_the_data_or_the_given_bounds(table):
    assert kw.fit_density(table.x, smoothing=0).support() == (table.x.min(), table.x.max())
    assert kw.fit_density(table.x, smoothing=0, bounds=(0, 1)).support() == (0, 1)
    with pytest.raises(kw.KnotworkError, match="beyond its knots"):
        kw.fit_density(table.x, smoothing=0, knots=[0.2, 0.5, 1])


def test_values_a_rounding_error_apart_are_all_inside_the_knots():
    x = [0.1, 0.2, 0.3, 0.1 + 0.2]
    assert np.isfinite(kw.fit_density(x, smoothing=0).logpdf(x)).all()


def test_a_criterion_alone_keeps_tails_and_leaves_no_zero(table):
    fitted = kw.fit_conditional(table, "y", "x", criterion="bic")
    assert fitted.table.min() > 1e-9
    assert np.isfinite(fitted.log_likelihood({"x": [0.0, 9.0], "y": [1e4, 0.0]})).all()
