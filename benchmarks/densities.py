"""Density quality against two kernel estimators, and the speed of fitting."""

import tracemalloc
from functools import partial

import numpy as np
from scipy import sparse, stats
from scipy.interpolate import BSpline

import knotwork as kw

from ._common import print_table, timed

SHAPES = {
    "normal": [(1, stats.norm())],
    "skewed normal": [(1, stats.skewnorm(6))],
    "gamma": [(1, stats.gamma(2))],
    "log-normal": [(1, stats.lognorm(1))],
    "exponential": [(1, stats.expon())],
    "Student, 3": [(1, stats.t(3))],
    "Laplace": [(1, stats.laplace())],
    "uniform": [(1, stats.uniform())],
    "beta(2, 5)": [(1, stats.beta(2, 5))],
    "two modes": [(0.5, stats.norm(-2, 0.7)), (0.5, stats.norm(2, 0.7))],
    "three modes": [(0.3, stats.norm(-4, 0.4)), (0.5, stats.norm()), (0.2, stats.norm(5, 1.5))],
    "claw": [(0.5, stats.norm())] + [(0.1, stats.norm(k / 2 - 1, 0.1)) for k in range(5)],
}


def draw(shape, rows, rng):
    counts = rng.multinomial(rows, [share for share, _ in shape])
    parts = [part.rvs(n, random_state=rng) for n, (_, part) in zip(counts, shape, strict=True)]
    return rng.permutation(np.concatenate(parts))


def total_variation(shape, pdf):
    """The mass that the estimate lacks, which also counts what it puts outside the support."""
    levels = (np.arange(1000) + 0.5) / 1000
    lacking = 0.0
    for share, part in shape:
        x = part.ppf(levels)
        truth = sum(weight * other.pdf(x) for weight, other in shape)
        lacking += share * np.maximum(1 - pdf(x) / truth, 0).mean()
    return lacking


def improved_sheather_jones(x):
    from KDEpy import FFTKDE

    grid, heights = FFTKDE(bw="ISJ").fit(x).evaluate(2**13)
    return lambda at: np.interp(at, grid, heights, left=0, right=0)


ESTIMATORS = {
    "knotwork": lambda x: kw.fit_density(x).pdf,
    "gaussian_kde": stats.gaussian_kde,
    "ISJ": improved_sheather_jones,
}


def quality(rows, repeats):
    table, rng = [], np.random.default_rng(0)
    for name, shape in SHAPES.items():
        samples = [draw(shape, rows, rng) for _ in range(repeats)]
        errors = {
            label: float(np.mean([total_variation(shape, fit(x)) for x in samples]))
            for label, fit in ESTIMATORS.items()
        }
        ratios = {f"÷ {peer}": errors["knotwork"] / errors[peer] for peer in list(errors)[1:]}
        table.append({"shape": name} | errors | ratios)
    means = {key: float(stats.gmean([row[key] for row in table])) for key in list(table[0])[1:]}
    print_table(
        f"Total variation error at {rows:,} points", [*table, {"shape": "geometric mean"} | means]
    )


def curved(rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, rows)
    return {"x": x, "y": np.sin(2 * x) + (0.3 + 0.1 * x**2) * rng.normal(size=rows)}


def scipy_em(table, bases, goal, multiplied):
    """The same EM on SciPy's sparse design matrices, until its mean log-likelihood is `goal`.

    If they are `multiplied` out beforehand, a step is just two products of a matrix and a vector.
    """
    designs = {}
    for name, basis in bases.items():
        padded = np.pad(basis.knots, basis.order - 1, mode="edge")
        designs[name] = BSpline.design_matrix(table[name], padded, basis.order - 1)
    parent = designs["x"]
    child = designs["y"] @ sparse.diags_array(1 / bases["y"].integrals())
    theta = np.full((parent.shape[1], child.shape[1]), 1 / child.shape[1])
    if multiplied:
        design = sparse.kron(parent, np.ones((1, theta.shape[1])), format="csr").multiply(
            sparse.kron(np.ones((1, len(theta))), child, format="csr")
        )
    while True:
        if multiplied:
            densities = design @ theta.ravel()
            theta *= (design.T @ (1 / densities)).reshape(theta.shape)
        else:
            densities = child.multiply(parent @ theta).sum(axis=1)
            theta *= (parent.T @ child.multiply(1 / densities[:, None])).toarray()
        if (reached := np.log(densities).mean()) >= goal:
            return reached
        theta /= theta.sum(axis=1, keepdims=True)


def fixed_knots():
    rows = []
    for size in 1_000, 10_000, 100_000:
        table = curved(size)
        fit = partial(kw.fit_conditional, table, "y", "x", smoothing=0, knots=12, order=3)
        ours, fitted = timed(fit, 5)
        goal = fitted.log_likelihood(table).mean()
        plain, reached = timed(partial(scipy_em, table, fitted.bases, goal, False), 2)
        tuned, _ = timed(partial(scipy_em, table, fitted.bases, goal, True), 2)
        rows.append(
            {
                "rows": f"{size:,}",
                "knotwork, ms": ours * 1e3,
                "times faster than SciPy": plain / ours,
                "than SciPy, multiplied out": tuned / ours,
                "log-likelihood": f"{goal:.5f}",
                "SciPy's": f"{reached:.5f}",
            }
        )
    print_table("Maximum likelihood at fixed knots", rows)


def growth():
    rows = []
    kw.fit_conditional(curved(1000), "y", "x")  # Loads the kernels.
    for size in 10**4, 10**5, 10**6, 10**7:
        table = curved(size)
        tracemalloc.start()
        seconds, _ = timed(partial(kw.fit_conditional, table, "y", "x"))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append(
            {
                "rows": f"{size:,}",
                "seconds": seconds,
                "µs a row": seconds / size * 1e6,
                "peak bytes a row": peak / size,
            }
        )
    print_table("The default conditional fit as the rows grow", rows)


def main():
    quality(300, repeats=30)
    quality(5000, repeats=6)
    fixed_knots()
    growth()
