"""Combiners: how two messages to one vertex, or two ranks' totals, become one."""

import operator
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np

from bulkstep.bsp.kinds import Kind
from bulkstep.errors import ProgramError

Ordered = TypeVar("Ordered", float, tuple[float, ...])  # a number, or a record of numbers


class Combiner:
    """`function(a, b)` must be commutative and associative, and return `a` when `b` is the identity.

    `kind` is a NumPy type, a NamedTuple class of such types, or `object`. With a `length`, values are vectors and
    the function combines them element by element.
    """

    absorbs: ClassVar[bool] = False  # whether combining a value again changes nothing, and no value cancels another

    def __init__(self, kind: object, function: Callable[[Any, Any], Any], identity: Any, length: int | None = None):
        self.kind = Kind.of(kind if length is None else (kind, length))
        self.dtype = self.kind.dtype
        self.function = function
        self.identity = identity
        if not self._holds(identity):
            raise ProgramError(f"the identity {identity!r} is not a value of the combiner's type")

    @property
    def is_exact(self) -> bool:
        """A combiner is exact if its result is known not to depend on the order. A sum of floats is not."""
        return self.absorbs

    def identities(self, count: int) -> np.ndarray:
        values = self.kind.empty(count)
        values.fill(self.identity)
        return values

    def combine(self, a: Any, b: Any) -> Any:
        """Combine two values in ordinary Python."""
        if self.kind.length is None:
            return self.function(a, b)
        return np.array(list(map(self.function, a, b)), self.kind.dtype)

    def _holds(self, identity: object) -> bool:
        try:
            stored = self.identities(1).flat[0]
        except (TypeError, ValueError, OverflowError):
            return False
        return stored == identity if self.kind.dtype.kind in "biu" else identity is not None or stored is None


class Sum(Combiner):
    def __init__(self, kind: object, length: int | None = None) -> None:
        super().__init__(kind, operator.add, _number_type(kind, "iuf", "Sum").type(0), length)

    @property
    def is_exact(self) -> bool:
        return self.dtype.kind != "f"


class Min(Combiner):
    absorbs = True

    def __init__(self, kind: object, length: int | None = None) -> None:
        super().__init__(kind, _smaller, _extreme(kind, "Min", is_largest=True), length)


class Max(Combiner):
    absorbs = True

    def __init__(self, kind: object, length: int | None = None) -> None:
        super().__init__(kind, _larger, _extreme(kind, "Max", is_largest=False), length)


class BitOr(Combiner):
    absorbs = True

    def __init__(self, kind: object, length: int | None = None) -> None:
        super().__init__(kind, _either, _number_type(kind, "iub", "BitOr").type(0), length)


def _smaller(a: Ordered, b: Ordered) -> Ordered:
    return b if b < a else a


def _larger(a: Ordered, b: Ordered) -> Ordered:
    return b if b > a else a


def _either(a: int, b: int) -> int:
    return a | b


def _number_type(kind: object, allowed: str, combiner: str) -> np.dtype:
    if (dtype := Kind.of(kind).dtype).kind not in allowed:
        raise ProgramError(f"{combiner} cannot combine values of type {dtype}; Combiner takes a function of your own")
    return dtype


def _extreme(kind: object, combiner: str, is_largest: bool) -> object:
    """Return the largest or the smallest value of a type. Records compare as tuples do, by their first field first."""
    declared = Kind.of(kind)
    if declared.vector_fields:
        raise ProgramError(
            f"{combiner} cannot compare records that hold vectors; Combiner takes a function of your own"
        )
    if declared.record:
        fields = (declared.dtype[name] for name in declared.record._fields)
        return declared.record(*(_extreme(field, combiner, is_largest) for field in fields))
    dtype = _number_type(kind, "iuf", combiner)
    low, high = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return dtype.type(high if is_largest else low)
