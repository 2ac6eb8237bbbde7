"""The types of the functions that write machine code for numba.

An intrinsic is called with the *types* of its arguments. It returns their signature, and a function that is later
called with their LLVM *values* and writes the instructions.
"""

from collections.abc import Callable, Sequence

from llvmlite.ir import IRBuilder, Value
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature

__all__ = ["BaseContext", "IRBuilder", "Signature", "Typed", "TypingContext", "Value", "Values"]

Values = Sequence[Value]
Typed = tuple[Signature, Callable[[BaseContext, IRBuilder, Signature, Values], Value]]
