"""The density of one variable, by a roughness penalty on the logarithms of its coefficients."""

import numpy as np

from ...splines import Basis
from ._arrays import Floats
from ._axis import Axis

P = dict(degrees=(2, 3), nu=3.0, rounds=4, power=0.0, bonus=0.0, temper=1.0, top=1e5)


def centres_of(basis: Basis) -> Floats:
    """The place at which each B-spline's coefficient stands for the spline's value."""
    if basis.order == 1:
        return (basis.knots[1:] + basis.knots[:-1]) / 2
    inner = basis.order - 1
    padded = basis.knots.take(np.arange(1 - inner, len(basis.knots) + inner - 1), mode="clip")
    return np.convolve(padded, np.full(inner, 1 / inner), mode="valid")


def marginal(axis: Axis, basis: Basis, counts: Floats, careful: bool = True) -> Floats:
    """The mass of each of a child's functions, from the count of each code.

    Fits with several penalties are averaged by their evidence. A careful fit tries more of them.
    """
    left, right = basis.left is not None, basis.right is not None
    plain = Basis(basis.knots, basis.order)
    first, heights = axis.coded_band(plain, child=False)
    span = basis.knots[-1] - basis.knots[0]
    exposure = heights[1:-1] * (np.diff(axis.edges) / span)[:, None]
    areas, inner = plain.integrals() / span, counts[1:-1]
    places = (centres_of(plain) - basis.knots[0]) / span
    fits = _Fits(first[1:-1], exposure, inner + 1e-3 / len(inner), areas)
    spiked = np.zeros(len(areas), bool)
    if len(axis.spikes):
        spiked[plain(axis.spikes).argmax(axis=1)] = True
    for degree in P["degrees"] if careful else (3,):
        fits.scan(_stencils(places, spiked, degree), careful)
    masses = fits.average() * (inner.sum() + 1e-3)
    return _with_tails(masses, counts[:1][:left], counts[-1:][:right])


def _with_tails(masses: Floats, left: Floats, right: Floats) -> Floats:
    masses = np.concatenate([left + 0.5, masses + 0.01 / len(masses), right + 0.5])
    return np.asarray(masses / masses.sum())


def _stencils(places: Floats, spiked: Floats, degree: int) -> Floats:
    """Divided differences of each run of `degree + 1` coefficients, scaled to unit length."""
    runs = np.arange(max(len(places) - degree, 0))[:, None] + np.arange(degree + 1)
    at = places[runs]
    width = at[:, -1:] - at[:, :1]
    at = at / width
    stencils = 1 / (at[:, :, None] - at[:, None, :] + np.eye(degree + 1)).prod(axis=2)
    stencils /= np.sqrt(np.square(stencils).sum(axis=1, keepdims=True))
    if len(width):
        stencils *= (width / np.exp(np.log(width).mean())) ** -P["power"]
    stencils[spiked[runs].any(axis=1)] = 0.0
    return np.asarray(stencils)


class _Fits:
    def __init__(self, first, exposure, counts, areas):
        self.data, self.areas = (first, exposure, counts), areas
        order = exposure.shape[1]
        shares = exposure * (counts / exposure.sum(axis=1))[:, None]
        masses = np.bincount((first[:, None] + np.arange(order)).ravel(), shares.ravel())
        self.start = np.log((masses + 0.1) / areas)
        self.found = []

    def scan(self, stencils, careful):
        from ._kernels import penalised_poisson

        width = max(stencils.shape[1], self.data[1].shape[1])
        work, rough = np.empty((3, len(self.areas), width)), np.empty((2, len(stencils)))
        logs = self.start.copy()
        live = stencils.any(axis=1)
        nu = P["nu"]
        best = -np.inf
        for level in np.geomspace(0.3, P["top"], 11 if careful else 6):
            stiffness = np.where(live, level, 1.0)
            evidence = penalised_poisson(*self.data, stencils, stiffness, logs, work, rough)
            for _ in range(P["rounds"] if careful else 0):
                stiffness = np.where(live, (nu + 1) / (nu / level + rough.sum(axis=0)), 1.0)
                evidence = penalised_poisson(*self.data, stencils, stiffness, logs, work, rough)
                ratio = stiffness[live] / level
                evidence += nu / 2 * (np.log(ratio) - ratio + 1).sum()
            self.found.append((evidence + P["bonus"] * stencils.shape[1], logs.copy()))
            best = max(best, evidence)
            if evidence < best - 8:
                break

    def average(self):
        evidence, logs = map(np.array, zip(*self.found, strict=True))
        masses = np.exp((evidence - evidence.max()) * P["temper"]) @ np.exp(logs) * self.areas
        return masses / masses.sum()
