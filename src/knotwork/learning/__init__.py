"""Networks and conditionals from data."""

from ._bootstrap import arc_confidence
from ._learn import learn
from ._refit import refit
from ._report import Report, report
from .families import approximate, fit_conditional, fit_density, fit_joint

__all__ = [
    "Report",
    "approximate",
    "arc_confidence",
    "fit_conditional",
    "fit_density",
    "fit_joint",
    "learn",
    "refit",
    "report",
]
