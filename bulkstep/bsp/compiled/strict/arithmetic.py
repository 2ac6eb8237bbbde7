"""Machine code for arithmetic that raises where 64 bits, or the C library, would give another answer than Python.

Only np.uint64 wraps round, as it does in NumPy: hashes need it.
"""

import math
import operator
from typing import Any

from numba import types
from numba.core.callconv import CPUCallConv, create_error_model
from numba.core.cpu import CPUContext
from numba.core.errors import TypingError
from numba.core.lowering import Lower

from bulkstep.bsp.compiled.strict.storing import fitted, require

_WITH_OVERFLOW = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_TOO_LARGE = "the result does not fit in 64 bits; only np.uint64 wraps round"
_MIXED = "this np.uint64 is too large to be mixed with a signed integer; make both np.uint64"


class _PlacedExceptions(CPUCallConv):
    """Gives each exception the line being compiled. numba names none for a bad index or a division by zero."""

    def return_user_exc(
        self, builder: Any, exc: Any, exc_args: Any = None, loc: Any = None, func_name: Any = None
    ) -> None:
        lower = self.context.lower_of_user
        if builder is lower.builder:  # and not that of a subroutine, which several lines may share
            loc, func_name = lower.loc, lower.func_ir.func_id.code.co_name
        super().return_user_exc(builder, exc, exc_args, loc, func_name)


class _Context(CPUContext):
    call_conv = property(_PlacedExceptions)


class CheckedLower(Lower):
    def init(self) -> None:
        super().init()
        self.context.__class__, self.context.lower_of_user = _Context, self  # each function has its own copy
        self.context.error_model = create_error_model("python", self.context)

    def lower_binop(self, result_type: Any, expression: Any, function: Any) -> Any:
        signature, operands = self.fndesc.calltypes[expression], (expression.lhs, expression.rhs)
        given = [self.typeof(operand.name) for operand in operands]
        is_integer = all(isinstance(kind, types.Integer) for kind in (signature.return_type, *signature.args))
        if is_integer and signature.return_type.bitwidth == 64 and function is not operator.and_:
            left, right = (self._cast_var(operand, signature.return_type) for operand in operands)
            if signature.return_type.signed:
                for value, kind in zip((left, right), given, strict=True):
                    if kind == types.uint64:
                        self._require(self.builder.icmp_signed(">=", value, value.type(0)), OverflowError, _MIXED)
            if signature.return_type.signed or types.uint64 not in given:
                self._check_integers(function, left, right, signature.return_type)
        result = super().lower_binop(result_type, expression, function)
        if function is operator.pow and isinstance(result_type, types.Float):
            self._check_domain(result, result_type, operands)
        return result

    def lower_expr(self, result_type: Any, expression: Any) -> Any:
        if expression.op == "unary" and expression.fn is operator.invert and result_type == types.boolean:
            raise TypingError("bulkstep: in Python, ~True is -2; write `not`", loc=self.loc)
        return super().lower_expr(result_type, expression)

    def lower_getitem(self, result_type: Any, expression: Any, container: Any, index: Any, signature: Any) -> Any:
        self._refuse_flat(container)
        return super().lower_getitem(result_type, expression, container, index, signature)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        self._refuse_flat(target)
        array, given = self.typeof(target.name), self.typeof(value.name)
        if isinstance(array, types.Array) and isinstance(given, types.Integer) and given.signed:
            fitted(self.context, self.builder, self.loadvar(value.name), given, array.dtype, "the array")
        return super().lower_setitem(target, index, value, signature)

    def lower_call(self, result_type: Any, expression: Any) -> Any:
        function = getattr(self.typeof(expression.func.name), "typing_key", None)
        is_math = getattr(function, "__module__", None) == "math"
        if (is_math or function is int or function is round) and isinstance(result_type, types.Integer):
            for argument in expression.args:
                if isinstance(self.typeof(argument.name), types.Float):
                    fits = self._is_below(self._cast_var(argument, types.float64), 2.0**63)
                    self._require(fits, OverflowError, "this float is infinite, NaN or too large for an integer")
        result = super().lower_call(result_type, expression)
        if is_math and isinstance(result_type, types.Float):
            self._check_domain(result, result_type, expression.args)
        return result

    def _check_domain(self, result: Any, kind: Any, arguments: Any) -> None:
        """Python raises where finite arguments give no finite result."""
        holds = self._is_below(self.context.cast(self.builder, result, kind, types.float64), math.inf)
        for argument in arguments:
            is_finite = self._is_below(self._cast_var(argument, types.float64), math.inf)
            holds = self.builder.or_(holds, self.builder.not_(is_finite))
        self._require(holds, ValueError, "math domain or range error")

    def _check_integers(self, function: Any, left: Any, right: Any, kind: Any) -> None:
        builder = self.builder
        if function in _WITH_OVERFLOW:
            checked = getattr(builder, f"{'s' if kind.signed else 'u'}{_WITH_OVERFLOW[function]}_with_overflow")
            self._require(builder.not_(builder.extract_value(checked(left, right), 1)), OverflowError, _TOO_LARGE)
        elif function in (operator.lshift, operator.rshift):
            self._require(builder.icmp_unsigned("<", right, right.type(64)), ValueError, "a shift is by 0 to 63 bits")
            if function is operator.lshift and kind.signed:
                back = builder.ashr(builder.shl(left, right), right)
                self._require(builder.icmp_signed("==", back, left), OverflowError, _TOO_LARGE)
        elif function is operator.pow:
            negative = "an integer has no negative power; make it a float"
            self._require(builder.icmp_signed(">=", right, right.type(0)), ValueError, negative)
            floats = [self.context.cast(builder, value, kind, types.float64) for value in (left, right)]
            power = builder.call(builder.module.declare_intrinsic("llvm.pow", [floats[0].type]), floats)
            self._require(self._is_below(power, 2.0**63), OverflowError, _TOO_LARGE)

    def _refuse_flat(self, container: Any) -> None:
        if isinstance(self.typeof(container.name), types.NumpyFlatType):  # numba checks no bounds on it
            raise TypingError("bulkstep: `flat` cannot be indexed; index the array itself", loc=self.loc)

    def _is_below(self, value: Any, limit: float) -> Any:
        magnitude = self.builder.call(self.builder.module.declare_intrinsic("llvm.fabs", [value.type]), [value])
        return self.builder.fcmp_ordered("<", magnitude, value.type(limit))

    def _require(self, holds: Any, error: type[Exception], text: str) -> None:
        require(self.context, self.builder, holds, error, text)
