"""How fitting, densities, bases and factors grow, each beside the fastest library that does it."""

import math
from functools import cache, partial

import numpy as np
import pyagrum as gum
from KDEpy import FFTKDE
from scipy import stats
from scipy.interpolate import BSpline, NdBSpline, PPoly
from scipy.stats.sampling import NumericalInverseHermite
from sklearn.mixture import GaussianMixture

import knotwork as kw

from ._generated import skewed
from ._growth import Case, Trial, print_growth
from .densities import SHAPES, curved, draw, scipy_em, total_variation

close = partial(np.testing.assert_allclose, rtol=1e-7, atol=1e-9)


def trial(ours, theirs=None, check=close):
    """Two calls that need nothing made afresh between runs."""
    return Trial(lambda: ours, theirs and (lambda: theirs), check)


def at_least(ours, theirs):
    assert ours >= theirs, (ours, theirs)


def density_fit(rows):
    shape = SHAPES["two modes"]
    x = draw(shape, rows, np.random.default_rng(0))

    def check(ours, theirs):
        error = total_variation(shape, lambda at: np.interp(at, *theirs))
        at_least(1.1 * error, total_variation(shape, ours.pdf))

    return trial(lambda: kw.fit_density(x), lambda: FFTKDE(bw="ISJ").fit(x).evaluate(), check)


def best_mixture(train):
    """Components are added until BIC stops improving."""
    best, least = None, math.inf
    for count in range(1, 21):
        mixture = GaussianMixture(count, random_state=0).fit(train)
        if (bic := mixture.bic(train)) >= least:
            break
        best, least = mixture, bic
    return best


def mixture_given_the_rest(mixture, rows):
    """The log-density of the last column, given the others."""
    parts = zip(mixture.weights_, mixture.means_, mixture.covariances_, strict=True)
    rest = sum(
        w * stats.multivariate_normal(m[:-1], c[:-1, :-1]).pdf(rows[:, :-1]) for w, m, c in parts
    )
    return mixture.score_samples(rows) - np.log(rest)


def conditional_fit(rows, parents=1):
    table = skewed(rows + 2000, parents + 1)
    train, test = table[:rows], table[rows:]

    def check(ours, theirs):
        likelihood = mixture_given_the_rest(theirs, test.to_numpy()).mean()
        at_least(ours.log_likelihood(test).mean(), likelihood - 0.02)

    ours = partial(kw.fit_conditional, train, table.columns[-1], table.columns[:-1])
    return trial(ours, partial(best_mixture, train.to_numpy()), check)


def joint_fit(rows):
    table = skewed(rows + 2000, 2)
    train, test = table[:rows], table[rows:]
    return trial(
        partial(kw.fit_joint, train),
        partial(best_mixture, train.to_numpy()),
        lambda ours, theirs: at_least(ours.logpdf(test).mean(), theirs.score(test.to_numpy())),
    )


def fixed_knots(rows):
    table = curved(rows)
    ours = partial(kw.fit_conditional, table, "y", "x", smoothing=0, knots=12, order=3)
    fitted = ours()
    goal = fitted.log_likelihood(table).mean()
    theirs = partial(scipy_em, table, fitted.bases, goal, multiplied=True)
    return trial(ours, theirs, lambda _, reached: at_least(goal + 1e-3, reached))


def formula(inverse_tolerance):
    return trial(
        partial(
            kw.Conditional.approximate,
            kw.Continuous("cost", (0, math.inf)),
            [kw.Continuous("harvest", (0, 10))],
            distribution=lambda harvest: stats.lognorm(0.4, scale=np.exp(2 - harvest / 8)),
            tolerance=1 / inverse_tolerance,
        )
    )


def scipy_knots(basis):
    return np.pad(basis.knots, basis.order - 1, mode="edge")


def spline_conditional(intervals=30):
    """A conditional of y given x, and the same function as a SciPy spline."""
    x, y = kw.Continuous("x", (0, 1)), kw.Continuous("y", (0, 1))
    bases = {
        "x": kw.Basis(np.linspace(0, 1, 21), 2),
        "y": kw.Basis(np.linspace(0, 1, intervals + 1) ** 2, 3),
    }
    table = np.random.default_rng(0).dirichlet(np.full(len(bases["y"]), 3.0), len(bases["x"]))
    knots = tuple(map(scipy_knots, bases.values()))
    return kw.Conditional(y, [x], table, bases), NdBSpline(
        knots, table / bases["y"].integrals(), (1, 2)
    )


def scipy_densities(spline, x):
    """The spline in y at each x. Its last axis is the rows'."""
    return BSpline(spline.t[1], BSpline(spline.t[0], spline.c, 1)(x).T, 2)


class Inverted:
    """A SciPy spline as SciPy's fast numerical inversion takes it."""

    def __init__(self, spline):
        self.pdf, self.cdf = spline, spline.antiderivative()

    def inversion(self):
        return NumericalInverseHermite(self, domain=(0, 1), u_resolution=1e-10)


def one_density(ours, theirs, check=close):
    def make(points):
        conditional, spline = spline_conditional()
        at = np.random.default_rng(0).random(points)
        density, peer = conditional.at({"x": 0.3}), scipy_densities(spline, 0.3)
        return trial(partial(ours, density, at), partial(theirs, peer, at), check)

    return make


def alike_draws(ours, theirs):
    at_least(stats.ks_2samp(ours, theirs).pvalue, 1e-4)


def scipy_moments(spline):
    """The mean and the standard deviation, by Gauss-Legendre nodes on each piece."""
    nodes, weights = np.polynomial.legendre.leggauss(3)
    knots = np.unique(spline.t)
    halves = np.diff(knots)[:, None] / 2
    at, weights = (knots[:-1, None] + halves * (1 + nodes)).ravel(), (halves * weights).ravel()
    mean, square = np.array([weights * at, weights * at**2]) @ spline(at)
    return mean, np.sqrt(square - mean**2)


def scipy_mode(spline):
    turns = np.append(PPoly.from_spline(spline.derivative()).roots(extrapolate=False), [0, 1])
    return turns[np.nanargmax(spline(turns))]


def summary(intervals):
    conditional, spline = spline_conditional(intervals)

    def ours():
        density = conditional.at({"x": 0.3})
        return density.mean(), density.std(), density.mode()

    def theirs():
        density = scipy_densities(spline, 0.3)
        return *scipy_moments(density), scipy_mode(density)

    return trial(ours, theirs)


def batch(ours, theirs=None):
    """Each side starts from the parent's values."""

    def make(rows):
        conditional, spline = spline_conditional()
        x, y = np.random.default_rng(0).random((2, rows))
        return trial(partial(ours, conditional, x, y), theirs and partial(theirs, spline, x, y))

    return make


def batch_moments(conditional, x, _):
    densities = conditional.at({"x": x})
    return densities.mean(), densities.std()


def scipy_cdf(spline, x, y):
    integral = BSpline(spline.t[1], spline.c.T, 2).antiderivative()
    coefficients = integral.c[: len(integral.t) - 4].T
    return NdBSpline((spline.t[0], integral.t), coefficients, (1, 3))(np.column_stack([x, y]))


def basis_values(points, intervals=30):
    basis, x = (
        kw.Basis(np.linspace(0, 1, intervals + 1) ** 2, 4),
        np.random.default_rng(0).random(points),
    )
    knots = scipy_knots(basis)
    return trial(partial(basis, x), lambda: BSpline.design_matrix(x, knots, 3).toarray())


@cache
def agrum_variable(variable):
    """Tensors share a variable only if they hold the very same one."""
    return gum.RangeVariable(variable.name, "", 0, len(variable) - 1)


def as_tensor(variables, values):
    tensor = gum.Tensor()
    for variable in reversed(variables):  # pyAgrum's first axis varies fastest.
        tensor.add(agrum_variable(variable))
    return tensor.fillWith(values.ravel().tolist())


def same_factor(ours, theirs):
    close(ours.values, theirs.reorganize([v.name for v in ours.variables][::-1]).toarray())


def algebra(ours, theirs, states=None):
    """Two factors that share every third variable, and one over them all.

    They grow by variables of so many `states`, or else by the states of three.
    """

    def make(entries):
        count = round(math.log(entries, states)) if states else 3
        variables = [
            kw.Discrete(f"v{k}", states or round(entries ** (1 / 3))) for k in range(count)
        ]
        random = np.random.default_rng(0)
        scopes = [[v for k, v in enumerate(variables) if k % 3 != gap] for gap in (0, 2)]
        factors = [
            kw.Factor(s, random.random([len(v) for v in s]) + 0.1) for s in (*scopes, variables)
        ]
        tensors = [as_tensor(factor.variables, factor.values) for factor in factors]
        name = variables[1::3][-1].name  # The last that all three hold.
        return trial(partial(ours, name, *factors), partial(theirs, name, *tensors), same_factor)

    return make


def building(entries):
    variables = [kw.Discrete(f"v{k}", 2) for k in range(round(math.log2(entries)))]
    table = np.random.default_rng(0).dirichlet([1, 1], (2,) * (len(variables) - 1))
    return trial(
        partial(kw.Conditional, variables[-1], variables[:-1], table),
        partial(as_tensor, variables, table),
        lambda ours, theirs: close(ours.table, theirs.toarray()),
    )


def noisy_or(entries):
    child, *causes = (kw.Discrete(f"v{k}", 2) for k in range(round(math.log2(entries))))

    def theirs():
        net = gum.BayesNet()
        effect = net.addNoisyORNet(gum.RangeVariable(child.name, "", 0, 1), 0.1)
        for cause in reversed(causes):
            net.addWeightedArc(net.add(cause.name, 2), effect, 0.3)
        return np.reshape(net.cpt(effect).tolist(), (2,) * net.size())

    ours = partial(kw.Conditional.noisy_or, child, dict.fromkeys(causes, 0.3), 0.1)
    return trial(ours, theirs, lambda ours, theirs: close(ours.table, theirs))


ROWS, POINTS, BATCH = (300, 10_000, 100_000), (100, 10_000, 100_000), (100, 3000, 30_000)
BINARY, CUBES = (2**4, 2**14, 2**17), (3**3, 22**3, 47**3)
MIXTURE = "scikit-learn's mixture"
OPERATIONS = {
    "product": (lambda v, f, g, h: f * g,) * 2,
    "quotient": (lambda v, f, g, h: h / f,) * 2,
    "sum over one": (lambda v, f, g, h: h % v, lambda v, f, g, h: h.sumOut([v])),
    "marginal of one": (lambda v, f, g, h: h.marginal(v), lambda v, f, g, h: h.sumIn([v])),
    "maximum over one": (lambda v, f, g, h: h.maximize(v), lambda v, f, g, h: h.maxOut([v])),
    "normalize": (lambda v, f, g, h: h.normalize(), lambda v, f, g, h: gum.Tensor(h).normalize()),
    "eliminate": (
        lambda v, f, g, h: kw.eliminate([f, g, h], v)[-1],
        lambda v, f, g, h: (f * g * h).sumOut([v]),
    ),
}
CASES = [
    Case("fit_density, rows", ROWS, density_fit, "KDEpy's ISJ"),
    Case("fit_conditional, rows", (300, 3000, 30_000), conditional_fit, MIXTURE),
    Case("fit_conditional, parents", (1, 2, 4), partial(conditional_fit, 3000), MIXTURE),
    Case("fit_joint, rows", (300, 3000, 30_000), joint_fit, MIXTURE),
    Case("fit at fixed knots, rows", ROWS, fixed_knots, "EM on SciPy's matrices"),
    Case("approximate, 1 / tolerance", (100, 1000, 10_000), formula),
    Case("Basis, points", POINTS, basis_values, "SciPy"),
    Case("Basis, intervals", (5, 50, 500), partial(basis_values, 3000), "SciPy"),
    Case("pdf, points", POINTS, one_density(kw.Density.pdf, lambda s, at: s(at)), "SciPy"),
    Case(
        "cdf, points",
        POINTS,
        one_density(kw.Density.cdf, lambda s, at: s.antiderivative()(at)),
        "SciPy",
    ),
    Case(
        "ppf, points",
        POINTS,
        one_density(
            kw.Density.ppf, lambda s, at: Inverted(s).inversion().ppf(at), partial(close, atol=1e-7)
        ),
        "SciPy",
    ),
    Case(
        "rvs, draws",
        POINTS,
        one_density(
            lambda d, at: d.rvs(len(at), 0),
            lambda s, at: Inverted(s).inversion().rvs(len(at), 1),
            alike_draws,
        ),
        "SciPy",
    ),
    Case("mean, std and mode, intervals", (5, 50, 500), summary, "SciPy"),
    Case(
        "log_likelihood, rows",
        POINTS,
        batch(
            lambda c, x, y: c.log_likelihood({"x": x, "y": y}),
            lambda s, x, y: np.log(s(np.column_stack([x, y]))),
        ),
        "SciPy",
    ),
    Case(
        "batch pdf, rows",
        BATCH,
        batch(lambda c, x, y: c.at({"x": x}).pdf(y), lambda s, x, y: s(np.column_stack([x, y]))),
        "SciPy",
    ),
    Case(
        "batch cdf, rows", BATCH, batch(lambda c, x, y: c.at({"x": x}).cdf(y), scipy_cdf), "SciPy"
    ),
    Case(
        "batch mean and std, rows",
        BATCH,
        batch(batch_moments, lambda s, x, _: scipy_moments(scipy_densities(s, x))),
        "SciPy",
    ),
    Case("batch ppf, rows", BATCH, batch(lambda c, x, y: c.at({"x": x}).ppf(y))),
    Case("batch mode, rows", BATCH, batch(lambda c, x, _: c.at({"x": x}).mode())),
    *(
        Case(f"{name}, entries by variables", BINARY, algebra(*pair, 2), "pyAgrum")
        for name, pair in OPERATIONS.items()
    ),
    *(
        Case(f"{name}, entries by states", CUBES, algebra(*pair), "pyAgrum")
        for name, pair in OPERATIONS.items()
    ),
    Case("Conditional, entries", BINARY, building, "pyAgrum"),
    Case("noisy_or, entries", BINARY, noisy_or, "pyAgrum"),
]


def main():
    print_growth("Fits, densities and factors", CASES)
