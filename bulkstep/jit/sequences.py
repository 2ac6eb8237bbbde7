"""A read-only sequence whose items are made from the rows of an array when they are asked for.

Compiled code can take its length, index it, slice it and loop over it, and it allocates nothing.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numba import types
from numba.core import cgutils
from numba.core.datamodel import DataModelManager
from numba.core.imputils import RefType, _IternextResult, call_getiter, call_iternext, impl_ret_borrowed, iternext_impl
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic, lower_builtin, models, overload, register_model

from bulkstep.jit.cache import inline
from bulkstep.jit.codegen import BaseContext, IRBuilder, Signature, Typed, TypingContext, Value, Values
from bulkstep.jit.methods import call_compiled


class Items(types.IterableType):
    """This is the sequence's type. Its value holds the rows and the store, and `convert` is part of the type."""

    def __init__(self, rows: types.Array, store: types.Type, convert: CPUDispatcher, dtype: types.Type) -> None:
        self.rows = rows
        self.store = store
        self.convert = convert
        self.dtype = dtype
        super().__init__(f"sequence of {dtype}")

    @property
    def key(self) -> tuple[types.Array, types.Type, CPUDispatcher]:
        return self.rows, self.store, self.convert

    @property
    def iterator_type(self) -> "_Iterator":
        return _Iterator(self)


class _Iterator(types.SimpleIteratorType):
    def __init__(self, items: Items) -> None:
        self.items = items
        self.rows = items.rows.iterator_type
        self.store = items.store
        super().__init__(f"iterator over a {items}", items.dtype)

    @property
    def key(self) -> Items:
        return self.items


@register_model(Items)
@register_model(_Iterator)
class _Model(models.StructModel):
    def __init__(self, manager: DataModelManager, kind: Items | _Iterator) -> None:
        super().__init__(manager, kind, [("rows", kind.rows), ("store", kind.store)])


@intrinsic
def items_of(typing: TypingContext, rows: types.Array, store: types.Type, convert: types.Dispatcher) -> Typed:
    """Make the sequence of `convert(row, store)` for each row. `convert` is a compiled function."""
    row = typing.resolve_function_type(operator.getitem, (rows, types.intp), {}).return_type
    items = Items(rows, store, convert.dispatcher, convert.get_call_type(typing, (row, store), {}).return_type)

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        return impl_ret_borrowed(context, builder, items, cgutils.make_anonymous_struct(builder, arguments[:2]))

    return items(rows, store, convert), generate


@intrinsic
def _parts(typing: TypingContext, items: Items) -> Typed:
    parts = types.Tuple([items.rows, items.store])

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        value = context.make_tuple(builder, parts, cgutils.unpack_tuple(builder, arguments[0], 2))
        return impl_ret_borrowed(context, builder, parts, value)

    return parts(items), generate


@overload(len, jit_options={"forceinline": True}, strict=False)
def _typed_len(items: types.Type) -> Callable[..., int] | None:
    return (lambda items: len(_parts(items)[0])) if isinstance(items, Items) else None


@overload(operator.truth, jit_options={"forceinline": True}, strict=False)
def _typed_bool(items: types.Type) -> Callable[..., bool] | None:
    return (lambda items: len(items) > 0) if isinstance(items, Items) else None


@lower_builtin(bool, Items)
def _is_not_empty(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
    return context.compile_internal(builder, lambda items: len(items) > 0, signature, arguments)


@overload(operator.not_, jit_options={"forceinline": True}, strict=False)
def _typed_not(items: types.Type) -> Callable[..., bool] | None:
    return (lambda items: len(items) == 0) if isinstance(items, Items) else None


@overload(operator.getitem, jit_options={"forceinline": True, "boundscheck": True}, strict=False)
def _typed_getitem(items: types.Type, index: types.Type) -> Callable[..., object] | None:
    if not isinstance(items, Items) or not isinstance(index, types.Integer | types.SliceType):
        return None
    convert = items.convert
    if isinstance(index, types.Integer):
        return lambda items, index: convert(_parts(items)[0][index], _parts(items)[1])
    return lambda items, index: items_of(_parts(items)[0][index], _parts(items)[1], convert)


@lower_builtin("getiter", Items)
def _start(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
    items = signature.args[0]
    rows, store = cgutils.unpack_tuple(builder, arguments[0], 2)
    store = impl_ret_borrowed(context, builder, items.store, store)
    return cgutils.make_anonymous_struct(builder, [call_getiter(context, builder, items.rows, rows), store])


@lower_builtin("iternext", _Iterator)
@iternext_impl(RefType.NEW)
def _advance(
    context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values, result: _IternextResult
) -> None:
    iterator = signature.args[0]
    rows, store = cgutils.unpack_tuple(builder, arguments[0], 2)
    following = call_iternext(context, builder, iterator.rows, rows)
    result.set_valid(following.is_valid())
    with builder.if_then(following.is_valid()):
        row_type, row = iterator.rows.yield_type, following.yielded_value()
        converter = types.Dispatcher(iterator.items.convert)
        called = converter.get_call_type(context.typing_context, (row_type, iterator.store), {})
        result.yield_(call_compiled(iterator.items.convert, context, builder, called, [row, store]))
        context.nrt.decref(builder, row_type, row)


def tuple_type(record: types.Record, cls: type[NamedTuple]) -> types.BaseNamedTuple:
    """Return the type that `record_reader` gives."""
    fields = [record.typeof(name) for name in cls._fields]
    plain = [types.Array(each.dtype, 1, "C") if isinstance(each, types.NestedArray) else each for each in fields]
    return types.BaseTuple.from_types(plain, cls)


@cache
def record_reader(cls: type[NamedTuple]) -> Callable[..., object]:
    """Return a `convert` that makes an instance of a NamedTuple class from a NumPy record with the same fields.

    A vector becomes an ordinary array, which shares the record's memory.
    """

    @intrinsic
    def as_tuple(typing: TypingContext, record: types.Record) -> Typed:
        result = tuple_type(record, cls)

        def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
            getters = ((context.get_getattr(record, name), name) for name in cls._fields)
            fields = [get(context, builder, record, arguments[0], name) for get, name in getters]
            return context.make_tuple(builder, result, fields)

        return result(record), generate

    return inline(lambda record, store: as_tuple(record))
