"""What a piece of code can reach: the globals, helpers and attributes that it names, and what those reach in turn.

The compiler's cache, the translator, a program's blueprint and its checkpoints all take their answer from here. Code
objects are read, not files, so the answer holds in a notebook too.
"""

import builtins
import dis
import enum
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeGuard

import numpy as np
from numba.core.registry import CPUDispatcher

Names = frozenset[str]
References = dict[str, Any]

# These change only with their version, which the cache key holds.
_PACKAGES = {"numpy", "numba", "llvmlite"}
_VERSIONED = sys.stdlib_module_names - {"__main__"} | _PACKAGES
_STANDARD_FOLDERS = str(Path(enum.__file__).parent), str(Path(sys.base_exec_prefix, sys.platlibdir))


def references(value: object, names: Names) -> References:
    """Return the values that this one leads to directly. `names` are the attributes that its holder may read."""
    if isinstance(value, tuple):
        return {str(position): item for position, item in enumerate(value)}
    if isinstance(value, CPUDispatcher):
        return {"function": value.py_func}
    if isinstance(value, staticmethod | classmethod) or inspect.ismethod(value):
        return {"function": value.__func__}
    if is_library(value if isinstance(value, FunctionType | ModuleType | type) else type(value)):
        return {}
    if isinstance(value, FunctionType):
        defaults = dict(enumerate(value.__defaults__ or ())) | (value.__kwdefaults__ or {})
        return outside_values(value) | {f"default {key}": default for key, default in defaults.items()}
    return attributes(value, names)


def walk(
    root: object, names: Names = frozenset(), follow: Callable[[object, Names], References] = references
) -> Iterator[tuple[str, object]]:
    """Yield every reference from `root` on, with its label, depth first. No value is followed twice."""
    followed: dict[tuple[int, Names | None], object] = {}  # It holds each value, so that no id is used twice.
    waiting = [("", root, names)]
    while waiting:
        label, value, names = waiting.pop()
        yield label, value
        code = value.__code__ if isinstance(value, FunctionType) else None
        visit = id(value), None if code else names  # Other code may read other attributes of one module.
        if visit not in followed or isinstance(value, tuple):
            followed[visit] = value
            onward = mentioned_names(code) if code else names
            waiting += reversed([(*reference, onward) for reference in follow(value, onward).items()])


def reached_functions(owner: object, methods: Names) -> list[FunctionType]:
    """Return these methods of an object, and all that they may call except the libraries' own functions."""

    def follow(value: object, names: Names) -> References:
        """Each function may have been handed the object."""
        return references(value, names) | ({"the owner": owner} if is_own_function(value) else {})

    return list(dict.fromkeys(value for _, value in walk(owner, methods, follow) if is_own_function(value)))


@lru_cache(maxsize=4096)
def mentioned_names(code: CodeType) -> Names:
    """Return every global and attribute name in the code and its nested functions, and strings too, for `getattr`."""
    names = {*code.co_names, *(constant for constant in code.co_consts if isinstance(constant, str))}
    return frozenset(names.union(*(mentioned_names(c) for c in code.co_consts if isinstance(c, CodeType))))


def outside_values(function: FunctionType) -> References:
    """Return the globals and closure variables that the function may read."""
    names = sorted(mentioned_names(function.__code__) & function.__globals__.keys())
    return {name: function.__globals__[name] for name in names} | closure_values(function)


def loaded_values(function: FunctionType) -> References:
    """Return those that it does read. `vertex.state.rank` mentions `rank`, which may by chance be a global too."""
    names = _loaded_names(function.__code__)
    return {name: value for name, value in outside_values(function).items() if name in names}


@lru_cache(maxsize=1024)
def _loaded_names(code: CodeType) -> Names:
    loads = (each for each in instructions_of(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    return frozenset(load.argval for load in loads).union(code.co_freevars)


def instructions_of(code: CodeType) -> Iterator[dis.Instruction]:
    """Give the code's instructions, and those of the functions nested in it."""
    yield from (instruction for instruction in dis.get_instructions(code) if instruction.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions_of(constant)


def closure_values(function: FunctionType) -> References:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            values[name] = cell.cell_contents
    return values


def attributes(owner: object, names: Names) -> References:
    """Look up those of the names that a module, class or instance has. An instance's properties are not run."""
    read = getattr if isinstance(owner, ModuleType | type) else inspect.getattr_static
    found = {name: read(owner, name, None) for name in sorted(names.intersection(dir(owner)))}
    if owner is sys.modules["bulkstep"]:  # A field named `degree` or `radius` does not mean the library's function.
        return {name: value for name, value in found.items() if isinstance(value, type) or has_compiled_form(value)}
    return found


def has_compiled_form(value: object) -> bool:
    """Tell whether it is one of this package's functions, such as `hash64`, which compiled code calls as it stands."""
    return module_name(value).startswith("bulkstep.jit.")


def is_own_function(value: object) -> TypeGuard[FunctionType]:
    """Tell whether it is a plain function of the user's or of bulkstep's, rather than a library's."""
    return isinstance(value, FunctionType) and not is_library(value)


def is_namespace(value: object) -> TypeGuard[ModuleType | type]:
    """Tell whether it is a module of the user's, or a class that can be used only as in `Base.compute`."""
    is_plain_class = isinstance(value, type) and not issubclass(value, tuple | enum.Enum | BaseException | np.generic)
    return (isinstance(value, ModuleType) or (is_plain_class and type(value) is type)) and not is_library(value)


def is_library(value: object) -> bool:
    """Tell whether a module, class or function is Python's, NumPy's or numba's own."""
    name = module_name(value) or "__main__"
    if name.partition(".")[0] not in _VERSIONED:
        return False
    if name == "builtins" and isinstance(value, type):  # A class made by `exec` claims to be one of these.
        return getattr(builtins, value.__name__, None) is value
    # A user's own `queue.py` or `statistics.py` bears a standard name, but lives elsewhere.
    file = getattr(sys.modules.get(name), "__file__", None)
    return file is None or file.startswith(_STANDARD_FOLDERS) or name.partition(".")[0] in _PACKAGES


def module_name(value: object) -> str:
    return value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""
