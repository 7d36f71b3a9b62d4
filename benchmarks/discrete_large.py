"""The memory and the threads of the largest networks, each in a process of its own."""

import itertools
import os
import resource

import numpy as np

import knotwork as kw

from ._common import SHARED, apart, print_table, timed
from .discrete import ours


def lattice(side, states):
    """A Markov network whose time all goes into a few large contractions."""
    cells = {at: kw.Discrete(str(at), states) for at in itertools.product(range(side), repeat=2)}
    pairs = [(at, (at[0] + down, at[1] + 1 - down)) for at in cells for down in (0, 1)]
    random = np.random.default_rng(0)
    return kw.MarkovNetwork(
        kw.Factor([cells[a], cells[b]], random.random((states, states)))
        for a, b in pairs
        if b in cells
    )


def without_evidence(path):
    net = kw.read(path) if path else lattice(6, 14)
    ours(kw.read(SHARED / "networks/asia.bif.gz"), {})
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    row = {"first answer, s": timed(lambda: ours(net, {}))[0]}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    row |= {"process, MiB": peak / 1024, "query, MiB": (peak - before) / 1024}
    row["predicted, MiB"] = net.cost().memory / 2**20
    times = []
    for threads in "12":
        os.environ["OMP_NUM_THREADS"] = threads
        times.append(timed(lambda: ours(net, {}), 3, wall=True)[0])
    return row | {"two threads against one": times[0] / times[1]}


def main():
    paths = [SHARED / f"networks/{name}.bif.gz" for name in ("link", "munin1", "barley")]
    paths += [SHARED / f"uai/{name}.uai.gz" for name in ("linkage_16", "ObjectDetection_74")]
    rows = [{"network": p.name.split(".")[0], **apart(without_evidence, p)} for p in paths]
    rows.append({"network": "6 x 6 lattice, 14 states", **apart(without_evidence, None)})
    print_table("The largest networks: all marginals with no evidence", rows)
