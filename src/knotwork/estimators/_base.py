"""What the estimators share: scikit-learn's conventions for X and y, on any table."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.model_selection import KFold, check_cv
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ..errors import KnotworkError
from ..factors import Density
from ..tables import as_frame, encode, infer_variables, row_name
from ..variables import Continuous, Discrete, Variable, names_of

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Columns = dict[str, NDArray[Any]]
Splits = list[tuple[Indices, Indices]]

_BLOCK = 20_000  # Rows whose densities are held at once, when only summaries of them are wanted.


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that takes text columns and missing cells as they are."""

    _features: dict[str, Variable]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _training_data(self, X: Any, y: Any) -> tuple[pd.DataFrame, pd.Series]:
        """The features, and the target under a name that no feature has."""
        frame = self._frame(X, reset=True)
        if y is None:
            raise KnotworkError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        names = list(getattr(y, "columns", [getattr(y, "name", None)]))
        name = names[0] if names and isinstance(names[0], str) and names[0] else "y"
        while name in frame.columns:
            name += "_"
        target = pd.Series(column_or_1d(y, warn=True), name=name)
        check_consistent_length(frame, target)
        target.index = frame.index
        if target.hasnans:
            raise KnotworkError(
                f"{row_name(frame, int(target.isna().argmax()))} has no target: y contains NaN. "
                "Leave such rows out."
            )
        if len(frame) < 2:
            raise KnotworkError(f"Fitting needs two rows or more, and X has {len(frame)} samples.")
        return frame, target

    def _frame(self, X: Any, reset: bool = False) -> pd.DataFrame:
        if not reset:
            check_is_fitted(self)
        named = hasattr(X, "columns") or isinstance(X, Mapping | str | os.PathLike)
        if named and not issparse(X):
            X = X if isinstance(X, pd.DataFrame) else as_frame(X)
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            X = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            validate_data(self, X, reset=reset, skip_check_array=True)
            X = pd.DataFrame(X) if X.dtype.kind in "iufb" else pd.DataFrame(X).apply(_parsed)
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(X.shape[1])])
        return as_frame(X.set_axis(list(names), axis="columns"))

    def _columns(self, frame: pd.DataFrame, bounded: bool = False) -> Columns:
        """The encoded features. An unseen category is a gap, and bounds are checked if asked."""
        frame, features = _times_as_numbers(frame), self._features.values()
        numbers = [
            v if bounded else Continuous(v.name) for v in features if isinstance(v, Continuous)
        ]
        labels = [v for v in features if isinstance(v, Discrete)]
        columns = encode(frame, numbers, allow_none=True).columns
        columns |= encode(frame, labels, allow_none=True, invalid="missing").columns
        return {name: columns[name] for name in self._features}


class DensityPredictions:
    """The predictions of a regressor that can give a density for each row of a frame."""

    _frame: Callable[[Any], pd.DataFrame]
    _density: Callable[[pd.DataFrame], Density]

    def predict_density(self, X: Any) -> Density:
        """A batch with the target's density for each row."""
        return self._density(self._frame(X))

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Floats:
        """The two ends of each row's central interval, shaped (rows, 2)."""
        blocks = self._densities(X)
        ends = np.concatenate([np.column_stack(block.interval(confidence)) for block in blocks])
        for side, heap, reach in self._heaps:
            ends[np.abs(ends[:, side] - heap) < reach, side] = heap
        return ends

    def _note_heaps(self, target: Floats) -> None:
        """Find a least or greatest value that many rows share, such as zero.

        A density draws it as a narrow spike. An interval that ends inside the spike has to reach
        the value itself, or it would miss all of those rows.
        """
        reach = 0.01 * float(np.subtract(*np.quantile(np.unique(target), [0.75, 0.25])))
        self._heaps = [
            (side, float(end), reach)
            for side, end in enumerate((target.min(), target.max()))
            if np.sum(target == end) > max(0.03 * len(target), 2)
        ]

    def _densities(self, X: Any) -> Iterator[Density]:
        frame = self._frame(X)
        for start in range(0, max(len(frame), 1), _BLOCK):
            yield self._density(frame.iloc[start : start + _BLOCK])


def feature_variables(
    frame: pd.DataFrame, discrete: Any = (), bounds: Any = None
) -> dict[str, Variable]:
    """A variable for each column that varies.

    Numbers are continuous unless they are declared discrete or are all 0 or 1, because a value
    between those that were seen must not count as missing.
    """
    frame, discrete = _times_as_numbers(frame), names_of(() if discrete is None else discrete)
    numeric = [
        name
        for name, cells in frame.items()
        if cells.dtype.kind in "iuf" and name not in discrete and not _is_flag(cells)
    ]
    bounds = {name: pair for name, pair in (bounds or {}).items() if name in numeric}
    typed = infer_variables(frame, discrete=discrete, continuous=numeric, bounds=bounds)
    unusable = {name: why for name, why in typed.skipped.items() if why in ("identifier", "date")}
    if unusable:
        reasons = ", ".join(f"{name!r} ({why})" for name, why in unusable.items())
        warnings.warn(f"These text columns are left out: {reasons}.", stacklevel=3)
    return typed.variables


def _is_flag(cells: pd.Series) -> bool:
    """Whether a numeric column is empty, constant, or holds only 0 and 1."""
    low, high = cells.min(), cells.max()
    if pd.isna(low) or low == high:
        return True
    return bool(low == 0 and high == 1 and cells.dropna().isin((0, 1)).all())


def numeric_target(target: pd.Series) -> Floats:
    """The values of a regression target, which must all be finite numbers."""
    if target.dtype.kind == "c":
        raise KnotworkError("Complex data not supported: the target must be real numbers.")
    return encode(target.to_frame(), [Continuous(target.name)]).columns[target.name]


def splits_of(cv: Any, frame: pd.DataFrame, target: pd.Series, seed: int) -> Splits:
    """The training and held-out rows of each fold. A count of folds shuffles the rows."""
    if isinstance(cv, int | np.integer):
        cv = KFold(min(cv, len(frame)), shuffle=True, random_state=seed)
    return list(check_cv(cv).split(frame, target))


def _parsed(cells: pd.Series) -> pd.Series:
    """A column of an array of objects: numbers if they all are, and otherwise labels."""
    try:
        return cells.where(cells.notna(), np.nan).astype(np.float64)
    except ValueError:
        return cells


def _times_as_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Dates as days since 1970, and durations as days."""
    days = {}
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "M":
            since = pd.to_datetime(frame[name], utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
            days[name] = since / pd.Timedelta(days=1)
        elif dtype.kind == "m":
            days[name] = frame[name] / pd.Timedelta(days=1)
    return frame.assign(**days) if days else frame
