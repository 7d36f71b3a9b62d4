"""What the name of a data file says, and that name in errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import FormatError, KnotworkError

_ENDINGS = {
    "delimited": (".csv", ".tsv", ".txt", ".tab", ".csv.gz", ".tsv.gz", ".txt.gz"),
    "parquet": (".parquet", ".pq"),
    "excel": (".xlsx",),
}


def format_of(path: Path) -> str:
    """Which of "delimited", "parquet" and "excel" a file's name stands for."""
    for form, endings in _ENDINGS.items():
        if path.name.lower().endswith(endings):
            return form
    raise FormatError("The name of a table must end in .csv, .tsv, .parquet or .xlsx.")


def keeps_types(path: Path | None) -> bool:
    """Whether a file of this name tells numbers from text. A name of no format is an error."""
    if path is None:
        return False
    with naming(path):
        return format_of(path) != "delimited"


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the name of the file before the message of an error about it."""
    try:
        yield
    except KnotworkError as error:
        raise type(error)(f"{path}: {error}") from None
