"""Checking that an aggregator has not changed between the reading of a running value and its assigning back.

In `a = totals.n; totals.n += 1; totals.n = a + 1`, the last assignment would undo the one before. So beside each
running value the machine code keeps whether its aggregator may have changed since, and what was read. Where nothing
comes between, as in `totals.n += 1`, the flag is a constant and the optimiser drops it all.
"""

from typing import NamedTuple

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir

from bulkstep.errors import ProgramError
from bulkstep.jit.codegen import Value
from bulkstep.jit.strict.checks import require
from bulkstep.jit.strict.inference import function_of
from bulkstep.jit.strict.mistakes import STALE_TOTAL
from bulkstep.jit.strict.origins import Origins, index_of
from bulkstep.jit.strict.totals import Running, Totals, is_guarded, plain


class _Reading(NamedTuple):
    is_view: Value  # It is an array that shares the aggregator's memory, and so is never stale.
    is_doubtful: Value  # Something that may change the aggregator has happened since.
    address: Value  # It is 0 unless a single element was read.
    bits: Value  # They are what that element held.


class Staleness:
    """It follows the running values through one function while that is lowered."""

    def __init__(self, origins: Origins) -> None:
        self.origins = origins
        self.lower = origins.lower
        self.types = origins.types
        self.running = {name: kind for name, kind in self.types.items() if isinstance(kind, Running)}
        self.cells: dict[str, _Reading] = {}  # They hold each variable's reading, on the stack.

    def check(self, statement: ir.Stmt) -> None:
        """Write the check that must come before this statement, if it may assign a running value to its aggregator."""
        if isinstance(statement, ir.SetItem | ir.StaticSetItem) and statement.target.name in self.running:
            self._require_fresh(statement.value)
        elif self._hands_over_totals(statement):
            for argument in self.origins.running_operands(statement.value):
                self._require_fresh(argument)

    def note(self, statement: ir.Stmt) -> None:
        """Record what this statement has just read from the aggregators, and which it may have changed."""
        if isinstance(statement, ir.SetItem | ir.StaticSetItem) and statement.target.name in self.running:
            self._doubt(self.running[statement.target.name], self._load(statement.target.name).is_view)
        elif self._hands_over_totals(statement):
            is_setter = getattr(function_of(self.types[statement.value.func.name]), "takes_running", False)
            self._doubt(self.running.get(statement.value.args[1].name) if is_setter else None, cgutils.true_bit)
        elif isinstance(statement, ir.Assign) and (name := statement.target.name) in self.running:
            reading = self._reading(statement.target, statement.value)
            if getattr(statement.value, "op", None) == "inplace_binop":
                self._doubt(self.running[name], reading.is_view)
            for part, cell in zip(reading, self._cells_of(name), strict=True):
                self.lower.builder.store(part, cell)

    def _reading(self, target: ir.Var, source: ir.Var | ir.Expr | ir.Arg) -> _Reading:
        builder, kind = self.lower.builder, self.running[target.name]
        operation = getattr(source, "op", None)
        is_array = isinstance(kind.value, types.Array)
        unread = _Reading(cgutils.bool_t(is_array), cgutils.false_bit, cgutils.intp_t(0), self._bits_type(kind)(0))
        if not (operands := self.origins.running_operands(source)):
            if is_array or operation != "getattr" or not isinstance(owner := self.types[source.value.name], Totals):
                return unread
            record = builder.ptrtoint(self.lower.loadvar(source.value.name), cgutils.intp_t)
            address = builder.add(record, cgutils.intp_t(owner.offset(kind.fold.name)))
            return unread._replace(address=address, bits=self._bits_at(address, kind))
        earlier = self._load(operands[0].name)
        if operation in ("getitem", "static_getitem") and not is_array:
            address = builder.select(earlier.is_view, self.origins.address_of(target), unread.address)
            return _Reading(cgutils.false_bit, earlier.is_doubtful, address, self._bits_at(address, kind))
        if operation in ("getitem", "static_getitem"):
            shares_memory = not isinstance(self.types[index_of(source).name], types.Array)
        else:
            shares_memory = operation in (None, "cast") or (operation == "inplace_binop" and operands[0] == source.lhs)
        return earlier if shares_memory else earlier._replace(is_view=cgutils.false_bit)

    def _hands_over_totals(self, statement: ir.Stmt) -> bool:
        """Tell whether it calls a field's setter, or a helper, with something that can change an aggregator."""
        if not isinstance(statement, ir.Assign) or getattr(statement.value, "op", None) != "call":
            return False
        is_fold = statement.target.name in self.running or function_of(self.types[statement.value.func.name]) is len
        return not is_fold and any(is_guarded(self.types[each.name]) for each in statement.value.list_vars())

    def _doubt(self, changed: Running | None, has_changed: Value) -> None:
        """Cast doubt on what has been read from one aggregator or, with None, from any."""
        builder = self.lower.builder
        for name, kind in self.running.items():
            if changed is None or kind.fold == changed.fold:
                reading = self._load(name)
                is_affected = builder.and_(has_changed, builder.not_(reading.is_view))
                builder.store(builder.or_(reading.is_doubtful, is_affected), self._cells_of(name).is_doubtful)

    def _require_fresh(self, value: ir.Var) -> None:
        builder, kind, reading = self.lower.builder, self.running[value.name], self._load(value.name)
        is_same = builder.icmp_unsigned("==", reading.bits, self._bits_at(reading.address, kind))
        is_unchanged = builder.and_(cgutils.is_not_null(builder, reading.address), is_same)
        holds = builder.or_(builder.not_(reading.is_doubtful), is_unchanged)
        require(self.lower.context, builder, holds, ProgramError, STALE_TOTAL.format(kind.fold.name))

    def _bits_at(self, address: Value, kind: Running) -> Value:
        """Read an element of the aggregator. For the address 0, any memory will do."""
        builder, bits = self.lower.builder, self._bits_type(kind)
        pointer = builder.inttoptr(address, bits.as_pointer())
        spare = cgutils.alloca_once(builder, bits)
        return builder.load(builder.select(cgutils.is_null(builder, address), spare, pointer), align=1)

    def _bits_type(self, kind: Running) -> llvm.IntType:
        """Return an integer as wide as an element of the aggregator, which a helper may know only by its argument."""
        name, context = kind.fold.name, self.lower.context
        fields = [each.typeof(name) for each in self.types.values() if isinstance(each, Totals) and name in each.fields]
        given = [plain(each) for each in self.lower.fndesc.argtypes if getattr(each, "fold", None) == kind.fold]
        field = next(iter(fields + given), types.uint8)
        element = field.dtype if isinstance(field, types.Array) else field
        return llvm.IntType(8 * context.get_abi_sizeof(context.get_data_type(element)))

    def _load(self, name: str) -> _Reading:
        return _Reading(*map(self.lower.builder.load, self._cells_of(name)))

    def _cells_of(self, name: str) -> _Reading:
        if name not in self.cells:
            parts = (cgutils.bool_t, cgutils.bool_t, cgutils.intp_t, self._bits_type(self.running[name]))
            self.cells[name] = _Reading(*(cgutils.alloca_once(self.lower.builder, part) for part in parts))
        return self.cells[name]
