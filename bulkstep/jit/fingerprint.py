"""A digest of everything that a function's machine code depends on.

numba freezes the globals that a function reads and inlines the functions that it calls, so the digest follows
both. It reads code objects, not files, so it holds in a notebook too. A value that it cannot describe makes the
function uncacheable.
"""

import builtins
import enum
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.extending import is_jitted

# These change only with their version, which the cache key holds.
_PACKAGES = {"numpy", "numba", "llvmlite"}
_VERSIONED = sys.stdlib_module_names - {"__main__"} | _PACKAGES
_STANDARD_FOLDERS = str(Path(enum.__file__).parent), str(Path(sys.base_exec_prefix, sys.platlibdir))


class _UnknownValueError(Exception):
    pass


def fingerprint(function: FunctionType, signature: tuple[Any, ...] = ()) -> str | None:
    """None where the function reaches something whose changes cannot be seen. `signature` holds numba's types."""
    digest = hashlib.sha256()
    try:
        for piece in _describe((function, *signature), frozenset(), {}):
            digest.update(piece if isinstance(piece, bytes) else repr(piece).encode())
            digest.update(b"\0")
    except _UnknownValueError:
        return None
    return digest.hexdigest()[:32]


def mentioned_names(code: CodeType) -> frozenset[str]:
    """Every global and attribute name in the code and the functions nested in it; strings too, for `getattr`."""
    names = {*code.co_names, *(constant for constant in code.co_consts if isinstance(constant, str))}
    return frozenset(names.union(*(mentioned_names(c) for c in code.co_consts if isinstance(c, CodeType))))


def outside_values(function: FunctionType) -> dict[str, Any]:
    """The globals and closure variables that the function may read, by name."""
    names = sorted(mentioned_names(function.__code__) & function.__globals__.keys())
    return {name: function.__globals__[name] for name in names} | _closure_values(function)


def is_library(value: Any) -> bool:
    """Whether a module (or its name), class or function is Python's, NumPy's or numba's own."""
    value = sys.modules.get(value) if isinstance(value, str) else value
    name = (value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)) or "__main__"
    if name.partition(".")[0] not in _VERSIONED:
        return False
    if name == "builtins" and isinstance(value, type):  # a class made by `exec` claims to be one of these
        return getattr(builtins, value.__name__, None) is value
    # A user's own `queue.py` or `statistics.py` bears a standard name, but lives elsewhere.
    file = getattr(sys.modules.get(name), "__file__", None)
    return file is None or file.startswith(_STANDARD_FOLDERS) or name.partition(".")[0] in _PACKAGES


def _closure_values(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            values[name] = cell.cell_contents
    return values


def _describe(value: Any, names: frozenset[str], seen: dict[int, int]) -> Iterator[object]:
    """`names` are the attributes that the code holding this value may read from it. `seen` numbers the callables."""
    if isinstance(value, enum.Enum):
        yield from _describe((type(value), value.name), names, seen)
    elif value is None or value is ... or isinstance(value, int | float | complex | str | bytes | np.dtype | slice):
        yield type(value), value
    elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        yield from (value.dtype, value.shape, np.isfortran(np.asarray(value)), value.tobytes())
    elif isinstance(value, tuple | frozenset):
        yield len(value), getattr(value, "_fields", None)
        for item in value if isinstance(value, tuple) else sorted(value, key=repr):
            yield from _describe(item, names, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_argcount, value.co_exceptiontable
        yield value.co_qualname, value.co_flags, value.co_kwonlyargcount, value.co_freevars
        yield value.co_filename, value.co_firstlineno, value.co_linetable  # an exception says where it was raised
        yield from _describe(value.co_consts, names, seen)
    elif isinstance(value, types.Type):  # its name leaves out the fields of named tuples, and the values of enums
        yield str(value)
        inner = tuple(value) if isinstance(value, types.BaseTuple) else ()
        yield from _describe((getattr(value, "instance_class", None), *inner), names, seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
        for name in () if is_library(value) else sorted(names & vars(value).keys()):
            yield name
            yield from _describe(vars(value)[name], names - {name}, seen)
    elif callable(value):
        is_new = id(value) not in seen
        yield seen.setdefault(id(value), len(seen))
        if is_new:
            yield from _describe_callable(value, seen)
    else:
        raise _UnknownValueError


def _describe_callable(value: Any, seen: dict[int, int]) -> Iterator[object]:
    module, names, parts = getattr(value, "__module__", None) or "", frozenset[str](), tuple[Any, ...]()
    if in_engine := module.startswith("bulkstep."):
        yield _engine_digest(module)  # covers the overloads and intrinsics that numba looks up by itself
    if is_jitted(value):
        yield value.targetoptions.get("error_model"), str(value.targetoptions.get("fastmath")), str(value.locals)
        yield None if value._can_compile else str(value.nopython_signatures)
        parts = value.py_func, value._compiler.pipeline_class
    elif isinstance(value, FunctionType) and not is_library(value):
        names, by_keyword = mentioned_names(value.__code__), tuple((value.__kwdefaults__ or {}).items())
        parts = value.__code__, value.__defaults__, by_keyword, tuple(outside_values(value).items())
    elif isinstance(value, enum.EnumType):
        parts = value.__name__, *((name, member.value) for name, member in vars(value)["_member_map_"].items())
    elif isinstance(value, type) and hasattr(value, "_fields"):
        members = {name: getattr(m, "fget", getattr(m, "__func__", m)) for name, m in vars(value).items()}
        methods = tuple((name, member) for name, member in members.items() if is_jitted(member))
        parts = value.__name__, value._fields, tuple(getattr(value, "_field_defaults", {}).items()), methods
    elif in_engine or _is_known_by_name(value):
        yield module, getattr(value, "__qualname__", None), getattr(value, "__name__", None)
        if in_engine and isinstance(getattr(value, "__wrapped__", None), FunctionType):  # an intrinsic
            parts = tuple(_closure_values(value.__wrapped__).items())
    else:
        raise _UnknownValueError
    yield from _describe(parts, names, seen)


def _is_known_by_name(value: Any) -> bool:
    if isinstance(value, type) and issubclass(value, Exception):
        return True
    wrappers_of_other_code = ("ctypes", "numba.np.ufunc", "numba.experimental", "numba.core")
    is_wrapper = type(value).__module__.startswith(wrappers_of_other_code)
    return is_library(value) and hasattr(value, "__name__") and not is_wrapper


@cache
def _engine_digest(module_name: str) -> bytes:
    """The source of one of bulkstep's modules, and of all that it imports from."""
    reached, waiting = set(), [module_name]
    while waiting:
        if (name := waiting.pop()) not in reached and name.startswith("bulkstep."):
            reached.add(name)
            waiting += [getattr(value, "__module__", None) or "" for value in vars(sys.modules[name]).values()]
    sources = (Path(sys.modules[name].__file__ or "").read_bytes() for name in sorted(reached))
    return hashlib.sha256(b"".join(sources)).digest()
