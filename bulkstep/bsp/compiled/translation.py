"""The parts of a program that compiled code calls back: its `self`, its combiner and its `along_edge`."""

import enum
from collections import namedtuple
from inspect import getattr_static
from types import MethodType
from typing import Any

import numpy as np

from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.messages.operations import Operations, ParameterValues, message_operations
from bulkstep.bsp.program import DECLARATIONS, VertexProgram
from bulkstep.jit import inline
from bulkstep.jit.methods import with_members
from bulkstep.jit.strict.storing import conformer
from bulkstep.jit.translation import Translator, is_translatable

_NOT_A_PARAMETER = object()
_SINGLE_VALUES = (float, int, str, type(None), np.number, np.bool_, enum.Enum)
_SEQUENCES = (np.ndarray, list, range)


class Parameters:
    """This is `self` in compiled code: a named tuple of the program's attributes, with its methods."""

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
            elif is_translatable(value):
                setattr(self.cls, name, staticmethod(translator.function(value)))
        with_members(self.cls)

    def values(self) -> ParameterValues:
        """Return the attributes as they stand now, since the master may have changed them."""
        return (*[_as_argument(getattr(self.program, name)) for name in self.names], 0)


def compiled_operations(blueprint: Blueprint, translator: Translator, parameters_class: Any = None) -> Operations:
    """Make the message operations, with the program's own combiner and `along_edge` inside."""
    # A vector passes an element at a time.
    conform = conformer(blueprint.message.dtype, None, blueprint.message.record)

    @inline
    def along_edge(message: object, edge: tuple[ParameterValues, float]) -> object:
        values, weight = edge
        return conform(parameters_class(*values).along_edge(message, weight))

    combine = translator.function(blueprint.combiner.function) if blueprint.combiner else None
    carry = along_edge if blueprint.has_along_edge else None
    return message_operations(blueprint.message, blueprint.combiner, combine, carry)


def _attribute(program: VertexProgram, name: str) -> object:
    if getattr_static(program, name, _NOT_A_PARAMETER) is _NOT_A_PARAMETER:
        return _NOT_A_PARAMETER
    try:
        return getattr(program, name)
    except Exception:  # It is a property that only shares its name with something that `compute` uses.
        return _NOT_A_PARAMETER


def _as_argument(value: object) -> object:
    """Return an attribute in a form that compiled code can take, if it has one."""
    if isinstance(value, _SINGLE_VALUES):
        return value
    if isinstance(value, tuple):
        items = [_as_argument(item) for item in value]
        is_plain = not any(item is _NOT_A_PARAMETER for item in items)
        return getattr(value, "_make", tuple)(items) if is_plain else _NOT_A_PARAMETER
    if isinstance(value, _SEQUENCES):
        try:
            array = np.asarray(value).view()
        except ValueError:  # Its rows differ in length.
            return _NOT_A_PARAMETER
        array.flags.writeable = False  # Each rank has its own copy, so a write would depend on the partition.
        return _NOT_A_PARAMETER if array.dtype.hasobject else array
    return _NOT_A_PARAMETER
