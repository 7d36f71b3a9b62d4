"""Numba's cache on disk, made to load sooner and to notice every change.

This builds on Numba's internals. Look here first when a new Numba breaks something.
"""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import add_symbol, parse_assembly, parse_bitcode
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile
from numba.core.runtime import _nrt_python


class _ReadOnly(CompileResultCacheImpl._locator_classes[1]):  # type: ignore[misc]
    """The folder beside the source, which may have been filled before it became read-only."""

    def ensure_cache_path(self) -> None:
        pass


class _Entries(CompileResultCacheImpl):  # type: ignore[misc]
    """Entries that load without what only the compiler needs, which is half of their time."""

    _locator_classes = (*CompileResultCacheImpl._locator_classes, _ReadOnly)

    def reduce(self, compiled: Any) -> Any:
        (name, kind, (code, bitcode)), *middle, environments = super().reduce(compiled)
        # Numba reads the bitcode to learn whether Python can call the code. A stub tells it that.
        wrapper = compiled.fndesc.llvm_cpython_wrapper_name
        is_callable = compiled.library.get_pointer_to_function(wrapper)
        stub = parse_assembly(f'define void @"{wrapper}"() {{ret void}}' if is_callable else "")
        # Each environment imports its module as it loads, even if it holds nothing.
        needed = tuple(environment for environment in environments if environment.consts)
        return ((name, kind, (code, stub.as_bitcode())), *middle, needed), bitcode

    def rebuild(self, context: Any, entry: Any) -> Any:
        compiled = super().rebuild(context, entry[0])
        compiled.library._get_module_for_linking = cache(partial(parse_bitcode, entry[1]))
        return compiled


class _Files(FunctionCache):  # type: ignore[misc]
    _impl_class = _Entries


class KernelCache:
    """The machine code of one function. Most are only ever loaded as part of their callers."""

    def __init__(self, function: Callable[..., Any]):
        self._function, self._digest = function, None
        # Now, and not when it is needed: by then the files may be those of another version.
        with suppress(OSError):
            self._digest = _digest(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first set up its compiler, which takes longer than all the rest of a query.
        _link_runtime()
        with suppress(OSError):
            return self._files and self._files._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # Full or read-only.
            if self._files:
                self._files.save_overload(signature, compiled)

    @cached_property
    def _files(self) -> Any:
        if self._digest is None:  # It has no source file, so each process compiles for itself.
            return None
        files = _Files(self._function)
        # Numba watches a kernel's own file alone, but its callees and its layouts are in others.
        # With their digest in the name, a file of another version is never even opened.
        name = f"{self._function.__name__}-{self._digest[:16]}.{sys.implementation.cache_tag}"
        files._cache_file = IndexDataCacheFile(files.cache_path, name, self._digest)
        return files


@cache
def _link_runtime() -> None:
    """Name the functions with which compiled code allocates arrays."""
    for name, address in _nrt_python.c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


@cache
def _digest(module: str) -> str:
    """A digest of one of our modules, and of each from which it has a function or a class."""
    namespace = vars(sys.modules[module])
    sources = {getattr(value, "__module__", "") for value in namespace.values() if callable(value)}
    others = sorted(name for name in sources - {module} if str(name).startswith("knotwork."))
    context = " ".join([numba.__version__, *map(_digest, others)])
    return hashlib.sha256(context.encode() + Path(namespace["__file__"]).read_bytes()).hexdigest()
