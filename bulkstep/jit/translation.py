"""The user's plain Python, made into things that numba can compile. The user's own objects are never changed."""

import dis
from collections.abc import Callable
from inspect import CO_VARARGS
from itertools import pairwise
from types import CellType, CodeType, FunctionType, ModuleType
from typing import TypeGuard

import numba
from numba.core.registry import CPUDispatcher

from bulkstep.jit.cache import compiler_settings
from bulkstep.jit.fingerprint import Version, as_before, declared_signatures, fingerprint, version_of
from bulkstep.jit.reach import (
    Names,
    attributes,
    has_compiled_form,
    is_namespace,
    is_own_function,
    loaded_values,
    mentioned_names,
    walk,
)
from bulkstep.jit.strict.compiler import StrictCompiler

_LOADS = {
    "STORE_FAST": ("STORE_FAST", "LOAD_FAST"),
    "STORE_DEREF": ("STORE_DEREF", "LOAD_DEREF"),
    "STORE_FAST_LOAD_FAST": ("STORE_FAST", "LOAD_FAST_LOAD_FAST"),
}
_INLINED = {"forceinline": True, "boundscheck": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

_translations: dict[Version, tuple[CPUDispatcher, str | None]] = {}  # each original's copy, and the copy's fingerprint


class Translator:
    """A translator copies functions, and points each copy at compiled copies of the helpers that it calls."""

    def __init__(self) -> None:
        self.copies: dict[FunctionType | CPUDispatcher, CPUDispatcher] = {}

    def function(self, function: Callable[..., object]) -> CPUDispatcher:
        """Return the compiled copy of a function. Its machine code is made when other compiled code first calls it."""
        if (version := version_of(function)) is None:
            return self._translate(function)
        compiled, digest = _translations.get(version, (None, None))
        if compiled is None or fingerprint(compiled) != digest:  # An array that the copy reads may have been changed.
            compiled = self._translate(function)
            _translations[version] = compiled, fingerprint(compiled)
        return compiled

    def _translate(self, function: Callable[..., object]) -> CPUDispatcher:
        known = len(self.copies)
        compiled = self._value(function, frozenset())
        fresh = list(self.copies)[known:]
        if (earlier := as_before(compiled)) is not compiled:
            for original in fresh:
                del self.copies[original]
            return earlier
        # A recursive function is not inlined, so it keeps its symbol, which two versions must not share.
        digest = fingerprint(compiled)
        for number, copy in enumerate(map(self.copies.__getitem__, fresh)):
            copy.py_func.__qualname__ = f"{copy.py_func.__name__}_{number}_{digest}"
        for copy in filter(declared_signatures, map(self.copies.__getitem__, fresh)):
            with compiler_settings():
                for signature in declared_signatures(copy):
                    copy.compile(signature)
            copy.disable_compile()
        return compiled

    def _value(self, value: object, names: frozenset[str]) -> object:
        """`names` are the attributes that the code holding this value may read from it."""
        if has_compiled_form(value):
            return value
        if is_translatable(value):
            return self.copies.get(value) or self._copy(value)
        if is_namespace(value):
            stand_in = ModuleType(value.__name__)
            for name, member in attributes(value, names - {*dir(ModuleType)}).items():
                setattr(stand_in, name, self._value(member, names - {name}))
            return stand_in
        return value

    def _copy(self, original: FunctionType | CPUDispatcher) -> CPUDispatcher:
        function = original.py_func if isinstance(original, CPUDispatcher) else original
        code, defaults = _without_keyword_only(function)
        code = _without_walrus(code)
        cells = {name: CellType() for name in code.co_freevars}
        copy = FunctionType(code, {"__builtins__": __builtins__}, None, None, tuple(cells.values()))
        copy.__kwdefaults__ = function.__kwdefaults__ if code.co_kwonlyargcount else None
        copy.__defaults__ = tuple(self._value(value, frozenset()) for value in defaults) or None
        if isinstance(original, CPUDispatcher):  # It keeps numba's arithmetic, as when Python calls it.
            kept = {key: original.targetoptions[key] for key in {"fastmath", "error_model"} & {*original.targetoptions}}
            options = {"error_model": "python", "locals": original.locals} | kept
        else:
            options = {"error_model": "python", "pipeline_class": StrictCompiler}
        self.copies[original] = numba.njit(**_INLINED, **options)(copy)  # Its helpers may call it back.
        if isinstance(original, CPUDispatcher):
            self.copies[original].declared_signatures = declared_signatures(original)
        for name, value in loaded_values(function).items():
            copy.__globals__[name] = self._value(value, mentioned_names(code))
            if name in cells:
                cells[name].cell_contents = copy.__globals__[name]
        return self.copies[original]


def is_translatable(value: object) -> TypeGuard[FunctionType | CPUDispatcher]:
    return isinstance(value, CPUDispatcher) or is_own_function(value)


def left_to_python(functions: list[FunctionType], owner: object, names: Names) -> list[FunctionType]:
    """Return those of an object's functions that no @njit function calls. An interpreted run may rewrite only these."""
    reached = (value for _, value in walk((owner, *functions), names))
    roots = tuple(value for value in reached if isinstance(value, CPUDispatcher) or has_compiled_form(value))
    compiled = {id(value) for _, value in walk(roots)}
    return [function for function in functions if id(function) not in compiled]


def _without_walrus(code: CodeType) -> CodeType:
    """numba loses the value of `(x := f())`. So `copy, store x` becomes `store x, load x`, which is just as long."""
    data = bytearray(code.co_code)
    for copy, store in pairwise(dis.get_instructions(code)):
        if (copy.opname, copy.arg) == ("COPY", 1) and store.opname in _LOADS and not store.is_jump_target:
            first, second = _LOADS[store.opname]
            argument = data[store.offset + 1]
            variable = argument if first == store.opname else argument >> 4  # A fused instruction packs two.
            data[copy.offset : store.offset + 2] = dis.opmap[first], variable, dis.opmap[second], argument
    constants = tuple(_without_walrus(value) if isinstance(value, CodeType) else value for value in code.co_consts)
    return code.replace(co_code=bytes(data), co_consts=constants)


def _without_keyword_only(function: FunctionType) -> tuple[CodeType, tuple[object, ...]]:
    """Return the code and its defaults, with keyword-only arguments made ordinary. numba binds them wrongly."""
    code, defaults, by_keyword = function.__code__, function.__defaults__ or (), function.__kwdefaults__ or {}
    if code.co_flags & CO_VARARGS:
        return code, defaults
    count = code.co_argcount + code.co_kwonlyargcount
    more = (by_keyword.get(name) for name in code.co_varnames[code.co_argcount : count])
    return code.replace(co_argcount=count, co_kwonlyargcount=0), (*defaults, *more)
