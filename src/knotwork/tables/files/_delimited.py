"""CSV and TSV files, as blocks of text cells."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ...errors import FormatError
from .._frames import FILE_LINE
from ._cells import Cells, named
from ._formulas import unescape
from ._header import HEAD_ROWS, column_names, find_header

BLOCK = 2**23
"""Characters read at a time. One row may be about as long."""

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SAMPLE = 2**16
_SEPARATORS = "\t;,|"  # A tie goes to the one that cells are less likely to hold.
_END = "\x00"
_is_decimal_comma = re.compile(r"(?:[+-]?\d+(?:,\d+)?)?").fullmatch


def read_delimited(path: Path) -> Iterator[Cells]:
    """The rows below the header, a block at a time. Blank lines are not rows."""
    size = path.stat().st_size
    try:
        with path.open("rb") as raw:
            stream: Any = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
            with io.TextIOWrapper(stream, _encoding(stream)) as text:
                for cells in _blocks(text):
                    yield replace(cells, done=raw.tell() / size)
    except UnicodeError:
        raise FormatError(
            "The file is not text in one of UTF-8, UTF-16 and Windows-1252. Save it as UTF-8."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FormatError(f"This is not a whole gzip file ({error}).") from None


def _encoding(stream: IO[bytes]) -> str:
    # ASCII says nothing about the encoding, and the first accent may come late.
    sample = head = stream.read(_SAMPLE)
    while sample and sample.isascii() and b"\0" not in head:
        sample = stream.read(_SAMPLE)
    sample += stream.read(_SAMPLE)  # The bytes of that accent may lie on both sides of the cut.
    stream.seek(0)
    if not sample:
        return "utf-8"
    import chardet

    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise UnicodeError
    return encoding


def _blocks(file: IO[str]) -> Iterator[Cells]:
    text = (file.read(BLOCK) + file.readline(BLOCK)).removeprefix("\ufeff")
    separator = _separator(text)
    rows, ends = _head(text, separator)
    rows = [list(map(str.strip, row)) for row in rows]
    place = find_header(rows)
    names = column_names(rows, place, f"Line {ends[place]}")
    names = unescape(pa.chunked_array([names], pa.string())).to_pylist()
    line = ends[place] + 1
    text = "".join(text.split("\n", ends[place])[ends[place] :])
    while True:
        data = (text if text.endswith("\n") or not text else text + "\n").encode()
        table = _parse(data, separator, len(names), line)
        more = file.read(BLOCK) + file.readline(BLOCK)
        if table is None:  # The block ends inside a quoted cell.
            if not more or len(text) > 3 * BLOCK:
                start = line + _records(text, separator, len(names))[-1][0]
                raise FormatError(f"Line {start} opens a quotation mark that nothing closes.")
            text += more
            continue
        count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        if count == table.num_rows:
            index = pd.RangeIndex(line, line + count, name=FILE_LINE)
        else:
            starts = [start for start, _ in _records(text, separator, len(names))]
            index = pd.Index(np.array(starts, dtype=np.int64) + line, name=FILE_LINE)
        if b"'" in data:
            table = pa.table([unescape(column) for column in table.columns], table.column_names)
        yield named(Cells(table, index, separator=separator), names)
        if not more:
            return
        text, line = more, line + count


def _head(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    lines = (found[0] for found in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    with suppress(csv.Error):  # A very long cell ends the look ahead.
        for row in islice(reader, HEAD_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _separator(text: str) -> str:
    """The separator that cuts the most rows into the same number of cells."""

    def agreement(separator: str) -> tuple[int, bool]:
        if separator not in text:
            return 0, False
        rows = [row for row in _head(text, separator)[0] if any(map(str.strip, row))] or [[]]
        most = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
        if len(rows[0]) == 1 and all(
            _is_decimal_comma(",".join(map(str.strip, row))) for row in rows[1:]
        ):
            most = 0  # One column of numbers such as 1,5.
        return most if 3 * most > len(rows) else 0, len(rows[0]) > 1

    return max(_SEPARATORS, key=agreement)


def _parse(data: bytes, separator: str, width: int, line: int) -> pa.Table | None:
    """The rows of a block that starts on `line`, or None if it ends inside quotation marks."""
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if row.text.strip() and not row.text.endswith(end):
            ragged.append(row)
        return "error" if ragged else "skip"

    # Arrow takes an open quotation mark at the end as closed. This last row shows that it was not.
    end = _END + separator * (width - 1)
    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data + end.encode()),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(data) + len(end) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=on_ragged),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise FormatError(f"From line {line} on, the file is not a table: {error}") from None
        records = _records(data.decode(), separator, width)
        start, found = next(record for record in records if record[1] != width)
        advice = f"Put a cell that holds {separator!r} in quotation marks"
        raise FormatError(
            f"Line {line + start} has {found} cell{'s' * (found > 1)}, and the header has {width}. "
            f"{advice if found > width else 'Complete the row'}, or remove the line."
        ) from None
    return table[:-1] if len(table) and table.column(0)[-1].as_py() == _END else None


def _records(text: str, separator: str, width: int) -> list[tuple[int, int]]:
    """How many lines come before each row, and its number of cells. Arrow does not tell."""
    quoted = re.compile(rf'(?<![^\n{separator}])"[^"]*(?:""[^"]*)*"?')
    # A line break within a cell becomes \r, which the text as read never holds.
    bare = quoted.sub(lambda cell: "x" + "\r" * cell[0].count("\n"), text)
    records, line = [], 0
    for row in bare.split("\n"):
        cells = row.count(separator) + 1
        if row.strip() or (row and cells == width):
            records.append((line, cells))
        line += 1 + row.count("\r")
    return records
