"""Compiled functions that are kept on disk and are never stale.

numba's own cache watches one source file, has no lock, and raises where nothing is writable. This one is keyed on
the function's fingerprint, lets one process on a host compile while the others wait, and does without a disk. To
load an entry is to run it, so it loads none that another user could have written.
"""

import fcntl
import hashlib
import os
import pickle
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import numba.np.arrayobj  # The first kernel needs this and numpy.ma. Here, no rank waits for another to import them.
import numpy as np
import numpy.ma
from numba import types
from numba.core import serialize, sigutils
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import _nrt_python

from bulkstep import monitor
from bulkstep.compile_cache import cache_folder, is_private, is_trusted
from bulkstep.errors import InputError
from bulkstep.jit.codegen import BaseContext, Signature
from bulkstep.jit.compiler import Helper, LeanDispatcher
from bulkstep.jit.fingerprint import engine_digest, fingerprint, is_users
from bulkstep.jit.linking import lean_libraries

Function = TypeVar("Function", bound=Callable[..., Any])

_ELSEWHERE = "Set BULKSTEP_CACHE to a folder of your own."
_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}

_loaded: dict[Path, CompileResult] = {}  # Machine code is never unloaded, so each run of a program must share it.


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It checks no bounds, and arithmetic never raises."""
    return cast(Function, _Kernel(function, targetoptions=dict(_OPTIONS)))


def vector_kernel(function: Function) -> Function:
    """Compile a kernel with LLVM's SLP pass, which numba leaves off, so that unrolled loops become vectors too."""
    compiled = kernel(function)
    vars(compiled)["packs_vectors"] = not numba.config.USING_SVML  # the two together have miscompiled exp and log
    return compiled


def inline(function: Function) -> Function:
    """Compile a small function into the kernels that call it."""
    options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, Helper(function, targetoptions=options))


@contextmanager
def compiler_settings(packs_vectors: bool = False) -> Iterator[None]:
    """NUMBA_BOUNDSCHECK=1 may add checks, but 0 must not take them from a user's program."""
    config = numba.config
    config.reload_config()
    usual = config.SLP_VECTORIZE, config.BOUNDSCHECK
    config.SLP_VECTORIZE, config.BOUNDSCHECK = packs_vectors, config.BOUNDSCHECK or None
    try:
        yield
    finally:
        config.SLP_VECTORIZE, config.BOUNDSCHECK = usual


class _Kernel(LeanDispatcher):
    """This is numba's dispatcher, with an `_Entry` for each signature in the place of numba's cache."""

    packs_vectors = False
    _cache: "_Entry | NullCache"

    def compile(self, signature: tuple[types.Type, ...] | Signature | str) -> Callable[..., object]:
        if numba.config.DISABLE_JIT:
            raise InputError(
                "bulkstep cannot run while NUMBA_DISABLE_JIT is set. To debug a program, use --interpreted"
            )
        arguments, result = sigutils.normalize_signature(signature)
        if compiled := self.overloads.get(tuple(arguments)):
            return compiled.entry_point
        with monitor.phase("compile"), compiler_settings(self.packs_vectors):
            digest = fingerprint(self.py_func, (*arguments, result))
            with self._cached_in(None if digest is None else self._entry_for(digest)):
                return super().compile(signature)

    def _compilation_chain_init_hook(self) -> None:
        """numba looks through every installed package for extensions, whose types only a user's kernel could take."""
        if is_users(self.py_func):
            super()._compilation_chain_init_hook()

    def _entry_for(self, digest: str) -> "_Entry":
        versions = sys.version, np.__version__, numba.__version__, llvmlite.__version__
        compiler = engine_digest(__name__)  # A user's kernel may reach nothing of bulkstep's, yet is stored by it.
        key = repr((digest, compiler, versions, _numba_settings(), self.targetctx.codegen().magic_tuple()))
        name = f"{self.py_func.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"
        # The name becomes the machine code's symbol, which must differ between two cached functions.
        self.py_func.__qualname__ = name.replace("-", "_")
        return _Entry(cache_folder() / name)

    @contextmanager
    def _cached_in(self, entry: "_Entry | None") -> Iterator[None]:
        """An entry holds one signature, so it must serve no other, not even one that is compiled in the meantime."""
        outer = self._cache
        self._cache = entry or NullCache()
        try:
            with entry.locked() if entry else nullcontext():
                yield
        finally:
            self._cache = outer


class _Entry:
    """An entry keeps one compiled signature on disk, behind the two methods that numba's dispatcher calls."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.uses_disk = is_private(path.parent)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """If the entry is missing, say so, and make other processes wait until this one has compiled it."""
        folder = self.path.parent
        with ExitStack() as stack:
            if not self.uses_disk:
                _announce(f"Compiling, as every run will: other users can write to {folder}. {_ELSEWHERE}")
                stack.enter_context(monitor.interlude("Compiling"))
            elif self.path not in _loaded and not os.access(self.path, os.R_OK):
                with suppress(OSError):
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if os.access(folder, os.W_OK):
                    _announce("Compiling. Later runs of the same kind start at once.")
                else:
                    _announce(f"Compiling, as every run will: {folder} cannot be written. {_ELSEWHERE}")
                stack.enter_context(monitor.interlude("Compiling"))
                with suppress(OSError):  # Without a writable folder, or locks, each process compiles for itself.
                    lock = self.path.with_suffix(".lock")
                    descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
                    stack.callback(os.close, descriptor)
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
                    stack.callback(lock.unlink, missing_ok=True)
            yield

    def load_overload(self, signature: object, context: BaseContext) -> CompileResult | None:
        if self.uses_disk and self.path not in _loaded and (compiled := self._read(context)):
            _loaded[self.path] = compiled
        return _loaded.get(self.path)

    def _read(self, context: BaseContext) -> CompileResult | None:
        try:
            with self.path.open("rb") as file:  # The open file is judged, since its name could be given to another.
                stored = file.read() if is_trusted(os.fstat(file.fileno()), stat.S_IWGRP | stat.S_IWOTH) else b""
        except OSError:
            return None
        if stored[:32] != self._checksum(stored[32:]):
            return None
        _link_runtime()
        try:
            with lean_libraries(context):
                return CompileResult._rebuild(context, *pickle.loads(stored[32:]))
        except (ImportError, AttributeError):  # It names a class of the user's that has moved.
            return None

    def save_overload(self, signature: object, compiled: CompileResult) -> None:
        if compiled.library.has_dynamic_globals or compiled.lifted:  # These hold addresses in this process.
            return
        _loaded[self.path] = compiled._replace(metadata=None)
        if not self.uses_disk:
            return
        payload = serialize.dumps(compiled._reduce())
        draft = self.path.with_suffix(f".{os.urandom(6).hex()}")
        with suppress(OSError):
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644), "wb") as file:
                file.write(self._checksum(payload) + payload)
            draft.replace(self.path)

    def _checksum(self, payload: bytes) -> bytes:
        """The checksum covers the name too, so that one entry cannot stand in for another."""
        return hashlib.sha256(self.path.name.encode() + payload).digest()


@cache
def _link_runtime() -> None:
    """Name numba's allocator to the linker. numba would also compile the rest of its runtime, which an entry holds."""
    for name, address in _nrt_python.c_helpers.items():
        llvmlite.binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def _numba_settings() -> list[tuple[str, object]]:
    """Return numba's settings, which change the machine code. Those about the host would only split the cache."""
    settings = sorted((name, value) for name, value in vars(numba.config).items() if name.isupper())
    return [(name, value) for name, value in settings if not re.search("^_|THREAD|CUDA|CACHE", name)]


@cache
def _announce(text: str) -> None:
    monitor.note(text)
