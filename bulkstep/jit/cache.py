"""Compiled functions that are kept on disk and are never stale.

numba's own cache watches one source file, has no lock, and raises where nothing is writable. This one is keyed on
the function's fingerprint, lets one process on a host compile while the others wait, and does without a disk.
"""

import fcntl
import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from bulkstep import monitor
from bulkstep.jit.fingerprint import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

_loaded: dict[Path, CompileResult] = {}  # machine code is never unloaded, so each run of a program must share it


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It checks no bounds, and arithmetic never raises."""
    return cast(Function, _Kernel(function, targetoptions={"nopython": True, "error_model": "numpy"}))


def vector_kernel(function: Function) -> Function:
    """A kernel whose unrolled loops become vector instructions too: LLVM's SLP pass, which numba leaves off."""
    compiled = kernel(function)
    vars(compiled)["packs_vectors"] = not numba.config.USING_SVML  # the two together have miscompiled exp and log
    return compiled


def inline(function: Function) -> Function:
    """Compile a small function into the kernels that call it."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy")(function)


def cache_folder() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.path.expanduser(os.environ.get("BULKSTEP_CACHE") or caches / "bulkstep"))  # noqa: PTH111 - never raises


class _Kernel(CPUDispatcher):
    packs_vectors = False

    def compile(self, signature: tuple[Any, ...]) -> Any:
        self.targetoptions["no_cfunc_wrapper"] = True
        usual, numba.config.SLP_VECTORIZE = numba.config.SLP_VECTORIZE, self.packs_vectors
        try:
            return self._compile_once(signature)
        finally:
            numba.config.SLP_VECTORIZE = usual

    def _compile_once(self, signature: tuple[Any, ...]) -> Any:
        with monitor.phase("compile"):
            if (digest := fingerprint(self.py_func, signature)) is None:
                return super().compile(signature)
            versions = sys.version, np.__version__, numba.__version__, llvmlite.__version__
            key = repr((digest, versions, self.targetctx.codegen().magic_tuple()))
            name = f"{self.py_func.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"
            # The name becomes the machine code's symbol, which must differ between two cached functions.
            self.py_func.__qualname__ = name.replace("-", "_")
            self._cache = _Entry(cache_folder() / name)
            with self._cache.locked():
                return super().compile(signature)


class _Entry:
    """One compiled signature on disk, behind the two methods that numba's dispatcher calls."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def locked(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self.path not in _loaded and not os.access(self.path, os.R_OK):
                _announce()
                with suppress(OSError):  # without a writable folder, or locks, each process compiles for itself
                    self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    lock = self.path.with_suffix(".lock")
                    fcntl.flock(stack.enter_context(lock.open("w")), fcntl.LOCK_EX)
                    stack.callback(lock.unlink, missing_ok=True)
            yield

    def load_overload(self, signature: object, context: Any) -> CompileResult | None:
        if self.path not in _loaded and (compiled := self._read(context)):
            _loaded[self.path] = compiled
        return _loaded.get(self.path)

    def _read(self, context: Any) -> CompileResult | None:
        try:
            stored = self.path.read_bytes()
        except OSError:
            return None
        if stored[:32] != hashlib.sha256(stored[32:]).digest():
            return None
        rtsys.initialize(context)
        try:
            return CompileResult._rebuild(context, *pickle.loads(stored[32:]))
        except (ImportError, AttributeError):  # it names a class of the user's that has moved
            return None

    def save_overload(self, signature: object, compiled: CompileResult) -> None:
        if compiled.library.has_dynamic_globals or compiled.lifted:  # these hold addresses in this process
            return
        _loaded[self.path] = compiled._replace(metadata=None)
        payload = serialize.dumps(compiled._reduce())
        draft = self.path.with_suffix(f".{os.getpid()}")
        with suppress(OSError):
            draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            draft.replace(self.path)


@cache
def _announce() -> None:
    monitor.note("Compiling. Later runs of the same kind start at once.")
