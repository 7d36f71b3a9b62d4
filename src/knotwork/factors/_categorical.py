"""The distribution of a discrete variable."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..variables import Discrete, Label

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Categorical:
    """A probability for each state, or a batch with one row of them for each row of a table.

    >>> coin = Categorical(Discrete("coin", ["heads", "tails"]), np.array([0.25, 0.75]))
    >>> coin["heads"], coin.mode()
    (0.25, 'tails')
    """

    # A query makes one of these for every variable, so building one does as little as it can.
    __slots__ = ("_probabilities", "_variable")

    def __init__(self, variable: Discrete, probabilities: NDArray[np.float64]):
        self._variable = variable
        self._probabilities = probabilities

    @property
    def variable(self) -> Discrete:
        """The variable that this is a distribution of."""
        return self._variable

    @property
    def states(self) -> tuple[Label, ...]:
        """The labels, in the order of the last axis of `probabilities`."""
        return self._variable.states

    @property
    def probabilities(self) -> NDArray[np.float64]:
        """Shaped (states,), or (rows, states) for a batch."""
        return self._probabilities

    def __getitem__(self, state: Label) -> Any:
        found = self._probabilities[..., self._variable.index(state)]
        return found if found.ndim else float(found)

    __iter__ = None  # Python would otherwise iterate by trying 0, 1, ... as labels.

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        self._variable, self._probabilities = state[1]["_variable"], state[1]["_probabilities"]
        self._probabilities.flags.writeable = False

    def mode(self) -> Any:
        """The most probable label, or an array of them for a batch. A tie goes to the first."""
        best = self._probabilities.argmax(axis=-1)
        if not best.ndim:
            return self.states[best]
        kinds = set(map(type, self.states))
        plain = kinds in ({int}, {float}, {bool})
        return np.fromiter(self.states, kinds.pop() if plain else object)[best]

    def to_frame(self) -> "pd.DataFrame":
        """One column for each state, and one row for each distribution."""
        import pandas as pd

        return pd.DataFrame(np.atleast_2d(self._probabilities), columns=list(self.states))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw one bar for each state."""
        from ..plotting import plot_categorical

        return plot_categorical(self, ax)

    def __repr__(self) -> str:
        name = self._variable.name
        if self._probabilities.ndim > 1:
            return f"Categorical({name!r}, {len(self._probabilities):,} rows, {self.states})"
        pairs = zip(self.states[:20], self._probabilities, strict=False)
        shown = ", ".join(f"{state!r}: {probability:.4g}" for state, probability in pairs)
        return f"Categorical({name!r}, {{{shown}{', ...' * (len(self.states) > 20)}}})"

    def _repr_html_(self) -> str:
        return str(self.to_frame().rename_axis(columns=self._variable.name)._repr_html_())
