"""The user's plain Python, made into things that numba can compile. The user's own objects are never changed."""

from collections import namedtuple
from collections.abc import Callable
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numba
import numpy as np

from bulkstep.bsp.blueprint import Blueprint, member
from bulkstep.bsp.program import DECLARATIONS, VertexProgram
from bulkstep.jit import inline
from bulkstep.jit.fingerprint import fingerprint, is_library, mentioned_names, outside_values
from bulkstep.jit.methods import with_members

_NOT_A_PARAMETER = object()


class Translator:
    """Copies functions, pointing each copy at compiled copies of the helpers that it calls."""

    def __init__(self) -> None:
        self.copies: dict[FunctionType, Any] = {}

    def function(self, function: Callable[..., Any]) -> Any:
        function = getattr(function, "py_func", function)
        if not isinstance(function, FunctionType) or is_library(function):
            return function
        if function not in self.copies:
            code, cells = function.__code__, [CellType() for _ in function.__code__.co_freevars]
            copy = FunctionType(code, {"__builtins__": __builtins__}, None, function.__defaults__, tuple(cells))
            copy.__kwdefaults__ = function.__kwdefaults__
            options = {"forceinline": True, "boundscheck": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
            self.copies[function] = numba.njit(**options)(copy)  # before its helpers, which may call it back
            values = {name: self._value(v, mentioned_names(code)) for name, v in outside_values(function).items()}
            copy.__globals__.update(values)
            for name, cell in zip(code.co_freevars, cells, strict=True):
                cell.cell_contents = values[name]
            if code.co_name in values:  # a recursive function keeps its symbol, which two versions must not share
                copy.__qualname__ = f"{code.co_name}_{fingerprint(copy)}"
        return self.copies[function]

    def _value(self, value: Any, names: frozenset[str]) -> Any:
        if isinstance(value, ModuleType) and not is_library(value):
            stand_in = ModuleType(value.__name__)
            vars(stand_in).update({n: self._value(vars(value)[n], names - {n}) for n in names & vars(value).keys()})
            return stand_in
        return self.function(value) if callable(value) else value


class Parameters:
    """`self` in compiled code: a named tuple of the program's attributes, with its methods."""

    def __init__(self, program: VertexProgram, blueprint: Blueprint, translator: Translator) -> None:
        self.program = program
        names = sorted(n for n in blueprint.mentions | {"along_edge"} if n not in DECLARATIONS and n[:2] != "__")
        self.names = [name for name in names if _as_argument(getattr(program, name, {})) is not _NOT_A_PARAMETER]
        # A named tuple's constructor refuses names such as `_rate`, but numba reads only `_fields`.
        self.cls: Any = namedtuple(blueprint.name, [f"field{i}" for i in range(len(self.names) + 1)])  # type: ignore[misc]
        self.cls._fields = (*self.names, "__padding")  # type: ignore[attr-defined]  # numba has no empty tuple
        for name in names:
            function = member(type(program), name)
            if isinstance(function, FunctionType) and name not in vars(VertexProgram):
                is_bound, compiled = isinstance(getattr(program, name), MethodType), translator.function(function)
                setattr(self.cls, name, compiled if is_bound else _as_method(compiled))
        with_members(self.cls)

    def values(self) -> tuple[Any, ...]:
        """As they stand now: the master may have changed them."""
        return (*(_as_argument(getattr(self.program, name)) for name in self.names), 0)


def _as_method(static: Any) -> Any:
    return inline(lambda self, *arguments: static(*arguments))


def _as_argument(value: Any) -> Any:
    if value is None or isinstance(value, int | float | str | np.number | np.bool_):
        return value
    if isinstance(value, tuple):
        items = [_as_argument(item) for item in value]
        is_plain = not any(item is _NOT_A_PARAMETER for item in items)
        return getattr(value, "_make", tuple)(items) if is_plain else _NOT_A_PARAMETER
    if isinstance(value, list | range | np.ndarray):
        try:
            array = np.asarray(value).view()
        except ValueError:  # ragged
            return _NOT_A_PARAMETER
        array.flags.writeable = False  # each rank has its own copy, so a write would depend on the partition
        return _NOT_A_PARAMETER if array.dtype.hasobject else array
    return _NOT_A_PARAMETER
