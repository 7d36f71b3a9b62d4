"""Reading published networks, beside pyAgrum. `files_slow` has pgmpy."""

import gzip
import tempfile
import warnings
from pathlib import Path

import numpy as np

import knotwork as kw

from ._agrum import gum
from ._common import SHARED, print_table, timed


def unzipped(name, folder):
    path = Path(folder, f"{name}.bif")
    path.write_bytes(gzip.decompress((SHARED / f"networks/{name}.bif.gz").read_bytes()))
    return path


def difference(net, table_of):
    """The largest difference from a peer, whose `table_of` gives a table and its axes' names."""
    worst = 0.0
    for name, conditional in net.conditionals.items():
        table, axes = table_of(name)
        aligned = table.transpose([axes.index(v.name) for v in conditional.variables])
        worst = max(worst, float(np.abs(aligned - conditional.table).max()))
    return worst


def beside_agrum(path):
    repeats = 3 if path.stat().st_size > 100_000 else 30
    ours, net = timed(lambda: kw.read(path), repeats)
    theirs, peer = timed(lambda: gum.loadBN(str(path)), repeats)
    return {
        "file": path.name,
        "kB": path.stat().st_size / 1000,
        "knotwork, ms": 1000 * ours,
        "pyAgrum, ms": 1000 * theirs,
        "ratio": theirs / ours,
        "largest difference": difference(
            net, lambda name: (peer.cpt(name).toarray(), peer.cpt(name).names[::-1])
        ),
    }


def main():
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        names = ["asia", "alarm", "hepar2", "andes", "pigs", "barley", "pathfinder"]
        paths = [unzipped(name, folder) for name in names]
        for extension in ".net", ".bifxml":
            paths.append(Path(folder, f"barley{extension}"))
            kw.write(kw.read(Path(folder, "barley.bif")), paths[-1])
        print_table("Reading a network", [beside_agrum(path) for path in paths])
