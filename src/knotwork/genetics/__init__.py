"""The risk of an inherited disease in a family, computed with ordinary Bayesian networks."""

from ._locus import Locus
from ._observations import Observations
from ._pedigree import Pedigree
from ._risks import Risk, Risks

__all__ = ["Locus", "Observations", "Pedigree", "Risk", "Risks"]
