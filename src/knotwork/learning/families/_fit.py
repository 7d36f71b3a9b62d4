"""The result of fitting one family."""

from collections.abc import Callable
from dataclasses import dataclass

from ...factors import Conditional
from ._arrays import Floats


@dataclass(frozen=True, eq=False)
class Fit:
    """A conditional, with the cross-validated or penalised log-likelihood of its rows.

    The default's score is a little high, as the child's own density is fitted to every row.
    """

    conditional: Conditional
    score: float
    _maximise: Callable[[Floats], Floats]

    def updated(self, counts: Floats) -> Conditional:
        """The M step: the conditional for expected counts, smoothed as this one was."""
        old = self.conditional
        return Conditional(old.child, old.given, self._maximise(counts), old.bases)
