"""Combiners: how two messages to one vertex, or two ranks' totals, become one."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from bulkstep.bsp.kinds import Kind
from bulkstep.errors import ProgramError


class Combiner:
    """`function(a, b)` must be commutative and associative, and return `a` when `b` is the identity.

    `kind` is a NumPy type, a NamedTuple class of such types, or `object`. With a `length`, values are vectors and
    the function combines them element by element.
    """

    def __init__(self, kind: Any, function: Callable[[Any, Any], Any], identity: Any, length: int | None = None):
        self.kind = Kind.of(kind if length is None else (kind, length))
        self.dtype = self.kind.dtype
        self.function = function
        self.identity = identity
        if not self._holds(identity):
            raise ProgramError(f"the identity {identity!r} is not a value of the combiner's type")

    def identities(self, count: int) -> np.ndarray:
        values = self.kind.empty(count)
        values.fill(self.identity)
        return values

    def combine(self, a: Any, b: Any) -> Any:
        """As ordinary Python."""
        if self.kind.length is None:
            return self.function(a, b)
        return np.array(list(map(self.function, a, b)), self.kind.dtype)

    def _holds(self, identity: Any) -> bool:
        try:
            stored = self.identities(1).flat[0]
        except (TypeError, ValueError, OverflowError):
            return False
        return stored == identity if self.kind.dtype.kind in "biu" else identity is not None or stored is None


class Sum(Combiner):
    def __init__(self, kind: Any, length: int | None = None) -> None:
        super().__init__(kind, operator.add, _number_type(kind, "iuf", "Sum").type(0), length)


class Min(Combiner):
    def __init__(self, kind: Any, length: int | None = None) -> None:
        super().__init__(kind, _smaller, _extremes(_number_type(kind, "iuf", "Min"))[1], length)


class Max(Combiner):
    def __init__(self, kind: Any, length: int | None = None) -> None:
        super().__init__(kind, _larger, _extremes(_number_type(kind, "iuf", "Max"))[0], length)


class BitOr(Combiner):
    def __init__(self, kind: Any, length: int | None = None) -> None:
        super().__init__(kind, _either, _number_type(kind, "iub", "BitOr").type(0), length)


def _smaller(a: Any, b: Any) -> Any:
    return b if b < a else a


def _larger(a: Any, b: Any) -> Any:
    return b if b > a else a


def _either(a: Any, b: Any) -> Any:
    return a | b


def _number_type(kind: Any, allowed: str, combiner: str) -> np.dtype:
    if (dtype := Kind.of(kind).dtype).kind not in allowed:
        raise ProgramError(f"{combiner} cannot combine values of type {dtype}; Combiner takes a function of your own")
    return dtype


def _extremes(dtype: np.dtype) -> tuple[Any, Any]:
    low, high = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return dtype.type(low), dtype.type(high)
