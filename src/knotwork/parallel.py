"""Share independent jobs among threads, or among the workers of the caller's joblib back end."""

import sys
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import Any, TypeVar

from .errors import KnotworkError

Result = TypeVar("Result")


def check_jobs(n_jobs: object) -> None:
    """Refuse an `n_jobs` that joblib would not take."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise KnotworkError(f"n_jobs is a number of threads, or -1 for all cores, not {n_jobs!r}.")


def in_order(
    work: Callable[..., Result],
    jobs: Iterable[tuple[Any, ...]],
    n_jobs: int | None,
    worth_threads: bool = True,
) -> Iterator[Result]:
    """The result of `work` for each tuple of arguments.

    Jobs that are not `worth_threads` run on this one, unless the caller has chosen a back end.

    >>> list(in_order(pow, [(2, 3), (3, 2)], n_jobs=2))
    [8, 9]
    """
    check_jobs(n_jobs)
    # Importing joblib takes longer than a small job, and without it no back end can be chosen.
    if n_jobs != 1 and (worth_threads or "joblib" in sys.modules):
        from joblib import Parallel, delayed, parallel

        backend, _ = parallel.get_active_backend(prefer="threads")
        if worth_threads or not isinstance(backend, parallel.ThreadingBackend):
            stream = "generator" if backend.supports_return_generator else "list"
            workers = Parallel(n_jobs, prefer="threads", return_as=stream)
            results: Iterable[Result] = workers(delayed(work)(*job) for job in jobs)
            return iter(results)
    return (work(*job) for job in jobs)
