"""The table of a noisy OR."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ..errors import KnotworkError, TooLargeError
from ..variables import Discrete

MOST_CAUSES = 26  # The table then takes 1 GiB.
_PRESENT = {"yes", "y", "true", "t", "present", "on", "positive", "1", "1.0"}


def noisy_or_table(
    child: Discrete, causes: Mapping[Discrete, float], leak: float
) -> NDArray[np.float64]:
    """The table, with one axis for each cause and then the child's."""
    child_present = _present(child)
    if len(causes) > MOST_CAUSES:
        raise TooLargeError(
            f"{child.name!r} has {len(causes)} causes; a table holds at most {MOST_CAUSES}. "
            "Group them under intermediate noisy ORs."
        )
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
    return 0 if str(variable.states[0]).casefold() in _PRESENT else 1


def _log_complement(probability: float, what: str, child: Discrete) -> float:
    if not 0 <= probability <= 1:
        raise KnotworkError(f"{what} of {child.name!r} needs a probability, not {probability!r}.")
    return float(np.log1p(-probability)) if probability < 1 else -np.inf
