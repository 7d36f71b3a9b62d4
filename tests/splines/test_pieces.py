import numpy as np
import pytest

from knotwork.splines import interval_of


@pytest.mark.parametrize("count", [0, 1, 2, 3, 7, 8, 100])
def test_the_search_is_numpys(count):
    rng = np.random.default_rng(count)
    edges = np.sort(rng.integers(0, 50, count)).astype(float)
    x = np.append(rng.integers(-4, 104, 1000) / 2, [-np.inf, np.inf])
    np.testing.assert_array_equal(interval_of(edges, x), edges.searchsorted(x, side="right"))
