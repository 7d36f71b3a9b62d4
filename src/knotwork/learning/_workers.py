"""Independent jobs through joblib: on threads, or on the back end that the caller has chosen."""

from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import Any, TypeVar

from ..errors import KnotworkError

Result = TypeVar("Result")

WORTH_SHARING = 0.05
"""Seconds. Threads take a good part of this to start and to be collected."""


def each(
    job: Callable[..., Result], arguments: Iterable[tuple[Any, ...]], n_jobs: int, seconds: float
) -> Iterator[Result]:
    """The job's result for each tuple of arguments, in order. `seconds` guesses at the total."""
    if n_jobs != 1:
        from joblib import Parallel, delayed, parallel

        backend, _ = parallel.get_active_backend(prefer="threads")
        if seconds >= WORTH_SHARING or not isinstance(backend, parallel.ThreadingBackend):
            stream = "generator" if backend.supports_return_generator else "list"
            workers = Parallel(n_jobs, prefer="threads", return_as=stream)
            results: Iterable[Result] = workers(delayed(job)(*some) for some in arguments)
            return iter(results)
    return (job(*some) for some in arguments)


def check_count(name: str, value: object, least: int) -> None:
    """Refuse an option that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise KnotworkError(f"{name} must be a whole number, {least} or more, not {value!r}.")
