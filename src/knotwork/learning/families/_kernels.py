"""The loops over rows and cells that fitting spends its time in."""

import math

import numpy as np
from numpy.typing import NDArray

from ...compiling import inner_kernel
from ._arrays import FOLDS, Floats, Indices

_MOST_DRAWS = 4096


@inner_kernel
def expect(
    lanes: tuple[int, ...],
    table: Floats,
    starts: Indices,
    offsets: Indices,
    values: Floats,
    weights: Floats,
    densities: Floats,
    gradient: Floats,
) -> None:
    """Set each row's density in each lane, and add up the gradient of the log-likelihood.

    Row n touches the cells `starts[n] + offsets`. The length of `lanes` is known to the compiler,
    which keeps the four lanes of a cross-validation in registers.
    """
    width = len(lanes)
    for n in range(len(starts)):
        a = b = c = d = 0.0
        for k in range(len(offsets)):
            at, value = np.uint64((starts[n] + offsets[k]) * width), values[n, k]
            a += value * table[at]
            if width > 1:
                b += value * table[at + np.uint64(1)]
                c += value * table[at + np.uint64(2)]
                d += value * table[at + np.uint64(3)]
        densities[n, 0] = a
        a = weights[n, 0] / a
        if width > 1:
            densities[n, 1], densities[n, 2], densities[n, 3] = b, c, d
            b, c, d = weights[n, 1] / b, weights[n, 2] / c, weights[n, 3] / d
        for k in range(len(offsets)):
            at, value = np.uint64((starts[n] + offsets[k]) * width), values[n, k]
            gradient[at] += value * a
            if width > 1:
                gradient[at + np.uint64(1)] += value * b
                gradient[at + np.uint64(2)] += value * c
                gradient[at + np.uint64(3)] += value * d


@inner_kernel
def _scramble(key: np.uint64) -> np.uint64:
    key = (key ^ (key >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(29))) * np.uint64(0xD6E8FEB86659FD93)
    return key ^ (key >> np.uint64(32))


@inner_kernel
def merge(
    codes: NDArray[np.int32],
    weights: Floats,
    slots: Indices,
    keys: NDArray[np.uint64],
    firsts: Indices,
    held: Floats,
) -> int:
    """Merge equal rows, drop those with a gap, and deal their weights into folds. Count them.

    Each unit of weight goes to a fold drawn from the row's own codes, so that neither the order
    of the rows nor whether repeats come as weights changes anything. `slots` is a hash table of
    zeros, whose length is a power of two.
    """
    count, mask = 0, len(slots) - 1
    for n in range(codes.shape[1]):
        key, whole = np.uint64(1), weights[n] > 0
        for axis in range(len(codes)):
            whole &= codes[axis, n] >= 0
            key = _scramble(key + np.uint64(codes[axis, n] + 1))
        if not whole:
            continue
        slot = np.intp(key >> np.uint64(1)) & mask
        while slots[slot] and keys[slots[slot] - 1] != key:
            slot = (slot + 1) & mask
        if not slots[slot]:
            keys[count], firsts[count] = key, n
            count += 1
            slots[slot] = count
        held[slots[slot] - 1, 0] += weights[n]
    for n in range(count):
        weight, key = held[n, 0], keys[n]
        draws = max(int(min(weight + 0.5, _MOST_DRAWS)), 1)
        held[n, 0] = 0.0
        for _ in range(draws):
            key = _scramble(key + np.uint64(1))
            held[n, key % np.uint64(FOLDS)] += weight / draws
    return count


@inner_kernel
def spread(
    edges: Floats, means: Floats, scales: Floats, shape: Floats, reach: float, out: Floats
) -> None:
    """Set out[i, j] to the mass between edges i and i + 1 of a shape moved to row j's mean.

    `shape` holds each lane's distribution function at even steps of r / (|r| + reach), -1 to 1.
    """
    half = (len(shape) - 1) / 2
    for i in range(len(out)):
        for j in range(len(means)):
            r = (edges[i + 1] - means[j]) / scales[j]
            place = half * (1 + r / (abs(r) + reach))
            below = min(int(place), len(shape) - 2)
            share = place - below
            for lane in range(FOLDS):
                out[i, j, lane] = (1 - share) * shape[below, lane] + share * shape[below + 1, lane]
    for i in range(len(out) - 1, 0, -1):
        for j in range(len(means)):
            for lane in range(FOLDS):
                out[i, j, lane] = max(out[i, j, lane] - out[i - 1, j, lane], 0.0)


@inner_kernel
def _factor(band: Floats) -> float:
    """Turn a banded matrix, band[i, k] = A[i, i + k], into its LDL' factors. Give log det A."""
    log_determinant = 0.0
    for i in range(len(band)):
        log_determinant += math.log(band[i, 0])
        reach = min(band.shape[1], len(band) - i)
        for k in range(1, reach):
            ratio = band[i, k] / band[i, 0]
            for m in range(k, reach):
                band[i + k, m - k] -= ratio * band[i, m]
            band[i, k] = ratio
    return log_determinant


@inner_kernel
def penalised_poisson(
    first: Indices,
    exposure: Floats,
    counts: Floats,
    stencils: Floats,
    stiffness: Floats,
    logs: Floats,
    work: Floats,
    roughness: Floats,
) -> float:
    """Fit counts[g] ~ Poisson(sum of exposure[g, r] * exp(logs[first[g] + r])) by Fisher scoring.

    Stencil k weighs the `logs` from k on, and costs stiffness[k] / 2 times its square. `logs` is
    the start and the result, and `roughness` is set to each stencil's square and its variance.
    The Laplace approximation of the log evidence is returned. `work` is (3, functions, band).
    """
    size, order, width = len(logs), exposure.shape[1], work.shape[2]
    band, inverse, vectors = work[0], work[1], work[2]
    heights, step = vectors[:, 0], vectors[:, 1]
    evidence, best, length = 0.0, -math.inf, 1.0
    for _ in range(60):
        for i in range(size):
            heights[i], vectors[i, 2] = math.exp(logs[i]), 0.0
            for k in range(width):
                inverse[i, k] = 0.0
        objective = 0.0
        for g in range(len(counts)):
            at, mean = first[g], 1e-300
            for r in range(order):
                mean += exposure[g, r] * heights[at + r]
            objective += (counts[g] * math.log(mean) if counts[g] else 0.0) - mean
            for r in range(order):
                share = exposure[g, r] * heights[at + r] / mean
                vectors[at + r, 2] += share * (counts[g] - mean)
                for s in range(r, order):
                    inverse[at + r, s - r] += share * exposure[g, s] * heights[at + s]
        for k in range(len(stencils)):
            rough = 0.0
            for r in range(stencils.shape[1]):
                rough += stencils[k, r] * logs[k + r]
            roughness[0, k] = rough * rough
            objective += (math.log(stiffness[k]) - stiffness[k] * rough * rough) / 2
            for r in range(stencils.shape[1]):
                vectors[k + r, 2] -= stiffness[k] * stencils[k, r] * rough
                for s in range(r, stencils.shape[1]):
                    inverse[k + r, s - r] += stiffness[k] * stencils[k, r] * stencils[k, s]
        if not objective >= best - 1e-6:
            length /= 2
            for i in range(size):
                logs[i] -= length * step[i]
            continue
        for i in range(size):
            step[i] = vectors[i, 2]
            inverse[i, 0] += 1e-3 + 1e-12 * inverse[i, 0]
            for k in range(width):
                band[i, k] = inverse[i, k]
        evidence = objective - _factor(band) / 2
        if objective < best + 0.01:
            break
        best, largest = objective, 1.0
        for i in range(size):
            for k in range(1, min(width, size - i)):
                step[i + k] -= band[i, k] * step[i]
        for i in range(size - 1, -1, -1):
            step[i] /= band[i, 0]
            for k in range(1, min(width, size - i)):
                step[i] -= band[i, k] * step[i + k]
            largest = max(largest, abs(step[i]) / 3)
        length = 1 / largest
        for i in range(size):
            logs[i] += length * step[i]
    for i in range(size - 1, -1, -1):  # Takahashi's recurrence gives the band of the inverse.
        reach = min(width, size - i)
        for k in range(reach - 1, -1, -1):
            entry = 0.0 if k else 1 / band[i, 0]
            for m in range(1, reach):
                entry -= band[i, m] * inverse[i + min(m, k), abs(k - m)]
            inverse[i, k] = entry
    for k in range(len(stencils)):
        variance = 0.0
        for r in range(stencils.shape[1]):
            for s in range(stencils.shape[1]):
                variance += stencils[k, r] * stencils[k, s] * inverse[k + min(r, s), abs(r - s)]
        roughness[1, k] = variance
    return evidence


@inner_kernel
def ridge(
    gram: Floats, moments: Floats, total: float, rows: float, penalties: Floats, work: Floats
) -> int:
    """Which row of diagonal `penalties` gives a ridge regression the most evidence.

    `total` is the target's sum of squares, and `work` is one row larger than `gram`.
    """
    size, best, most = len(gram), 0, -math.inf
    for option in range(len(penalties)):
        evidence, left = 0.0, total
        for i in range(size + 1):
            for j in range(min(i + 1, size)):
                entry = gram[i, j] if i < size else moments[j]
                for k in range(j):
                    entry -= work[i, k] * work[j, k]
                if i == j:
                    work[i, i] = math.sqrt(max(entry, 0.0) + penalties[option, i])
                    evidence -= math.log(work[i, i] ** 2 / penalties[option, i]) / 2
                else:
                    work[i, j] = entry / work[j, j]
        for j in range(size):
            left -= work[size, j] ** 2
        evidence -= rows / 2 * math.log(max(left, 1e-9 * total) + 1e-300)
        if evidence > most + 1e-6:
            best, most = option, evidence
    return best
