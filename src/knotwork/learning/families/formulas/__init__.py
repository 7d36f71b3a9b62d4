"""A conditional from a formula, with no data."""

from ._approximate import approximate

__all__ = ["approximate"]
