"""Types for `step.totals` and `step.previous` that leave `compute` only the uses that no partition can change.

A field of `step.totals` is read as a *running* value. The aggregator's own operation on one gives another, only such
a value can be assigned back, and nothing else accepts it. The machine code is that of the plain number or vector.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import types
from numba.core import ir
from numba.core.datamodel.models import RecordModel
from numba.core.utils import INPLACE_BINOPS_TO_OPERATORS
from numba.extending import intrinsic, register_model

from bulkstep.jit.codegen import Signature, Typed, TypingContext
from bulkstep.jit.strict.checks import refusal
from bulkstep.jit.strict.mistakes import NOT_A_FOLD

IN_PLACE = frozenset(INPLACE_BINOPS_TO_OPERATORS.values())

_SPELLINGS = {
    "+": (operator.add, operator.iadd, np.add),
    "-": (operator.sub, operator.isub, np.subtract),
    "*": (operator.mul, operator.imul, np.multiply),
    "|": (operator.or_, operator.ior, np.bitwise_or),
    "&": (operator.and_, operator.iand, np.bitwise_and),
    "^": (operator.xor, operator.ixor, np.bitwise_xor),
    "min": (min, np.minimum),
    "max": (max, np.maximum),
}


class Fold(NamedTuple):
    """A fold says how a value may join one aggregator."""

    name: str
    operations: tuple[str, ...]  # as `operation_of` names them
    advice: str  # what to write after `step.totals.NAME`

    @property
    def mistake(self) -> str:
        return NOT_A_FOLD.format(self.name, self.advice)

    def allows(self, function: object, position: int) -> bool:
        """Tell whether the running value may be that argument of the function."""
        operation = operation_of(function)
        return operation in self.operations and (operation != "-" or position == 0)


def operation_of(function: object) -> str:
    """Return one name for all the spellings of an operation, and for a function and its compiled copy."""
    if code := getattr(getattr(function, "py_func", function), "__code__", None):
        return f"{code.co_qualname} at {code.co_filename}:{code.co_firstlineno}"
    spelled = (name for name, spellings in _SPELLINGS.items() if function in spellings)
    return next(spelled, getattr(function, "__name__", ""))


class Running(types.Type):
    """This is the type of what is read from an aggregator, and of what is folded into that."""

    def __init__(self, value: types.Type, fold: Fold) -> None:
        self.value = value
        self.fold = fold
        super().__init__(f"step.totals.{fold.name}<{value}>")

    @property
    def key(self) -> tuple[types.Type, Fold]:
        return self.value, self.fold


class Totals(types.Record):
    """This is the type of `step.totals` or, with no folds, of `step.previous`."""

    def __init__(self, record: types.Record, folds: tuple[Fold, ...] | None) -> None:
        self.__dict__.update(vars(record))
        self.folds = None if folds is None else {fold.name: fold for fold in folds}
        self.name = f"Totals({record}, {folds})"


register_model(Running)(lambda models, running: models.lookup(running.value))
register_model(Totals)(RecordModel)


@cache
def guard_for(folds: tuple[Fold, ...] | None) -> Callable[[np.void], np.void]:
    """Make a compiled function that gives a record the type `Totals`."""

    @intrinsic
    def guarded(typing: TypingContext, record: types.Record) -> Typed:
        return Totals(record, folds)(record), lambda context, builder, signature, arguments: arguments[0]

    return guarded


def plain(kind: types.Type) -> types.Type:
    return kind.value if isinstance(kind, Running) else kind


def field_of_totals(totals: Totals, name: str) -> types.Type:
    field = totals.typeof(name)
    if totals.folds is not None:
        return Running(field, totals.folds[name])
    return types.Array(field.dtype, 1, "C", readonly=True) if isinstance(field, types.Array) else field


def check_assigned(fold: Fold, value: types.Type) -> None:
    if not isinstance(value, Running) or value.fold != fold:
        raise refusal(fold.mistake)


def fold_in_call(function: object, arguments: Sequence[types.Type]) -> Fold | None:
    """Return the fold of a call's running argument, or None where the result does not depend on its value."""
    (position, running), *others = [(i, kind) for i, kind in enumerate(arguments) if isinstance(kind, Running)]
    if function is len:
        return None
    is_element = function is operator.getitem and position == 0
    is_binary = len(arguments) == 2 or (len(arguments) > 2 and function in (min, max))  # A ufunc's third is its output.
    changes_other = function in IN_PLACE and isinstance(arguments[0], types.Array)
    if others or changes_other or not is_binary or not (is_element or running.fold.allows(function, position)):
        raise refusal(running.fold.mistake)
    return running.fold


def make_results_plain(signatures: dict[ir.Inst, Signature | None]) -> None:
    """numba's operations were typed on the plain values, and must be lowered on them. A helper keeps its own types."""
    for call, signature in list(signatures.items()):
        if signature and isinstance(signature.return_type, Running) and not any(map(is_guarded, signature.args)):
            del signatures[call]  # The dict refuses to overwrite.
            signatures[call] = signature.replace(return_type=signature.return_type.value)


def is_guarded(kind: types.Type) -> bool:
    """Tell whether a value of this type is, or holds, the totals or a running value."""
    return isinstance(kind, Running | Totals) or (isinstance(kind, types.BaseTuple) and any(map(is_guarded, kind)))
