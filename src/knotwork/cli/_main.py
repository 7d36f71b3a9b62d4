"""Find the command, run it, and turn whatever goes wrong into one line and an exit status."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import click

from ..errors import KnotworkError, suggestion
from ._terminal import note

# The command `name` is the function `name` in the module `_name`.
_COMMANDS = ("demo", "learn", "query", "predict", "impute", "sample", "info", "convert")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            raise click.UsageError(
                f"There is no command {cmd_name!r}.{suggestion(cmd_name, _COMMANDS)}", ctx
            )
        command: click.Command = getattr(import_module(f"{__package__}._{cmd_name}"), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="knotwork", message="knotwork %(version)s")
def knotwork() -> None:
    """Exact inference in Bayesian networks with discrete and continuous variables."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    knotwork.main(arguments)
