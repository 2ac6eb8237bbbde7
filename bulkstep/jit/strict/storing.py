"""Putting a value into a declared type: a field, a message or a vertex id. An integer must arrive unchanged."""

import operator
from collections.abc import Callable
from functools import cache
from types import EllipsisType
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import for_iter, impl_ret_borrowed
from numba.extending import intrinsic, overload
from numba.np.arrayobj import _empty_nd_impl

from bulkstep.jit.codegen import BaseContext, IRBuilder, Signature, Typed, TypingContext, Value, Values
from bulkstep.jit.sequences import tuple_type
from bulkstep.jit.strict.checks import bare, fitted, refusal, require
from bulkstep.jit.strict.mistakes import DOES_NOT_FIT, FLOAT_CUT_SHORT, WRONG_LENGTH

Item = TypeVar("Item")

_VECTORS = types.Array | types.BaseTuple | types.List


@cache
def conformer(
    dtype: np.dtype, length: int | EllipsisType | None, record: type[NamedTuple] | None, what: str = "a message"
) -> Callable[..., Any]:
    """Make a compiled function that returns a value in the declared type.

    It only checks a vector, but copies one inside a record.
    """

    @intrinsic
    def number(typing: TypingContext, message: types.Type) -> Typed:
        check_number(message, what)
        declared = from_dtype(dtype)
        if isinstance(message, types.Float) and not isinstance(declared, types.Float):
            raise refusal(FLOAT_CUT_SHORT.format(dtype))

        def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
            return fitted(context, builder, arguments[0], message, declared, DOES_NOT_FIT.format(what, dtype))

        return declared(message), generate

    @intrinsic
    def vector(typing: TypingContext, message: types.Type) -> Typed:
        element = from_dtype(dtype)
        check_vector(message, element, what)
        given = bare(_element_type(typing, message))
        result = types.UniTuple(given, len(message)) if isinstance(message, types.BaseTuple) else message

        def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
            if length is not ...:
                _require_length(context, builder, arguments[0], result, length, what)
            if isinstance(element, types.Integer) and given not in (element, types.uint64):
                with for_iter(context, builder, result, arguments[0]) as loop:
                    fitted(context, builder, loop.value, given, element, DOES_NOT_FIT.format(what, dtype))
            return impl_ret_borrowed(context, builder, result, arguments[0])

        return result(result), generate

    @intrinsic
    def named(typing: TypingContext, message: types.Type) -> Typed:
        assert record
        if not isinstance(message, types.BaseNamedTuple) or tuple(message.fields) != record._fields:
            raise refusal(f"{what} must be a {record.__name__}, not {message}")
        stored = from_dtype(dtype)
        for name, given in zip(record._fields, message, strict=True):
            if isinstance(field := stored.typeof(name), types.NestedArray):
                check_vector(given, field.dtype, f"`{name}`")
            else:
                check_number(given, f"`{name}`")
        declared = tuple_type(stored, record)

        def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
            items = zip(cgutils.unpack_tuple(builder, arguments[0]), message, record._fields, strict=True)
            values = [
                _as_field(context, builder, value, given, stored.typeof(name), f"`{name}`")
                for value, given, name in items
            ]
            return context.make_tuple(builder, declared, values)

        return declared(message), generate

    return named if record else vector if length else number


def check_number(value: types.Type, what: str) -> None:
    if not isinstance(bare(value), types.Integer | types.Float | types.Boolean | types.IntEnumMember):
        raise refusal(f"{what} must be one number, not {value}")


def check_vector(value: types.Type, element: types.Type, what: str, may_be_number: bool = False) -> None:
    is_vector = isinstance(value, _VECTORS) and getattr(value, "ndim", 1) == 1
    given = [bare(kind) for kind in (value if isinstance(value, types.BaseTuple) else [getattr(value, "dtype", value)])]
    has_right_shape = is_vector or (may_be_number and given == [bare(value)])
    if not has_right_shape or not all(isinstance(kind, types.Number | types.Boolean) for kind in given):
        raise refusal(f"{what} must be a vector of {element}, not {value}")
    if any(isinstance(kind, types.Float) for kind in given) and not isinstance(element, types.Float):
        raise refusal(f"{what} is a vector of {element}, which would cut these floats short")


def fill_vector(
    context: BaseContext,
    builder: IRBuilder,
    data: Value,
    vector: types.NestedArray,
    value: Value,
    given: types.Type,
    what: str,
) -> None:
    """Write a number, or a sequence of the right length, to the memory of a vector that it does not overlap."""
    data = builder.bitcast(data, context.get_data_type(vector.dtype).as_pointer())

    def put(index: Value, item: Value, kind: types.Type) -> None:
        stored = fitted(context, builder, item, kind, vector.dtype, DOES_NOT_FIT.format(what, vector.dtype))
        context.pack_value(builder, vector.dtype, stored, builder.gep(data, [index]))

    if not isinstance(given, _VECTORS):
        with cgutils.for_range(builder, cgutils.intp_t(vector.shape[0])) as loop:
            put(loop.index, value, given)
        return
    _require_length(context, builder, value, given, vector.shape[0], what)
    if isinstance(given, types.BaseTuple):
        for index, (item, kind) in enumerate(zip(cgutils.unpack_tuple(builder, value), given, strict=True)):
            put(cgutils.intp_t(index), item, kind)
    else:
        get = context.get_function(operator.getitem, given.dtype(given, types.intp))
        with cgutils.for_range(builder, cgutils.intp_t(vector.shape[0])) as loop:
            put(loop.index, get(builder, [value, loop.index]), given.dtype)


def _as_field(
    context: BaseContext, builder: IRBuilder, value: Value, given: types.Type, field: types.Type, what: str
) -> Value:
    if not isinstance(field, types.NestedArray):
        return fitted(context, builder, value, given, field, DOES_NOT_FIT.format(what, field))
    copy = _empty_nd_impl(context, builder, types.Array(field.dtype, 1, "C"), [cgutils.intp_t(field.shape[0])])
    fill_vector(context, builder, copy.data, field, value, given, what)
    return copy._getvalue()


def _element_type(typing: TypingContext, vector: types.Type) -> types.Type:
    return typing.unify_types(*map(bare, vector)) if isinstance(vector, types.BaseTuple) else vector.dtype


def _require_length(
    context: BaseContext, builder: IRBuilder, vector: Value, kind: types.Type, length: int | None, what: str
) -> None:
    given = context.get_function(len, types.intp(kind))(builder, [vector])
    is_right = builder.icmp_signed("==", given, given.type(length))
    require(context, builder, is_right, ValueError, WRONG_LENGTH.format(what, length))


@cache
def only_if(is_allowed: bool, text: str) -> Callable[[Item], Item]:
    """Make a compiled function that returns its argument. Where that is not allowed, it is a compile error."""

    @intrinsic
    def passed(typing: TypingContext, value: types.Type) -> Typed:
        if not is_allowed:
            raise refusal(text)

        def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
            return impl_ret_borrowed(context, builder, value, arguments[0])

        return value(value), generate

    return passed


@cache
def chooser(choices: tuple[str, ...]) -> Callable[[str], int]:
    """Make a compiled function from a text to its place among the choices, or -1. For a constant, it costs nothing."""

    def choose(text: str) -> int:
        for place, choice in enumerate(choices):
            if text == choice:
                return place
        return -1

    @overload(choose, jit_options={"forceinline": True}, strict=False, prefer_literal=True)
    def typed(text: types.Type) -> Callable[[str], int]:
        if not isinstance(text, types.StringLiteral | types.UnicodeType):
            raise refusal(f"this must be one of {', '.join(map(repr, choices))}, not {text}")
        place = choose(text.literal_value) if isinstance(text, types.StringLiteral) else None
        return choose if place is None else lambda text: place

    return choose


@intrinsic
def as_id(typing: TypingContext, target: types.Type) -> Typed:
    """Return a vertex id as an int64, and refuse anything but an integer."""
    if not isinstance(target, types.Integer):
        raise refusal(f"a vertex id is an integer, not {target}")
    return types.int64(types.int64), lambda context, builder, signature, arguments: arguments[0]


def store_message(array: np.ndarray, index: int | tuple[int, int], value: object) -> None:
    """Do `array[index] = value`, for what a combiner or `along_edge` has returned."""
    raise NotImplementedError("only compiled code calls this")


@overload(store_message, jit_options={"forceinline": True}, strict=False)
def _typed_store_message(array: types.Array, index: types.Type, value: types.Type) -> Callable[..., None]:
    if not isinstance(value, types.Number | types.Boolean):
        raise refusal(f"a message must be one {array.dtype}, not {value}")
    if isinstance(value, types.Float) and not isinstance(array.dtype, types.Float):
        raise refusal(f"the message type is {array.dtype}, which would cut this {value} short")

    def store(array: np.ndarray, index: int | tuple[int, int], value: object) -> None:
        array[index] = value

    return store
