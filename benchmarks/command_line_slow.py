"""Up to ten million rows through the command line, where start-up counts for little."""

import tempfile
from pathlib import Path

import knotwork as kw

from ._common import SHARED, print_table
from .command_line import streaming


def main():
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for name, target, rows in [("asia", "lung", 10**7), ("alarm", "HYPOVOLEMIA", 3 * 10**6)]:
            net = kw.read(SHARED / "networks" / f"{name}.bif.gz")
            results += streaming(Path(folder), f"{name}, {rows:,} rows", net, target, rows)
    print_table("Streaming long tables with 30% of cells missing", results)
