import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

from knotwork import Density, KnotworkError
from knotwork.splines import Pieces, Tail


def random_density(seed, rows=()):
    rng = np.random.default_rng(seed)
    knots = np.cumsum(rng.uniform(0.2, 2, rng.integers(2, 6)))
    left, right = (Tail(knots[end], rng.uniform(0.1, 3)) for end in (0, -1))
    low, high = rng.choice([-np.inf, knots[0] - 1]), rng.choice([np.inf, knots[-1] + 0.01])
    pieces = Pieces(np.array([low, *knots, high]), left, right)
    if rng.random() < 0.3:
        pieces = Pieces(knots)
    if rng.random() < 0.4:
        pieces = pieces.clipped(
            *np.sort(rng.uniform(knots[0], knots[-1], 2)) + np.array([0, rng.integers(2)])
        )
    weights = rng.gamma(0.7, size=(*rows, len(pieces), rng.integers(1, 12)))
    weights *= (np.diff(pieces.edges) > 0)[:, None]
    return Density("x", pieces, weights / weights.sum(axis=(-1, -2), keepdims=True))


def reference_pdf(density, x):
    pieces, order, total = density.pieces, density.weights.shape[-1], np.zeros(np.shape(x))
    tails = dict(pieces.tails)
    for piece, (low, high) in enumerate(itertools.pairwise(pieces.edges)):
        if low == high:
            continue
        if piece in tails:
            stretch = lambda v, tail=tails[piece]: 1 + np.abs(v - tail.knot) / tail.scale  # noqa: E731
            area = abs(stretch(low) ** -3 - stretch(high) ** -3) * tails[piece].scale / 3
            value = density.weights[piece].sum() * stretch(x) ** -4 / area
        else:
            s = np.arange(order)
            betas = stats.beta.pdf(np.asarray(x)[..., None], s + 1, order - s, low, high - low)
            value = betas @ density.weights[piece]
        total += np.where((low < x) & (x < high), value, 0)
    return total


def expectation(density, function, upto=np.inf):
    edges = np.unique(np.minimum(density.pieces.edges, upto))
    nodes, weights = np.polynomial.legendre.leggauss(200)
    total = 0.0
    for low, high in itertools.pairwise(edges):
        t = (nodes + 1) / 2
        if np.isfinite(high - low):
            x, slope = low + t * (high - low), high - low
        else:
            x = low + t / (1 - t) if np.isfinite(low) else high - t / (1 - t)
            slope = (1 - t) ** -2
        total += (function(x) * reference_pdf(density, x) * slope) @ weights / 2
    return total


@given(st.integers(0, 10**6))
def test_every_method_matches_quadrature_of_scipy_betas(seed):
    density = random_density(seed)
    x = np.random.default_rng(seed + 1).uniform(-2, 10, 40)
    assert_allclose(density.pdf(x), reference_pdf(density, x), rtol=1e-9)
    mean = expectation(density, lambda v: v)
    assert_allclose(density.mean(), mean, rtol=1e-9, atol=1e-10)
    assert_allclose(density.var(), expectation(density, lambda v: (v - mean) ** 2), rtol=1e-8)
    below = expectation(density, np.ones_like, x[0])
    assert_allclose([density.cdf(x[0]), density.sf(x[0])], [below, 1 - below], atol=1e-10)
    q = np.linspace(0, 1, 101)
    assert_allclose(density.cdf(density.ppf(q)), q, atol=1e-10)
    assert_allclose(density.sf(density.isf(q)), q, atol=1e-10)
    grid = density.ppf(np.linspace(0, 1, 3001))
    assert density.pdf(density.mode()) >= density.pdf(grid).max() * (1 - 1e-10)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (2, 5), (40, 3), (700, 2300)])
def test_one_component_is_a_beta_far_into_both_tails(a, b):
    weights = np.eye(a + b - 1)[[a - 1]]
    density, beta = Density("x", Pieces(np.array([0.0, 1.0])), weights), stats.beta(a, b)
    x = np.array([1e-200, 1e-9, 0.1, 0.23, 0.4, 0.9, 1 - 1e-9])
    assert_allclose(density.logpdf(x), beta.logpdf(x), rtol=1e-10, atol=1e-10)
    assert_allclose(density.sf(x), beta.sf(x), rtol=1e-9, atol=1e-290)
    assert_allclose(density.cdf(x), beta.cdf(x), rtol=1e-9, atol=1e-290)
    q = np.array([1e-100, 1e-12, 0.3, 0.5, 0.99])
    assert_allclose(beta.cdf(density.ppf(q)), q, rtol=1e-9)
    assert_allclose([density.mean(), density.std()], [beta.mean(), beta.std()], rtol=1e-12)
    assert_allclose(density.mode(), (a - 1) / (a + b - 2) if a > 1 else 0.5, rtol=1e-11)


def test_the_mode_is_a_narrow_spike_beside_a_heavier_hill():
    weights = np.zeros((1, 2000))
    weights[0, 200:1200], weights[0, 1900] = 0.96 / 1000, 0.04
    density = Density("x", Pieces(np.array([0.0, 1.0])), weights)
    assert_allclose(density.mode(), 1900 / 1999, rtol=1e-10)


def test_an_open_tail_is_a_lomax_distribution():
    pieces = Pieces(np.array([0.0, 1.0, np.inf]), right=Tail(1.0, 2.0))
    density, lomax = Density("x", pieces, np.array([[0.0], [1.0]])), stats.lomax(3, 1, 2)
    x = np.array([1.5, 1e6, 1e90])
    assert_allclose(density.sf(x), lomax.sf(x), rtol=1e-12)
    assert_allclose(density.isf(lomax.sf(x)), x, rtol=1e-12)
    assert_allclose(density.logpdf(1e300), lomax.logpdf(1e300), rtol=1e-12)
    assert_allclose([density.mean(), density.var()], lomax.stats(), rtol=1e-12)
    assert density.support() == (1.0, np.inf)


@pytest.mark.parametrize("width", [1e-7, 1.0, 1e4])
def test_a_tail_cut_far_from_its_knot(width):
    pieces = Pieces(np.array([0.0, 1.0, np.inf]), right=Tail(1.0, 2.0)).clipped(50, 50 + width)
    density, width = Density("x", pieces, np.array([[0.0], [1.0]])), pieces.edges[-1] - 50
    area, first, second = (
        integrate.quad(lambda d, k=k: d**k * (51 + d) ** -4, 0, width, epsabs=0)[0]
        for k in range(3)
    )
    assert_allclose(density.mean(), 50 + first / area, rtol=1e-12)
    assert_allclose(density.var(), second / area - (first / area) ** 2, rtol=1e-8)
    assert density.mode() == 50


def test_a_quantile_near_a_bound_of_zero_keeps_its_relative_accuracy():
    pieces = Pieces(np.array([0.0, 1.0, 2.0]), left=Tail(1.0, 0.5))
    density = Density("x", pieces, np.array([[0.5], [0.5]]))
    assert_allclose(density.ppf(1e-30), 1e-30 / density.pdf(0.0), rtol=1e-12)
    assert_allclose(density.cdf(1e-30), 1e-30 * density.pdf(0.0), rtol=1e-12)


def test_log_weights_stand_in_where_weights_underflow():
    pieces = Pieces(np.array([0.0, 1.0, 2.0, np.inf]), right=Tail(2.0, 3.0))
    logs = np.array([[0.0], [-2000.0], [-3000.0]])
    density = Density("x", pieces, np.exp(logs), logs)
    assert_allclose(density.logpdf([1.5, 2.0, 5.0]), [-2000, -2000, -3000 - 4 * np.log(2)])
    assert density.support() == (0.0, np.inf)


def test_a_large_offset_leaves_the_variance_alone():
    density = Density("x", Pieces(1e9 + np.array([0.0, 0.5, 1.0])), np.full((2, 1), 0.5))
    assert_allclose(density.var(), 1 / 12, rtol=1e-9)


@given(st.integers(0, 10**6))
def test_a_moved_batch_broadcasts_like_its_rows(seed):
    plain, shift, scale = (
        random_density(seed, rows=(3,)),
        np.array([0, -4, 9]),
        np.array([1, 2, 0.1]),
    )
    batch = pickle.loads(pickle.dumps(plain.moved(shift, scale)))
    x, q = np.linspace(-3, 11, 9)[:, None] + 0.0123, np.linspace(0, 1, 5)[:, None]
    for row in range(3):
        one, z = plain[row], (x[:, 0] - shift[row]) / scale[row]
        assert_allclose(batch.pdf(x)[:, row], one.pdf(z) / scale[row])
        assert_allclose(batch.sf(x)[:, row], one.sf(z))
        assert_allclose(batch.ppf(q)[:, row], shift[row] + scale[row] * one.ppf(q[:, 0]))
        assert_allclose(batch.std()[row], scale[row] * one.std())
        for method in ("mean", "mode", "median"):
            expected = shift[row] + scale[row] * getattr(one, method)()
            assert_allclose(
                [getattr(batch, method)()[row], getattr(batch[row], method)()], expected
            )


def test_draws_follow_the_density_and_the_seed():
    density = random_density(3)
    draws = density.rvs(20_000, random_state=0)
    assert stats.kstest(draws, density.cdf).pvalue > 0.01
    assert np.array_equal(draws, density.rvs(20_000, random_state=0))
    assert isinstance(density.rvs(random_state=np.random.RandomState(0)), float)
    batch = random_density(3, rows=(4,))
    assert (batch.rvs().shape, batch.rvs((7, 4)).shape) == ((4,), (7, 4))


def test_special_values_behave_as_in_scipy():
    for seed in range(8):
        density, x = random_density(seed), [-np.inf, np.nan, np.inf]
        np.testing.assert_array_equal(density.cdf(x), [0, np.nan, 1])
        np.testing.assert_array_equal(density.sf(x), [1, np.nan, 0])
        np.testing.assert_array_equal(density.pdf(x), [0, np.nan, 0])
        assert np.isnan(density.ppf([-0.1, np.nan, 1.1])).all()
        assert density.interval(1) == density.support()


def test_an_empty_batch_gives_empty_answers():
    batch = random_density(0, rows=(2,))[:0]
    answers = batch.mean(), batch.std(), batch.mode(), batch.pdf(1.0), batch.ppf(0.5), batch.rvs()
    assert {answer.shape for answer in answers} == {(0,)}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda d: d.pdf([1, 2]), "do not fit the 3 densities"),
        (lambda d: d.cdf("high"), "takes numbers"),
        (lambda d: d.interval(90), "from 0 to 1"),
        (lambda d: d.rvs(5), r"like \(10, 3\)"),
        (lambda d: d.moved(0, -1), "positive scale"),
    ],
)
def test_bad_arguments_are_explained(call, words):
    with pytest.raises(KnotworkError, match=words):
        call(random_density(0, rows=(3,)))


def test_repr_summarises():
    uniform = Density("x", Pieces(np.array([0.0, 10.0])), np.ones((1, 1)))
    assert repr(uniform) == "Density('x', mean 5, std 2.887, 90% from 0.5 to 9.5)"
    assert repr(random_density(0, rows=(3,))) == "Density('x', 3 rows)"
