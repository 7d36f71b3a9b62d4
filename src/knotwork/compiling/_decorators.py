"""The decorators that compile a function, and the options that they share."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event, serialize
from numba.core.types.misc import unliteral

from ._cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# These flags let sums vectorise and still keep NaN and infinity, which the kernels test for.
_FASTMATH = {"reassoc", "contract", "nsz", "arcp"}


class _Notice(event.Listener):  # type: ignore[misc]
    """Logs that a kernel is being compiled. Numba reports nothing for one that it finds on disk."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("knotwork."):
            logging.getLogger(__package__).info(
                "compiling the code that this needs. Later runs will load it from disk."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())

# Numba calls this as a kernel returns an array. If it ran any Python code, a waiting Ctrl-C would
# strike there and come out as a SystemError.
serialize._numba_unpickle = cache(serialize._numba_unpickle)


def _compile(function: Function, **options: Any) -> Function:
    # Serial and without the GIL: Numba's own threads break after a fork and under two callers.
    compiled = numba.njit(
        nogil=True, error_model="numpy", fastmath=_FASTMATH, no_cfunc_wrapper=True, **options
    )(function)
    compiled._cache = KernelCache(function)
    # This would search every installed package for extensions, of which kernels use none.
    compiled._compilation_chain_init_hook = lambda: None
    return cast("Function", compiled)


def kernel(function: Function) -> Function:
    """Compile a function at its first call, and keep the machine code on disk."""
    return _compile(function)


def inner_kernel(function: Function) -> Function:
    """A kernel that allocates and returns no array, and so need not count references to any.

    The counts are atomic, and would cost more than the work of a short call in a hot loop.
    """
    return _compile(function, _nrt=False)


def subroutine(function: Function) -> Function:
    """An inner kernel that only other kernels call, and that Python never may.

    It needs no code to unpack Python's objects, which can take longer to compile than its own.
    """
    compiled: Any = _compile(function, _nrt=False, no_cpython_wrapper=True)
    # Numba would otherwise compile a copy for each constant that a caller passes.
    typed = compiled.get_call_template
    compiled.get_call_template = lambda args, named: typed(tuple(map(unliteral, args)), named)
    return cast("Function", compiled)


def entry_point(compiled: Function, *arguments: Any) -> Function:
    """A kernel's machine code for the types of these arguments, which it does not check again.

    Checking the types of some tuples of arrays takes longer than a query on a small network.
    """
    signature = tuple(map(numba.typeof, arguments))
    return cast("Function", cast("Any", compiled).compile(signature))
