"""Reading network files, beside pyAgrum. `files_slow` has pgmpy."""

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


def growth(folder, extension):
    """The time per megabyte for 1, 4 and 16 copies of one network in a file."""
    one, row = kw.read(SHARED / "networks/munin1.bif.gz"), {"format": extension}
    for copies in 1, 4, 16:
        net = kw.BayesianNetwork(
            c.shared_with(child, tuple(given))
            for copy in range(copies)
            for c in one.conditionals.values()
            for *given, child in [[v.renamed(f"{v.name}_{copy}") for v in c.variables]]
        )
        path = Path(folder, f"copies.{extension}")
        kw.write(net, path)
        seconds, _ = timed(lambda path=path: kw.read(path), 3)
        row[f"{len(net.variables):,} variables"] = 1e9 * seconds / path.stat().st_size
    return row


def main():
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        names = ["asia", "alarm", "hepar2", "andes", "pigs", "barley", "pathfinder"]
        paths = [unzipped(name, folder) for name in names]
        for extension in ".net", ".bifxml":
            paths.append(Path(folder, f"barley{extension}"))
            kw.write(kw.read(Path(folder, "barley.bif")), paths[-1])
        print_table("Reading a network", [beside_agrum(path) for path in paths])
        formats = ["bif", "xmlbif", "net", "xdsl", "uai", "json"]
        print_table("Reading time, ms per MB", [growth(folder, form) for form in formats])
