"""Network files: our own JSON, and those of other programs."""

from ._files import read, read_evidence, write

__all__ = ["read", "read_evidence", "write"]
