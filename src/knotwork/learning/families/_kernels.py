"""The loops of maximum likelihood, and of smoothing counts."""

import math

import numpy as np

from ...compiling import inner_kernel
from ._arrays import Floats, Indices


@inner_kernel
def expect_runs(
    table: Floats,
    starts: Indices,
    offsets: Indices,
    shares: Floats,
    ends: Indices,
    weights: Floats,
    ratios: Floats,
    densities: Floats,
    gradient: Floats,
) -> None:
    """Set each row's density, and add up the gradient of the log-likelihood.

    Each run of rows between `ends` touches the same cells, so the loops go along the rows and
    vectorise. `ratios` is scratch for the longest run.
    """
    for run in range(len(ends) - 1):
        first, count = np.uint64(ends[run]), np.uint64(ends[run + 1] - ends[run])
        for n in range(count):
            ratios[n] = 0.0
        for k in range(len(offsets)):
            entry = table[starts[first] + offsets[k]]
            for n in range(count):
                ratios[n] += entry * shares[k, first + n]
        for n in range(count):
            densities[first + n] = ratios[n]
            ratios[n] = weights[first + n] / ratios[n]
        for k in range(len(offsets)):
            total = 0.0
            for n in range(count):
                total += ratios[n] * shares[k, first + n]
            gradient[starts[first] + offsets[k]] += total


@inner_kernel
def left_out(counts: Floats, strengths: Floats, own: Floats, scores: Floats) -> float:
    """The leave-one-out log-likelihood of a matrix of counts, from its column sums alone.

    `own` is set to the shares of those sums, each plus a half. To `scores` is added the
    leave-one-out log-likelihood of the rows, shrunk toward them by each strength.
    """
    alone, everything = 0.0, 0.0
    for state in range(len(own)):
        own[state] = 0.5
        for row in range(len(counts)):
            own[state] += counts[row, state]
        everything += own[state]
    for row in range(len(counts)):
        total = 0.0
        for state in range(len(own)):
            total += counts[row, state]
        for state in range(len(own)):
            seen = counts[row, state]
            if seen > 0:
                one = seen if seen < 1 else 1.0
                others = (own[state] - one) / (everything - one)
                alone += seen * math.log(others)
                for k in range(len(strengths)):
                    chance = (seen - one + strengths[k] * others) / (total - one + strengths[k])
                    scores[k] += seen * math.log(chance)
    for state in range(len(own)):
        own[state] /= everything
    return alone
