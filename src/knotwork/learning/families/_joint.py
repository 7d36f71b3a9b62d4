"""A joint density as a small network, so that the engine answers for it."""

import numpy as np

from ...factors import Conditional
from ...networks import BayesianNetwork
from ...variables import Discrete, Variable
from ._counts import posterior_mean
from ._sample import Sample


def joint_network(sample: Sample) -> BayesianNetwork:
    """A network whose distribution over the sample's variables is their fitted joint density."""
    names = sorted(sample.axes, key=lambda name: sample.axes[name].continuous)
    if not sample.axes[names[0]].options.automatic:
        return _tensor_product(sample, names)
    return BayesianNetwork(
        sample.fit(name, names[:at]).conditional for at, name in enumerate(names)
    )


def _tensor_product(sample: Sample, names: list[str]) -> BayesianNetwork:
    """The paper's density: hidden indices that pick one function for each continuous variable."""
    family = sample.family(names, children=len(names))
    best = sample.search(family)
    suffix = " index" + "'" * max(name.count("'") + name.count(" index") for name in names)
    conditionals = []
    indices: list[Variable] = []
    for at, (axis, basis) in enumerate(zip(family.axes, best.bases, strict=True)):
        index = variable = axis.variable
        if basis:
            index = Discrete(variable.name + suffix, len(basis))
            picked = np.eye(len(basis))
            conditionals.append(Conditional(variable, [index], picked, {variable.name: basis}))
        masses = best.table.sum(axis=tuple(range(at + 1, len(names))))
        conditionals.append(Conditional(index, indices, posterior_mean(masses, np.zeros(1))))
        indices.append(index)
    return BayesianNetwork(conditionals)
