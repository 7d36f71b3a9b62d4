"""Networks and conditionals from data."""

from ._bootstrap import arc_confidence
from ._learn import learn
from ._refit import refit
from ._report import Report, report
from .families import fit_conditional, fit_density, fit_joint

__all__ = [
    "Report",
    "arc_confidence",
    "fit_conditional",
    "fit_density",
    "fit_joint",
    "learn",
    "refit",
    "report",
]
