"""Share the parts of a table among threads, or among the workers of joblib's back end."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from ..errors import KnotworkError

Result = TypeVar("Result")


def in_order(
    work: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], count: int, n_jobs: int | None
) -> Iterator[Result]:
    """The result of each of `count` jobs, in order."""
    if n_jobs is not None and (not isinstance(n_jobs, int) or n_jobs == 0):
        raise KnotworkError(f"n_jobs is a number of threads, or -1 for all cores, not {n_jobs!r}.")
    if count < 2 or n_jobs == 1:
        return (work(*job) for job in jobs)

    from joblib import Parallel, delayed

    parallel = Parallel(n_jobs, prefer="threads", batch_size=1)
    results: list[Result] = parallel(delayed(work)(*job) for job in jobs)
    return iter(results)
