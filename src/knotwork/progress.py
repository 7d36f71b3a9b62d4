"""A progress bar for long work, on standard error and only when that is a terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, float, float | None], None]
"""Takes a piece of work's title, the amount done so far, and the total if that is known."""

_WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_SCREEN = threading.Lock()  # Held by the outermost piece of work, which alone shows a bar.
_QUIET_SECONDS = 0.5  # Work that ends sooner shows nothing.


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Also tell `watcher` of all progress inside the block, with or without a terminal.

    >>> with watching(print), progress("Counting", 2) as advance:
    ...     advance(2)
    Counting 0.0 2
    Counting 2.0 2
    """
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)


@contextmanager
def progress(title: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Give a function that takes the amount of work done since its last call."""
    watcher, done = _WATCHER.get(), 0.0
    with _bar(title, total) as draw:

        def advance(amount: float) -> None:
            nonlocal done
            done += amount
            draw(amount)
            if watcher:
                watcher(title, done, total)

        advance(0)
        yield advance


@contextmanager
def _bar(title: str, total: float | None) -> Iterator[Callable[[float], None]]:
    if sys.stderr is None or not sys.stderr.isatty() or not _SCREEN.acquire(blocking=False):
        yield lambda amount: None
        return

    with ExitStack() as shown:
        shown.callback(_SCREEN.release)
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        task = bar.add_task(escape(title), total=total)
        start = time.monotonic()

        def advance(amount: float) -> None:
            bar.advance(task, amount)
            if not bar.live.is_started and time.monotonic() - start > _QUIET_SECONDS:
                shown.enter_context(bar)

        yield advance
