"""Changes to the user's code, as numba's intermediate form, before it has types."""

from collections.abc import Callable
from functools import cache

from numba import types
from numba.core import analysis, ir, ir_utils
from numba.core.compiler import StateDict
from numba.extending import intrinsic

from bulkstep.jit.codegen import BaseContext, IRBuilder, Signature, Typed, TypingContext, Value, Values
from bulkstep.jit.strict.checks import refusal, require
from bulkstep.jit.strict.state import field_setter


def reveal_none(state: StateDict) -> None:
    """Make `self.limit` a constant where it is None, so that `if self.limit is not None:` is dropped unread."""
    for assignment in assignments(state):
        if isinstance(read := assignment.value, ir.Expr) and read.op == "getattr":
            owner = ir_utils.guard(ir_utils.get_definition, state.func_ir, read.value)
            kind = state.args[owner.index] if isinstance(owner, ir.Arg) else None
            fields = dict(zip(kind.fields, kind, strict=True)) if isinstance(kind, types.BaseNamedTuple) else {}
            if fields.get(read.attr) == types.none:
                assignment.value = ir.Const(None, read.loc)


def check_assignments(state: StateDict) -> None:
    """Turn each `record.name = value` into a call of that field's setter."""
    for block in state.func_ir.blocks.values():
        statements, block.body = block.body, []
        for statement in statements:
            if isinstance(statement, ir.SetAttr):
                _append_call(block, field_setter(statement.attr), [statement.target, statement.value], statement.loc)
            else:
                block.append(statement)


def check_variables(state: StateDict) -> None:
    """Give a flag to each variable that some path reads before it is set."""
    blocks = state.func_ir.blocks
    for assignment in assignments(state):
        if isinstance(read := assignment.value, ir.Global) and read.value is ir.UNDEFINED:  # numba names no line.
            raise refusal(f"name {read.name!r} is not defined", read.loc)
    entry = blocks[min(blocks)]
    flags = {name: entry.scope.redefine("$is_set", entry.loc) for name in sorted(_read_before_set(blocks))}
    for block in blocks.values() if flags else ():
        statements = block.body
        block.body = [_constant(flag, False) for flag in flags.values()] if block is entry else []
        for statement in statements:
            is_assignment = isinstance(statement, ir.Assign)
            read = statement._rec_list_vars(statement.value) if is_assignment else statement.list_vars()
            for name in sorted({variable.name for variable in read} & flags.keys()):
                _append_call(block, _set_checker(name.partition(".")[0]), [flags[name]], statement.loc)
            block.append(statement)
            if is_assignment and statement.target.name in flags:
                block.append(_constant(flags[statement.target.name], True))


def assignments(state: StateDict) -> list[ir.Assign]:
    return [statement for block in state.func_ir.blocks.values() for statement in block.find_insts(ir.Assign)]


def _read_before_set(blocks: dict[int, ir.Block]) -> set[str]:
    """Return the variables that are live at the function's entry."""
    uses = analysis.compute_use_defs(blocks)
    live = {label: set(read) for label, read in uses.usemap.items()}
    has_grown = True
    while has_grown:
        has_grown = False
        for label, block in blocks.items():
            for successor in block.terminator.get_targets():
                if more := live[successor] - uses.defmap[label] - live[label]:
                    live[label] |= more
                    has_grown = True
    return live[min(blocks)]


@cache
def _set_checker(name: str) -> Callable[[bool], None]:
    @intrinsic
    def check(typing: TypingContext, is_set: types.Type) -> Typed:
        def generate(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Values) -> Value:
            require(context, builder, arguments[0], UnboundLocalError, f"`{name}` has not been given a value")
            return context.get_dummy_value()

        return types.void(types.boolean), generate

    return check


def _constant(variable: ir.Var, value: bool) -> ir.Assign:
    return ir.Assign(ir.Const(value, variable.loc), variable, variable.loc)


def _append_call(block: ir.Block, function: Callable[..., None], arguments: list[ir.Var], place: ir.Loc) -> None:
    callee, result = block.scope.redefine("$check", place), block.scope.redefine("$checked", place)
    block.append(ir.Assign(ir.Global(function.__name__, function, place), callee, place))
    block.append(ir.Assign(ir.Expr.call(callee, arguments, (), place), result, place))
