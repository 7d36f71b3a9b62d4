"""Fitting one child given its parents, from data or from a formula.

| Module | Job |
| --- | --- |
| `_from_tables`, `_joint` | the public fits |
| `_options`, `_weights` | the checks of their arguments |
| `_axis`, `_knots` | one variable's knots, which all its families share |
| `_sample`, `_family` | encoded rows, and the choice among the next three for one family |
| `_counts` | discrete variables alone |
| `default` | any other family |
| `_maximum_likelihood` | the same, if `smoothing` or `criterion` is given |
| `formulas` | no data |
"""

from ._axis import Axis
from ._counts import smoothed
from ._family import Fit
from ._from_tables import fit_conditional, fit_density, fit_joint
from ._options import Options
from ._sample import Sample
from ._weights import checked_weights
from .formulas import approximate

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
