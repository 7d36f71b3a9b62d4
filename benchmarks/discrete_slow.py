"""All marginals beside compiled-knowledge, which needs Python 3.12, and the largest networks."""

import multiprocessing
import os
import resource
from importlib.util import find_spec

import numpy as np

import knotwork as kw

from ._common import SHARED, print_table, timed
from .discrete import cases_for, largest_error, mean_time, ours

PATIENCE = 60  # Seconds for the peer to compile one network.


def apart(work, *arguments, seconds=None):
    """The result from a new process, or None if it takes too long."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(work, arguments).get(seconds)
        except multiprocessing.TimeoutError:
            return None


def beside_compiled_knowledge(path):
    from ck.pgm import PGM
    from ck.pgm_circuit.marginals_program import MarginalsProgram
    from ck.pgm_compiler import NamedPGMCompiler

    net, model = kw.read(path), PGM()
    variables = {name: model.new_rv(name, v.states) for name, v in net.variables.items()}
    for conditional in net.conditionals.values():
        factor = model.new_factor(*(variables[v.name] for v in conditional.variables))
        factor.set_dense().set_iter(conditional.table.ravel().tolist())
    program = MarginalsProgram(NamedPGMCompiler.FE_MIN_FILL(model))

    def theirs(evidence):
        program.compute_conditioned(*(variables[name](state) for name, state in evidence.items()))
        return dict(zip(variables, map(np.copy, program.result_marginals), strict=True))

    def theirs_uncopied(evidence):
        program.compute_conditioned(*(variables[name](state) for name, state in evidence.items()))
        return program.result_marginals

    cases = cases_for(net, 200)
    mine = min(mean_time(lambda evidence: ours(net, evidence), cases)[0] for _ in range(3))
    peer = min(mean_time(theirs_uncopied, cases)[0] for _ in range(3))
    return {
        "knotwork, ms": mine * 1e3,
        "compiled-knowledge, ms": peer * 1e3,
        "ratio": peer / mine,
        "largest difference": largest_error(
            [ours(net, case) for case in cases], [theirs(case) for case in cases]
        ),
    }


def without_evidence(path):
    net = kw.read(path)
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
    print_table("The largest networks: all marginals with no evidence", rows)
    if find_spec("ck") is None:
        print("\ncompiled-knowledge is not installed. It needs Python 3.12 or later.")
        return
    rows = []
    for path in sorted((SHARED / "networks").glob("*.bif.gz")):
        # Its circuit has a node for every entry of every clique.
        small = kw.read(path).clique_tree().size < 1e6
        row = apart(beside_compiled_knowledge, path, seconds=PATIENCE) if small else None
        skipped = {
            "compiled-knowledge, ms": f"over {PATIENCE} s to compile" if small else "not tried"
        }
        rows.append({"network": path.name.split(".")[0], **(row or skipped)})
    print_table("Discrete networks beside compiled-knowledge", rows)
