"""The weight of each row of a user's table."""

from typing import Any

import numpy as np

from ...errors import KnotworkError
from ...tables import row_name
from ...variables import look_up
from ._arrays import Floats
from ._options import Options


def checked_weights(weights: Any, frame: Any, options: Options) -> Floats | None:
    """One weight for each row of a frame, from an array or from the name of a column.

    Whole numbers count repeats of a row. Other weights say only how the rows compare, so where
    the smoothing is chosen from the data they are scaled to their effective sample size.
    """
    if weights is None:
        return None
    if isinstance(weights, str):
        weights = frame[look_up({name: name for name in frame.columns}, weights)]
    try:
        values = np.array(weights, dtype=np.float64)
    except (TypeError, ValueError):
        values = np.empty(())
    if values.shape != (len(frame),):
        raise KnotworkError(
            f"weights must be the name of a column, or one number for each of {len(frame):,} rows."
        )
    valid = np.isfinite(values) & (values >= 0)
    if not valid.all():
        row = int(valid.argmin())
        raise KnotworkError(
            f"{row_name(frame, row)} has the weight {values[row]}. Weights must be finite numbers, "
            "0 or more."
        )
    if not values.any():
        raise KnotworkError("Every weight is 0, so there is nothing to fit.")
    if options.automatic and (values != values.round()).any():
        values /= values.max()
        values *= values.sum() / np.square(values).sum()
    return values
