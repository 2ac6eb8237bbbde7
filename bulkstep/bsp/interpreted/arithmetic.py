"""Python's arithmetic for NumPy's numbers, which is what compiled code gives them.

Left to itself, NumPy says that np.uint8(200) + np.uint8(100) is 44, and that np.True_ + np.True_ is True. So while a
program runs, its bytecode hands the operands of each operation to a function here first. Its lines and variables are
unchanged, so a debugger sees the code that was written.
"""

import builtins
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any, TypeVar

import numpy as np
from bytecode import BinaryOp, Bytecode, Instr
from numpy.typing import ArrayLike

from bulkstep.bsp.fields import plain
from bulkstep.jit.reach import mentioned_names

_SIGNED_LIMIT = 2**63
_BITWISE = ("AND", "OR", "XOR")

Element = TypeVar("Element")  # Bytecode holds labels and marks as well as instructions.
_StandIns = frozenset[tuple[str, Callable[..., object]]]


@contextmanager
def python_arithmetic(functions: list[FunctionType]) -> Iterator[None]:
    """Inside, these functions run with their bytecode rewritten."""
    originals = {function: function.__code__ for function in functions}
    for function, code in originals.items():
        function.__code__ = _rewritten(code, code.co_filename, _stand_ins_for(function))
    try:
        yield
    finally:
        for function, code in originals.items():
            function.__code__ = code


def _stand_ins_for(function: FunctionType) -> _StandIns:
    """Return the globals and built-ins that the function must see in another form, by name."""
    scope = function.__globals__
    stand_ins = {name: stand_in for name, stand_in in _BUILTINS.items() if name not in scope}
    for name in mentioned_names(function.__code__) & scope.keys():
        if isinstance(scope[name], np.ufunc | type(np.where)) and scope[name] in _NUMPY_FUNCTIONS:
            stand_ins[name] = _NUMPY_FUNCTIONS[scope[name]]
    return frozenset(stand_ins.items())


@cache
def _rewritten(code: CodeType, file: str, stand_ins: _StandIns) -> CodeType:
    """`file` keeps the cache from confusing two files' functions, whose code objects may be equal."""
    instructions = Bytecode.from_code(code)
    instructions[:] = [new for old in instructions for new in _replacement(old, file, stand_ins)]
    return instructions.to_code()


def _replacement(old: Element, file: str, stand_ins: _StandIns) -> Sequence[Element | Instr]:
    if not isinstance(old, Instr):
        return [old]
    made: Callable[..., Instr] = partial(Instr, location=old.location)
    argument: Any = old.arg

    def converted(count: int, convert: Callable[..., tuple[object, ...]]) -> list[Instr]:
        """`operands @ converter` is a call that is spelled alike in the bytecode of every version of Python."""
        call = [made("LOAD_CONST", _Converter(convert)), made("BINARY_OP", BinaryOp.MATRIX_MULTIPLY)]
        return [made("BUILD_TUPLE", count), *call, made("UNPACK_SEQUENCE", count)]

    if old.name == "LOAD_CONST" and isinstance(argument, CodeType):
        return [made("LOAD_CONST", _rewritten(argument, file, stand_ins))]
    if old.name == "LOAD_GLOBAL" and argument[1] in dict(stand_ins):
        is_called, name = argument
        load = [made("LOAD_CONST", dict(stand_ins)[name])]
        if is_called:
            load.append(made("PUSH_NULL"))
        return load if sys.version_info >= (3, 13) else load[::-1]
    if old.name in ("LOAD_ATTR", "LOAD_METHOD") and _attribute_name(argument) in vars(_NUMPY):
        return [*converted(1, partial(_owner, _attribute_name(argument))), old]
    if old.name == "BINARY_OP" and (operation := BinaryOp(argument).name) != "SUBSCR":
        return [*converted(2, partial(_operands, operation)), old]
    if old.name in _CONVERSIONS:
        return [*converted(*_CONVERSIONS[old.name]), old]
    return [old]


def _attribute_name(argument: str | tuple[bool, str]) -> str:
    """From Python 3.12 on, the instruction also says whether the attribute is about to be called."""
    return argument if isinstance(argument, str) else argument[1]


def _owner(attribute: str, owner: object) -> tuple[object]:
    """Return the object in which to look up one of the names that `_NUMPY` has."""
    if attribute == "argsort" and isinstance(owner, np.ndarray):
        return (SimpleNamespace(argsort=partial(_argsort, owner)),)
    return (_NUMPY if owner is np else owner,)


class _Ufunc:
    """`np.add(array, x)` and its like treat a single integer as their operators do."""

    def __init__(self, ufunc: np.ufunc) -> None:
        self.ufunc = ufunc

    def __call__(self, left: object, right: object, /, *output: np.ndarray, **options: Any) -> object:
        if output or options:
            return self.ufunc(left, right, *output, **options)
        return self.ufunc(_beside_array(left, right), _beside_array(right, left))

    def __getattr__(self, name: str) -> object:
        return getattr(self.ufunc, name)


class _Converter:
    def __init__(self, convert: Callable[..., tuple[object, ...]]) -> None:
        self.convert = convert

    def __rmatmul__(self, operands: tuple[object, ...]) -> tuple[object, ...]:
        return self.convert(*operands)[::-1]  # Unpacking pushes the last one first.


def _operands(operation: str, left: Any, right: Any) -> tuple[object, object]:
    """Return the operands of a binary operator in the types that compiled code would give them."""
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        if operation.startswith("INPLACE") and isinstance(left, np.ndarray):
            return left, _beside_floats(right if isinstance(right, np.float32) else plain(right), left)
        return _beside_array(left, right), _beside_array(right, left)
    operation = operation.removeprefix("INPLACE_")
    if operation in _BITWISE and all(isinstance(operand, bool | np.bool_) for operand in (left, right)):
        return left, right  # NumPy's own stays one, for the sake of `~`.
    left, right = plain(left), plain(right)
    if isinstance(right, np.uint64) and _is_signed(left):
        return left, int(right)
    if isinstance(left, np.uint64) and _is_signed(right) and not operation.endswith("SHIFT"):
        # Compiled code refuses a large one, unless it came with a small unsigned number, as in a hash.
        return (int(left) if left < _SIGNED_LIMIT or operation == "AND" else left), right
    return left, right


def _is_signed(value: object) -> bool:
    return isinstance(value, int) and value < _SIGNED_LIMIT


def _beside_array(value: Any, other: object) -> Any:
    """An integer widens an array of small integers, where NumPy would narrow the integer."""
    if isinstance(other, np.ndarray) and other.dtype.kind in "iub" and not isinstance(value, bool | np.bool_):
        value = plain(value)
        return np.int64(value) if _is_signed(value) and value >= -_SIGNED_LIMIT and other.dtype != np.uint64 else value
    return _beside_floats(value, other)


def _beside_floats(value: object, other: object) -> object:
    """A float of Python's widens an array of float32, where NumPy would round the float."""
    is_narrow = isinstance(other, np.ndarray) and other.dtype == np.float32
    return np.float64(value) if is_narrow and isinstance(value, float) else value


def _compared(left: object, right: object) -> tuple[object, object]:
    return _beside_floats(plain(left), right), _beside_floats(plain(right), left)


def _stored(value: object, container: object, index: object) -> tuple[object, ...]:
    """NumPy checks that one of Python's numbers fits an array, but not one of its own."""
    is_number_array = isinstance(container, np.ndarray) and container.dtype.kind in "iu"
    return (plain(value) if is_number_array else value), container, index


def _where(condition: ArrayLike, *choices: ArrayLike) -> np.ndarray:
    """A number widens the array beside it, as at an operator. NumPy would narrow it, and turn 500 into 244."""
    has_unsigned = any(getattr(choice, "dtype", None) == np.uint64 for choice in choices)
    wide = {int: np.uint64 if has_unsigned else np.int64, float: np.float64}
    return np.where(condition, *(wide.get(type(choice), np.asarray)(choice) for choice in map(plain, choices)))


def _argsort(a: ArrayLike, axis: int | None = -1, kind: object = None, order: Any = None, **_: object) -> np.ndarray:
    """The order in which NumPy leaves ties depends on the processor, unless the sort is stable."""
    return np.argsort(a, axis, "stable", order)


def _sum(items: Iterable[object], /, start: object = 0) -> object:
    return builtins.sum(map(plain, items), plain(start))


def _on_plain_numbers(function: Callable[..., object], *arguments: object, **keywords: object) -> object:
    return function(*map(plain, arguments), **keywords)


_UFUNCS = {name: value for name, value in vars(np).items() if isinstance(value, np.ufunc) and value.nin == 2}
_NUMPY = SimpleNamespace(where=_where, argsort=_argsort, **{name: _Ufunc(ufunc) for name, ufunc in _UFUNCS.items()})
_NUMPY_FUNCTIONS = {getattr(np, name): stand_in for name, stand_in in vars(_NUMPY).items()}
_BUILTINS: dict[str, Callable[..., object]] = {
    "sum": _sum,
    **{function.__name__: partial(_on_plain_numbers, function) for function in (abs, divmod, pow, round)},
}
_CONVERSIONS: dict[str, tuple[int, Callable[..., tuple[object, ...]]]] = {
    "COMPARE_OP": (2, _compared),
    "UNARY_NEGATIVE": (1, lambda value: (plain(value),)),
    "UNARY_INVERT": (1, lambda value: (value if isinstance(value, np.bool_) else plain(value),)),
    "STORE_SUBSCR": (3, _stored),
}
