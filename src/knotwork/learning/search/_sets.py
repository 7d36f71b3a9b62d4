"""Sets of columns as the bits of an integer, which hash and combine faster than any container."""

from collections.abc import Iterable
from functools import lru_cache


@lru_cache(maxsize=1 << 16)
def members(columns: int) -> tuple[int, ...]:
    """The columns of a set, in increasing order.

    >>> members(set_of([3, 0]))
    (0, 3)
    """
    found = []
    while columns:
        lowest = columns & -columns
        found.append(lowest.bit_length() - 1)
        columns ^= lowest
    return tuple(found)


def set_of(columns: Iterable[int]) -> int:
    """The set of these columns."""
    found = 0
    for column in columns:
        found |= 1 << column
    return found
