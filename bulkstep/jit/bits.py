"""A hash and a bit count that give one answer in ordinary Python, on NumPy arrays, and in compiled code."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import intrinsic, overload, register_jitable
from numpy.typing import ArrayLike

from bulkstep.jit.codegen import BaseContext, IRBuilder, Signature, Typed, TypingContext, Value, Values
from bulkstep.jit.intrinsics import count_ones

u64 = np.uint64


def hash64(*integers: ArrayLike) -> Any:
    """Mix one or more integers into a np.uint64 whose bits look random, and are the same on every rank and release.

    Each integer in turn is added to the state of SplitMix64 (Steele, Lea and Flood 2014), whose output is the next
    state. Outside compiled code, an argument may also be an array of integers, and the result is then an array.
    """
    if not integers:
        raise TypeError("hash64 takes one or more integers")
    state = u64(0)
    with np.errstate(over="ignore"):
        for integer in integers:
            words = np.asarray(integer)
            if words.dtype.kind not in "iub":
                raise TypeError(f"hash64 takes integers of up to 64 bits, not {words.dtype}")
            state = _split_mix(state + words.astype(u64)[()])
    return state


def count_bits(integers: ArrayLike) -> int:
    """Count the bits that are set in an integer, or in a whole array of them. The sign does not count."""
    return int(np.bitwise_count(integers).sum())


@register_jitable(forceinline=True)
def _split_mix(word: np.uint64) -> np.uint64:
    word = word + u64(0x9E3779B97F4A7C15)
    word = (word ^ word >> u64(30)) * u64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> u64(27)) * u64(0x94D049BB133111EB)
    return word ^ word >> u64(31)


@intrinsic
def _as_words(typing: TypingContext, integers: types.BaseTuple) -> Typed:
    """Cast each integer of a tuple to np.uint64, so that one loop can take them all."""
    words = types.UniTuple(types.uint64, len(integers))

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        items = zip(cgutils.unpack_tuple(builder, arguments[0]), integers, strict=True)
        return context.make_tuple(builder, words, [context.cast(builder, *item, types.uint64) for item in items])

    return words(integers), generate


@overload(hash64, jit_options={"forceinline": True}, strict=False)
def _typed_hash64(*integers: types.Type) -> Callable[..., np.uint64]:
    if not integers or not all(isinstance(integer, types.Integer | types.Boolean) for integer in integers):
        raise TypingError(f"bulkstep: hash64 takes one or more integers, not ({', '.join(map(str, integers))})")

    def compiled(*integers: int) -> np.uint64:
        state = u64(0)
        for word in _as_words(integers):
            state = _split_mix(state + word)
        return state

    return compiled


@overload(count_bits, jit_options={"forceinline": True}, strict=False)
def _typed_count_bits(integers: types.Type) -> Callable[..., np.int64]:
    if not isinstance(getattr(integers, "dtype", integers), types.Integer):
        raise TypingError(f"bulkstep: count_bits takes an integer or an array of them, not {integers}")

    def in_array(integers: np.ndarray) -> np.int64:
        total = np.int64(0)
        for integer in integers.flat:
            total += np.int64(count_ones(abs(integer)))
        return total

    return in_array if isinstance(integers, types.Array) else lambda integers: np.int64(count_ones(abs(integers)))
