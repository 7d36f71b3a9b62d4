"""Reading network files, beside pgmpy."""

import tempfile

from pgmpy.readwrite import BIFReader

import knotwork as kw

from ._common import print_table, timed
from .files import difference, unzipped


def beside_pgmpy(path):
    ours, net = timed(lambda: kw.read(path), 3)
    theirs, peer = timed(lambda: BIFReader(str(path)).get_model())
    return {
        "file": path.name,
        "knotwork, ms": 1000 * ours,
        "pgmpy, ms": 1000 * theirs,
        "ratio": theirs / ours,
        "largest difference": difference(
            net, lambda name: (peer.get_cpds(name).values, peer.get_cpds(name).variables)
        ),
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        paths = [unzipped(name, folder) for name in ["alarm", "barley", "pathfinder"]]
        print_table("Reading a network, beside pgmpy", [beside_pgmpy(path) for path in paths])
