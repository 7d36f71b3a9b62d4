"""Checks of options that several parts of learning share."""

from numbers import Integral

from ..errors import KnotworkError


def check_count(name: str, value: object, least: int) -> None:
    """Refuse an option that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise KnotworkError(f"{name} must be a whole number, {least} or more, not {value!r}.")
