"""Which variable each column stands for, judged as a person would."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..errors import KnotworkError, listing, suggestion
from ..variables import Continuous, Discrete, Label, Named, Variable, name_of, names_of
from ._decoding import ORDERED
from ._distinct import distinct
from ._encoding import as_numbers
from ._frames import Table, as_frame, row_name
from ._labels import MISSING_NUMBERS, is_blank, merge_spellings, tidy, value_of
from ._signs import MOST_LEVELS, NAMES_PROBE, are_names, are_strays, is_date, is_id_name

_FEWEST_NAMES = 10  # So many rows of text, all different, are names and not states.
_MOSTLY = 0.8
_EARLIEST_SERIAL = 10_000  # A date as a number is days since 1900, seconds since 1970, or 20240131.
_is_date_name = re.compile(r"(?i:(?<![a-z])(?:date|datetime|timestamp)(?![a-z]))|[a-z]Date$").search


@dataclass(frozen=True)
class Typed:
    """The variables of a table by name, and why each other column was left out.

    A reason is "constant", "empty", "identifier" or "date".
    """

    variables: dict[str, Variable]
    skipped: dict[str, str]


def infer_variables(
    frame: Table,
    *,
    discrete: Named | Iterable[Named] = (),
    continuous: Named | Iterable[Named] = (),
    bounds: Any = None,
) -> Typed:
    """A variable for each column that can be learned from.

    Text, booleans, categories and numbers with at most 20 distinct values are discrete. A column
    named in `discrete`, `continuous` or `bounds` is taken as that, and is never left out.
    `bounds` is one pair for every continuous column, or a mapping by name.

    >>> typed = infer_variables({"rain": ["no", "yes", "no"], "site": ["A", "A", "A"]})
    >>> typed.variables, typed.skipped
    ({'rain': Discrete('rain', ['no', 'yes'])}, {'site': 'constant'})
    """
    discrete, continuous = set(names_of(discrete)), set(names_of(continuous))
    frame = as_frame(frame, discrete=discrete)
    if isinstance(bounds, Mapping):
        limits = {name_of(name): pair for name, pair in bounds.items()}
        continuous |= limits.keys()
    else:
        limits = dict.fromkeys(frame.columns, bounds)
    for name in sorted((discrete | continuous) - set(frame.columns), key=str):
        hint = suggestion(name, frame.columns) or f" The columns are {listing(frame.columns)}."
        raise KnotworkError(f"The table has no column named {name!r}.{hint}")
    if both := discrete & continuous:
        raise KnotworkError(
            f"{listing(sorted(both, key=str))} cannot be both discrete and continuous."
        )

    typed = Typed({}, {})
    for name, cells in frame.items():
        kind = "discrete" if name in discrete else "continuous" if name in continuous else None
        kind = kind or _kind(frame, name)
        if kind == "discrete":
            typed.variables[name] = _discrete(cells)
        elif kind == "continuous":
            typed.variables[name] = _continuous(cells, limits.get(name))
        else:
            typed.skipped[name] = kind
    return typed


def _kind(frame: pd.DataFrame, name: str) -> str:
    """Either "discrete" or "continuous", or else the reason to leave the column out."""
    cells = frame[name]
    if cells.dtype.kind in "mM" or isinstance(cells.dtype, pd.PeriodDtype):
        return "date"
    # The first rows settle most numeric columns, and spare hashing them all.
    if cells.dtype.kind in "iuf" and any(
        part.nunique() > MOST_LEVELS for part in (cells.iloc[:1000], cells)
    ):
        if _is_date_name(name) and cells.min() > _EARLIEST_SERIAL:
            return "date"
        return "identifier" if _numbers_rows(cells) else "continuous"
    if cells.dtype.kind == "O" and are_names(first := cells.iloc[:NAMES_PROBE].tolist()):
        return "date" if _mostly_dates(first) else "identifier"
    counts = _counts(cells)
    if len(counts) < 2:
        return "constant" if counts else "empty"
    observed = counts.total()
    if _mostly_dates(counts):
        return "date"
    if cells.dtype.kind == "O" and not isinstance(cells.dtype, pd.CategoricalDtype):
        numbers = _numbers_among(frame, name, counts)
        if numbers > MOST_LEVELS:
            return "identifier" if _numbers_rows(cells) else "continuous"
    if len(counts) == observed >= _FEWEST_NAMES and cells.dtype.kind not in "iuf":
        return "identifier"
    if len(counts) > MOST_LEVELS and (len(counts) > observed / 2 or is_id_name(name)):
        return "identifier"
    return "identifier" if len(counts) == observed and is_id_name(name) else "discrete"


def _numbers_among(frame: pd.DataFrame, name: str, counts: Counter[Label]) -> int:
    """How many distinct numbers a column of text or objects holds, or 0 if it holds words."""
    values = {label: value_of(label) for label in counts}
    numbers = {label: value for label, value in values.items() if isinstance(value, Real | Decimal)}
    words = {
        label: count
        for label, count in counts.items()
        if label not in numbers and str(label).lower() not in MISSING_NUMBERS
    }
    if not words:
        return len(numbers)
    codes = is_id_name(name) or any(str(word).isdigit() for word in words)
    fractions = any(value % 1 for value in numbers.values())
    if not codes and are_strays(
        words, len(numbers), sum(map(counts.__getitem__, numbers)), fractions
    ):
        row = int(np.isinf(as_numbers(frame[name])).argmax())
        raise KnotworkError(
            f"{row_name(frame, row)}, column {name!r}: {frame[name].iloc[row]!r} is not a number, "
            "and the column looks numeric. Correct the cell or empty it, or declare the column "
            "discrete."
        )
    return 0


def _mostly_dates(labels: Iterable[Label]) -> bool:
    some = list(islice(labels, 200))
    dates = sum(
        bool(is_date(label) if isinstance(label, str) else isinstance(label, datetime.date))
        for label in some
    )
    return dates >= _MOSTLY * len(some)


def _numbers_rows(cells: pd.Series) -> bool:
    """Whether a numeric column is named as an identifier, or counts the rows off one by one."""
    values = as_numbers(cells)
    if is_id_name(cells.name):
        return bool(np.all(np.isnan(values) | (values == np.round(values))))
    return cells.dtype.kind in "iu" and np.ptp(values) == len(values) - 1 and cells.is_unique


def _counts(cells: pd.Series) -> Counter[Label]:
    """How often each label occurs. Text that is not a category is tidied as a file's would be."""
    codes, labels = distinct(cells)
    tally = np.bincount(codes.astype(np.intp) + 1, minlength=len(labels) + 1)[1:].tolist()
    loose = not isinstance(cells.dtype, pd.CategoricalDtype)
    counts: Counter[Label] = Counter()
    for label, count in zip(labels, tally, strict=True):
        if count and not is_blank(label):
            counts[tidy(label) if loose and isinstance(label, str) else label] += count
    if loose:
        words = {label: count for label, count in counts.items() if isinstance(label, str)}
        for spelling, merged in merge_spellings(words).items():
            if merged != spelling:
                counts[merged] += counts.pop(spelling)
    return counts


def _discrete(cells: pd.Series) -> Discrete:
    # pandas cannot build Arrow's dictionary type from its name.
    dtype = "category" if str(cells.dtype).startswith("dictionary<") else str(cells.dtype)
    counts = _counts(cells)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        # A category that no row has is still a state, unless the rows are a small selection.
        states = [label for label in cells.dtype.categories.tolist() if not is_blank(label)]
        if len(states) > max(MOST_LEVELS, 2 * len(counts)):
            states = [state for state in states if state in counts]
        dtype = ORDERED if cells.dtype.ordered else "category"
    else:
        states = sorted(counts, key=_order)
        if cells.dtype.kind == "f" and cells.hasnans and all(s.is_integer() for s in states):
            states, dtype = [int(state) for state in states], "Int64"  # pandas made them floats.
    if not states:
        raise KnotworkError(f"The column {cells.name!r} is empty, so its states are unknown.")
    plain = [s if isinstance(s, str | int | float | np.generic) else str(s) for s in states]
    return Discrete(cells.name, plain, dtype if plain == states or "category" in dtype else None)


def _order(label: Label) -> tuple[bool, Any, str]:
    """Numbers by size, then text by alphabet: the states do not depend on the order of the rows."""
    value = value_of(label.lstrip("0") or "0" if isinstance(label, str) else label)
    return (False, value, str(label)) if isinstance(value, Real) else (True, 0, str(label))


def _continuous(cells: pd.Series, bounds: Any) -> Continuous:
    if bounds is None:
        bounds = (-math.inf if (as_numbers(cells) < 0).any() else 0.0, math.inf)
    return Continuous(cells.name, bounds)
