"""Everyday Python that numba lacks: `any`, `all`, `_replace`, and `min` and `max` of tuples or with keywords."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypeVar

from numba import types
from numba.core import cgutils, ir, ir_utils
from numba.core.imputils import impl_ret_borrowed
from numba.core.inline_closurecall import inline_closure_call
from numba.extending import intrinsic, overload

from bulkstep.jit.codegen import BaseContext, IRBuilder, Signature, Typed, TypingContext, Value, Values
from bulkstep.jit.strict.checks import refusal

Item = TypeVar("Item")


def expand_keyword_calls(function: ir.FunctionIR) -> None:
    """Put ordinary code in the place of each call that numba could not type. One expansion may call for another."""
    while True:
        function._definitions = ir_utils.build_definitions(function.blocks)
        statements = [(block, i) for block in function.blocks.values() for i in range(len(block.body))]
        if not any(_expand(function, block, i) for block, i in statements):
            return


def _expand(function: ir.FunctionIR, block: ir.Block, i: int) -> bool:
    """Expand statement i of the block if it is such a call, and tell whether it was."""
    call = getattr(block.body[i], "value", None)
    if not isinstance(call, ir.Expr) or call.op != "call" or not call.kws or call.vararg:
        return False
    callee, keywords = ir_utils.guard(ir_utils.get_definition, function, call.func), dict(call.kws)
    before: list[ir.Assign] = []

    def variable(value: ir.Expr | ir.Global) -> ir.Var:
        before.append(ir.Assign(value, block.scope.redefine("$expanded", call.loc), call.loc))
        return before[-1].target

    if isinstance(callee, ir.Expr) and callee.op == "getattr" and callee.attr == "_replace":
        call.func = variable(ir.Global("_replace", _replacer(tuple(keywords)), call.loc))
        call.args, call.kws = [callee.value, variable(ir.Expr.build_tuple([*keywords.values()], call.loc))], ()
        block.body[i:i] = before
        for holder in function.blocks.values():  # There is no such attribute to look up.
            holder.body[:] = [statement for statement in holder.body if getattr(statement, "value", None) is not callee]
        return True
    extreme = callee.value if isinstance(callee, ir.Global) else None
    if not (extreme is min or extreme is max) or not call.args or keywords.keys() - {"key", "default"}:
        return False
    items = call.args[0] if len(call.args) == 1 else variable(ir.Expr.build_tuple(call.args, call.loc))
    template: Callable[..., object]
    if "default" not in keywords:
        comparison = ir.Global("beats", operator.lt if extreme is min else operator.gt, call.loc)
        template, call.args = _extreme_by_key, [items, keywords["key"], variable(comparison)]
    elif "key" in keywords:
        template, call.args = _by_key_or_default, [call.func, items, keywords["key"], keywords["default"]]
    else:
        template, call.args = _or_default, [call.func, items, keywords["default"]]
    call.kws = ()
    block.body[i:i] = before
    inlined, _ = inline_closure_call(function, globals(), block, i + len(before), template)
    for statement in (statement for new in inlined.values() for statement in new.body):
        statement.loc = call.loc  # Errors then name the user's line.
        if isinstance(getattr(statement, "value", None), ir.Expr):
            statement.value.loc = call.loc
    return True


def _extreme_by_key(items: Iterable[Item], key: Callable[[Item], object], beats: Callable[..., bool]) -> Item:
    others = iter(items)
    for best in others:
        best_score = key(best)
        for item in others:
            score = key(item)
            if beats(score, best_score):
                best, best_score = item, score
        return best
    raise ValueError("there is no smallest or largest of nothing")


def _or_default(extreme: Callable[..., Item], items: Sequence[Item], default: Item) -> Item:
    return extreme(items) if len(items) else default


def _by_key_or_default(
    extreme: Callable[..., Item], items: Sequence[Item], key: Callable[[Item], object], default: Item
) -> Item:
    return extreme(items, key=key) if len(items) else default


@cache
def _replacer(names: tuple[str, ...]) -> Callable[..., tuple[object, ...]]:
    """Return what `record._replace(...)` is compiled as, for these fields."""

    @intrinsic
    def replace(typing: TypingContext, record: types.Type, values: types.BaseTuple) -> Typed:
        if not isinstance(record, types.BaseNamedTuple):
            raise refusal(f"only a NamedTuple has `_replace`, and this is {record}")
        if unknown := [name for name in names if name not in record.fields]:
            raise refusal(f"{record.instance_class.__name__} has no field `{unknown[0]}`")

        def merged(old: Iterable[Item], new: Iterable[Item]) -> list[Item]:
            return list((dict(zip(record.fields, old, strict=True)) | dict(zip(names, new, strict=True))).values())

        plain = types.BaseTuple.from_types([types.unliteral(kind) for kind in values])
        result = types.BaseTuple.from_types(merged(record, plain), record.instance_class)

        def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
            items = merged(*(cgutils.unpack_tuple(builder, argument) for argument in arguments))
            return impl_ret_borrowed(context, builder, result, context.make_tuple(builder, result, items))

        return result(record, plain), generate

    return replace


def _teach_extreme_of_tuples(extreme: Callable[..., object], beats: Callable[..., bool]) -> None:
    def of_sequence(items: Sequence[Item]) -> Item:
        if not len(items):
            raise ValueError("there is no smallest or largest of nothing")
        best = items[0]
        for item in items:
            if beats(item, best):
                best = item
        return best

    @overload(extreme, strict=False)
    def typed_for_sequence(items: types.Type) -> Callable[..., object] | None:
        return of_sequence if isinstance(getattr(items, "dtype", None), types.BaseTuple) else None

    @overload(extreme, strict=False)
    def typed_for_two(first: types.Type, second: types.Type) -> Callable[..., object] | None:
        if isinstance(first, types.BaseTuple) and isinstance(second, types.BaseTuple):
            return lambda first, second: second if beats(second, first) else first
        return None

    @overload(extreme, strict=False)
    def typed_for_more(
        first: types.Type, second: types.Type, third: types.Type, *others: types.Type
    ) -> Callable[..., object] | None:
        if isinstance(first, types.BaseTuple):
            return lambda first, second, third, *others: extreme(extreme(first, second), third, *others)
        return None


_teach_extreme_of_tuples(min, operator.lt)
_teach_extreme_of_tuples(max, operator.gt)


@overload(any, strict=False)
def _typed_any(items: types.Type) -> Callable[..., bool]:
    def compiled(items: Iterable[object]) -> bool:
        for item in items:  # noqa: SIM110
            if item:
                return True
        return False

    return compiled


@overload(all, strict=False)
def _typed_all(items: types.Type) -> Callable[..., bool]:
    def compiled(items: Iterable[object]) -> bool:
        for item in items:  # noqa: SIM110
            if not item:
                return False
        return True

    return compiled
