"""Putting a value into a declared type: a state field, an aggregator or a message. An integer must arrive unchanged."""

from functools import cache
from typing import Any

from numba import from_dtype, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic

from bulkstep.bsp.kinds import Kind
from bulkstep.bsp.mistakes import CANNOT_BE_SET, DOES_NOT_FIT, FLOAT_CUT_SHORT, WRONG_LENGTH

_VECTORS = types.Array | types.BaseTuple | types.List


def require(context: Any, builder: Any, holds: Any, error: type[Exception], text: str) -> None:
    with cgutils.if_unlikely(builder, builder.not_(holds)):
        context.call_conv.return_user_exc(builder, error, (text,))


def fitted(context: Any, builder: Any, value: Any, source: Any, target: Any, what: str) -> Any:
    """Cast a number, and raise where an integer type would not hold it."""
    value, source = context.cast(builder, value, source, _bare(source)), _bare(source)
    stored = context.cast(builder, value, source, target)
    if not isinstance(target, types.Integer) or source in (target, types.boolean):
        return stored
    back, failure = context.cast(builder, stored, target, source), DOES_NOT_FIT.format(what, target)
    if isinstance(source, types.Float):  # beyond the range, `stored` is undefined
        above = builder.fcmp_ordered(">=", value, value.type(float(target.minval)))
        below = builder.fcmp_ordered("<", value, value.type(float(target.maxval + 1)))
        require(context, builder, builder.and_(above, below), ValueError, failure)
        holds = builder.fcmp_ordered("==", back, value)
    else:
        holds, signed = builder.icmp_signed("==", back, value), value if source.signed else stored
        if source.signed != target.signed:
            holds = builder.and_(holds, builder.icmp_signed(">=", signed, signed.type(0)))
    require(context, builder, holds, ValueError, failure)
    return stored


@cache
def field_setter(name: str) -> Any:
    """What `record.name = value` is compiled as."""

    @intrinsic
    def set_field(typing: Any, record: Any, value: Any) -> Any:
        if not isinstance(record, types.Record):
            raise TypingError(f"bulkstep: {CANNOT_BE_SET.format(name)}")
        if name not in record.fields:
            raise TypingError(f"bulkstep: no field `{name}` is declared")
        field = record.typeof(name)
        if is_vector := isinstance(field, types.NestedArray):
            _check_vector(value, field.dtype, f"`{name}`", may_be_number=True)
        else:
            _check_number(value, f"`{name}`")

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            if is_vector:
                vector = context.get_getattr(record, name)(context, builder, record, arguments[0], name)
                if isinstance(value, _VECTORS):
                    _require_length(context, builder, arguments[1], value, field.shape[0], f"`{name}`")
                may_overlap = getattr(value, "layout", "C") != "C"  # as the field reversed does
                fill = _copy_of_copy if may_overlap else _copy if isinstance(value, _VECTORS) else _fill
                return context.compile_internal(builder, fill, types.void(field, value), [vector, arguments[1]])
            stored = fitted(context, builder, arguments[1], value, field, f"`{name}`")
            context.get_setattr(name, types.void(record, field))(builder, [arguments[0], stored])
            return context.get_dummy_value()

        return types.void(record, value), generate

    return set_field


@cache
def message_conformer(kind: Kind) -> Any:
    """A compiled function that returns a message in the declared type. A vector is checked, and returned as it is."""
    dtype, length, record = kind

    @intrinsic
    def number(typing: Any, message: Any) -> Any:
        _check_number(message, "a message")
        declared = from_dtype(dtype)
        if isinstance(message, types.Float) and not isinstance(declared, types.Float):
            raise TypingError(f"bulkstep: {FLOAT_CUT_SHORT.format(dtype)}")

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return fitted(context, builder, arguments[0], message, declared, "a message")

        return declared(message), generate

    @intrinsic
    def vector(typing: Any, message: Any) -> Any:
        _check_vector(message, from_dtype(dtype), "a message")

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            _require_length(context, builder, arguments[0], message, length, "a message")
            return impl_ret_borrowed(context, builder, message, arguments[0])

        return message(message), generate

    @intrinsic
    def named(typing: Any, message: Any) -> Any:
        if tuple(getattr(message, "fields", ())) != record._fields:
            raise TypingError(f"bulkstep: a message must be a {record.__name__}, not {message}")
        for name, given in zip(record._fields, message, strict=True):
            _check_number(given, f"`{name}`")
        declared = types.BaseTuple.from_types([from_dtype(dtype[name]) for name in record._fields], record)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            items = zip(cgutils.unpack_tuple(builder, arguments[0]), message, declared, record._fields, strict=True)
            values = [
                fitted(context, builder, value, given, wanted, f"`{name}`") for value, given, wanted, name in items
            ]
            return context.make_tuple(builder, declared, values)

        return declared(message), generate

    return named if record else vector if length else number


def _bare(kind: Any) -> Any:
    return types.unliteral(kind.type if isinstance(kind, types.Optional) else kind)


def _check_number(value: Any, what: str) -> None:
    if not isinstance(_bare(value), types.Integer | types.Float | types.Boolean | types.IntEnumMember):
        raise TypingError(f"bulkstep: {what} must be one number, not {value}")


def _check_vector(value: Any, element: Any, what: str, may_be_number: bool = False) -> None:
    is_vector = isinstance(value, _VECTORS) and getattr(value, "ndim", 1) == 1
    given = _bare(getattr(value, "dtype", value))
    has_right_shape = is_vector or (may_be_number and given == _bare(value))
    if not has_right_shape or not isinstance(given, types.Number | types.Boolean):
        raise TypingError(f"bulkstep: {what} must be a vector of {element}, not {value}")
    if isinstance(given, types.Float) and not isinstance(element, types.Float):
        raise TypingError(f"bulkstep: {what} is a vector of {element}, which would cut these floats short")


def _require_length(context: Any, builder: Any, vector: Any, kind: Any, length: Any, what: str) -> None:
    given = context.get_function(len, types.intp(kind))(builder, [vector])
    is_right = builder.icmp_signed("==", given, given.type(length))
    require(context, builder, is_right, ValueError, WRONG_LENGTH.format(what, length))


def _copy(field: Any, values: Any) -> None:
    for i in range(len(field)):
        field[i] = values[i]


def _copy_of_copy(field: Any, values: Any) -> None:
    for i, value in enumerate(values.copy()):
        field[i] = value


def _fill(field: Any, value: Any) -> None:
    for i in range(len(field)):
        field[i] = value
