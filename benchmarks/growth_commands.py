"""How each command grows as a whole process, beside a pyAgrum script; and `read_table`."""

import contextlib
import json
import math
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import knotwork as kw

from ._common import print_table
from ._generated import braid, skewed
from ._growth import PEER_SECONDS, Case, Trial, growth_row, print_growth
from .command_line import KNOTWORK, process

SCRIPT = [sys.executable, "-P", Path(__file__).with_name("_agrum_scripts.py")]
VARIABLES = 20  # Of the network whose rows grow.


@dataclass(frozen=True)
class Job:
    """Each side's arguments. `check` takes what each has printed, and raises if they disagree."""

    ours: list
    theirs: list | None = None
    check: Callable | None = None


def model_file(variables):
    kw.write(braid(variables), "model.bif")
    return "model.bif"


def table_file(rows, missing):
    frame = braid(VARIABLES).sample(rows, seed=1)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < missing)
    frame.to_csv("table.csv", index=False)
    return "table.csv"


def query(variables):
    def check(ours, theirs):
        theirs = json.loads(theirs)
        for name, answer in json.loads(ours)["posteriors"].items():
            found = list(answer["probabilities"].values())
            np.testing.assert_allclose(found, theirs[name], atol=1e-5)

    model, last = model_file(variables), f"x{variables - 1}"
    return Job(["query", model, "-g", f"{last}=s0", "--json"], ["query", model, last, "s0"], check)


def info(variables):
    def check(ours, theirs):
        assert theirs.splitlines()[0] in ours

    arguments = ["info", model_file(variables)]
    return Job(arguments, arguments, check)


def convert(variables):
    def check(*printed):
        rows = braid(variables).sample(10, seed=0)
        scores = [kw.read(name).log_likelihood(rows) for name in ("ours.net", "theirs.net")]
        np.testing.assert_allclose(*scores, rtol=1e-4)

    model = model_file(variables)
    return Job(["convert", model, "ours.net"], ["convert", model, "theirs.net"], check)


def sample(rows):
    def check(*printed):
        ours, theirs = map(braid(VARIABLES).log_likelihood, ("ours.csv", "theirs.csv"))
        assert len(ours) == len(theirs) == rows
        assert abs(ours.mean() - theirs.mean()) < 7 * ours.std() / rows**0.5

    model = model_file(VARIABLES)
    ours = ["sample", model, "-n", rows, "-o", "ours.csv", "--jobs", 1]
    return Job(ours, ["sample", model, rows, "theirs.csv"], check)


def same_tables(*printed):
    ours, theirs = pd.read_csv("ours.csv"), pd.read_csv("theirs.csv")
    pd.testing.assert_frame_equal(ours[theirs.columns], theirs, atol=1e-5)


def predict(rows):
    files = model_file(VARIABLES), table_file(rows, missing=0.3)
    ours = ["predict", *files, "-t", "x10", "-o", "ours.csv", "--jobs", 1]
    return Job(ours, ["predict", *files, "x10", "theirs.csv"], same_tables)


def impute(rows):
    files = model_file(VARIABLES), table_file(rows, missing=0.3)
    ours = ["impute", *files, "-o", "ours.csv", "--jobs", 1]
    return Job(ours, ["impute", *files, "theirs.csv"], same_tables)


def learn(rows):
    def check(*printed):
        new = braid(VARIABLES).sample(20_000, seed=2)
        ours, theirs = (kw.read(n).log_likelihood(new).mean() for n in ("ours.bif", "theirs.bif"))
        assert ours > theirs - 0.05, (ours, theirs)

    table = table_file(rows, missing=0)
    ours = ["learn", table, "-o", "ours.bif", "--no-report", "--jobs", 1]
    return Job(ours, ["learn", table, "theirs.bif"], check)


def pedigree(people):
    def check(ours, theirs):
        ours = {person: risk["affected"] for person, risk in json.loads(ours)["risks"].items()}
        theirs = json.loads(theirs)
        np.testing.assert_allclose([ours[name] for name in theirs], [*theirs.values()], atol=1e-9)

    # Each couple has one son, who founds a family or not. Every fifth son is known to be well.
    random, rows = np.random.default_rng(people), [["m0", "", "", "male", ""]]
    for k in range(1, people // 2 + 1):
        state = "yes" if k == people // 2 else "no" if k % 5 == 0 else ""
        rows.append([f"f{k}", "", "", "female", ""])
        rows.append([f"m{k}", f"m{random.integers(k)}", f"f{k}", "male", state])
    columns = ["id", "father", "mother", "sex", "affected"]
    pd.DataFrame(rows, columns=columns).to_csv("family.csv", index=False)
    Path("locus.toml").write_text('inheritance = "recessive"\nfrequency = 0.02\n')
    ours = ["pedigree", "family.csv", "--locus", "locus.toml", "--json"]
    return Job(ours, ["pedigree", "family.csv", 0.02], check)


def explore(variables):
    return Job(["explore", model_file(variables), "--no-browser"])


def best_run(*command, long=math.inf):
    """The quicker of two runs, or one if it is `long`. A server is stopped at its first line."""
    run = partial(process, *command, one_line="explore" in command)
    first = run()
    return first if first.cpu > long else min(first, run(), key=lambda done: done.cpu)


def measure(case):
    runs, ratios, peer_seconds = [], [], 0.0
    for size in case.sizes:
        job = case.trial(size)
        runs.append(best_run(*KNOTWORK, *job.ours))  # The first run may compile.
        if not job.theirs or peer_seconds > PEER_SECONDS:
            ratios.append(None)
            continue
        peer = best_run(*SCRIPT, *job.theirs, long=PEER_SECONDS)
        job.check(runs[-1].out, peer.out)
        peer_seconds = peer.cpu
        ratios.append(peer.cpu / runs[-1].cpu)
    return growth_row(case, [run.cpu for run in runs], [run.peak for run in runs], ratios)


COMMANDS = [
    Case("query, variables", (20, 200, 2_000), query, "pyAgrum"),
    Case("info, variables", (20, 200, 2_000), info, "pyAgrum"),
    Case("convert, variables", (20, 200, 2_000), convert, "pyAgrum"),
    Case("sample, rows", (1_000, 100_000, 1_000_000), sample, "pyAgrum"),
    Case("predict, rows", (100, 10_000, 100_000), predict, "pyAgrum and pandas"),
    Case("impute, rows", (100, 10_000, 100_000), impute, "pyAgrum and pandas"),
    Case("learn, rows", (1_000, 10_000, 100_000), learn, "pyAgrum"),
    Case("pedigree, people", (20, 200, 2_000), pedigree, "pyAgrum"),
    Case("explore, until it prints its address, variables", (20, 200, 2_000), explore),
]


def reading(name, read, rows, columns=20):
    """Half of the columns are labels, and half are measurements."""
    frame = braid(columns // 2).sample(rows, seed=0).astype(str).add_prefix("label_")
    frame = frame.join(skewed(rows, columns // 2).round(4))
    write = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
    write[Path(name).suffix](name, index=False)
    return Trial(
        lambda: partial(kw.read_table, name),
        lambda: partial(read, name),
        pd.testing.assert_frame_equal,
    )


def reading_cases():
    import fastexcel

    def read_sheet(name):
        return fastexcel.read_excel(name).load_sheet(0).to_arrow().to_pandas()

    csv = partial(reading, "table.csv", pd.read_csv)
    parquet = partial(reading, "table.parquet", pd.read_parquet)
    sheet = partial(reading, "table.xlsx", read_sheet)
    return [
        Case("CSV, rows", (1_000, 20_000, 200_000), csv, "pandas"),
        Case("CSV, columns", (20, 200, 2_000), partial(csv, 1_000), "pandas"),
        Case("Parquet, rows", (1_000, 20_000, 200_000), parquet, "pandas"),
        Case("xlsx, rows", (100, 1_000, 10_000), sheet, "fastexcel"),
    ]


def main():
    pa.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print_table("Commands as whole processes", [measure(case) for case in COMMANDS])
        demo = best_run(*KNOTWORK, "demo")
        print_table("The demo, which has one size", [{"s": demo.cpu, "peak MiB": demo.peak}])
        print_growth("read_table on clean files, not counting Arrow's memory", reading_cases())
