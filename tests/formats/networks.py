"""Networks for the tests of files, and a way to compare them that needs no inference."""

import numpy as np

import knotwork as kw

WRITTEN = ["json", "bif", "xmlbif", "net", "xdsl", "uai"]


def random_network(seed, size=5):
    """A discrete network with text labels, in which children may come before their parents."""
    random = np.random.default_rng(seed)
    variables = [
        kw.Discrete(f"v{index}", [f"s{state}" for state in range(random.integers(2, 5))])
        for index in range(size)
    ]
    conditionals = []
    for index, child in enumerate(variables):
        parents = [variables[at] for at in random.permutation(index)[: random.integers(4)]]
        table = random.dirichlet(np.full(len(child), 0.2), [len(parent) for parent in parents])
        conditionals.append(kw.Conditional(child, parents, table))
    return kw.BayesianNetwork([conditionals[at] for at in random.permutation(size)])


def assert_same(one, other):
    assert dict(one.variables) == dict(other.variables)
    for name, conditional in one.conditionals.items():
        twin = other.conditionals[name]
        assert conditional.given == twin.given
        assert dict(conditional.bases) == dict(twin.bases)
        assert conditional.table.tobytes() == twin.table.tobytes()


def marginal(net, name):
    """A prior marginal by label, from one einsum over the variable's ancestors."""
    family = [name]
    for member in family:
        family += [p.name for p in net.conditionals[member].given if p.name not in family]
    operands = []
    for conditional in map(net.conditionals.get, family):
        operands += [conditional.table, [family.index(v.name) for v in conditional.variables]]
    values = np.einsum(*operands, [0], optimize=("greedy", 2**22))
    return dict(zip(net.variables[name].states, values.tolist(), strict=True))
