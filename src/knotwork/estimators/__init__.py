"""scikit-learn estimators whose predictions are whole distributions."""

from ._density_regressor import DensityRegressor
from ._network_classifier import NetworkClassifier
from ._network_regressor import NetworkRegressor

__all__ = ["DensityRegressor", "NetworkClassifier", "NetworkRegressor"]
