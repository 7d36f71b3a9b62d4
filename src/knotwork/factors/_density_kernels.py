"""Values, areas, quantiles and peaks of piecewise polynomials in Bernstein form.

`weights` is shaped (rows, pieces, order), as in `Density`. A place on a piece is a pair, t and u,
that adds up to 1. Each is measured from its own edge, so that it is accurate when it is small.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiling import inner_kernel, subroutine

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

DEEPEST = 48
"""How often the search for a peak may halve a piece."""

_SMALLEST = 1e-280  # Below this, terms that underflowed may have mattered.
_TIE = 1 + 1e-12


@subroutine
def _evaluate(coefficients: Floats, degree: int, t: float, u: float) -> tuple[float, float]:
    """The value and the slope of a polynomial in Bernstein form.

    The binomial terms are built outward from the largest, so that no degree overflows them.
    """
    if degree == 0:
        return coefficients[0], 0.0
    n = degree - 1
    peak = min(max(int(t * degree), 0), n)
    total, lower, upper = 1.0, coefficients[peak], coefficients[peak + 1]
    term = 1.0
    for k in range(peak + 1, n + 1):
        term *= t * (n - k + 1) / (u * k)
        total += term
        lower += term * coefficients[k]
        upper += term * coefficients[k + 1]
    term = 1.0
    for k in range(peak - 1, -1, -1):
        term *= u * (k + 1) / (t * (n - k))
        total += term
        lower += term * coefficients[k]
        upper += term * coefficients[k + 1]
    return (u * lower + t * upper) / total, degree * (upper - lower) / total


@subroutine
def _solve(coefficients: Floats, degree: int, target: float, t: float) -> float:
    """Where a polynomial rises through `target`, which it does once: bracketed Newton steps."""
    low, high = 0.0, 1.0
    for _ in range(200):
        value, slope = _evaluate(coefficients, degree, t, 1 - t)
        if value == target:
            break
        if value < target:
            low = t
        else:
            high = t
        if value > 2 * target > 0:
            # Far into a tail the area is near to a power of t, and a plain step would crawl.
            ahead = t * math.exp(math.log(target / value) * value / (t * slope))
        else:
            ahead = t - (value - target) / slope
        if abs(ahead - t) <= 1e-13 * t:
            return min(max(ahead, low), high)
        t = ahead if low < ahead < high else (low + high) / 2
        if high - low <= 1e-15 * high:
            break
    return t


@subroutine
def _integrate(weights: Floats, upper: bool, out: Floats) -> None:
    """The coefficients of the area from a piece's lower edge, or mirrored, from its upper one."""
    order = len(weights)
    out[0] = 0.0
    for s in range(order):
        out[s + 1] = out[s] + weights[order - 1 - s if upper else s]


@inner_kernel
def log_densities(
    edges: Floats,
    weights: Floats,
    log_weights: Floats,
    rows: Indices,
    pieces: Indices,
    x: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """The log-density at each point inside its piece. `log_weights` may have no rows."""
    order = weights.shape[2]
    for n in range(len(x)):
        row, piece = rows[n], pieces[n]
        low, high = edges[piece], edges[piece + 1]
        width = high - low
        if not (low <= x[n] <= high and width < math.inf):
            out[n] = -math.inf
            continue
        t, u = (x[n] - low) / width, (high - x[n]) / width
        for s in range(order):
            scratch[s] = weights[row, piece, s]
        value = _evaluate(scratch, order - 1, t, u)[0]
        if not value < _SMALLEST:
            out[n] = math.log(value) + math.log(order / width)
            continue
        top, total, log_binomial = -math.inf, 0.0, 0.0
        for s in range(order):
            term = log_weights[row, piece, s] if len(log_weights) else math.log(scratch[s])
            if s > 0:
                log_binomial += math.log((order - s) / s)
                term += log_binomial + s * math.log(t)
            if s < order - 1:
                term += (order - 1 - s) * math.log(u)
            if term > top:
                top, total = term, total * math.exp(top - term) + 1
            elif term > -math.inf:
                total += math.exp(term - top)
        out[n] = top + math.log(total) + math.log(order / width)


@inner_kernel
def areas(
    edges: Floats,
    weights: Floats,
    rows: Indices,
    pieces: Indices,
    x: Floats,
    upper: bool,
    scratch: Floats,
    out: Floats,
) -> None:
    """The mass of each point's piece that lies below it, or above it."""
    for n in range(len(x)):
        low, high = edges[pieces[n]], edges[pieces[n] + 1]
        t, u = (x[n] - low) / (high - low), (high - x[n]) / (high - low)
        if upper:
            t, u = u, t
        _integrate(weights[rows[n], pieces[n]], upper, scratch)
        out[n] = _evaluate(scratch, weights.shape[2], t, u)[0] if 0 <= t <= 1 else 0.0


@inner_kernel
def quantiles(
    edges: Floats,
    weights: Floats,
    passed: Floats,
    rows: Indices,
    mass: Floats,
    upper: bool,
    scratch: Floats,
    pieces: Indices,
    shares: Floats,
    out: Floats,
) -> None:
    """The points with a positive `mass` below them, or above, as if no piece were a tail.

    `passed[row, k]` is the mass of the first k pieces from that end. Each point's piece, and the
    share of that piece's mass that it passes, are kept for the caller to finish the tails.
    """
    count, order = weights.shape[1], weights.shape[2]
    for n in range(len(mass)):
        row, first, last = rows[n], 0, count - 1
        while first < last:
            middle = (first + last) // 2
            if passed[row, middle + 1] < mass[n]:
                first = middle + 1
            else:
                last = middle
        piece = count - 1 - first if upper else first
        _integrate(weights[row, piece], upper, scratch)
        rest = float(min(mass[n] - passed[row, first], scratch[order]))
        pieces[n], shares[n] = piece, rest / scratch[order]
        low, high = edges[piece], edges[piece + 1]
        step = (high - low) * _solve(scratch, order, rest, min(max(shares[n], 1e-3), 1.0))
        out[n] = max(high - step, low) if upper else min(low + step, high)


@inner_kernel
def deviations(weights: Floats, moments: Floats, means: Floats, out: Floats) -> None:
    """The standard deviation of each row, about its own mean, so that no offset cancels."""
    order = weights.shape[2]
    for row in range(len(out)):
        total = 0.0
        for piece in range(weights.shape[1]):
            for s in range(order):
                weight, at = weights[row, piece, s], piece * order + s
                if weight != 0:
                    gap, spread = moments[0, at] - means[row], moments[1, at]
                    total += weight * (gap * gap + spread * spread)
        out[row] = math.sqrt(total)


@subroutine
def _climb(stack: Floats, degree: int, height: float) -> tuple[float, float]:
    """The highest point inside a piece that beats `height`, or -1, with the height then reached.

    Row 0 of `stack` holds the coefficients. A polynomial stays below its largest coefficient and
    turns no more often than they do, so a part is dropped, solved for its one peak, or halved.
    The two columns after the coefficients hold each part's start and width.
    """
    start, width, depth, place = degree + 1, degree + 2, 0, -1.0
    stack[0, start], stack[0, width] = 0.0, 1.0
    while depth >= 0:
        part, spare = stack[depth], stack[depth + 1]
        top, turns, heading = part[0], 0, 0.0
        for s in range(degree):
            top, spare[s] = max(top, part[s + 1]), part[s] - part[s + 1]
            if spare[s] != 0:
                sign = 1.0 if spare[s] > 0 else -1.0
                turns += sign == -heading
                heading = sign
        if not top > height or turns == 0 or (turns == 1 and heading < 0):
            depth -= 1
        elif turns == 1 or part[width] < 2.0**-DEEPEST:
            t = _solve(spare, degree - 1, 0.0, 0.5)
            value = _evaluate(part, degree, t, 1 - t)[0]
            if value > height:
                place, height = part[start] + t * part[width], value
            depth -= 1
        else:
            for level in range(degree + 1):
                spare[level] = part[0]
                for s in range(degree - level):
                    part[s] = (part[s] + part[s + 1]) / 2
            part[width] /= 2
            spare[start], spare[width] = part[start], part[width]
            part[start] += part[width]
            if part[0] > height:
                place, height = part[start], part[0]
            depth += 1
    return place, height


@inner_kernel
def peaks(
    edges: Floats,
    weights: Floats,
    first: int,
    last: int,
    stack: Floats,
    heights: Floats,
    out: Floats,
) -> None:
    """The highest point of each row on pieces `first` to `last`, none of them a tail."""
    order = weights.shape[2]
    for row in range(len(out)):
        place, height = math.nan, 0.0
        # Edges come first, so that most pieces can then be dropped at a glance.
        for piece in range(first, last + 1):
            low, high = edges[piece], edges[piece + 1]
            value = weights[row, piece, 0] * order / (high - low)
            if value > height * _TIE:
                place, height = low if order > 1 else (low + high) / 2, value
        for piece in range(first, last + 1):
            low, high = edges[piece], edges[piece + 1]
            top = 0.0
            for s in range(order):
                stack[0, s] = weights[row, piece, s] * order / (high - low)
                top = max(top, stack[0, s])
            if not top > height:
                continue
            if stack[0, order - 1] > height * _TIE:
                # The density jumps down here, and the edge itself belongs to the next piece.
                place = high if piece == last else np.nextafter(high, low)
                height = stack[0, order - 1]
            t, height = _climb(stack, order - 1, height)
            if t >= 0:
                place = min(low + t * (high - low), high)
        out[row], heights[row] = place, height
