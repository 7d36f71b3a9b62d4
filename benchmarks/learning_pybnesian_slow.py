"""Learned networks beside PyBNesian's semiparametric ones.

PyBNesian needs an OpenCL driver, such as conda-forge's pocl-cpu. If it lives in an environment of
its own, set PYBNESIAN_PYTHON to that environment's interpreter.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ._common import print_table
from .learning_densities import TABLES, learned, split

PYTHON = os.environ.get("PYBNESIAN_PYTHON", sys.executable)
PATIENCE = 1200  # Seconds for each table. Its time grows with the square of the rows.

PEER = """
import json, sys, time
import pandas as pd
import pybnesian as pbn

train, test = (pd.read_csv(path) for path in sys.argv[1:])
start = time.perf_counter()
model = pbn.hc(train, bn_type=pbn.SemiparametricBNType(), operators=["arcs", "node_type"], seed=0)
model.fit(train)
seconds = time.perf_counter() - start
print(json.dumps([seconds, model.slogl(test) / len(test)]))
"""


def semiparametric(train, test):
    """PyBNesian's seconds to learn, and its mean held-out log-likelihood if it finished."""
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "train.csv"), Path(folder, "test.csv")
        for frame, path in zip((train, test), paths, strict=True):
            frame.to_csv(path, index=False)
        one_thread = os.environ | {"POCL_CPU_MAX_CU_COUNT": "1", "POCL_MAX_PTHREAD_COUNT": "1"}
        try:
            command = [PYTHON, "-c", PEER, *paths]
            output = subprocess.check_output(command, env=one_thread, timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            return float(PATIENCE), None
    return json.loads(output.splitlines()[-1])


def main():
    if subprocess.run([PYTHON, "-c", "import pybnesian"], capture_output=True).returncode:
        print(f"\nPyBNesian is not installed for {PYTHON}, so nothing was compared.\n{__doc__}")
        return
    rows = []
    for name in TABLES:
        train, test = split(name)
        seconds, _, ours = learned(train, test)
        peer_seconds, theirs = semiparametric(train, test)
        rows.append(
            {
                "table": name,
                "knotwork": f"{ours:.3f}",
                "PyBNesian": "stopped unfinished" if theirs is None else f"{theirs:.3f}",
                "knotwork s": seconds,
                "PyBNesian s": peer_seconds,
                "speed-up": peer_seconds / seconds,
            }
        )
    print_table("Held-out log-likelihood per row, beside a semiparametric network", rows)
