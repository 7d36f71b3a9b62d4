"""All marginals beside compiled-knowledge, which needs Python 3.12."""

from importlib.util import find_spec

import numpy as np

import knotwork as kw

from ._common import SHARED, apart, print_table
from .discrete import cases_for, largest_error, mean_time, ours

PATIENCE = 40  # Seconds for the peer to compile one network.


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


def main():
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
