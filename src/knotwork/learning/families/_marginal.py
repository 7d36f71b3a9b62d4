"""The density of one variable, by a roughness penalty on the logarithms of its coefficients."""

import math

import numpy as np

from ...splines import Basis
from ._arrays import Column, Floats
from ._axis import Axis

_CAREFUL, _QUICK = np.geomspace(0.3, 1e8, 15), np.geomspace(1, 3e4, 4)
_WARPED = 2.0  # Nats of evidence that a penalty on a warped scale must gain before it counts.
_UNSEEN = 0.8  # A new row passes the last of n with chance 1 / (n + 1); the knot lies further.
_HOPELESS = 8.0  # Stiffer fits are not tried once the evidence has fallen by so many nats.


def marginal(axis: Axis, basis: Basis, counts: Floats, careful: bool) -> Floats:
    """The mass of each of a child's functions, from the count of each code.

    Fits under several penalties are averaged by their evidence. A careful fit tries more of them.
    """
    from ._kernels import penalised_poisson

    left, right = basis.left is not None, basis.right is not None
    splines = slice(left, len(basis) - right)
    span, inner = (
        axis.edges[-1] - axis.edges[0],
        axis.unrounded(counts) / axis.heaping + 1e-3 / len(counts),
    )
    areas = axis.areas(basis)[splines] / span
    first, densities = axis.coded_band(basis, child=True)
    first = first[1:-1] - left
    alive = first[:, None] + np.arange(basis.order)
    exposure = densities[1:-1] * areas[alive] * (axis.edges[1:] - axis.edges[:-1])[:, None]
    shares = exposure * (inner / exposure.sum(axis=1))[:, None]
    start = np.log((np.bincount(alive.ravel(), shares.ravel()) + 0.1) / areas)
    spiked = np.zeros(len(areas), bool)
    if len(axis.spikes):
        spiked[basis(axis.spikes)[:, splines].argmax(axis=1)] = True

    evidences, fits = [], []
    places = (basis.centres - axis.edges[0]) / span
    penalties = [(places, 3, 0.0)]
    if careful:
        penalties += _other_penalties(places, (axis.edges[1:] - axis.edges[0]) / span, inner)
    for scale, degree, handicap in penalties:
        stencils = _differences(scale, spiked, degree)
        work = np.empty((2, len(areas), max(degree + 1, basis.order, 3)))
        logs, best, rank = start.copy(), -math.inf, stencils.any(axis=1).sum()
        volume = _log_volume(stencils, len(areas)) - handicap if careful else 0.0
        for stiffness in _CAREFUL if careful else _QUICK:
            evidence = penalised_poisson(first, exposure, inner, stencils, stiffness, logs, work)
            evidences.append(evidence + rank / 2 * math.log(stiffness) + volume)
            fits.append(logs.copy())
            best = max(best, evidences[-1])
            if evidences[-1] < best - _HOPELESS:
                break
    masses = np.exp(np.array(evidences) - max(evidences)) @ np.exp(fits) * areas
    masses = masses * (counts[1:-1].sum() / masses.sum()) + 0.01 / len(masses)
    masses = np.concatenate([counts[:1][:left] + _UNSEEN, masses, counts[-1:][:right] + _UNSEEN])
    return np.asarray(masses / masses.sum())


def _other_penalties(
    places: Floats, ends: Floats, counts: Floats
) -> list[tuple[Floats, int, float]]:
    """Scales, degrees and handicaps of the penalties besides that which leans toward a normal.

    They lean toward a flat shape, an exponential one, and shapes that are normal on a warped
    scale: skewed either way, bounded on both sides, or heavy-tailed.
    """
    shares = counts.cumsum() / counts.sum()
    low, first, median, third, high = np.interp([0.1, 0.25, 0.5, 0.75, 0.9], shares, ends)
    rising, falling = np.log(places + low / 4), -np.log(1 - places + (1 - high) / 4 + 1e-9)
    heavy = np.arcsinh((places - median) / (third - first + 1e-300))
    warps = rising, falling, rising + falling, heavy
    usable = [(warp, 3, _WARPED) for warp in warps if (warp[1:] > warp[:-1]).all()]
    return [(places, 1, 0.0), (places, 2, 0.0), *usable]


def _differences(places: Floats, spiked: Column, degree: int) -> Floats:
    """The divided difference of each run of coefficients, at unit length. Spikes go free."""
    runs = np.arange(max(len(places) - degree, 0))[:, None] + np.arange(degree + 1)
    at = places[runs]
    apart = (at[:, :, None] - at[:, None, :]) / (at[:, -1] - at[:, 0])[:, None, None]
    stencils = 1 / (apart + np.eye(degree + 1)).prod(axis=2)
    stencils /= np.sqrt(np.square(stencils).sum(axis=1, keepdims=True))
    stencils[spiked[runs].any(axis=1)] = 0.0
    return np.asarray(stencils)


def _log_volume(stencils: Floats, size: int) -> float:
    """The prior's normaliser, with a spread of about one nat along what it leaves free."""
    rows = np.arange(len(stencils))[:, None]
    dense = np.zeros((len(stencils), size))
    dense[rows, rows + np.arange(stencils.shape[1])] = stencils
    diagonal = np.diagonal(np.linalg.qr(dense[stencils.any(axis=1)].T, mode="r"))
    return float(np.log(np.abs(diagonal)).sum() - (size - len(diagonal)) * math.log(size / 2) / 2)
