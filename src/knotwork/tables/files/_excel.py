"""One sheet of an Excel workbook, as text cells like those of a CSV file."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import fastexcel
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import FormatError, listing, suggestion
from ...memory import require_memory
from .._labels import NUMBER
from ._cells import Cells, named
from ._header import HEAD_ROWS, column_names, find_header

_MEMORY_PER_BYTE = 4
_MEMORY_PER_CELL = 64
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})\d+"[^>/]*>')
_FILLED_ROW = re.compile(rb'<row r="(\d{1,9})"[^>/]*>(?:<c [^>]*/>)*+<c ')


def read_excel(path: Path, sheet: str | None) -> Iterator[Cells]:
    """The rows below the header of a sheet, by default the first that holds a table."""
    try:
        _check_size(path)
        book = fastexcel.read_excel(path)
        table = _text(book, _choose(book, sheet))
    except (zipfile.BadZipFile, zlib.error, EOFError, fastexcel.FastExcelError) as error:
        reason = str(error).splitlines()[0]
        raise FormatError(f"This is not a whole .xlsx workbook ({reason}).") from None
    head = zip(*(column[:HEAD_ROWS].to_pylist() for column in table.columns), strict=True)
    rows = [[(cell or "").strip() for cell in row] for row in head]
    place = find_header(rows)
    cells = Cells(table, pd.RangeIndex(1, len(table) + 1))[place + 1 :]
    yield named(cells, column_names(rows, place, f"Row {place + 1}"))


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        require_memory(_MEMORY_PER_BYTE * size, "Reading this workbook")
        for name in archive.namelist():
            # A sheet is loaded as a full rectangle, which one stray cell can make vast.
            xml = archive.read(name) if "worksheets/" in name else b""
            rows = max(map(int, _FILLED_ROW.findall(xml)), default=0)
            last = max(set(_FILLED_CELL.findall(xml)), key=lambda x: (len(x), x), default=b"")
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1]))
            what = f"Reading a sheet with cells as far as column {last.decode()} and row {rows:,}"
            require_memory(_MEMORY_PER_CELL * rows * columns, what)


def _choose(book: fastexcel.ExcelReader, sheet: str | None) -> str:
    names = book.sheet_names
    if sheet is not None and sheet not in names:
        hint = suggestion(sheet, names) or f" The sheets are {listing(names)}."
        raise FormatError(f"There is no sheet named {sheet!r}.{hint}")
    if sheet is not None or len(names) == 1:
        return sheet or names[0]
    sheets = (book.load_sheet(name, n_rows=2, dtypes="string") for name in names)
    filled = [(s.name, s.width) for s in sheets if s.visible == "visible" and s.height]
    tables = [name for name, width in filled if width > 1] or [name for name, _ in filled] or names
    if len(tables) > 1:
        warnings.warn(
            f"Reading the sheet {tables[0]!r}, and not {listing(tables[1:])}. To choose, use "
            f"read_table(path, sheet={tables[1]!r}).",
            stacklevel=2,
        )
    return tables[0]


def _text(book: fastexcel.ExcelReader, sheet: str) -> pa.Table:
    text, numbers = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_arrow()
        for kind in ("string", "float")
    )
    columns = []
    for cells, exact in zip(text.columns, numbers.columns, strict=True):
        # As text, fastexcel rounds a number to nine decimals.
        shown = pc.if_else(pc.match_substring_regex(cells, f"^{NUMBER}$"), cells, None)
        rounded = pc.fill_null(pc.not_equal(shown.cast(pa.float64()), exact), False)
        cells = pc.if_else(rounded, exact.cast(pa.string()), cells)
        columns.append(pc.if_else(pc.equal(cells, ""), None, cells))
    return pa.table(columns, text.column_names)
