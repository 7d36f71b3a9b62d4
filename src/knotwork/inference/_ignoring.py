"""The report of what `invalid="missing"` set aside."""

from collections.abc import Mapping


class IgnoredCells(UserWarning):
    """`counts` has the invalid cells by column, and `rows` counts the impossible rows.

    >>> str(IgnoredCells({"age": 2}, rows=1))
    "Treated as unobserved: 2 invalid cells (2 in 'age') and 1 impossible row."
    """

    def __init__(self, counts: Mapping[str, int], rows: int = 0):
        super().__init__(dict(counts), rows)
        self.counts, self.rows = dict(counts), rows

    def __str__(self) -> str:
        cells = sum(self.counts.values())
        each = ", ".join(f"{count:,} in {name!r}" for name, count in self.counts.items())
        parts = [f"{cells:,} invalid cell{'s' * (cells != 1)} ({each})"] * bool(cells)
        parts += [f"{self.rows:,} impossible row{'s' * (self.rows != 1)}"] * bool(self.rows)
        return f"Treated as unobserved: {' and '.join(parts)}."
