"""Ten million rows through the command line, where start-up no longer counts."""

import tempfile
from pathlib import Path

import knotwork as kw

from ._common import SHARED, print_table
from .command_line import streaming

ROWS = 10_000_000


def main():
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for name, target in [("asia", "lung"), ("alarm", "HYPOVOLEMIA")]:
            net = kw.read(SHARED / "networks" / f"{name}.bif.gz")
            results += streaming(Path(folder), name, net, target, ROWS)
    print_table("Streaming ten million rows with 30% of cells missing, on one thread", results)
