"""Distributions as the command line shows them: for people, and as JSON."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..factors import Categorical, Density
from ._terminal import bar, histogram, on_terminal, print_rows, printable, probability, styled

QUANTILES = (0.05, 0.5, 0.95)
_BINS = 48


def as_data(distribution: Categorical | Density) -> dict[str, Any]:
    """What `query --json` gives for one variable."""
    if isinstance(distribution, Categorical):
        pairs = zip(map(str, distribution.states), distribution.probabilities.tolist(), strict=True)
        return {"probabilities": dict(pairs)}
    quantiles = distribution.ppf(QUANTILES).tolist()
    return {
        "mean": float(distribution.mean()),
        "std": float(distribution.std()),
        "mode": float(distribution.mode()),
        "quantiles": dict(zip(map(str, QUANTILES), quantiles, strict=True)),
    }


def print_posteriors(posteriors: Mapping[str, Categorical | Density]) -> None:
    """Print each distribution under its name, with an empty line after it."""
    for name, distribution in posteriors.items():
        print(styled(printable(name), bold=True))
        if isinstance(distribution, Categorical):
            pairs = zip(distribution.states, distribution.probabilities.tolist(), strict=True)
            print_rows(([printable(s), probability(p), bar(p)] for s, p in pairs), indent=2)
        else:
            print_density(distribution)
        print()


def print_density(density: Density, span: tuple[float, float] | None = None) -> None:
    """Print a summary and, on a terminal, a histogram over `span` or else most of the mass."""
    std = density.std()
    decimals = max(2 - math.floor(math.log10(std)), 0) if std > 0 else 3

    def number(value: float) -> str:
        return f"{value:z.{decimals}f}" if decimals < 9 and std < 1e9 else f"{value:.6g}"

    low, median, high = map(number, density.ppf(QUANTILES))
    print(
        f"  mean {number(density.mean())}, sd {number(std)}, median {median}, "
        f"90% between {low} and {high}"
    )
    if on_terminal():
        start, stop = span or density.interval(0.995)
        edges = np.linspace(start, stop, _BINS + 1)
        for line in histogram(np.diff(density.cdf(edges)).tolist()):
            print(f"  {line}")
        left, middle, right = map(number, edges[[0, _BINS // 2, -1]])
        third = _BINS // 3
        print(styled(f"  {left:<{third}}{middle:^{third}}{right:>{third}}", dim=True))
