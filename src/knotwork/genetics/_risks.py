"""The answer: each person's genotype probabilities and risk."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import suggestion
from ._genotypes import ByGenotype, NoSuchKeyError, label_of
from ._kinship import Kinship, Person
from ._locus import Locus

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Floats = NDArray[np.float64]


class Risk:
    """What is believed of one person."""

    __slots__ = ("_person", "_risks")

    def __init__(self, risks: "Risks", person: Person):
        self._risks, self._person = risks, person

    @property
    def affected(self) -> float:
        """The probability of being affected, which is 1 or 0 if that is known."""
        return self._risks._affected[self._person]

    @property
    def observed(self) -> bool | None:
        """Whether they are known to be affected, or None."""
        return self._risks._observed.get(self._person)

    @property
    def genotype(self) -> ByGenotype[float]:
        """The probability of each genotype, with the alleles in either order."""
        risks, genotypes = self._risks, self._risks._locus.genotypes
        own = genotypes.of(risks._locus.x_linked and risks._kinship.sex[self._person] == "male")
        chances = risks._genotypes[self._person].tolist()
        return ByGenotype(genotypes, dict(zip(own, chances, strict=True)))

    def __repr__(self) -> str:
        chances = ", ".join(f"{label_of(g)}: {p:.4g}" for g, p in self.genotype.items())
        return f"<Risk of {self._person!r}: affected {self.affected:.4g}; {chances}>"


@dataclass(frozen=True, eq=False, repr=False)
class Risks(Mapping[Person, Risk]):
    """A `Risk` for each person. `log_evidence` is the log probability of all that was observed."""

    log_evidence: float
    _kinship: Kinship
    _locus: Locus
    _genotypes: dict[Person, Floats]
    _observed: dict[Person, bool]
    _affected: dict[Person, float]

    def __getitem__(self, person: Person) -> Risk:
        if person not in self._genotypes:
            hint = suggestion(person, self._genotypes)
            raise NoSuchKeyError(f"{person!r} is not in the family.{hint}")
        return Risk(self, person)

    def __contains__(self, person: Any) -> bool:
        return person in self._genotypes

    def __iter__(self) -> Iterator[Person]:
        return iter(self._genotypes)

    def __len__(self) -> int:
        return len(self._genotypes)

    def to_frame(self) -> "pd.DataFrame":
        """One row for each person: the risk in `affected`, then a column for each genotype."""
        import pandas as pd

        pairs, singles = self._locus.genotypes.pairs, self._locus.genotypes.singles
        table = np.zeros((len(self), 1 + len(pairs) + len(singles)))
        table[:, 0] = list(self._affected.values())
        for row, (person, chances) in zip(table, self._genotypes.items(), strict=True):
            start = 1 + len(pairs) if singles and self._kinship.sex[person] == "male" else 1
            row[start : start + len(chances)] = chances
        people = pd.Index(list(self), name="person", tupleize_cols=False)
        return pd.DataFrame(table, people, ["affected", *map(label_of, pairs + singles)])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the family in the usual symbols, shaded by risk."""
        from ._drawing import draw_family

        return draw_family(self._kinship, self._observed, self, ax)

    def __repr__(self) -> str:
        return f"<Risks of {len(self):,} people, log evidence {self.log_evidence:.6g}>"

    def __str__(self) -> str:
        return f"{self!r}\n{self.to_frame()}"

    def _repr_html_(self) -> str:
        return str(self.to_frame()._repr_html_())
