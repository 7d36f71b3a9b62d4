"""Exact inference: evidence, plans, the kernels that run them, and posteriors."""

from ._clique_tree import Calibrated, CliqueTree
from ._engine import Cost, Engine
from ._evidence import Evidence, Interval, Likelihood, OneOf
from ._explanation import Explanation
from ._joint_density import JointDensity
from ._posterior import Posterior

__all__ = [
    "Calibrated",
    "CliqueTree",
    "Cost",
    "Engine",
    "Evidence",
    "Explanation",
    "Interval",
    "JointDensity",
    "Likelihood",
    "OneOf",
    "Posterior",
]
