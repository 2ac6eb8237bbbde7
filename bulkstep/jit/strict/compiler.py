"""numba's compiler, with the strict stages among its passes."""

import warnings
from types import FunctionType

from numba import types
from numba.core import ir, ir_utils, typed_passes, untyped_passes
from numba.core.compiler import CompileResult, StateDict
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.errors import NumbaWarning, TypingError
from numba.extending import is_jitted

from bulkstep.jit.compiler import LeanCompiler, pipeline_with
from bulkstep.jit.strict.expansions import expand_calls
from bulkstep.jit.strict.inference import StrictTyping
from bulkstep.jit.strict.lowering import CheckedLower
from bulkstep.jit.strict.precision import blame_wide_array
from bulkstep.jit.strict.rewrites import assignments, check_assignments, check_variables, reveal_none


class StrictCompiler(LeanCompiler):
    def define_pipelines(self) -> list[PassManager]:
        pipeline = pipeline_with(self.state, _Expansions, _Inference, _Fusion, _Lowering)
        pipeline.add_pass_after(_Rewrites, untyped_passes.InlineInlinables)
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: FunctionType) -> CompileResult:
        with warnings.catch_warnings():
            for category in (NumbaWarning, DeprecationWarning):  # They are about numba's own future.
                warnings.simplefilter("ignore", category)
            return super().compile_extra(function)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Expansions(untyped_passes.InlineClosureLikes):
    """An expansion may call a lambda, which is then inlined. An inlined function may in turn hold a call to expand."""

    _name = "bulkstep_expansions"

    def run_pass(self, state: StateDict) -> bool:
        expand_calls(state.func_ir, state.args)
        super().run_pass(state)
        while expand_calls(state.func_ir, state.args):
            super().run_pass(state)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _Rewrites(FunctionPass):
    _name = "bulkstep_rewrites"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: StateDict) -> bool:
        for rewrite in (_check_inner_functions, reveal_none, check_assignments, check_variables):
            rewrite(state)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        state.typingctx.refresh()  # It must know the functions that the checks call.
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Inference(typed_passes.NopythonTypeInference):
    _name = "bulkstep_inference"

    def run_pass(self, state: StateDict) -> bool:
        usual = state.typingctx
        state.typingctx = StrictTyping(usual)
        try:
            super().run_pass(state)
        except TypingError as error:
            blame_wide_array(state, error)
            raise
        finally:
            state.typingctx = usual
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Fusion(typed_passes.NopythonRewrites):
    """numba makes one loop of an expression of arrays, in scalar arithmetic. That is NumPy's only for float64."""

    _name = "bulkstep_fusion"

    def run_pass(self, state: StateDict) -> bool:
        operations = (a for a in assignments(state) if getattr(a.value, "op", None) in ("binop", "unary", "call"))
        results = [state.typemap[operation.target.name] for operation in operations]
        if all(kind.dtype == types.float64 for kind in results if isinstance(kind, types.Array)):
            super().run_pass(state)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "bulkstep_lowering"
    lowering_class = CheckedLower


def _check_inner_functions(state: StateDict) -> None:
    """A function defined inside another, and passed on, is compiled apart. It must be checked too."""
    for read in (assignment.value for assignment in assignments(state)):
        if isinstance(read, ir.Global) and is_jitted(read.value) and not read.value.targetoptions.get("boundscheck"):
            read.value.targetoptions.update(boundscheck=True, error_model="python")
            read.value._compiler.pipeline_class = StrictCompiler
