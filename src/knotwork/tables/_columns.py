"""What the columns of a CSV file or a sheet hold: numbers, truth values or text, and gaps."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import FormatError, listing
from ..variables import Discrete, Variable
from ._cells import Cells
from ._distinct import spread
from ._frames import categorical, codes_of
from ._labels import (
    GAPS,
    MISSING,
    MISSING_NUMBERS,
    PADDED,
    UNKNOWN,
    alike,
    caseless,
    match_states,
    merge_spellings,
    tidy,
)
from ._numbers import MARKS, are_numbers, plain_numbers, readings, typed_plainly, with_points
from ._signs import NAMES_PROBE, are_names, are_strays, is_id_name

_PERHAPS_STATES = frozenset({"NA", "N/A", "n/a", "NULL", "null"})


@dataclass(frozen=True)
class Reading:
    """What a user may say about a file. `read_table` describes each."""

    missing: Collection[str] | None = None
    decimal: str | None = None
    discrete: Collection[str] = ()
    sheet: str | None = None


class _Labels:
    """A column as its distinct labels, tidied, and each cell's position among them."""

    def __init__(self, cells: Cells, name: str, missing: Collection[str]):
        self.cells, self.name = cells, name
        encoded = pc.dictionary_encode(cells.table[name]).combine_chunks()
        self.codes = encoded.indices
        labels = map(_unquoted, encoded.dictionary.to_pylist())
        self.labels = ["" if label in missing else label for label in labels]

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes.drop_null().to_numpy(), minlength=len(self.labels))

    @cached_property
    def gaps(self) -> NDArray[np.bool_]:
        """Which labels would be gaps among numbers."""
        return np.array([label.lower() in MISSING_NUMBERS for label in self.labels], dtype=bool)

    @cached_property
    def digits(self) -> pa.Array:
        return pa.array(map(typed_plainly, self.labels), pa.string(), size=len(self.labels))

    @cached_property
    def fits(self) -> dict[str, NDArray[np.bool_]]:
        """For each decimal mark, which labels are numbers with it."""
        return {m: are_numbers(self.digits, m).to_numpy(zero_copy_only=False) for m in MARKS}

    def error(self, chosen: NDArray[np.bool_], reason: str) -> FormatError:
        """An error about the first cell that has one of the chosen labels."""
        label = int(chosen.argmax())  # Labels are in order of first appearance.
        where = self.cells.where(pc.index(self.codes, label).as_py())
        return FormatError(f"{where}, column {self.name!r}: {self.labels[label]!r} {reason}")


def _unquoted(cell: str) -> str:
    label = tidy(cell)
    # A parser does not see the quotation marks of a cell that a space leads.
    return tidy(label[1:-1]) if cell[:2] == ' "' and label[1:].endswith('"') else label


class Interpreter:
    """Gives the values of one file's cells, and remembers the file's habits from block to block."""

    def __init__(self, reading: Reading, variables: Mapping[str, Variable] | None):
        self._reading, self._variables = reading, variables or {}
        self._asks = variables is None  # Otherwise no other column than theirs is used.
        self._missing = frozenset(chain.from_iterable(map(_forms, reading.missing or ())))
        given = set() if reading.missing is None else {x.lower() for x in reading.missing or [""]}
        self._knows_words = bool(given & MISSING_NUMBERS)  # A code such as -999 says nothing of NA.
        self._marks: set[str] = set()  # The decimal marks that some column proves.
        self._gaps: set[str] = set()  # How numeric columns spell a gap.

    def values(self, cells: Cells, names: Collection[str]) -> dict[str, pa.Array | pd.Series]:
        """The named columns. That of a discrete variable is a pandas category.

        When variables are known, the other columns are only carried along, and one that would be
        an error stays as it is.
        """
        values, doubtful = {}, []
        for name in names:
            plain = self._plain(cells, name)
            if plain is not None:
                values[name] = plain
            else:
                doubtful.append(_Labels(cells, name, self._missing))
        numeric = [column for column in doubtful if self._learn_from(column)]
        for column in doubtful:
            variable = self._variables.get(column.name)
            try:
                if isinstance(variable, Discrete):
                    values[column.name] = self._states(column, variable)
                elif variable is not None or column in numeric:
                    values[column.name] = self._numbers(column)
                else:
                    values[column.name] = self._words(column)
            except FormatError:
                if variable is not None or self._asks:
                    raise
                values[column.name] = cells.table[column.name]
        return {name: values[name] for name in names}

    def with_points(self, cells: Cells, name: str) -> pa.ChunkedArray:
        """The text of a numeric column, with decimal points if the file has decimal commas."""
        text = cells.table[name]
        if "," not in {*self._marks, self._reading.decimal}:
            return text
        if plain_numbers(text):
            return pc.replace_substring(text, ",", ".")
        column = _Labels(cells, name, ())
        mark = self._mark(column)
        return pc.if_else(
            column.fits[mark],
            with_points(column.digits, mark),
            pa.array(column.labels, pa.string()),
        ).take(column.codes)

    def _plain(self, cells: Cells, name: str) -> pa.ChunkedArray | None:
        """A column that needs no look at each of its labels, or else None."""
        text = cells.table[name]
        if isinstance(self._variables.get(name), Discrete):
            return None
        if self._missing:
            text = pc.if_else(pc.is_in(text, pa.array(self._missing)), None, text)
        if found := plain_numbers(text):
            numbers, mark, gaps = found
            self._gaps |= gaps
            if mark == "," or (mark and cells.separator):
                self._marks.add(mark)
            return numbers
        if name not in self._variables and are_names(text[:NAMES_PROBE].unique().to_pylist()):
            text = pc.utf8_trim_whitespace(text)
            gaps = {""} if self._knows_words else {"", *GAPS, *_PERHAPS_STATES}
            return pc.if_else(pc.is_in(text, pa.array(gaps)), None, text)
        return None

    def _learn_from(self, column: _Labels) -> bool:
        """Whether a column is numeric. If so, its decimal mark and its gaps are noted."""
        if isinstance(self._variables.get(column.name), Discrete):
            return False
        marks = [mark for mark in MARKS if (column.fits[mark] | column.gaps).all()]
        if not marks or (column.gaps.all() and not _only_gaps(column)):
            return False
        whole = pc.all(pc.or_(pc.utf8_is_digit(column.digits), column.gaps)).as_py()
        # Zeros in front, or more digits than a number keeps, make a code.
        codes = pc.match_substring_regex(column.digits, rf"^(?:{PADDED}|\d{{19,}})$")
        if whole and pc.any(codes).as_py() and column.name not in self._variables:
            return False
        if not column.gaps.all():
            self._gaps.update(column.labels[label] for label in np.flatnonzero(column.gaps))
        if len(marks) == 1 and (column.cells.separator or marks == [","]):
            self._marks.update(marks)
        return True

    def _mark(self, column: _Labels) -> str:
        point, comma = (column.counts[column.fits[mark]].sum() for mark in MARKS)
        if point != comma:
            return "." if point > comma else ","
        points, commas = (
            pc.match_substring(column.digits, mark).to_numpy(zero_copy_only=False)
            & column.fits[mark]
            for mark in MARKS
        )
        if points.any() and not column.cells.separator:
            return "."
        if self._reading.decimal or len(self._marks) == 1:
            return self._reading.decimal or min(self._marks)
        advice = "Give the mark: read_table(path, decimal=',') or read_table(path, decimal='.')."
        semicolons = column.cells.separator == ";"  # They usually go with decimal commas.
        if commas.any() and not (semicolons and not points.any()):
            raise column.error(commas, f"may have a decimal comma or a thousands comma. {advice}")
        if semicolons and points.any() and (column.fits["."] & ~points).any():
            raise column.error(points, f"may have a decimal point or a thousands point. {advice}")
        if commas.any():
            self._marks.add(",")
        return "," if commas.any() else "."

    def _numbers(self, column: _Labels) -> pa.Array | pd.Series:
        mark = self._mark(column)
        fits = column.fits[mark]
        text = with_points(pc.if_else(fits, column.digits, None), mark)
        whole = pc.all(pc.match_substring_regex(text, r"^-?\d{1,18}$")).as_py()
        numbers = text.cast(pa.int64() if whole else pa.float64())
        words = ~fits & ~column.gaps
        if not words.any():
            return numbers.take(column.codes)
        # The words stay, for `encode` to report or to ignore.
        mixed = np.where(words, np.array(column.labels, dtype=object), numbers.to_pylist())
        return pd.Series(spread(mixed.tolist(), None, codes_of(column.codes), object))

    def _states(self, column: _Labels, variable: Discrete) -> pd.Series:
        positions = match_states(variable, column.labels)
        unknown: dict[str, int] = {}
        for place, label in enumerate(column.labels):
            if positions[place] == UNKNOWN:
                positions[place] = self._second_look(label, variable)
            if positions[place] == UNKNOWN:
                positions[place] = len(variable) + unknown.setdefault(label, len(unknown))
        codes = spread(positions, MISSING, codes_of(column.codes), np.int32)
        return pd.Series(categorical(codes, [*variable.states, *unknown]), copy=False)

    def _second_look(self, label: str, variable: Discrete) -> int:
        """What a label that is no state may be: a gap, or a state's number in another form."""
        numeric = not any(isinstance(state, str) for state in variable.states)
        if numeric and label.lower() in MISSING_NUMBERS:
            return MISSING
        if not self._knows_words and label in GAPS | _PERHAPS_STATES:
            return MISSING
        found = set(match_states(variable, list(readings(label)))) - {UNKNOWN}
        return found.pop() if len(found) == 1 else UNKNOWN

    def _words(self, column: _Labels) -> pa.Array:
        if column.name not in self._reading.discrete:
            _refuse_strays(column)
        gaps = {""} | self._text_gaps(column)
        counts: Counter[str] = Counter()
        for label, count in zip(column.labels, column.counts.tolist(), strict=True):
            if label not in gaps:
                counts[label] += count
        if counts and {label.lower() for label in counts} <= {"true", "false"}:
            truths = [None if x in gaps else x.lower() == "true" for x in column.labels]
            return pa.array(truths).take(column.codes)
        merged = merge_spellings(counts)
        states = dict.fromkeys(merged.values())
        asks = self._asks and 2 * len(counts) <= max(counts.total(), 40)  # Not about free text.
        if asks and (near := alike(states, lambda state: caseless(state).rstrip("."))):
            warnings.warn(
                f"Column {column.name!r}: are {listing(near[0])} different states? They are kept "
                "apart; if they are one, spell them alike.",
                stacklevel=2,
            )
        return pa.array([merged.get(x) for x in column.labels], pa.string()).take(column.codes)

    def _text_gaps(self, column: _Labels) -> frozenset[str]:
        """The spellings that are gaps in a column of text."""
        if self._knows_words:
            return frozenset()
        doubts = _PERHAPS_STATES - self._gaps
        if doubt := next((label for label in column.labels if label in doubts), None):
            raise column.error(np.array(column.labels) == doubt, self._doubt(doubt))
        return GAPS | (_PERHAPS_STATES & self._gaps)

    def _doubt(self, cell: str) -> str:
        if self._missing:
            advice = "Add it to the missing values if it is one, or add '' if it is a state."
        else:
            advice = (
                f"Use read_table(path, missing=[{cell!r}]) if it is missing, or "
                "read_table(path, missing=[]) if it is a state."
            )
        return f"may be a missing value or a state. {advice}"


def _forms(missing: str) -> list[str]:
    """The ways to write a mark of a gap. Programs put decimals on a code such as -999."""
    if not (whole := re.fullmatch(r"(-?\d+)(?:[.,]0+)?", missing)):
        return [missing]
    return [whole[1], missing, *(f"{whole[1]}{m}{'0' * n}" for m in MARKS for n in range(1, 7))]


def _only_gaps(column: _Labels) -> bool:
    return {"", *GAPS, *_PERHAPS_STATES}.issuperset(column.labels)


def _refuse_strays(column: _Labels) -> None:
    fits = max(column.fits.values(), key=lambda fits: column.counts[fits].sum())
    strays = ~fits & ~column.gaps
    if not strays.any() or is_id_name(column.name):
        return
    words = {column.labels[label]: column.counts[label] for label in np.flatnonzero(strays)}
    fractions = pc.any(pc.match_substring_regex(column.digits.filter(fits), "[.,]")).as_py()
    if are_strays(words, int(fits.sum()), int(column.counts[fits].sum()), bool(fractions)):
        raise column.error(
            strays,
            "is not a plain number, and the column looks numeric. Correct the cell. If it marks "
            f"a missing value, use read_table(path, missing=[{next(iter(words))!r}]); if the "
            f"column holds labels, read_table(path, discrete=[{column.name!r}]).",
        )
    if (column.fits["."] | column.fits[","] | column.gaps).all():
        raise column.error(strays, "has another decimal mark than other cells of the column.")
