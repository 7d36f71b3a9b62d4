"""Whole processes: how soon they answer, and the rate and memory of streaming a table."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import knotwork as kw
from knotwork.inference import summary_columns

from ._common import SHARED, print_table, timed

KNOTWORK = [Path(sys.executable).with_name("knotwork")]
BLOCK = 100_000  # The tables repeat so many rows, which is also what the library is timed on.

AGRUM = """
import sys, pyagrum as gum
engine = gum.LazyPropagation(gum.loadBN(sys.argv[1]))
engine.setEvidence({"BP": "LOW", "CVP": "HIGH"})
print(engine.posterior("HYPOVOLEMIA").tolist())
"""

# A child's peak memory starts at that of its parent, so a small process stands in between.
LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
with subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE, text=True) as child:
    if sys.argv[1] == "line":
        out = child.stdout.readline()
        child.kill()
    else:
        out = child.stdout.read()
assert out if sys.argv[1] == "line" else child.returncode == 0, child
used = resource.getrusage(resource.RUSAGE_CHILDREN)
mebibytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([time.perf_counter() - start, used.ru_utime + used.ru_stime, mebibytes, out]))
"""


class Run(NamedTuple):
    seconds: float
    cpu: float  # In seconds.
    peak: float  # In MiB.
    out: str


def process(*command, one_line=False):
    """Run a command to its end, or until it has printed a line.

    Bytecode is cached, as after an install, and only `--jobs` limits the cores.
    """
    launcher = [sys.executable, "-c", LAUNCHER, "line" if one_line else "end", *map(str, command)]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONUNBUFFERED": ""}
    environment.pop("LOKY_MAX_CPU_COUNT", None)
    done = subprocess.run(launcher, env=environment, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return Run(*json.loads(done.stdout))


def starting(folder):
    alarm = folder / "alarm.bif"
    alarm.write_bytes(gzip.decompress((SHARED / "networks" / "alarm.bif.gz").read_bytes()))
    python = [sys.executable, "-c"]
    query = [*KNOTWORK, "query", alarm, "HYPOVOLEMIA", "-g", "BP=LOW", "-g", "CVP=HIGH", "--json"]
    commands = {
        "import knotwork": [*python, "import knotwork"],
        "import numpy": [*python, "import numpy"],
        "import numba": [*python, "import numba"],
        "knotwork --help": [*KNOTWORK, "--help"],
        "knotwork query": query,
        "a pyAgrum script": [*python, AGRUM, alarm],
    }
    rounds = [{name: process(*command) for name, command in commands.items()} for _ in range(7)]
    seconds = {name: min(runs[name].seconds for runs in rounds) for name in commands}
    ours = json.loads(rounds[0]["knotwork query"].out)["posteriors"]["HYPOVOLEMIA"]["probabilities"]
    theirs = json.loads(rounds[0]["a pyAgrum script"].out)
    np.testing.assert_allclose(list(ours.values()), theirs, atol=1e-6)  # It reads single precision.
    pairs = [
        ("import knotwork", "import numpy"),
        ("knotwork --help", "import numpy"),
        ("knotwork query", "a pyAgrum script"),
        ("knotwork query", "import numba"),
    ]
    print_table(
        "A whole process, with kernels compiled",
        [
            {
                "process": a,
                "s": seconds[a],
                "beside": b,
                "its s": seconds[b],
                "time ratio": seconds[a] / seconds[b],
            }
            for a, b in pairs
        ],
    )


def first_runs(folder):
    """Commands that find nothing compiled."""
    rows = []
    for command in (["query", folder / "alarm.bif"], ["demo"]):
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / command[0])):
            run = process(*KNOTWORK, *command)
        rows.append({"command": command[0], "s": run.seconds, "CPU s": run.cpu})
    print_table("A first run, which compiles", rows)


def batches_of(path):
    if path.suffix == ".csv":
        return pyarrow.csv.open_csv(path, pyarrow.csv.ReadOptions(use_threads=False))
    return pq.ParquetFile(path).iter_batches(use_threads=False)


def save(batches, path):
    first = next(batches)
    opener = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pq.ParquetWriter
    with opener(path, first.schema) as writer:
        writer.write(first)
        for batch in batches:
            writer.write(batch)


def streaming(folder, name, net, target, rows):
    """Each command beside the library, and beside Arrow copying the file that the command wrote.

    All run on one thread, except for the column that gives the command all cores.
    """
    model = folder / "model.json"
    kw.write(net, model)
    frame = net.sample(BLOCK, seed=1)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.3)
    frame.insert(0, "id", np.arange(BLOCK))
    library = {
        "predict": lambda: pd.DataFrame(summary_columns(net.predict(frame, [target], n_jobs=1))),
        "impute": lambda: net.impute(frame, n_jobs=1),
        "sample": lambda: net.sample(BLOCK, n_jobs=1),
    }
    library = {command: timed(work, 2, wall=True) for command, work in library.items()}
    start_up = min(process(*KNOTWORK, "sample", model, "-n", 1).seconds for _ in range(2))
    results = []
    for suffix in (".csv", ".parquet"):
        source, output, copy = (folder / f"{stem}{suffix}" for stem in ("in", "out", "copy"))
        block = pa.RecordBatch.from_pandas(frame, preserve_index=False)
        save(iter([block] * (rows // BLOCK)), source)
        arguments = {"predict": [source, "-t", target], "impute": [source], "sample": ["-n", rows]}
        for command, (block_seconds, expected) in library.items():
            line = [*KNOTWORK, command, model, *arguments[command], "-o", output]
            on_all = process(*line)
            check(output, expected)
            on_one = process(*line, "--jobs", 1)
            check(output, expected)
            copying = timed(lambda a=output, b=copy: save(iter(batches_of(a)), b), wall=True)[0]
            computing = block_seconds * rows / BLOCK
            results.append(
                {
                    "network": name,
                    "command": f"{command} {suffix}",
                    "rows/s": rows / on_one.seconds,
                    "library rows/s": rows / computing,
                    "copying rows/s": rows / copying,
                    "share of the slower": max(copying, computing) / on_one.seconds,
                    "share on all cores": max(copying, computing) / on_all.seconds,
                    "s": on_one.seconds,
                    "s for one sampled row": start_up,
                    "peak MiB": max(on_one.peak, on_all.peak),
                }
            )
    return results


def check(output, expected):
    """The first rows of a command's output are those of the library."""
    found = next(iter(batches_of(output))).to_pandas()[:1000]
    for name, column in expected[:1000].items():
        if column.dtype.kind == "f":
            np.testing.assert_allclose(found[name], column, rtol=1e-9)
        else:  # Arrow reads TRUE as a boolean.
            assert [str(x).lower() for x in found[name]] == [str(x).lower() for x in column], name


def print_streaming(folder, discrete_rows, hybrid_rows):
    alarm = kw.read(SHARED / "networks" / "alarm.bif.gz")
    power = kw.learn(SHARED / "data" / "power.csv", max_parents=1)
    results = streaming(
        folder, f"alarm, {discrete_rows:,} rows", alarm, "HYPOVOLEMIA", discrete_rows
    )
    results += streaming(
        folder, f"power tree, {hybrid_rows:,} rows", power, "electrical_output", hybrid_rows
    )
    print_table("Streaming with 30% of cells missing, start-up included", results)


def main():
    with tempfile.TemporaryDirectory() as folder:
        starting(Path(folder))
        first_runs(Path(folder))
        print_streaming(Path(folder), 1_000_000, 1_000_000)
