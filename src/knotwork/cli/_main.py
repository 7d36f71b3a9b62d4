"""Find the command, run it, and turn whatever goes wrong into one line and an exit status."""

import gc
import io
import logging
import os
import re
import shlex
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

import click

from ..errors import KnotworkError, suggestion
from ._terminal import note

# The command `name` is the function `name` in the module `_name`.
_COMMANDS = (
    "demo",
    "learn",
    "query",
    "predict",
    "impute",
    "sample",
    "info",
    "convert",
    "pedigree",
    "explore",
)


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
    """Exact inference in Bayesian networks with discrete and continuous variables.

    \b
    A MODEL is a .json, .bif, .xmlbif, .net, .xdsl, .dne or .uai file.
    A TABLE is a .csv, .tsv, .parquet or .xlsx file.

    \b
    Example:
      knotwork learn patients.csv -o model.json
      knotwork query model.json outcome --given smoker=yes --given age=60..70
    """


def main() -> NoReturn:
    """Run the command on the command line, and exit with its status."""
    # Loading libraries makes many objects and no garbage. Looking for some, as they load and again
    # at exit, would take a quarter of a short query's time.
    gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(
            stream, io.TextIOWrapper
        ):  # A label may not exist in the terminal's encoding.
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are removed.
    _spare_address_space()
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def _spare_address_space() -> None:
    """Arrow's own allocator reserves a gigabyte, all of which counts against `ulimit -v`."""
    if sys.platform != "win32":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def run(arguments: Sequence[str]) -> int:
    """Run a command, and give its exit status."""
    try:
        with _notes(), knotwork.make_context("knotwork", list(arguments) or ["--help"]) as context:
            knotwork.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.ClickException as error:
        used = getattr(error, "ctx", None)
        hint = f" See '{used.command_path} --help'." if used else ""
        note(f"Error: {error.format_message()}{hint}")
        return error.exit_code
    except (KeyboardInterrupt, SystemError) as error:
        if not _is_interrupt(error):
            raise
        note("Interrupted.")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141  # As a shell reports SIGPIPE.
    except (KnotworkError, OSError, MemoryError) as error:
        note(f"Error: {_with_options(_reason(error))}")
        return 1
    return 0


def _is_interrupt(error: BaseException | None) -> bool:
    """Whether this is Ctrl-C, which Numba wraps in other errors if it comes as a kernel returns."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Ask for less, or close other programs."
    if isinstance(error, OSError) and error.strerror:
        where = error.filename2 or error.filename
        return f"{where}: {error.strerror}." if where else f"{error.strerror}."
    return str(error)


def _with_options(message: str) -> str:
    """A message from the library, with its advice on arguments turned into advice on options."""

    def option(found: re.Match[str]) -> str:
        return f"--{found[1]} {shlex.quote(found[2] or '')}"

    message = re.sub(r"""read_table\(path, (\w+)=\[?(?:['"](.*?)['"])?\]?\)""", option, message)
    message = re.sub(r"bounds=\{'(.*?)': \(-math.inf, math.inf\)\}", r"--bounds '\1=..'", message)
    return re.sub(r"""invalid=['"]missing['"]""", "--invalid missing", message)


@contextmanager
def _notes() -> Iterator[None]:
    """Show each of the library's warnings and notices once, as a line on standard error."""
    shown = set()

    def show(message: object, *where: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            note(f"Note: {_with_options(str(message))}")

    class Notices(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            show(record.getMessage())

    logger, notices = logging.getLogger("knotwork"), Notices()
    logger.setLevel(logging.INFO)
    logger.addHandler(notices)
    try:
        with warnings.catch_warnings(action="always", category=UserWarning):
            warnings.showwarning = show  # type: ignore[assignment]
            yield
    finally:
        logger.removeHandler(notices)
