"""The questions that both kinds of network answer."""

from collections.abc import Mapping
from types import MappingProxyType

from ..variables import Variable


class Network:
    """What Bayesian and Markov networks have in common."""

    _variables: Mapping[str, Variable]

    @property
    def variables(self) -> Mapping[str, Variable]:
        """Each variable by name, in order."""
        return MappingProxyType(self._variables)
