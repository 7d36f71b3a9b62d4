"""Network files: our own JSON, and those of other programs."""

from ._files import check_writable, read, read_evidence, write

__all__ = ["check_writable", "read", "read_evidence", "write"]
