"""Factors, conditionals, and the distributions that answers come as."""

from ._categorical import Categorical
from ._conditional import EXACT, ROUNDING, Conditional
from ._density import Density
from ._evaluation import distributions
from ._factor import Factor, eliminate, product

__all__ = [
    "EXACT",
    "ROUNDING",
    "Categorical",
    "Conditional",
    "Density",
    "Factor",
    "distributions",
    "eliminate",
    "product",
]
