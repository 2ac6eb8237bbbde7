"""Checking that what is folded into a vector aggregator goes back to the elements that it was read from.

`totals.v[i] = totals.v[j] + 1` has the types of a fold, but its answer would depend on the partition unless i is j. So
beside each running value the machine code keeps its *origin*, and compares that with the elements that are assigned.
Where both have the same index, as in `totals.v[i] += 1`, the optimiser drops the check.
"""

from functools import reduce
from typing import NamedTuple

from numba import types
from numba.core import cgutils, ir
from numba.core.lowering import Lower
from numba.cpython import slicing

from bulkstep.errors import ProgramError
from bulkstep.jit.codegen import Value
from bulkstep.jit.strict.checks import refusal, require
from bulkstep.jit.strict.mistakes import OTHER_ELEMENTS
from bulkstep.jit.strict.totals import Running, Totals, plain

_ZERO, _ONE, _MINUS_ONE = map(cgutils.intp_t, (0, 1, -1))


class _Elements(NamedTuple):
    """These are evenly spaced elements of an aggregator. Where an array picks them, `step` says which, by number."""

    address: Value
    step: Value  # It is in bytes, and 0 for a single element.
    length: Value  # It is -1 where an array picks them.


_UNKNOWN = _Elements(_ZERO, _ZERO, _ONE)


class Origins:
    """It follows the running values through one function while that is lowered."""

    def __init__(self, lower: Lower) -> None:
        self.lower = lower
        self.types = lower.fndesc.typemap
        self.is_needed = any(_is_running_vector(kind) for kind in self.types.values())
        self.cells: dict[str, list[Value]] = {}  # They hold each variable's origin, on the stack.
        self.pickers: list[str] = []  # These variables are arrays that have been used as an index.

    def check(self, statement: ir.Stmt) -> None:
        """Write the check that must come before this statement, if it assigns to a vector aggregator."""
        if isinstance(statement, ir.SetItem | ir.StaticSetItem) and self._is_running(statement.target):
            self._require(statement.value, self._picked(statement.target, index_of(statement)))
        elif isinstance(call := getattr(statement, "value", None), ir.Expr) and self._sets_vector(call):
            totals, value = call.args
            owner, name = self.types[totals.name], self.types[value.name].fold.name
            context, builder = self.lower.context, self.lower.builder
            vector = context.get_getattr(owner, name)(context, builder, owner, self.lower.loadvar(totals.name), name)
            self._require(value, self._whole(owner.typeof(name), vector))

    def note(self, statement: ir.Stmt) -> None:
        """Record the origin of a running value that this statement has just assigned to a variable."""
        if isinstance(statement, ir.Assign) and self._is_running(statement.target):
            origin = self._origin(statement.target, statement.value)
            for part, cell in zip(origin, self._cells_of(statement.target), strict=True):
                self.lower.builder.store(part, cell)

    def running_operands(self, source: ir.Var | ir.Expr | ir.Arg) -> list[ir.Var]:
        operands = source.list_vars() if isinstance(source, ir.Expr) else [source] if isinstance(source, ir.Var) else []
        return [operand for operand in operands if self._is_running(operand)]

    def address_of(self, variable: ir.Var) -> Value:
        """Return the address of the first element that a running value was read from."""
        return self._load(variable).address

    def _origin(self, target: ir.Var, source: ir.Var | ir.Expr | ir.Arg) -> _Elements:
        kind = self.types[target.name]
        running = self.running_operands(source)
        if running and getattr(source, "op", None) in ("getitem", "static_getitem"):
            return self._picked(source.value, index_of(source))
        if running:
            return self._load(running[0])
        return self._whole(plain(kind), self.lower.loadvar(target.name)) if _is_running_vector(kind) else _UNKNOWN

    def _whole(self, kind: types.Array, value: Value) -> _Elements:
        context, builder = self.lower.context, self.lower.builder
        array = context.make_array(kind)(context, builder, value)
        step, length = (builder.extract_value(part, 0) for part in (array.strides, array.shape))
        return self._spaced(builder.ptrtoint(array.data, cgutils.intp_t), step, length)

    def _picked(self, vector: ir.Var, index: ir.Var) -> _Elements:
        """Return the elements that `vector[index]` stands for."""
        context, builder, kind = self.lower.context, self.lower.builder, self.types[index.name]
        address, step, length = whole = self._load(vector)
        if isinstance(kind, types.Integer):
            position = slicing.fix_index(builder, self.lower._cast_var(index, types.intp), length)
            return _Elements(builder.add(address, builder.mul(position, step)), _ZERO, _ONE)
        if isinstance(kind, types.SliceType):
            cut = context.make_helper(builder, kind, self.lower.loadvar(index.name))
            slicing.guard_invalid_slice(context, builder, kind, cut)
            slicing.fix_slice(builder, cut, length)
            first = builder.add(address, builder.mul(cut.start, step))
            return self._spaced(first, builder.mul(cut.step, step), slicing.get_slice_length(builder, cut))
        if isinstance(kind, types.Array):
            self.pickers.append(index.name)
            return _Elements(address, cgutils.intp_t(self.pickers.index(index.name)), _MINUS_ONE)
        if isinstance(kind, types.EllipsisType):
            return whole
        raise refusal(f"the index of an aggregator is an integer, a slice or an array, not {kind}", self.lower.loc)

    def _spaced(self, address: Value, step: Value, length: Value) -> _Elements:
        builder = self.lower.builder
        return _Elements(address, builder.select(builder.icmp_signed("==", length, _ONE), _ZERO, step), length)

    def _sets_vector(self, call: ir.Expr) -> bool:
        """Tell whether it is the call that `totals.name = value` has become, for a vector."""
        callee = self.types[call.func.name] if call.op == "call" else None
        if not isinstance(callee, types.Function) or not getattr(callee.typing_key, "takes_running", False):
            return False
        owner, value = (self.types[argument.name] for argument in call.args)
        return isinstance(owner, Totals) and isinstance(owner.typeof(value.fold.name), types.Array)

    def _require(self, value: ir.Var, assigned: _Elements) -> None:
        builder = self.lower.builder
        same = (builder.icmp_signed("==", *pair) for pair in zip(self._load(value), assigned, strict=True))
        failure = OTHER_ELEMENTS.format(self.types[value.name].fold.name)
        require(self.lower.context, builder, reduce(builder.and_, same), ProgramError, failure)

    def _is_running(self, variable: ir.Var) -> bool:
        return isinstance(self.types[variable.name], Running)

    def _load(self, variable: ir.Var) -> _Elements:
        return _Elements(*map(self.lower.builder.load, self._cells_of(variable)))

    def _cells_of(self, variable: ir.Var) -> list[Value]:
        if (name := variable.name) not in self.cells:
            self.cells[name] = [cgutils.alloca_once(self.lower.builder, cgutils.intp_t) for _ in _Elements._fields]
        return self.cells[name]


def index_of(access: ir.Expr | ir.Stmt) -> ir.Var:
    """numba keeps a constant index as its value, with its variable beside it."""
    return access.index if isinstance(access.index, ir.Var) else access.index_var


def _is_running_vector(kind: types.Type) -> bool:
    return isinstance(kind, Running) and isinstance(kind.value, types.Array)
