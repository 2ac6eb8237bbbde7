"""Methods and properties for named tuples in compiled code, where numba knows only their fields.

numba's `overload_method` and `overload_attribute` would claim a name for every named tuple, the user's included.
"""

from functools import cache
from typing import TypeVar

from numba import types
from numba.core.imputils import impl_ret_borrowed
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import is_jitted, lower_builtin, lower_getattr

from bulkstep.jit.codegen import BaseContext, IRBuilder, Signature, Value, Values

Class = TypeVar("Class", bound=type)


def with_members(cls: Class) -> Class:
    """Let compiled code use a NamedTuple class's compiled methods, static methods and properties."""
    for name, member in vars(cls).items():
        if is_jitted(member):
            _register_method(member)
        elif _getter(cls, name) or _static(cls, name):
            _register_property(name)
    return cls


def _getter(cls: type, name: str) -> CPUDispatcher | None:
    """Return the compiled function behind a property, if the name is such a property."""
    getter = getattr(vars(cls).get(name), "fget", None)
    return getter if is_jitted(getter) else None


def _static(cls: type, name: str) -> CPUDispatcher | None:
    """Return the compiled function behind a static method, if the name is such a method."""
    member = vars(cls).get(name)
    return member.__func__ if isinstance(member, staticmethod) and is_jitted(member.__func__) else None


@infer_getattr
class _Members(AttributeTemplate):
    """It tells numba the types of a named tuple's compiled members."""

    key = types.BaseNamedTuple

    def generic_resolve(self, receiver: types.BaseNamedTuple, name: str) -> types.Type | None:
        if getter := _getter(receiver.instance_class, name):
            return types.Dispatcher(getter).get_call_type(self.context, (receiver,), {}).return_type
        if static := _static(receiver.instance_class, name):
            return types.Dispatcher(static)
        if not is_jitted(method := vars(receiver.instance_class).get(name)):
            return None

        class Call(AbstractTemplate):
            key = method

            def generic(self, arguments: tuple[types.Type, ...], keywords: dict[str, types.Type]) -> Signature:
                signature = types.Dispatcher(method).get_call_type(self.context, (receiver, *arguments), keywords)
                return signature.as_method()

        return types.BoundFunction(Call, receiver)


def _register_method(method: CPUDispatcher) -> None:
    @lower_builtin(method, types.BaseNamedTuple, types.VarArg(types.Any))
    def call(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
        return call_compiled(method, context, builder, signature, arguments)


@cache
def _register_property(name: str) -> None:
    @lower_getattr(types.BaseNamedTuple, name)
    def get(context: BaseContext, builder: IRBuilder, receiver: types.BaseNamedTuple, value: Value) -> Value:
        if getter := _getter(receiver.instance_class, name):
            signature = types.Dispatcher(getter).get_call_type(context.typing_context, (receiver,), {})
            return call_compiled(getter, context, builder, signature, [value])
        if _static(receiver.instance_class, name):
            return context.get_dummy_value()  # Its type says which function it is.
        position = receiver.fields.index(name)  # This is another tuple's field of the same name.
        return impl_ret_borrowed(context, builder, receiver[position], builder.extract_value(value, position))


def call_compiled(
    function: CPUDispatcher, context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values
) -> Value:
    """Write a call of a compiled function, and link its code into the caller's."""
    compiled = context.get_function(types.Dispatcher(function), signature)
    context.add_linking_libs(getattr(compiled, "libs", ()))
    return compiled(builder, arguments)
