"""scikit-learn estimators whose predictions are whole distributions."""

from ._density_regressor import DensityRegressor
from ._networks import NetworkClassifier, NetworkRegressor

__all__ = ["DensityRegressor", "NetworkClassifier", "NetworkRegressor"]
