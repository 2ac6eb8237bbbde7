"""numba's compiler, with the checks added to its passes."""

import warnings
from functools import cache
from typing import Any

from numba import types
from numba.core import analysis, ir, ir_utils
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import NumbaWarning, TypingError
from numba.core.typed_passes import NativeLowering
from numba.core.untyped_passes import InlineInlinables
from numba.extending import intrinsic, is_jitted

from bulkstep.bsp.compiled.strict.arithmetic import CheckedLower
from bulkstep.bsp.compiled.strict.storing import field_setter, require
from bulkstep.bsp.mistakes import PREVIOUS_IS_FINAL


class StrictCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_Rewrites, InlineInlinables)
        pipeline.passes = [(_Lowering if step is NativeLowering else step, text) for step, text in pipeline.passes]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        with warnings.catch_warnings(action="ignore", category=NumbaWarning):  # they are about numba's own future
            return super().compile_extra(function)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "bulkstep_lowering"
    lowering_class = CheckedLower


@register_pass(mutates_CFG=False, analysis_only=False)
class _Rewrites(FunctionPass):
    _name = "bulkstep_rewrites"

    def __init__(self) -> None:  # numba declares it abstract
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for rewrite in (_check_inner_functions, _reveal_none, _check_assignments, _check_variables):
            rewrite(state)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        state.typingctx.refresh()  # so that it knows the functions that the checks call
        return True


def _check_inner_functions(state: Any) -> None:
    """A function defined inside another, and passed on, is compiled apart. It must be checked too."""
    for read in (assignment.value for assignment in _assignments(state)):
        if isinstance(read, ir.Global) and is_jitted(read.value) and not read.value.targetoptions.get("boundscheck"):
            read.value.targetoptions.update(boundscheck=True, error_model="python")
            read.value._compiler.pipeline_class = StrictCompiler


def _reveal_none(state: Any) -> None:
    """Makes `self.limit` a constant where it is None, so that `if self.limit is not None:` is dropped unread."""
    for assignment in _assignments(state):
        if isinstance(read := assignment.value, ir.Expr) and read.op == "getattr":
            owner = ir_utils.guard(ir_utils.get_definition, state.func_ir, read.value)
            kind = state.args[owner.index] if isinstance(owner, ir.Arg) else None
            fields = dict(zip(kind.fields, kind, strict=True)) if isinstance(kind, types.BaseNamedTuple) else {}
            if fields.get(read.attr) == types.none:
                assignment.value = ir.Const(None, read.loc)


def _check_assignments(state: Any) -> None:
    """Turns each `record.name = value` into a call of that field's setter."""
    for block in state.func_ir.blocks.values():
        statements, block.body = block.body, []
        for statement in statements:
            if not isinstance(statement, ir.SetAttr):
                block.append(statement)
                continue
            owner = ir_utils.guard(ir_utils.get_definition, state.func_ir, statement.target)
            if isinstance(owner, ir.Expr) and owner.op == "getattr" and owner.attr == "previous":
                raise TypingError(f"bulkstep: {PREVIOUS_IS_FINAL}", loc=statement.loc)
            _append_call(block, field_setter(statement.attr), [statement.target, statement.value], statement.loc)


def _check_variables(state: Any) -> None:
    """Gives a flag to each variable that some path reads before it is set."""
    blocks = state.func_ir.blocks
    for assignment in _assignments(state):
        if isinstance(read := assignment.value, ir.Global) and read.value is ir.UNDEFINED:  # numba names no line
            raise TypingError(f"bulkstep: name {read.name!r} is not defined", loc=read.loc)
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


def _assignments(state: Any) -> list[Any]:
    return [statement for block in state.func_ir.blocks.values() for statement in block.find_insts(ir.Assign)]


def _read_before_set(blocks: dict[int, Any]) -> set[str]:
    """The variables that are live at the function's entry."""
    uses = analysis.compute_use_defs(blocks)
    live, has_grown = {label: set(read) for label, read in uses.usemap.items()}, True
    while has_grown:
        has_grown = False
        for label, block in blocks.items():
            for successor in block.terminator.get_targets():
                if more := live[successor] - uses.defmap[label] - live[label]:
                    live[label] |= more
                    has_grown = True
    return live[min(blocks)]


@cache
def _set_checker(name: str) -> Any:
    @intrinsic
    def check(typing: Any, is_set: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            require(context, builder, arguments[0], UnboundLocalError, f"`{name}` has not been given a value")
            return context.get_dummy_value()

        return types.void(types.boolean), generate

    return check


def _constant(variable: Any, value: bool) -> Any:
    return ir.Assign(ir.Const(value, variable.loc), variable, variable.loc)


def _append_call(block: Any, function: Any, arguments: list[Any], place: Any) -> None:
    callee, result = block.scope.redefine("$check", place), block.scope.redefine("$checked", place)
    block.append(ir.Assign(ir.Global(function.__name__, function, place), callee, place))
    block.append(ir.Assign(ir.Expr.call(callee, arguments, (), place), result, place))
