import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import knotwork as kw
from knotwork.tables.files import _delimited, _parquet

CASES = 'id,wet,depth,snails,note\n007,YES,0.50,,"a, b"\n008,,NA,5,1.10\n009,no,,0,NA\n'


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(_delimited, "BLOCK", 8000)
    monkeypatch.setattr(_parquet, "BATCH", 8000)


def gappy(rows):
    frame = kw.read("garden.json").sample(rows, seed=1).astype({"snails": "Int64"})
    return frame.mask(np.random.default_rng(0).random(frame.shape) < 0.3)


def test_predict_keeps_every_cell_and_adds_the_answers(knotwork):
    Path("in.csv").write_text(CASES)
    out = knotwork("predict garden.json in.csv --target rain --target depth -q 0.5").out
    for before, after in zip(CASES.splitlines(), out.splitlines(), strict=True):
        assert after.startswith(before + ",")
    added = pd.read_csv(io.StringIO(out)).iloc[:, 5:]
    assert list(added) == [
        "rain_mode",
        "rain_p_no",
        "rain_p_yes",
        "depth_mean",
        "depth_std",
        "depth_q0.5",
    ]
    assert added["rain_mode"].tolist() == ["yes", "yes", "no"]
    assert added["rain_p_yes"].tolist() == pytest.approx([0.625, 0.625, 0])
    assert added.iloc[2, 3:].tolist() == pytest.approx([1 / 3, 18**-0.5, 1 - 0.5**0.5])


def test_impute_fills_only_the_gaps(knotwork):
    Path("in.csv").write_text(CASES)
    knotwork("impute garden.json in.csv -o in.csv")
    cells = [line.split(",") for line in Path("in.csv").read_text().splitlines()]
    assert [float(cells[row].pop(2)) for row in (2, 3)] == pytest.approx([13 / 24, 1 / 3])
    assert list(map(",".join, cells[1:])) == [
        '007,YES,0.50,5,"a, b"',
        "008,yes,5,1.10",
        "009,no,0,NA",
    ]


@pytest.mark.parametrize("source", ["csv", "parquet"])
@pytest.mark.parametrize("result", ["csv", "parquet"])
def test_chunks_give_what_the_library_gives(knotwork, small_chunks, source, result):
    net, frame = kw.read("garden.json"), gappy(2500)
    getattr(frame, f"to_{source}")(f"in.{source}", index=False)
    knotwork(f"predict garden.json in.{source} -t rain -t depth -o out.{result}")
    out, batches = kw.read_table(f"out.{result}"), net.predict(frame, ["rain", "depth"])
    assert out[list(frame)].astype(object).fillna("").equals(frame.astype(object).fillna(""))
    np.testing.assert_allclose(out["rain_p_yes"], batches["rain"]["yes"])
    np.testing.assert_allclose(out["depth_q0.95"], batches["depth"].ppf(0.95))
    knotwork(f"impute garden.json in.{source} -o out.{result}")
    expected = net.impute(frame)
    pd.testing.assert_frame_equal(kw.read_table(f"out.{result}").astype(expected.dtypes), expected)


def test_each_chunk_draws_its_own_numbers(knotwork, small_chunks):
    Path("in.csv").write_text("wet,depth\n" + "yes,\n" * 5000)
    out = knotwork("impute garden.json in.csv --method draw --seed 3").out
    assert len(set(out.splitlines())) == 5001
    assert out == knotwork("impute garden.json in.csv --method draw --seed 3 --jobs 1").out


def test_decimal_commas_become_points(knotwork):
    Path("in.csv").write_text("depth;rain\n0,25;no\n;yes\n")
    lines = knotwork("impute garden.json in.csv").out.splitlines()
    assert lines[:2] == ["depth,rain", "0.25,no"] and lines[2].startswith("0.666666")


def test_a_typed_output_has_types_that_fit_every_chunk(knotwork, small_chunks):
    Path("in.csv").write_text("n,x,code,depth,rain\n" + "1,1,1,1,\n" * 2000 + "2,0.5,007,,\n")
    knotwork("impute garden.json in.csv -o out.parquet")
    table = pq.read_table("out.parquet")
    assert table.schema.types == [pa.int64(), pa.float64(), pa.string(), pa.float64(), pa.string()]
    last = {"n": 2, "x": 0.5, "code": "007", "depth": pytest.approx(5 / 12), "rain": "no"}
    assert table.to_pylist()[-1] == last


def test_parquet_columns_keep_their_types(knotwork):
    columns = {
        "depth": pa.array([1, 0], pa.int8()),
        "snails": pa.array([None, 0], pa.uint8()),
        "wet": pa.array([None, "no"]).dictionary_encode(),
        "day": pa.array([1, None], pa.date32()),
        "tags": pa.array([["a"], []]),
    }
    pq.write_table(pa.table(columns), "in.parquet")
    knotwork("impute garden.json in.parquet -o out.parquet")
    table = pq.read_table("out.parquet")
    assert table.schema == pq.read_schema("in.parquet")
    assert table.select(["snails", "wet"]).to_pydict() == {"snails": [5, 0], "wet": ["yes", "no"]}


@pytest.mark.parametrize(
    ("row", "message"),
    [("no,damp,", "column 'wet': 'damp'"), (",,7", "column 'depth': 7"), ("yes,no,", "")],
)
def test_an_invalid_row_is_named_or_counted(knotwork, small_chunks, row, message):
    Path("in.csv").write_text("rain,wet,depth\n" + ("no,no,0.5\n" * 1000 + f"\n{row}\n") * 3)
    Path("out.csv").write_text("old")
    command = "predict garden.json in.csv -t snails -o out.csv"
    (error,) = knotwork(command, status=1).notes
    assert "in.csv: Line 1003" in error and message in error
    assert Path("out.csv").read_text() == "old"
    (note,) = knotwork(command, "--invalid", "missing").notes
    assert "unobserved: 3 i" in note and len(pd.read_csv("out.csv")) == 3003


@pytest.mark.parametrize(
    ("header", "message"), [("a,b", "No column"), ("wet,rain_mode", "already")]
)
def test_headers_that_are_refused(knotwork, header, message):
    Path("in.csv").write_text(f"{header}\nno,no\n")
    assert message in knotwork("predict garden.json in.csv -t rain", status=1).notes[0]


def test_a_row_of_totals_is_named_as_that(knotwork):
    Path("in.csv").write_text("site,snails\na,5\nb,5\nTotal,10\n")
    (error,) = knotwork("predict garden.json in.csv -t rain", status=1).notes
    assert "Line 4 starts with 'Total'" in error


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_tables_with_no_rows(knotwork, name):
    knotwork(f"sample garden.json -n 0 -o {name}")
    knotwork(f"impute garden.json {name} -o {name}")
    knotwork(f"predict garden.json {name} -t rain -t depth -o {name}")
    assert kw.read_table(name).shape == (0, 11)


def test_a_row_with_nothing_observed_gets_the_prior(knotwork):
    Path("in.csv").write_text("wet,depth\nno,0.5\n,\nyes,0.5\n,\n,\n")
    out = pd.read_csv(io.StringIO(knotwork("predict garden.json in.csv -t rain").out))
    assert out["rain_p_yes"].tolist() == pytest.approx([0, 0.25, 0.625])


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet"])
def test_sample_gives_the_rows_of_the_library(knotwork, name):
    knotwork(f"sample garden.json -n 500 -g snails=5 --seed 4 -o {name}")
    expected = kw.read("garden.json").sample(500, {"snails": 5}, seed=4)
    assert kw.read_table(name).to_dict("list") == expected.to_dict("list")
