"""A digest of the user's code and values.

Unlike `jit.fingerprint`, it knows bulkstep's own code by name alone, so a checkpoint outlives the release that wrote
it; and it has an answer for every value.
"""

import dis
import enum
import hashlib
import inspect
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from weakref import WeakKeyDictionary

import numpy as np

from bulkstep.jit.reach import attributes, is_library, mentioned_names, module_name, outside_values

_PLAIN = (bool, int, float, complex, str, bytes, range, slice, np.dtype, enum.Enum, PurePath)
_FIRST_LINE = "__firstlineno__"

_adopted: WeakKeyDictionary[type, str] = WeakKeyDictionary()


def adopt_digest(program: type, digest: str) -> None:
    """Know a program that another process sent by the digest that it has there, among all its module's globals."""
    _adopted[program] = digest


def digest_of(value: object, program: type) -> str:
    if value is program and program in _adopted:
        return _adopted[program]
    digest = hashlib.sha256()
    for piece in _Walk(program.__module__.partition(".")[0]).pieces(value, frozenset()):
        digest.update((piece if isinstance(piece, bytes) else repr(piece).encode()) + b"\0")
    return digest.hexdigest()[:32]


def is_built_in(value: object) -> bool:
    return module_name(value).partition(".")[0] == "bulkstep"


def is_installed(value: object, own_package: str) -> bool:
    """Tell whether it is bulkstep's, Python's, or part of another package than the program's own."""
    module = module_name(value)
    is_packaged = "-packages" in (getattr(sys.modules.get(module), "__file__", None) or "")
    return is_built_in(value) or is_library(value) or (is_packaged and module.split(".")[0] != own_package)


def members(cls: type) -> dict[str, object]:
    """Return a class's own methods and constants, without what Python adds, such as the function for annotations."""
    return {
        name: member
        for name, member in sorted(vars(cls).items())
        if not name.startswith(("__", "_abc_")) or (isinstance(member, FunctionType) and "__annotate" not in name)
    }


def _without_first_line(body: CodeType) -> list[object]:
    """From Python 3.13 on, the body of a class stores its own line number, which a comment above it changes."""
    steps = pairwise(dis.get_instructions(body))
    return [(step.opname, step.argval) for step, following in steps if following.argval != _FIRST_LINE]


class _Walk:
    """It follows the references that `jit.reach` finds, in an order of its own, which stored digests depend on."""

    def __init__(self, own_package: str) -> None:
        self.own_package = own_package
        self.seen: dict[int, object] = {}  # It holds each value, so that no id is used twice.

    def pieces(self, value: object, names: frozenset[str]) -> Iterator[object]:
        """`names` are the attributes that the code holding this value may read from it."""
        if value is None or isinstance(value, _PLAIN):
            yield value.item() if isinstance(value, np.generic) else value
        elif isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "OV":
            yield from (value.dtype.str, value.shape, value.tobytes())
        elif isinstance(value, tuple | frozenset) or id(value) not in self.seen:
            self.seen[id(value)] = value
            parts = self._parts(value, names)
            yield len(parts)
            names = mentioned_names(value.__code__) if isinstance(value, FunctionType) else names
            for part in parts:
                yield from self.pieces(part, names)
            if not isinstance(value, FunctionType | type):  # The others are in `seen` only against cycles.
                self.seen.pop(id(value), None)

    def _parts(self, value: object, names: frozenset[str]) -> list[object]:
        if isinstance(value, np.ndarray | np.generic):
            return [value.tolist()]
        if isinstance(value, list | tuple | dict):
            return list(value.items() if isinstance(value, dict) else value)
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, CodeType) and _FIRST_LINE in value.co_names:
            return _without_first_line(value)
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, value.co_consts]
        if isinstance(value, ModuleType | FunctionType | type) and is_installed(value, self.own_package):
            return [value.__name__]
        if isinstance(value, ModuleType):
            return list(attributes(value, names.intersection(vars(value))).items())
        if isinstance(value, FunctionType):
            return [value.__code__, value.__defaults__, value.__kwdefaults__, outside_values(value)]
        if isinstance(value, type):  # A program's parameters are compared by value, so their defaults do not count.
            parameters = inspect.get_annotations(value) if hasattr(value, "after_step") else {}
            return [value.__bases__, {name: m for name, m in members(value).items() if name not in parameters}]
        wrapped = [getattr(value, name, None) for name in ("py_func", "__func__", "fget", "func", "function")]
        if any(map(callable, wrapped)):
            return [*filter(callable, wrapped), getattr(value, "args", None), getattr(value, "keywords", None)]
        own_fields = None if is_installed(type(value), self.own_package) else getattr(value, "__dict__", None)
        return [type(value), getattr(value, "__name__", None), own_fields]
