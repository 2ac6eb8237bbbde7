"""numba's compiler, spared the work that it would do twice."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from numba import types
from numba.core.compiler import CompilerBase, CompileResult, DefaultPassBuilder, Flags, StateDict
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.errors import TypingError
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NativeLowering

from bulkstep.jit.borrowing import BorrowingLower
from bulkstep.jit.linking import lean_libraries


class LeanCompiler(CompilerBase):
    def define_pipelines(self) -> list[PassManager]:
        return [pipeline_with(self.state, _Lowering)]

    def compile_extra(self, function: FunctionType) -> CompileResult:
        self.state.flags = _Flags(self.state.flags)
        with lean_libraries(self.state.targetctx), _seldom_collecting():
            return super().compile_extra(function)


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Compiling makes millions of objects, and the garbage collector would keep looking through them."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], 100_000))
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def pipeline_with(state: StateDict, *replacements: Any) -> PassManager:
    """Return numba's passes, with each of these in the place of the one that it subclasses."""
    pipeline = DefaultPassBuilder.define_nopython_pipeline(state)
    steps = [step for step, _ in pipeline.passes]
    for step in replacements:
        # Were numba to rename a pass, programs would otherwise go on compiling, but without their checks.
        assert steps.count(step.__base__) == 1, f"numba's pipeline has no one {step.__base__} to replace"
        pipeline.passes[steps.index(step.__base__)] = step, step._name
    return pipeline


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "bulkstep_borrowing"
    lowering_class = BorrowingLower


class _Flags(Flags):
    """numba looks each overload up by the flags, and would list all of their defaults to hash or compare them."""

    _values: dict[str, object]

    def __hash__(self) -> int:
        return len(self._values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Flags) and self._values == other._values


class LeanDispatcher(CPUDispatcher):
    """The class names the compiler, since pickling would drop one that was given as an argument."""

    def __init__(self, function: Callable[..., object], locals: object = None, targetoptions: object = None) -> None:
        super().__init__(function, locals, targetoptions, LeanCompiler)


class Helper(LeanDispatcher):
    """This is a function that only compiled code calls. numba would compile it anew for each constant argument."""

    def get_call_template(self, arguments: tuple[types.Type, ...], keywords: dict[str, types.Type]) -> Any:
        constants = types.IntegerLiteral, types.BooleanLiteral
        variables = tuple(each.literal_type if isinstance(each, constants) else each for each in arguments)
        try:
            return super().get_call_template(variables, keywords)
        except TypingError:  # It may need the constant, as to index a tuple.
            return super().get_call_template(arguments, keywords)
