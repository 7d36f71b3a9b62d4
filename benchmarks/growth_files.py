"""Reading and writing each format as networks grow, beside pyAgrum.

Both read the file that pyAgrum wrote. The peer of our JSON is pyAgrum's own JSON.
"""

import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np

import knotwork as kw
from knotwork.formats import read_evidence

from ._agrum import gum, to_agrum
from ._generated import braid, continuous, network
from ._growth import Case, Trial, print_growth

FORMATS = {"BIF": "bif", "XMLBIF": "bifxml", "NET": "net", "XDSL": "xdsl", "UAI": "uai"}
VARIABLES, ENTRIES = (20, 200, 2000), (1000, 10_648, 103_823)


@cache
def by_variables(count):
    net = braid(count)
    return net, to_agrum(net)


@cache
def by_entries(count):
    """A child and two parents, with as many states as give its table this many entries."""
    net = network([[], [], [0, 1]], round(count ** (1 / 3)))
    return net, to_agrum(net)


def tables(net):
    """Each table with its axes in the order of the variables, which are x0, x1, ... or 0, 1, ..."""
    if isinstance(net, kw.BayesianNetwork):
        named = [(c.table, [v.name for v in c.variables]) for c in net.conditionals.values()]
    elif isinstance(net, kw.MarkovNetwork):
        named = [(factor.values, [v.name for v in factor.variables]) for factor in net.factors]
    else:
        own = map(net.cpt, net.nodes()) if hasattr(net, "cpt") else map(net.factor, net.factors())
        named = [(tensor.toarray(), tensor.names[::-1]) for tensor in own]
    numbered = [(table, [int(name.lstrip("x")) for name in names]) for table, names in named]
    return {tuple(sorted(axes)): table.transpose(np.argsort(axes)) for table, axes in numbered}


def check_same(ours, theirs):
    """pyAgrum keeps six digits in most formats."""
    ours, theirs = tables(ours), tables(theirs)
    assert ours.keys() == theirs.keys()
    assert max(np.abs(ours[axes] - theirs[axes]).max() for axes in ours) < 1e-5


def paths(folder, extension):
    return folder / f"ours.{extension}", str(folder / f"theirs.{extension}".replace("json", "jgum"))


def reading(folder, extension, pair, size):
    (net, peer), (ours, theirs) = pair(size), paths(folder, extension)
    gum.saveBN(peer, theirs)
    if extension == "json":
        kw.write(net, ours)
    return Trial(
        lambda: partial(kw.read, ours if extension == "json" else theirs),
        lambda: partial(gum.loadBN, theirs),
        check_same,
    )


def writing(folder, extension, pair, size):
    (net, peer), (ours, theirs) = pair(size), paths(folder, extension)
    load = gum.loadBN if extension == "json" else kw.read
    return Trial(
        lambda: partial(kw.write, net, ours),
        lambda: partial(gum.saveBN, peer, theirs),
        lambda *_: check_same(kw.read(ours), load(theirs)),
    )


def markov(folder, count):
    path = str(folder / "markov.uai")
    gum.saveMRF(gum.fastMRF(";".join(f"x{k}[3]--x{k + 1}[3]" for k in range(count - 1))), path)
    return Trial(lambda: partial(kw.read, path), lambda: partial(gum.loadMRF, path), check_same)


def netica(folder, count):
    nodes = [
        f"node {name} {{ kind = NATURE; discrete = TRUE; states = ({', '.join(c.child.states)});\n"
        f"parents = ({', '.join(parent.name for parent in c.given)});\n"
        f"probs = {tuple(c.table.ravel().tolist())}; }};\n"
        for name, c in by_variables(count)[0].conditionals.items()
    ]
    (folder / "net.dne").write_text(f"bnet net {{\n{''.join(nodes)}}};")
    return Trial(lambda: partial(kw.read, folder / "net.dne"))


def evidence(folder, count):
    (folder / "evid").write_text(f"{count} " + " ".join(f"{k} 1" for k in range(count)))
    return Trial(lambda: partial(read_evidence, folder / "evid", by_variables(count)[0]))


def round_trip(path, net):
    return Trial(lambda: lambda: (kw.write(net, path), kw.read(path)))


def cases(folder):
    for verb, trial in ("read", reading), ("write", writing):
        for name, extension in (FORMATS | {"JSON": "json"}).items():
            for way, sizes, pair in [
                ("variables", VARIABLES, by_variables),
                ("entries", ENTRIES, by_entries),
            ]:
                own = partial(trial, folder, extension, pair)
                yield Case(f"{verb} {name}, {way}", sizes, own, "pyAgrum")
    yield Case("read Markov UAI, variables", VARIABLES, partial(markov, folder), "pyAgrum")
    yield Case("read DNE, variables", VARIABLES, partial(netica, folder))
    yield Case("read UAI evidence, variables", VARIABLES, partial(evidence, folder))
    yield Case(
        "write and read JSON, continuous variables",
        VARIABLES,
        lambda count: round_trip(folder / "net.json", continuous(count, lambda k: k // 2)),
    )
    yield Case(
        "write and read gzipped BIF, variables",
        VARIABLES,
        lambda count: round_trip(folder / "net.bif.gz", by_variables(count)[0]),
    )


def main():
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        print_growth("Network files", cases(Path(folder)))
