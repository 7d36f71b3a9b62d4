"""What the columns of a CSV file or a sheet hold: numbers, truth values or text, and gaps."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import FormatError, listing
from ...variables import Discrete, Variable
from .._distinct import spread
from .._frames import categorical
from .._labels import (
    GAPS,
    MISSING,
    MISSING_NUMBERS,
    PADDED,
    UNKNOWN,
    alike,
    caseless,
    match_states,
    merge_spellings,
)
from .._signs import NAMES_PROBE, are_names, are_strays, is_id_name
from ._cells import Cells
from ._numbers import MARKS, evident_numbers, readings, with_point, without
from ._text_column import TextColumn

_PERHAPS_GAPS = frozenset({"NA", "N/A", "n/a", "NULL", "null"})  # NA is also North America.
_ANY_GAP = frozenset({"", *GAPS, *_PERHAPS_GAPS})
_is_code = re.compile(rf"{PADDED}|\d{{19,}}").fullmatch  # A number would lose digits of these.
_is_whole = re.compile(r"-?\d{1,18}").fullmatch


@dataclass(frozen=True)
class Reading:
    """What a user may say about a file. `read_table` describes each."""

    missing: Collection[str] | None = None
    decimal: str | None = None
    discrete: Collection[str] = ()
    sheet: str | None = None


class Interpreter:
    """Gives the values of one file's cells, and remembers the file's habits from block to block.

    Unless it is `strict`, a doubt about a column that is no variable's leaves that column as text.
    """

    def __init__(self, reading: Reading, variables: Mapping[str, Variable], *, strict: bool):
        self._reading, self._variables, self._strict = reading, variables, strict
        self._missing = frozenset(chain.from_iterable(map(_forms, reading.missing or ())))
        # Whether the user has said which words are gaps. A code such as -999 says nothing of NA.
        self._gaps_are_given = reading.missing is not None and any(
            word.lower() in MISSING_NUMBERS for word in reading.missing or [""]
        )
        self._marks: set[str] = set()  # The decimal marks that some column proves.
        self._gaps: set[str] = set()  # How numeric columns spell a gap.

    def values(self, cells: Cells, names: Collection[str]) -> dict[str, Any]:
        """The named columns, as Arrow arrays. Those of variables may be pandas' or NumPy's."""
        values = {name: self._evident(cells, name) for name in names}
        others = [TextColumn(cells, name, self._missing) for name in names if values[name] is None]
        # Any numeric column may settle a doubt about another, so all are seen before one is read.
        numeric = {column.name for column in others if self._note_if_numeric(column)}
        for column in others:
            variable = self._variables.get(column.name)
            try:
                if isinstance(variable, Discrete):
                    values[column.name] = self._states(column, variable)
                elif variable is not None or column.name in numeric:
                    values[column.name] = self._numbers(column)
                else:
                    values[column.name] = self._words(column)
            except FormatError:
                if variable is not None or self._strict:
                    raise
                values[column.name] = cells.table[column.name]
        return values

    def with_points(self, cells: Cells, name: str) -> pa.ChunkedArray:
        """The text of a numeric column, with decimal points if the file has decimal commas."""
        text = cells.table[name]
        if "," not in {*self._marks, self._reading.decimal}:
            return text
        if numbers := evident_numbers(text):
            return pc.coalesce(numbers.text, text)
        column = TextColumn(cells, name, ())
        pointed = zip(self._pointed(column), column.labels, strict=True)
        return column.spread([number or label for number, label in pointed], pa.string())

    def _evident(self, cells: Cells, name: str) -> pa.ChunkedArray | None:
        """A column that needs no look at each of its labels, or else None."""
        if isinstance(self._variables.get(name), Discrete):
            return None
        text = cells.table[name]
        if numbers := evident_numbers(text, self._missing):
            self._gaps |= numbers.gaps
            self._note_mark(numbers.mark, cells)
            return numbers.values
        if name in self._variables or len(text) < NAMES_PROBE:
            return None
        if are_names(text[:NAMES_PROBE].unique().to_pylist()):
            gaps = {""} if self._gaps_are_given else _ANY_GAP
            return without(pc.utf8_trim_whitespace(text), {*gaps, *self._missing})
        return None

    def _note_mark(self, mark: str | None, cells: Cells) -> None:
        # A sheet's own numbers have points, whatever mark those typed as text have.
        if mark == "," or (mark and cells.separator):
            self._marks.add(mark)

    def _note_if_numeric(self, column: TextColumn) -> bool:
        """Whether a column is numeric. If so, its decimal mark and its gaps are noted."""
        if isinstance(self._variables.get(column.name), Discrete):
            return False
        if column.gaps.all():
            return _ANY_GAP.issuperset(column.labels)
        marks = [mark for mark in MARKS if (column.fits[mark] | column.gaps).all()]
        if not marks or (column.name not in self._variables and _holds_codes(column)):
            return False
        self._gaps.update(compress(column.labels, column.gaps))
        if len(marks) == 1:
            self._note_mark(marks[0], column.cells)
        return True

    def _mark(self, column: TextColumn) -> str:
        """A column's decimal mark: by its own cells, by what is known of the file, or an error."""
        by_point, by_comma = (column.counts[column.fits[mark]].sum() for mark in MARKS)
        if by_point != by_comma:
            return "." if by_point > by_comma else ","
        points, commas = map(column.holding, MARKS)
        if points.any() and not column.cells.separator:
            return "."
        if self._reading.decimal or len(self._marks) == 1:
            return self._reading.decimal or min(self._marks)
        advice = "Give the mark: read_table(path, decimal=',') or read_table(path, decimal='.')."
        semicolons = column.cells.separator == ";"  # They usually go with decimal commas.
        if commas.any() and (points.any() or not semicolons):
            raise column.error(commas, f"may have a decimal comma or a thousands comma. {advice}")
        if semicolons and points.any() and (column.fits["."] & ~points).any():
            raise column.error(points, f"may have a decimal point or a thousands point. {advice}")
        if commas.any():
            self._marks.add(",")
        return "," if commas.any() else "."

    def _pointed(self, column: TextColumn) -> list[str | None]:
        """Each label as a number with a decimal point, or None if it is no number."""
        mark = self._mark(column)
        labels = zip(column.digits, column.fits[mark].tolist(), strict=True)
        return [with_point(label, mark) if fits else None for label, fits in labels]

    def _numbers(self, column: TextColumn) -> Any:
        numbers = self._pointed(column)
        whole = any(numbers) and all(map(_is_whole, filter(None, numbers)))
        if all(number or gap for number, gap in zip(numbers, column.gaps, strict=True)):
            return column.spread(numbers, pa.int64() if whole else pa.float64())
        # The words stay, for `encode` to report or to ignore.
        mixed = [
            (int if whole else float)(number) if number else None if gap else label
            for number, gap, label in zip(numbers, column.gaps, column.labels, strict=True)
        ]
        return spread(mixed, None, column.codes, object)

    def _states(self, column: TextColumn, variable: Discrete) -> pd.Categorical:
        """The variable's states as categories, and after them any labels that are none."""
        positions = match_states(variable, column.labels)
        unknown: dict[str, int] = {}
        for place, label in enumerate(column.labels):
            if positions[place] == UNKNOWN:
                positions[place] = self._second_look(label, variable)
            if positions[place] == UNKNOWN:
                positions[place] = len(variable) + unknown.setdefault(label, len(unknown))
        labels = [*variable.states, *unknown]
        codes = spread(positions, MISSING, column.codes, np.min_scalar_type(-len(labels)))
        return categorical(codes, labels)

    def _second_look(self, label: str, variable: Discrete) -> int:
        """What a label that is no state may be: a gap, or a state's number in another form."""
        numeric = not any(isinstance(state, str) for state in variable.states)
        if numeric and label.lower() in MISSING_NUMBERS:
            return MISSING
        if not self._gaps_are_given and label in _PERHAPS_GAPS:
            return MISSING
        found = set(match_states(variable, list(readings(label)))) - {UNKNOWN}
        return found.pop() if len(found) == 1 else UNKNOWN

    def _words(self, column: TextColumn) -> pa.Array:
        if column.name not in self._reading.discrete:
            _refuse_strays(column)
        gaps = self._gaps_among_words(column)
        words = [None if label in gaps else label for label in column.labels]
        counts: Counter[str] = Counter()
        for word, count in zip(words, column.counts.tolist(), strict=True):
            if word:
                counts[word] += count
        if counts and {word.lower() for word in counts} <= {"true", "false"}:
            return column.spread(words, pa.bool_())
        merged = merge_spellings(counts)
        is_free_text = 2 * len(counts) > max(counts.total(), 40)
        if self._strict and not is_free_text:
            _ask_about_spellings(column.name, dict.fromkeys(merged.values()))
        text = column.spread([word and merged[word] for word in words], pa.string())
        # The user has said that `?` is a state, which in a frame it is only among categories.
        return text.dictionary_encode() if self._strict and GAPS.intersection(words) else text

    def _gaps_among_words(self, column: TextColumn) -> set[str]:
        """NA and its like are gaps if a numeric column has them, and otherwise a doubt."""
        if self._gaps_are_given:
            return {""}
        doubts = _PERHAPS_GAPS - self._gaps
        if doubt := next((label for label in column.labels if label in doubts), None):
            advice = (
                "Add it to the missing values if it is one, or add '' if it is a state."
                if self._missing
                else f"Use read_table(path, missing=[{doubt!r}]) if it is missing, or "
                "read_table(path, missing=[]) if it is a state."
            )
            doubtful = np.array([label == doubt for label in column.labels])
            raise column.error(doubtful, f"may be a missing value or a state. {advice}")
        return {"", *GAPS, *_PERHAPS_GAPS & self._gaps}


def _forms(missing: str) -> list[str]:
    """The ways to write a mark of a gap. Programs put decimals on a code such as -999."""
    if not (whole := re.fullmatch(r"(-?\d+)(?:[.,]0+)?", missing)):
        return [missing]
    return [whole[1], missing, *(f"{whole[1]}{m}{'0' * n}" for m in MARKS for n in range(1, 7))]


def _holds_codes(column: TextColumn) -> bool:
    digits = list(compress(column.digits, ~column.gaps))
    return all(map(str.isdigit, digits)) and any(map(_is_code, digits))


def _refuse_strays(column: TextColumn) -> None:
    if is_id_name(column.name):
        return
    fits = max(column.fits.values(), key=lambda fits: column.counts[fits].sum())
    strays = ~fits & ~column.gaps
    if not strays.any():
        return
    words = dict(compress(zip(column.labels, column.counts.tolist(), strict=True), strays))
    fractions = any("." in number or "," in number for number in compress(column.digits, fits))
    if are_strays(words, int(fits.sum()), int(column.counts[fits].sum()), fractions):
        raise column.error(
            strays,
            "is not a plain number, and the column looks numeric. Correct the cell. If it marks "
            f"a missing value, use read_table(path, missing=[{next(iter(words))!r}]); if the "
            f"column holds labels, read_table(path, discrete=[{column.name!r}]).",
        )
    if (column.fits["."] | column.fits[","] | column.gaps).all():
        raise column.error(strays, "has another decimal mark than other cells of the column.")


def _ask_about_spellings(name: str, states: Collection[str]) -> None:
    if near := alike(states, lambda state: caseless(state).rstrip(".")):
        warnings.warn(
            f"Column {name!r}: are {listing(near[0])} different states? They are kept apart; if "
            "they are one, spell them alike.",
            stacklevel=2,
        )
