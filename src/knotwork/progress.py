"""A progress bar for long work, on standard error and only when that is a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 0.5  # Work that ends sooner shows nothing.


@contextmanager
def progress(title: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Give a function that takes the amount of work done since its last call."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda amount: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(escape(title), total=total)
    start = time.monotonic()
    with ExitStack() as shown:

        def advance(amount: float) -> None:
            bar.advance(task, amount)
            if not bar.live.is_started and time.monotonic() - start > _QUIET_SECONDS:
                shown.enter_context(bar)

        yield advance
