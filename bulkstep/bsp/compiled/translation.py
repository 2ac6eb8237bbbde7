"""The parts of a program that compiled code calls back: its `self`, its combiner and its `along_edge`."""

import enum
from collections import namedtuple
from functools import cache
from inspect import getattr_static
from types import MethodType
from typing import Any

import numpy as np

from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.combiners import Combiner
from bulkstep.bsp.kinds import Kind
from bulkstep.bsp.messages.operations import Compiled, Operations, ParameterValues, message_operations
from bulkstep.bsp.program import DECLARATIONS, VertexProgram
from bulkstep.jit import inline
from bulkstep.jit.fingerprint import as_before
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
        methods = []
        for name, value in members.items():
            if isinstance(value, MethodType) and value.__self__ is program:
                methods.append((name, translator.function(value.__func__), False))
            elif is_translatable(value):
                methods.append((name, translator.function(value), True))
        self.cls = _parameters_class(blueprint.name, tuple(self.names), tuple(methods))

    def values(self) -> ParameterValues:
        """Return the attributes as they stand now, since the master may have changed them."""
        return (*[_as_argument(getattr(self.program, name)) for name in self.names], 0)


def compiled_operations(blueprint: Blueprint, translator: Translator, parameters_class: Any = None) -> Operations:
    """Make the message operations, with the program's own combiner and `along_edge` inside."""
    combiner = blueprint.combiner
    combine = translator.function(combiner.function) if combiner else None
    identity = as_before(_hashable(combiner.identities(1).item(0))) if combiner else None  # A NaN equals only itself.
    carrier = parameters_class if blueprint.has_along_edge else None
    return _operations(blueprint.message, identity, combine, carrier)


@cache
def _parameters_class(program: str, fields: tuple[str, ...], methods: tuple[tuple[str, Compiled, bool], ...]) -> Any:
    """Each method comes with its name, and with whether it is static."""
    # A named tuple's constructor refuses names such as `_rate`, but numba reads only `_fields`.
    cls: Any = namedtuple(program, [f"field{i}" for i in range(len(fields) + 1)])  # type: ignore[misc]
    cls._fields = (*fields, "__padding")  # type: ignore[assignment]  # numba has no empty tuple
    for name, method, is_static in methods:
        setattr(cls, name, staticmethod(method) if is_static else method)
    return with_members(cls)


@cache
def _operations(message: Kind, identity: object, combine: Compiled | None, parameters_class: Any) -> Operations:
    """`parameters_class` is None unless messages pass through its `along_edge`."""
    conform = conformer(message.dtype, None, message.record)  # A vector passes an element at a time.
    has_vectors = bool(message.vector_fields)
    own_combine: Any = combine

    # The user's functions may change a record's vectors, or return them in other fields, so they get copies.
    @inline
    def combine_copies(a: object, b: object) -> object:
        return conform(own_combine(conform(a), conform(b)))

    @inline
    def along_edge(message: object, edge: tuple[ParameterValues, float]) -> object:
        values, weight = edge
        return conform(parameters_class(*values).along_edge(conform(message) if has_vectors else message, weight))

    combine = combine_copies if combine and has_vectors else combine
    combiner = Combiner(message.record or message.dtype, combine, identity, message.length) if combine else None
    return message_operations(message, combiner, combine, along_edge if parameters_class else None)


def _hashable(value: object) -> object:
    return tuple(map(_hashable, value)) if isinstance(value, tuple | np.ndarray) else value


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
