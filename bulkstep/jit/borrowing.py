"""Counting no references to a function's arguments, or to the items of those that are tuples: the caller holds them.

numba counts one for every array in a tuple, each time that the tuple or a part of it is named. With the dozens of
arrays in a `vertex`, that is most of what it writes, and most of what LLVM then has to delete.
"""

from collections import Counter

from numba import types
from numba.core import ir
from numba.core.lowering import Lower

from bulkstep.jit.codegen import Value

Place = tuple[int, ...]  # the position of an argument, and then of an item in each tuple that is opened


class BorrowingLower(Lower):
    """A variable that only ever names a part of an argument gets no storage. Each use reads the argument."""

    def init(self) -> None:
        super().init()
        self.borrowed: dict[str, Place] = {}
        if self.func_ir.func_id.is_generator:  # It outlives its call.
            return
        assignments = [each for _, block in sorted(self.blocks.items()) for each in block.find_insts(ir.Assign)]
        counts = Counter(each.target.name for each in assignments)
        for each in assignments:
            name, place = each.target.name, self._place_of(each.value)
            if place and counts[name] == 1 and self._type_at(place) == self.typeof(name):
                self.borrowed[name] = place

    def _place_of(self, value: object) -> Place | None:
        if isinstance(value, ir.Arg):
            return (value.index,)
        if isinstance(value, ir.Var):
            return self.borrowed.get(value.name)
        if not isinstance(value, ir.Expr) or value.op not in ("getattr", "static_getitem", "exhaust_iter"):
            return None
        place, kind = self.borrowed.get(value.value.name), self.typeof(value.value.name)
        if not place or not isinstance(kind, types.BaseTuple):
            return None
        if value.op == "exhaust_iter":  # The tuple is about to be unpacked.
            return place
        keys, key = (
            (getattr(kind, "fields", ()), value.attr) if value.op == "getattr" else (range(len(kind)), value.index)
        )
        return (*place, keys.index(key)) if key in keys else None

    def _type_at(self, place: Place) -> types.Type:
        kind = self.fndesc.argtypes
        for position in place:
            kind = kind[position]
        return kind

    def lower_inst(self, inst: ir.Inst) -> None:
        name = inst.target.name if isinstance(inst, ir.Assign) else inst.value if isinstance(inst, ir.Del) else None
        if name not in self.borrowed:
            super().lower_inst(inst)

    def _alloca_var(self, name: str, kind: types.Type) -> None:
        if name not in self.borrowed:
            super()._alloca_var(name, kind)

    def loadvar(self, name: str) -> Value:
        if name not in self.borrowed:
            return super().loadvar(name)
        argument, *items = self.borrowed[name]
        return self.builder.extract_value(self.fnargs[argument], items) if items else self.fnargs[argument]
