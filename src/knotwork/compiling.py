"""The one place that holds Numba's options. Importing it imports Numba, so do that late."""

import hashlib
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event, serialize
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys
from numba.core.types.misc import unliteral

Function = TypeVar("Function", bound=Callable[..., Any])

# These flags let sums vectorise and still keep NaN and infinity, which the kernels test for.
_FASTMATH = {"reassoc", "contract", "nsz", "arcp"}


class _Notice(event.Listener):  # type: ignore[misc]
    """Logs that a kernel is being compiled. Numba reports nothing for one that it finds on disk."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("knotwork."):
            logging.getLogger(__name__).info(
                "compiling the code that this needs. Later runs will load it from disk."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())

# Numba calls this as a kernel returns an array. If it ran any Python code, a waiting Ctrl-C would
# strike there and come out as a SystemError.
serialize._numba_unpickle = cache(serialize._numba_unpickle)


class _ReadOnly(CompileResultCacheImpl._locator_classes[1]):  # type: ignore[misc]
    """The folder beside the source, which may have been filled before it became read-only."""

    def ensure_cache_path(self) -> None:
        pass


class _Places(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*CompileResultCacheImpl._locator_classes, _ReadOnly)


@cache
def _stamps(module: str) -> frozenset[tuple[str, bytes]]:
    """A digest of one of our modules, and of each from which it has a function or a class."""
    namespace = vars(sys.modules[module])
    sources = {getattr(value, "__module__", "") for value in namespace.values() if callable(value)}
    others = [name for name in sources - {module} if str(name).startswith("knotwork.")]
    digest = hashlib.sha256(Path(namespace["__file__"]).read_bytes()).digest()
    return frozenset([(module, digest)]).union(*map(_stamps, others))


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache on disk, which here loads a kernel without setting up the compiler.

    That set-up imports SciPy and much else, and takes longer than all the rest of a first query.
    Compiled code needs only the runtime, and the compiler sets itself up when it is needed.
    """

    _impl_class = _Places

    def __init__(self, function: Callable[..., Any]):
        super().__init__(function)
        # Numba looks at a kernel's own file alone, but its callees and layouts are in others.
        self._cache_file._source_stamp = _stamps(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError:  # Full or read-only. The index goes first, and must not lead to older code.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


def _compile(function: Function, **options: Any) -> Function:
    # Serial and without the GIL: Numba's own threads break after a fork and under two callers.
    compiled = numba.njit(
        nogil=True, error_model="numpy", fastmath=_FASTMATH, no_cfunc_wrapper=True, **options
    )(function)
    # Numba raises this for a function with no source file. Each process then compiles for itself.
    with suppress(RuntimeError, OSError):
        compiled._cache = _Cache(function)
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
