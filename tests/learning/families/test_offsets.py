import numpy as np
import pytest

import knotwork as kw


@pytest.mark.parametrize("offset", [1e6, 1e9, 1.7e12])
def test_a_large_offset_is_not_taken_for_rounding_error(offset):
    x = np.random.default_rng(0).normal(size=500)
    near, far = kw.fit_density(x + 1000), kw.fit_density(x + offset)
    assert far.cdf(offset + np.arange(-2, 3)) == pytest.approx(
        near.cdf(1000 + np.arange(-2, 3)), abs=0.005
    )


def test_a_column_that_differs_only_in_its_last_bits_is_constant():
    with pytest.raises(kw.KnotworkError, match="in every row"):
        kw.fit_density([0.3, 0.1 + 0.2] * 20)
