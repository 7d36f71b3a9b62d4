import pickle
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

import knotwork as kw
from knotwork.estimators._truncated import Truncated

BASIS = kw.Basis([-1, 0, 0.5, 2], order=3, tails=(0.7, 1.5))
WHOLE = kw.Conditional(
    kw.Continuous("x"), table=[0.1, 0.05, 0.4, 0.03, 0.07, 0.25, 0.1], bases={"x": BASIS}
).at()


@pytest.mark.parametrize("shift", [40.0, 2.5, 2.0, 1.7, 0.4, 0.0, -0.7, -3.0, -5.0])
def test_every_answer_matches_quadrature(shift):
    whole = WHOLE.moved(shift, 2.0)
    cut = pickle.loads(pickle.dumps(Truncated(whole, 0.0)))

    def integral(weight, end=np.inf):
        edges = np.unique(np.clip([0, *(shift + 2 * BASIS.knots), end], 0, end))
        parts = pairwise(edges)
        return sum(quad(lambda x: weight(x) * whole.pdf(x), *part)[0] for part in parts)

    kept = integral(lambda x: 1)
    mean = integral(lambda x: x) / kept
    assert cut.mean() == pytest.approx(mean)
    assert cut.var() == pytest.approx(integral(lambda x: (x - mean) ** 2) / kept)
    assert_allclose(cut.pdf([-1e-9, 0, 1.3]), [0, *whole.pdf([0, 1.3]) / kept])
    below = integral(lambda x: 1, 1.3) / kept
    assert_allclose([cut.cdf([-1, 1.3]), cut.sf([-1, 1.3])], [[0, below], [1, 1 - below]])
    assert_allclose([cut.ppf(below), cut.isf(1 - below)], 1.3)
    assert_allclose(cut.ppf([0, 1, 1.5, -1]), [0, np.inf, np.nan, np.nan])
    assert cut.support() == cut.interval(1) == (0, np.inf)
    assert cut.pdf(cut.mode()) >= cut.pdf(np.linspace(0, 50, 50_001)).max() * (1 - 1e-9)
    assert cut.moved(3, 2).mean() == pytest.approx(3 + 2 * mean)


def test_a_batch_agrees_with_its_rows():
    shifts = np.array([9.0, 1.0, 0.2, -0.4, -3.0])
    batch = kw.Density("x", WHOLE.pieces, np.array([WHOLE.weights] * 5)).moved(shifts, 1.0)
    cut = Truncated(batch, 0.0)
    for method in ("mean", "std", "mode", "median"):
        assert_allclose(getattr(cut, method)(), [getattr(row, method)() for row in cut])
    assert cut.rvs((1000, 5), random_state=0).min() >= 0
