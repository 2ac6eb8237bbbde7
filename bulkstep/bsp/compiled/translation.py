"""The user's plain Python, made into things that numba can compile. The user's own objects are never changed."""

import enum
from collections import namedtuple
from collections.abc import Callable
from inspect import CO_VARARGS, getattr_static
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.compiled.strict.compiler import StrictCompiler
from bulkstep.bsp.compiled.strict.storing import message_conformer
from bulkstep.bsp.messages.operations import Operations, message_operations
from bulkstep.bsp.program import DECLARATIONS, VertexProgram
from bulkstep.jit import inline
from bulkstep.jit.cache import compiler_settings
from bulkstep.jit.fingerprint import fingerprint
from bulkstep.jit.methods import with_members
from bulkstep.jit.reach import (
    attributes,
    has_compiled_form,
    is_library,
    is_own_function,
    mentioned_names,
    outside_values,
)

_NOT_A_PARAMETER = object()
_INLINED = {"forceinline": True, "boundscheck": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class Translator:
    """Copies functions, pointing each copy at compiled copies of the helpers that it calls."""

    def __init__(self) -> None:
        self.copies: dict[Any, Any] = {}

    def function(self, function: Callable[..., Any]) -> Any:
        known = len(self.copies)
        compiled = self._value(function, frozenset())
        if fresh := list(self.copies.values())[known:]:
            # A recursive function is not inlined, so it keeps its symbol, which two versions must not share.
            digest = fingerprint(compiled)
            for number, copy in enumerate(fresh):
                copy.py_func.__qualname__ = f"{copy.py_func.__name__}_{number}_{digest}"
        for original, copy in list(self.copies.items())[known:]:
            if is_jitted(original) and not original._can_compile:  # the user gave it signatures
                with compiler_settings():
                    for signature in original.nopython_signatures:
                        copy.compile(signature)
                copy.disable_compile()
        return compiled

    def _value(self, value: Any, names: frozenset[str]) -> Any:
        """`names` are the attributes that the code holding this value may read from it."""
        if has_compiled_form(value):
            return value
        if is_jitted(value) or is_own_function(value):
            return self.copies.get(value) or self._copy(value)
        if _is_namespace(value):
            stand_in = ModuleType(value.__name__)
            for name, member in attributes(value, names - {*dir(ModuleType)}).items():
                setattr(stand_in, name, self._value(member, names - {name}))
            return stand_in
        return value

    def _copy(self, original: Any) -> Any:
        function = original.py_func if is_jitted(original) else original
        code, defaults = _without_keyword_only(function)
        cells = {name: CellType() for name in code.co_freevars}
        copy = FunctionType(code, {"__builtins__": __builtins__}, None, None, tuple(cells.values()))
        copy.__kwdefaults__ = function.__kwdefaults__ if code.co_kwonlyargcount else None
        copy.__defaults__ = tuple(self._value(value, frozenset()) for value in defaults) or None
        if is_jitted(original):  # it keeps numba's arithmetic, which it also has when Python calls it
            kept = {key: original.targetoptions[key] for key in {"fastmath", "error_model"} & {*original.targetoptions}}
            options = {"error_model": "python", "locals": original.locals} | kept
        else:
            options = {"error_model": "python", "pipeline_class": StrictCompiler}
        self.copies[original] = numba.njit(**_INLINED, **options)(copy)  # before its helpers, which may call it back
        for name, value in outside_values(function).items():
            copy.__globals__[name] = self._value(value, mentioned_names(code))
            if name in cells:
                cells[name].cell_contents = copy.__globals__[name]
        return self.copies[original]


class Parameters:
    """`self` in compiled code: a named tuple of the program's attributes, with its methods."""

    def __init__(self, program: VertexProgram, blueprint: Blueprint, translator: Translator) -> None:
        self.program = program
        mentioned = blueprint.mentions | {"along_edge"}
        names = sorted(name for name in mentioned - {*DECLARATIONS, *vars(VertexProgram)} if name[:2] != "__")
        members = {name: _attribute(program, name) for name in names}
        self.names = [name for name, value in members.items() if _as_argument(value) is not _NOT_A_PARAMETER]
        # A named tuple's constructor refuses names such as `_rate`, but numba reads only `_fields`.
        self.cls: Any = namedtuple(blueprint.name, [f"field{i}" for i in range(len(self.names) + 1)])  # type: ignore[misc]
        self.cls._fields = (*self.names, "__padding")  # type: ignore[attr-defined]  # numba has no empty tuple
        for name, value in members.items():
            if isinstance(value, MethodType) and value.__self__ is program:
                setattr(self.cls, name, translator.function(value.__func__))
            elif is_jitted(value) or is_own_function(value):
                setattr(self.cls, name, staticmethod(translator.function(value)))
        with_members(self.cls)

    def values(self) -> tuple[Any, ...]:
        """As they stand now: the master may have changed them."""
        return (*(_as_argument(getattr(self.program, name)) for name in self.names), 0)


def compiled_operations(blueprint: Blueprint, translator: Translator, parameters_class: Any = None) -> Operations:
    """The message operations, with the program's own combiner and `along_edge` inside."""
    conform = message_conformer(blueprint.message._replace(length=None))  # of a vector, one element passes at a time

    @inline
    def along_edge(message: Any, edge: Any) -> Any:
        values, weight = edge
        return conform(parameters_class(*values).along_edge(message, weight))

    combine = blueprint.combiner and translator.function(blueprint.combiner.function)
    carry = along_edge if blueprint.has_along_edge else None
    return message_operations(blueprint.message, blueprint.combiner, combine, carry)


def _attribute(program: VertexProgram, name: str) -> Any:
    if getattr_static(program, name, _NOT_A_PARAMETER) is _NOT_A_PARAMETER:
        return _NOT_A_PARAMETER
    try:
        return getattr(program, name)
    except Exception:  # a property that only shares its name with something that `compute` uses
        return _NOT_A_PARAMETER


def _is_namespace(value: Any) -> bool:
    """A module of the user's, or a class that compiled code can use only as in `Base.compute` or `Phase.FIRST`."""
    is_plain_class = isinstance(value, type) and not issubclass(value, tuple | enum.Enum | BaseException | np.generic)
    return (isinstance(value, ModuleType) or (is_plain_class and type(value) is type)) and not is_library(value)


def _without_keyword_only(function: FunctionType) -> tuple[CodeType, tuple[Any, ...]]:
    """numba binds keyword-only arguments wrongly, so they become ordinary ones. Returns the code and its defaults."""
    code, defaults, by_keyword = function.__code__, function.__defaults__ or (), function.__kwdefaults__ or {}
    if code.co_flags & CO_VARARGS:
        return code, defaults
    count = code.co_argcount + code.co_kwonlyargcount
    more = (by_keyword.get(name) for name in code.co_varnames[code.co_argcount : count])
    return code.replace(co_argcount=count, co_kwonlyargcount=0), (*defaults, *more)


def _as_argument(value: Any) -> Any:
    if value is None or isinstance(value, int | float | str | np.number | np.bool_ | enum.Enum):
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
