"""A digest of everything that a function's machine code depends on.

numba freezes the globals that a function reads and inlines the functions that it calls, so the digest covers all that
the function reaches. A value that it cannot describe makes the function uncacheable.
"""

import enum
import hashlib
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeGuard, TypeVar

import numpy as np
from numba import types
from numba.core import entrypoints, imputils
from numba.core.registry import CPUDispatcher
from numba.core.typing import templates
from numba.extending import is_jitted

from bulkstep.jit.codegen import Signature
from bulkstep.jit.reach import (
    Names,
    References,
    closure_values,
    is_library,
    is_namespace,
    is_own_function,
    module_name,
    references,
    walk,
)

_OPTIONS = ("error_model", "fastmath", "boundscheck", "parallel", "inline")  # These can change what a function gives.
_PACKAGE = f"{Path(__file__).parents[1]}/"

Value = TypeVar("Value")
Version = tuple[object, ...]

_firsts: dict[Version, Any] = {}


class _UnknownValueError(Exception):
    pass


def fingerprint(function: object, signature: tuple[types.Type | None, ...] = ()) -> str | None:
    """Return the digest of a function for these types, or None if it reaches something whose changes cannot be seen."""
    return _digest(list(walk((function, *signature), follow=_dependencies)))


def version_of(value: object) -> Version | None:
    """Return what two values have in common if one's machine code can serve the other, or None if that is unknown.

    A NamedTuple or an enum that is defined anew is another type to numba, however alike. So the classes count too.
    """
    reached = list(walk(value, follow=_dependencies))
    if (digest := _digest(reached)) is None:
        return None
    return digest, *(each if isinstance(each, type) else type(each) for _, each in reached)


def _digest(reached: list[tuple[str, object]]) -> str | None:
    if any(is_users(value) for _, value in reached):
        reached = [*reached, *walk(_users_extensions(), follow=_dependencies)]
    digest = hashlib.sha256()
    numbers: dict[int, int] = {}  # A function or class is described once, and afterwards known by its number.
    try:
        for label, value in reached:
            for piece in (label, *_describe(value, numbers)):
                digest.update((piece if isinstance(piece, bytes) else repr(piece).encode()) + b"\0")
    except _UnknownValueError:
        return None
    return digest.hexdigest()[:32]


def as_before(value: Value) -> Value:
    """Return the first value that had this one's version, so that what was made for that one can be used again.

    numba never forgets a function or a class that it has compiled code for. So each run of a program must use those
    of the run before, even where the program has been defined anew.
    """
    if (version := version_of(value)) is None:
        return value
    earlier = _firsts.setdefault(version, value)
    if earlier is not value and version_of(earlier) != version:  # An array that it reads has been changed in place.
        _firsts[version] = value
    return _firsts[version]


def declared_signatures(function: CPUDispatcher) -> list[Signature]:
    """Return the signatures that the user gave an `@njit` function. A copy has them before it has been compiled."""
    return getattr(function, "declared_signatures", [] if function._can_compile else function.nopython_signatures)


def _users_extensions() -> tuple[FunctionType, ...]:
    """Return what users have registered with numba, as by `@overload`. No code names these: numba looks them up."""
    entrypoints.init_all()
    lowering = imputils.builtin_registry
    entries = lowering.functions, lowering.casts, lowering.constants, lowering.getattrs, lowering.setattrs
    return _extensions_among(len(templates.builtin_registry.functions) + sum(map(len, entries)))


@lru_cache(maxsize=1)
def _extensions_among(count: int) -> tuple[FunctionType, ...]:
    """numba's registries only grow, so they need a new search only when their count of entries has changed."""
    typing, lowering = templates.builtin_registry, imputils.builtin_registry
    found = [getattr(template, "_overload_func", None) for template in typing.functions]
    found += [entry[0] for entry in (*lowering.functions, *lowering.casts, *lowering.constants)]
    found += [closure_values(entry[0])["real_impl"] for entry in (*lowering.getattrs, *lowering.setattrs)]
    # numba makes its own overloads for jitted classes by `exec`, so they belong to no module.
    return tuple(f for f in found if is_users(f) and (f.__module__ or "ClassInstanceType" not in f.__globals__))


def _dependencies(value: object, names: Names) -> References:
    """Beyond what code can reach, numba reads constants, the classes behind its types, and their compiled members."""
    if isinstance(value, CodeType):
        return {"constants": value.co_consts}
    if isinstance(value, frozenset):
        return {"items": tuple(sorted(value, key=repr))}
    if isinstance(value, enum.Enum):
        return {"class": type(value)}
    if isinstance(value, enum.EnumType):
        return {name: member.value for name, member in vars(value)["_member_map_"].items()}
    if isinstance(value, types.Type):  # Its name leaves out the fields of named tuples, and the values of enums.
        items = tuple(value) if isinstance(value, types.BaseTuple) else ()
        return {"class": getattr(value, "instance_class", None), "items": items}
    if isinstance(value, type) and hasattr(value, "_fields"):
        members = {name: getattr(m, "fget", getattr(m, "__func__", m)) for name, m in vars(value).items()}
        compiled = {name: member for name, member in members.items() if is_jitted(member)}
        return getattr(value, "_field_defaults", {}) | compiled
    if isinstance(value, CPUDispatcher):
        return references(value, names) | {"compiler": value._compiler.pipeline_class}
    if is_own_function(value):
        return references(value, names) | {"its code": value.__code__}
    if _is_engines(value) and isinstance(definition := getattr(value, "__wrapped__", None), FunctionType):
        return closure_values(definition)  # It is an intrinsic.
    return references(value, names) if isinstance(value, tuple | ModuleType) or is_namespace(value) else {}


def _describe(value: object, numbers: dict[int, int]) -> Iterator[object]:
    """Describe the value itself, without what it leads to."""
    if isinstance(value, enum.Enum):
        yield value.name
    elif value is None or value is ... or isinstance(value, int | float | complex | str | bytes | np.dtype | slice):
        yield type(value), value
    elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        yield from (value.dtype, value.shape, np.isfortran(np.asarray(value)), value.tobytes())
    elif isinstance(value, tuple | frozenset):
        yield len(value), getattr(value, "_fields", None)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_argcount, value.co_exceptiontable
        yield value.co_qualname, value.co_flags, value.co_kwonlyargcount, value.co_freevars
        yield value.co_filename, value.co_firstlineno, value.co_linetable  # An exception says where it was raised.
    elif isinstance(value, types.Type):
        yield str(value)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif callable(value):
        is_new = id(value) not in numbers
        yield numbers.setdefault(id(value), len(numbers))
        if is_new:
            yield from _describe_callable(value)
    else:
        raise _UnknownValueError


def _describe_callable(value: object) -> Iterator[object]:
    if _is_engines(value):
        yield engine_digest(module_name(value))  # It covers bulkstep's own overloads and intrinsics.
    if isinstance(value, CPUDispatcher):
        yield [str(value.targetoptions.get(option)) for option in _OPTIONS], str(value.locals)
        yield str(declared_signatures(value))
    elif isinstance(value, enum.EnumType) or (isinstance(value, type) and hasattr(value, "_fields")):
        yield value.__name__, getattr(value, "_fields", None)
    elif is_own_function(value):
        return
    elif _is_engines(value) or _is_known_by_name(value):
        yield module_name(value), getattr(value, "__qualname__", None), getattr(value, "__name__", None)
    else:
        raise _UnknownValueError


def _is_engines(value: object) -> bool:
    return module_name(value).startswith("bulkstep.")


def is_users(value: object) -> TypeGuard[FunctionType]:
    """The translator's copy of a built-in program belongs to no module, but its code still says where it is from."""
    return is_own_function(value) and not _is_engines(value) and not value.__code__.co_filename.startswith(_PACKAGE)


def _is_known_by_name(value: object) -> bool:
    if isinstance(value, type) and issubclass(value, Exception):
        return True
    wrappers_of_other_code = ("ctypes", "numba.np.ufunc", "numba.experimental", "numba.core")
    is_wrapper = type(value).__module__.startswith(wrappers_of_other_code)
    return is_library(value) and hasattr(value, "__name__") and not is_wrapper


@cache
def engine_digest(module: str) -> bytes:
    """Return a digest of the source of one of bulkstep's modules, and of all that it imports from."""
    reached, waiting = {module}, [module]
    while waiting:
        new = _imported_from(waiting.pop()) - reached
        reached |= new
        waiting += new
    return hashlib.sha256(b"".join(map(_source_digest, sorted(reached)))).digest()


@cache
def _imported_from(module: str) -> set[str]:
    names = (getattr(value, "__module__", None) or "" for value in vars(sys.modules[module]).values())
    return {name for name in names if name.startswith("bulkstep.")}


@cache
def _source_digest(module: str) -> bytes:
    return hashlib.sha256(Path(sys.modules[module].__file__ or "").read_bytes()).digest()
