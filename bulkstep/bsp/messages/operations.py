"""Reading, writing and combining one message in an array of them, compiled for the program's message type.

Scalars, vectors and records differ only here: every kernel that moves messages is written once, on these.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bulkstep.bsp.combiners import Combiner
from bulkstep.bsp.kinds import Kind
from bulkstep.jit import inline, kernel, vector_kernel
from bulkstep.jit.intrinsics import stack_row
from bulkstep.jit.sequences import record_reader
from bulkstep.jit.strict.storing import store_message

Compiled = Callable[..., Any]  # a function whose types numba works out anew for each program
ParameterValues = tuple[object, ...]  # a program's attributes, as compiled code takes them


class Operations(NamedTuple):
    """The two that end in `_along` apply `along_edge`. Their `edge` is (parameter values, weight)."""

    width: int  # of a vector; else 1
    read: Compiled  # (array, i) -> message
    clear: Callable[..., None]  # (array, i)
    write: Callable[..., None]  # (array, i, message)
    merge: Callable[..., None]
    write_along: Callable[..., None]  # (array, i, message, edge)
    merge_along: Callable[..., None]

    def kernel(self, function: Compiled) -> Compiled:
        """Compile a kernel that uses these operations."""
        return vector_kernel(function) if self.width > 1 else kernel(function)


def message_operations(
    kind: Kind, combiner: Combiner | None, combine: Compiled | None, along_edge: Compiled | None
) -> Operations:
    """`combine(a, b)` and `along_edge(message, edge)` are compiled functions, or None."""
    identity = combiner.identities(1).flat[0] if combiner else np.zeros(1, kind.dtype)[0]
    if kind.record:
        read, store = _record_access(kind)
        identity = kind.record(*identity)
    else:
        read, store = _read, store_message
    combine = combine or _second
    length = kind.length

    def writers(carry: Compiled) -> tuple[Compiled, Compiled]:
        def write(array: np.ndarray, i: int, message: Any, edge: object = None) -> None:
            if length is None:
                store(array, i, carry(message, edge))
            else:
                copy = stack_row(array, length)  # It overlaps nothing, so the loops can be vectorised.
                for j in range(length):
                    store(copy, (0, j), carry(message[j], edge))
                for j in range(length):
                    array[i, j] = copy[0, j]

        def merge(array: np.ndarray, i: int, message: Any, edge: object = None) -> None:
            if length is None:
                store(array, i, combine(read(array, i), carry(message, edge)))
            else:
                copy = stack_row(array, length)
                for j in range(length):
                    store(copy, (0, j), combine(array[i, j], carry(message[j], edge)))
                for j in range(length):
                    array[i, j] = copy[0, j]

        return inline(write), inline(merge)

    @inline
    def clear(array: np.ndarray, i: int) -> None:
        if length is None:
            store(array, i, identity)
        else:
            for j in range(length):
                array[i, j] = identity

    plain = writers(_first)
    return Operations(length or 1, read, clear, *plain, *(writers(along_edge) if along_edge else plain))


@inline
def _first(a: object, b: object) -> object:
    return a


@inline
def _second(a: object, b: object) -> object:
    return b


@inline
def _read(array: np.ndarray, i: int) -> object:
    return array[i]


def _record_access(kind: Kind) -> tuple[Compiled, Compiled]:
    """numba takes a field by a constant name only, so `store` is spelled out for the record's fields."""
    as_tuple = record_reader(kind.record)
    lines = ["def store(array, i, value):"]
    for name in kind.record._fields:
        if name in kind.vector_fields:
            lines.append(f"for j in range(len(value.{name})): array[i][{name!r}][j] = value.{name}[j]")
        else:
            lines.append(f"array[i][{name!r}] = value.{name}")
    scope: dict[str, Any] = {}
    exec("\n    ".join(lines), scope)
    return inline(lambda array, i: as_tuple(array[i], None)), inline(scope["store"])
