"""The `knotwork` command.

Each command is one Click command, whose docstring is its help. It imports what it needs inside its
body, so that `--help` and the other commands do not pay for that. It prints results to standard
output, and leaves a KnotworkError, an OSError or a warning for `main` to show as one line.
"""

from ._main import main, run

__all__ = ["main", "run"]
