"""A vertex program from `FILE.py:CLASS`, with parameters given as text."""

import ast
import sys
from pathlib import Path
from types import ModuleType, NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.diagnosis import explain_exception
from bulkstep.bsp.kinds import VertexId
from bulkstep.bsp.program import VertexProgram, names_vertices, parameter_types
from bulkstep.errors import InputError, ProgramError

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def load_program(reference: str, settings: dict[str, str]) -> VertexProgram:
    """`:CLASS` may be left out where the file defines one program."""
    file, _, name = reference.rpartition(":") if not reference.endswith(".py") else (reference, "", "")
    if not Path(file).is_file():
        raise InputError(f"there is no file {file or reference!r}; name a program as FILE.py:CLASS, before the graph")
    module = _execute(Path(file))
    programs = {k: v for k, v in vars(module).items() if isinstance(v, type) and issubclass(v, VertexProgram)}
    own = [key for key, cls in programs.items() if cls.__module__ == module.__name__]
    if (name := name or (own[0] if len(own) == 1 else "")) not in programs:
        raise InputError(f"{file} defines these vertex programs: {', '.join(own) or 'none'}. Name one as {file}:CLASS")
    declared = parameter_types(programs[name])
    values = {key: _parsed(key, text, declared.get(key, str)) for key, text in settings.items()}
    try:
        program = programs[name](**values)
    except InputError:
        raise
    except Exception as error:
        raise explain_exception(error, f"{name} could not be made") from error
    if not any(map(names_vertices, declared.values())):
        Blueprint(program)  # so that a faulty declaration is reported before the graph is read
    return program


def _execute(path: Path) -> ModuleType:
    # Python trusts a .pyc whose source has the same size and second, so a quick edit to a helper could be missed.
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(path.resolve().parent))
    module = sys.modules["__program__"] = ModuleType("__program__")
    module.__file__ = str(path)
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except SyntaxError as error:  # in this file, or in one that it imports
        raise ProgramError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    except Exception as error:
        raise explain_exception(error, f"{path} failed to load") from error
    return module


def _parsed(name: str, text: str, hint: Any) -> object:
    if get_origin(hint) in (Union, UnionType):
        if NoneType in get_args(hint) and text.lower() == "none":
            return None
        hint = next(choice for choice in get_args(hint) if choice is not NoneType)
    kind = get_origin(hint) or hint
    try:
        if kind in (str, VertexId):
            return text
        if kind is bool:
            return _TRUTHS[text.lower()]
        if kind is Literal:
            return {str(choice): choice for choice in get_args(hint)}[text]
        if kind in (int, float) or (isinstance(kind, type) and issubclass(kind, np.number)):
            return kind(text)
        if kind is np.ndarray:
            return np.load(text) if text.endswith(".npy") else np.atleast_1d(ast.literal_eval(text))
        if kind in (list, tuple) and get_args(hint):
            items = [item.strip() for item in text.strip("[]()").split(",") if item.strip()]
            hints = get_args(hint) if kind is tuple and ... not in get_args(hint) else get_args(hint)[:1] * len(items)
            return kind([_parsed(name, *pair) for pair in zip(items, hints, strict=True)])
        return ast.literal_eval(text)
    except (ValueError, KeyError, SyntaxError, OSError, OverflowError):
        shown = str(hint).removeprefix("typing.") if get_args(hint) else getattr(hint, "__name__", hint)
        raise InputError(f"--set {name}: {text!r} is not a value of type {shown}") from None
