"""The table of a noisy OR."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from ..errors import KnotworkError
from ..memory import require_memory
from ..variables import Discrete

_PRESENT = {"yes", "y", "true", "t", "present", "on", "positive", "1", "1.0"}
_ABSENT = {"no", "n", "false", "absent", "off", "negative", "none", "0", "0.0"}


def noisy_or_table(
    child: Discrete, causes: Mapping[Discrete, float], leak: float
) -> NDArray[np.float64]:
    """The table, with one axis for each cause and then the child's."""
    child_present = _present(child)
    require_memory(48 * 2.0 ** min(len(causes), 1000), f"A noisy OR of {len(causes)} causes")
    log_spared = np.array(_log_complement(leak, "The leak", child))
    for cause, strength in causes.items():
        effect = np.zeros(2)
        effect[_present(cause)] = _log_complement(strength, f"The cause {cause.name!r}", child)
        log_spared = np.add.outer(log_spared, effect)
    columns = [np.exp(log_spared), 0.0 - np.expm1(log_spared)]
    return np.stack(columns if child_present else columns[::-1], axis=-1)


def _present(variable: Discrete) -> int:
    if not isinstance(variable, Discrete) or len(variable) != 2:
        raise KnotworkError(f"A noisy OR needs variables with two states, not {variable!r}.")
    first, second = (str(state).casefold() for state in variable.states)
    return 0 if first in _PRESENT or second in _ABSENT else 1


def _log_complement(probability: float, what: str, child: Discrete) -> float:
    if not (isinstance(probability, Real) and 0 <= float(probability) <= 1):
        raise KnotworkError(f"{what} of {child.name!r} needs a probability, not {probability!r}.")
    return float(np.log1p(-probability)) if probability < 1 else -np.inf
