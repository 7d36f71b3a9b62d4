"""Fill the leaves of a tape from the network's numbers and the evidence."""

import math

import numpy as np

from ...compiling import subroutine
from .._layout import MOST_BLOCK, PACKED_BAND, UNITY, Floats, Given, Ints, Model, Records
from ._scaling import LEAST_EXPONENT, exponents
from ._space import Scratch, U

_HIGHEST_DEGREE = 800  # Above it a binomial coefficient leaves the range of a float.


@subroutine
def load_band(
    axis: Records, leaf: Records, dims: Ints, bands: Floats, firsts: Ints, entries: Floats
) -> tuple[int, int]:
    """A basis between its index and its pieces. Like each loader, it returns exponents' bounds."""
    terms, source = leaf.terms, axis.band
    if leaf.kind == PACKED_BAND:
        for i in range(len(entries)):
            entries[i] = bands[U(source + i)]
        return exponents(entries, 0, len(entries), 1)
    index, piece = (dims[0], dims[1]) if dims[0, 2] else (dims[1], dims[0])
    for i in range(len(entries)):
        entries[i] = 0.0
    for p in range(piece[0]):
        for j in range(firsts[axis.first + p], firsts[axis.first + p] + terms):
            for s in range(terms):
                entries[U(p * piece[1] + j * index[1] + s * piece[1] // terms)] = bands[U(source)]
                source += 1
    return exponents(bands, axis.band, source, 1)


@subroutine
def load_polynomial(leaf: Records, weights: Floats, entries: Floats, logs: bool) -> tuple[int, int]:
    """The polynomial 1 on each piece, or the integral of each term over each piece."""
    terms, log_binomial = leaf.terms, 0.0
    if terms > _HIGHEST_DEGREE and not logs:
        return LEAST_EXPONENT - 1, 0
    for s in range(terms):
        value = log_binomial if leaf.kind == UNITY else -log_binomial - math.log(terms)
        value = value if logs else math.exp(value)
        for p in range(len(weights)):
            weight = 1.0 if leaf.kind == UNITY else weights[p]
            entry = value + np.log(weight) if logs else value * weight
            if entry == 0 and weight > 0 and not logs:
                return LEAST_EXPONENT - 1, 0
            entries[U(p * terms + s)] = entry
        log_binomial += np.log((terms - 1 - s) / (s + 1))
    return exponents(entries, 0, 0 if logs else len(entries), 1)


@subroutine
def load_states(weights: Floats, codes: Ints, entries: Floats) -> tuple[int, int]:
    """Each state's weight, or 0 in the rows whose `codes` observe another."""
    width, weighted = len(codes), False
    for state in range(len(weights)):
        weight = weights[state]
        weighted |= weight != 1.0 and weight != 0.0
        for r in range(width):  # A product and not a branch, which would be a coin toss.
            entries[U(state * width + r)] = weight * ((codes[r] < 0) | (codes[r] == state))
    return exponents(weights, 0, len(weights), 1) if weighted else (0, 1)


@subroutine
def cut_table(
    model: Model,
    given: Given,
    leaf: Records,
    dims: Ints,
    rows: Ints,
    entries: Floats,
    counts: Floats,
    scratch: Scratch,
) -> tuple[int, int]:
    """Cut a table down by each row's evidence, or, given `counts`, spread `entries` back over it.

    An observed state picks one slice, and an observed value blends `order` of them. A row that
    lacks an axis that should be observed gets 1 and counts nothing: another problem has its table.
    Returns bounds on the exponents of the cut.
    """
    width, factor, tables = len(rows), model.factors[leaf.source], given.tables
    starts, wheel = scratch.offsets[0], scratch.offsets[1]
    present, blend, values = (
        scratch.floats,
        scratch.floats[MOST_BLOCK:],
        scratch.floats[2 * MOST_BLOCK :],
    )
    for r in range(width):
        starts[r], present[r] = leaf.start, 1.0
    corners, used, blended = 1, 0, 0
    low, high = factor.low, factor.high
    for a in range(factor.axis_start, factor.axis_stop):
        if leaf.free >> (a - factor.axis_start) & 1:
            continue
        axis = model.axes[a]
        order, column = axis.order, model.variables[axis.variable].column
        for r in range(width):
            code = given.codes[U(rows[r]), U(axis.variable)]
            present[r] = present[r] if code >= 0 else 0.0
            code = max(code, 0)
            if order == 0:
                starts[r] += code * axis.stride
                continue
            starts[r] += model.firsts[axis.first + code] * axis.stride
            t = given.fractions[rows[r], column]
            for j in range(order):
                value, power = 0.0, 1.0
                for s in range(order):
                    value = (
                        value * (1 - t)
                        + power * given.bands[U(axis.band + (code * order + j) * order + s)]
                    )
                    power *= t
                values[U((used + j) * width + r)] = value
        if order:
            least, most = exponents(values, used * width, (used + order) * width, 1)
            low, high = low + least, high + most + order
            scratch.offsets[2, blended] = a
            blended += 1
            corners *= order
            used += order

    length, stride = (dims[0, 0], dims[0, 2]) if len(dims) else (1, 0)
    for d in range(len(dims)):
        wheel[d] = 0
    for corner in range(corners):
        at, rest, used = 0, corner, 0
        for r in range(width):
            blend[r] = present[r]
        for a in scratch.offsets[2, :blended]:
            axis = model.axes[a]
            rest, j = rest // axis.order, rest % axis.order
            at += j * axis.stride
            for r in range(width):
                blend[r] *= values[U((used + j) * width + r)]
            used += axis.order
        entry = 0
        while entry < len(entries):
            if len(counts):
                for i in range(length):
                    for r in range(width):
                        counts[U(starts[r] + at + i * stride)] += (
                            blend[r] * entries[U(entry + i * width + r)]
                        )
            elif width == 1:
                source, weight = starts[0] + at, blend[0]
                for i in range(length):
                    before = entries[U(entry + i)] if corner else 1 - present[0]
                    entries[U(entry + i)] = before + weight * tables[U(source + i * stride)]
            else:
                for i in range(length):
                    for r in range(width):
                        before = entries[U(entry + i * width + r)] if corner else 1 - present[r]
                        entries[U(entry + i * width + r)] = (
                            before + blend[r] * tables[U(starts[r] + at + i * stride)]
                        )
            entry += length * width
            for d in range(1, len(dims)):
                wheel[d] += 1
                at += dims[d, 2]
                if wheel[d] < dims[d, 0]:
                    break
                at -= dims[d, 0] * dims[d, 2]
                wheel[d] = 0
    return min(0, low), max(1, high)
