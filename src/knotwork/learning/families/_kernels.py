"""The loops over rows and cells that fitting spends its time in."""

import math

import numpy as np
from numpy.typing import NDArray

from ...compiling import inner_kernel, subroutine
from ._arrays import FOLDS, Floats, Indices, Lanes

_MOST_DRAWS = 4096
_LEAST = np.float32(1e-14)


@inner_kernel
def expect_folds(
    table: Lanes,
    starts: Indices,
    offsets: Indices,
    values: Floats,
    weights: Floats,
    densities: Floats,
    gradient: Lanes,
) -> None:
    """Set each row's density in each fold, and add up the gradient of the log-likelihood.

    Row n touches the cells `starts[n] + offsets`, by `values[:, n]`. The folds are spelled out to
    keep them in registers, and positions are unsigned to spare the test for a negative one.
    """
    for n in range(len(starts)):
        a = b = c = d = 0.0
        for k in range(len(offsets)):
            at, value = np.uint64((starts[n] + offsets[k]) * FOLDS), values[k, n]
            a += value * table[at]
            b += value * table[at + np.uint64(1)]
            c += value * table[at + np.uint64(2)]
            d += value * table[at + np.uint64(3)]
        densities[n, 0], densities[n, 1], densities[n, 2], densities[n, 3] = a, b, c, d
        a, b, c, d = weights[n, 0] / a, weights[n, 1] / b, weights[n, 2] / c, weights[n, 3] / d
        for k in range(len(offsets)):
            at, value = np.uint64((starts[n] + offsets[k]) * FOLDS), values[k, n]
            gradient[at] += value * a
            gradient[at + np.uint64(1)] += value * b
            gradient[at + np.uint64(2)] += value * c
            gradient[at + np.uint64(3)] += value * d


@inner_kernel
def expect_runs(
    table: Floats,
    starts: Indices,
    offsets: Indices,
    values: Floats,
    ends: Indices,
    weights: Floats,
    ratios: Floats,
    densities: Floats,
    gradient: Floats,
) -> None:
    """The same for one table, where each run of rows between `ends` touches the same cells.

    The loops then go along the rows, and vectorise. `ratios` is scratch for the longest run.
    """
    for run in range(len(ends) - 1):
        first, count = np.uint64(ends[run]), np.uint64(ends[run + 1] - ends[run])
        for n in range(count):
            ratios[n] = 0.0
        for k in range(len(offsets)):
            entry = table[starts[first] + offsets[k]]
            for n in range(count):
                ratios[n] += entry * values[k, first + n]
        for n in range(count):
            densities[first + n] = ratios[n]
            ratios[n] = weights[first + n] / ratios[n]
        for k in range(len(offsets)):
            total = 0.0
            for n in range(count):
                total += ratios[n] * values[k, first + n]
            gradient[starts[first] + offsets[k]] += total


@subroutine
def _multiply(table: Lanes, other: Lanes, totals: Lanes) -> None:
    """Multiply `other` by the table, and set `totals` to its sums over the child."""
    for j in range(len(totals)):
        totals[j] = 0.0
    for i in range(len(table)):
        for j in range(len(totals)):
            other[i, j] *= table[i, j]
            totals[j] += other[i, j]


@inner_kernel
def tally(table: Lanes, counts: Lanes, expected: Lanes, totals: Lanes) -> None:
    """Turn a gradient into `counts`, and set what the table expects of as many rows.

    The arrays are shaped (child, the rest), and `totals` is scratch for one row.
    """
    _multiply(table, counts, totals)
    for i in range(len(table)):
        for j in range(len(totals)):
            expected[i, j] = table[i, j] * totals[j]


@inner_kernel
def tilt(table: Lanes, ratios: Lanes, totals: Lanes) -> None:
    """Multiply `ratios` by the table, and scale them to a sum of 1 over the child, with no zero."""
    _multiply(table, ratios, totals)
    for j in range(len(totals)):
        totals[j] = 1 / totals[j]
    for i in range(len(table)):
        for j in range(len(totals)):
            ratios[i, j] = ratios[i, j] * totals[j] + _LEAST


@subroutine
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
    edges: Floats, means: Floats, scales: Floats, shape: Floats, reach: float, out: Lanes
) -> None:
    """Set out[:, j] to the masses that the `edges` cut from a shape moved to row j's mean.

    `shape` holds each lane's distribution function at even steps of r / (|r| + reach), -1 to 1.
    """
    half = (len(shape) - 1) / 2
    for j in range(len(means)):
        before, passed = 0, 0.0
        for i in range(len(out)):
            place = 2 * half
            if i < len(edges):
                r = edges[i] - means[j]
                place = half * (1 + r / (abs(r) + reach * scales[j]))
            below = min(max(int(place), 0), len(shape) - 2)
            share = place - below
            for lane in range(FOLDS):
                end = (1 - share) * shape[below, lane] + share * shape[below + 1, lane]
                start = (1 - passed) * shape[before, lane] + passed * shape[before + 1, lane]
                out[i, j, lane] = max(end - start, 0.0)
            before, passed = below, share


@inner_kernel
def left_out(counts: Floats, overall: Floats, strengths: Floats, scores: Floats) -> float:
    """The leave-one-out log-likelihood of a matrix of counts, from its column sums alone.

    To `scores` is added that of its rows, shrunk toward those sums by each strength.
    """
    alone, everything = 0.0, len(overall) / 2
    for state in range(len(overall)):
        everything += overall[state]
    for row in range(len(counts)):
        total = 0.0
        for state in range(len(overall)):
            total += counts[row, state]
        for state in range(len(overall)):
            seen = counts[row, state]
            if seen > 0:
                one = min(seen, 1.0)
                own = (overall[state] + 0.5 - one) / (everything - one)
                alone += seen * math.log(own)
                for k in range(len(strengths)):
                    chance = (seen - one + strengths[k] * own) / (total - one + strengths[k])
                    scores[k] += seen * math.log(chance)
    return alone


@subroutine
def _solve_banded(band: Floats, vector: Floats) -> float:
    """Solve A x = vector in place, where band[i, k] = A[i, i + k]. Give log det A."""
    size, width, log_determinant = len(band), band.shape[1], 0.0
    for i in range(size):
        band[i, 0] = max(band[i, 0], 1e-9)
        log_determinant += math.log(band[i, 0])
        for k in range(1, min(width, size - i)):
            ratio = band[i, k] / band[i, 0]
            vector[i + k] -= ratio * vector[i]
            for m in range(k, width):
                band[i + k, m - k] -= ratio * band[i, m]
    for i in range(size - 1, -1, -1):
        for k in range(1, min(width, size - i)):
            vector[i] -= band[i, k] * vector[i + k]
        vector[i] /= band[i, 0]
    return log_determinant


@inner_kernel
def penalised_poisson(
    first: Indices,
    exposure: Floats,
    counts: Floats,
    stencils: Floats,
    stiffness: float,
    logs: Floats,
    work: Floats,
) -> float:
    """Fit counts[g] ~ Poisson(sum of exposure[g, r] * exp(logs[first[g] + r])) by Fisher scoring.

    Stencil k weighs the `logs` from k on, and costs `stiffness` / 2 times its square. `logs` is
    the start and the result. The log evidence is returned, by Laplace's approximation and without
    the prior's normaliser. `work` is shaped (2, functions, width of the band).
    """
    size, order, band = len(logs), exposure.shape[1], work[0]
    heights, slope, step = work[1, :, 0], work[1, :, 1], work[1, :, 2]
    evidence, best, length = -math.inf, -math.inf, 1.0
    for _ in range(60):
        for i in range(size):
            heights[i], slope[i] = math.exp(logs[i]), 0.0
            for k in range(band.shape[1]):
                band[i, k] = 0.0 if k else 1e-3
        objective = 0.0
        for g in range(len(counts)):
            at, mean = first[g], 1e-300
            for r in range(order):
                mean += exposure[g, r] * heights[at + r]
            objective += counts[g] * math.log(mean) - mean
            for r in range(order):
                share = exposure[g, r] * heights[at + r] / mean
                slope[at + r] += share * (counts[g] - mean)
                for s in range(r, order):
                    band[at + r, s - r] += share * exposure[g, s] * heights[at + s]
        for k in range(len(stencils)):
            rough = 0.0
            for r in range(stencils.shape[1]):
                rough += stencils[k, r] * logs[k + r]
            objective -= stiffness * rough * rough / 2
            for r in range(stencils.shape[1]):
                slope[k + r] -= stiffness * stencils[k, r] * rough
                for s in range(r, stencils.shape[1]):
                    band[k + r, s - r] += stiffness * stencils[k, r] * stencils[k, s]
        if objective >= best - 1e-3:
            evidence = objective - _solve_banded(band, slope) / 2
            if objective < best + 0.01:
                break
            best, length = objective, 1.0
            for i in range(size):
                step[i] = slope[i]
                length = min(length, 3 / abs(step[i]))
        else:
            length = -abs(length) / 2
        for i in range(size):
            logs[i] += length * step[i]
    return evidence


@inner_kernel
def ridge(
    gram: Floats, moments: Floats, total: float, rows: float, penalties: Floats, work: Floats
) -> float:
    """Turn `moments` into the coefficients under the row of `penalties` with the most evidence.

    Their effective number is returned. `total` is the target's sum of squares, and `work` has two
    rows more than `gram`: for the Cholesky factor, the moments solved by it, and scratch.
    """
    size, best, most = len(gram), 0, -math.inf
    for turn in range(len(penalties) + 1):
        option = turn if turn < len(penalties) else best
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
    used, inverse = float(size), work[size + 1]
    for j in range(size):  # Column j of the factor's inverse gives coefficient j and its variance.
        moments[j] = 0.0
        for i in range(j, size):
            entry = 1.0 if i == j else 0.0
            for k in range(j, i):
                entry -= work[i, k] * inverse[k]
            inverse[i] = entry / work[i, i]
            moments[j] += inverse[i] * work[size, i]
            used -= penalties[best, j] * inverse[i] ** 2
    return used
