"""Fitting one child given its parents, from data or from a formula."""

from ._approximate import approximate
from ._axis import Axis
from ._counts import smoothed
from ._fit import Fit
from ._options import Options, checked_weights
from ._sample import Sample
from ._tables import fit_conditional, fit_density, fit_joint

__all__ = [
    "Axis",
    "Fit",
    "Options",
    "Sample",
    "approximate",
    "checked_weights",
    "fit_conditional",
    "fit_density",
    "fit_joint",
    "smoothed",
]
