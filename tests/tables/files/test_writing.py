import csv
import zipfile

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from knotwork import KnotworkError, read_table
from knotwork.tables.files import Reading, read_chunks, write_chunks

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "-2+3", " =1", "'=1", "--1"]
HARMLESS = ["-5", "-0.5", "+3", "-1e-05", "+", "-", "a=b", "'quoted'", "x-ray"]


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_formulas_are_escaped_and_nothing_else(tmp_path):
    cells = pa.array(FORMULAS + HARMLESS)
    write_chunks(
        [pa.table({"=name": cells, "coded": cells.dictionary_encode()})], tmp_path / "t.csv"
    )
    expected = ["'" + cell for cell in FORMULAS] + HARMLESS
    assert rows_of(tmp_path / "t.csv") == [["'=name", "coded"], *([cell] * 2 for cell in expected)]


@pytest.mark.parametrize("cell", FORMULAS)
def test_a_formula_is_escaped_when_it_is_the_only_one(tmp_path, cell):
    write_chunks([pa.table({"x": ["1", cell]})], tmp_path / "t.csv")
    assert rows_of(tmp_path / "t.csv")[2] == ["'" + cell]


@given(
    cells=st.lists(st.text("=+-@'\",;\t\n a1é", min_size=1, max_size=5) | st.none(), min_size=1),
    name=st.sampled_from(["t.csv", "t.tsv", "t.csv.gz", "t.parquet"]),
)
def test_any_text_reads_back(tmp_path_factory, cells, name):
    path = tmp_path_factory.getbasetemp() / name
    table = pa.table({"=text": pa.array(cells, pa.string()), "key": ["k"] * len(cells)})
    write_chunks([table[:1], table[1:]], path)
    (chunk,) = read_chunks(path, [], Reading(missing=[], discrete=["=text"]))
    assert chunk.cells.to_pydict() == table.to_pydict()


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.parquet", "t.xlsx"])
def test_values_read_back(tmp_path, name):
    columns = {"x": [-1 / 3, 1e-300], "n": [-1, 2], "ok": [True, False], "text": ["=1+1", "007"]}
    write_chunks([pa.table(columns)], tmp_path / name)
    assert read_table(tmp_path / name).to_dict("list") == columns


def test_a_sheet_holds_no_formula(tmp_path):
    write_chunks([pa.table({"=name": FORMULAS})], tmp_path / "t.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"=1+1" in sheet and b"<f>" not in sheet


def test_a_gap_in_the_only_column_is_still_a_row(tmp_path):
    write_chunks([pa.table({"x": ["a", None, "b"]})], tmp_path / "t.csv")
    assert rows_of(tmp_path / "t.csv") == [["x"], ["a"], [""], ["b"]]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx"])
def test_an_interrupted_write_leaves_the_old_file(tmp_path, name):
    def tables():
        yield pa.table({"x": [1]})
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_chunks(tables(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_same_rows_give_the_same_gzip_file(tmp_path):
    for name in ("a.csv.gz", "b.csv.gz"):
        write_chunks([pa.table({"x": [1]})], tmp_path / name)
    assert (tmp_path / "a.csv.gz").read_bytes() == (tmp_path / "b.csv.gz").read_bytes()


def test_a_header_that_a_sheet_cannot_hold_leaves_no_file(tmp_path):
    with pytest.raises(KnotworkError, match="32,767 characters"):
        write_chunks([pa.table({"x" * 40_000: [1]})], tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())
