"""`step.totals` in ordinary Python. As in compiled code, `compute` can only fold values into it.

Reading an aggregator gives its identity, not the rank's running total, and assigning to it folds the value in. So
nothing that a program sees depends on the partition, even where its mistake cannot be told.
"""

from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from bulkstep.bsp.combiners import BitOr, Combiner, Max, Min, Sum
from bulkstep.bsp.fields import Fields, plain, store
from bulkstep.errors import ProgramError
from bulkstep.jit.strict.mistakes import OTHER_ELEMENTS
from bulkstep.jit.strict.totals import Fold

_COMPARISONS = (np.less, np.greater)

_Index = int | tuple[int, int | slice | np.ndarray]  # It is 0 for a whole aggregator, and (0, index) for some elements.


class Totals:
    def __init__(self, totals: np.ndarray, combiners: dict[str, Combiner], folds: tuple[Fold, ...]) -> None:
        """`totals` holds one record."""
        aggregators = {fold.name: _Aggregator(totals[fold.name], combiners[fold.name], fold) for fold in folds}
        vars(self).update(_aggregators=aggregators, _fields=Fields(totals, 0))

    def __getattr__(self, name: str) -> object:
        return self._aggregator(name).read(0)

    def __setattr__(self, name: str, value: object) -> None:
        self._aggregator(name).write(0, value)

    def __repr__(self) -> str:
        return repr(self._fields)

    def _aggregator(self, name: str) -> "_Aggregator":
        if name not in vars(self)["_aggregators"]:
            raise AttributeError(f"no field {name!r} is declared")
        return vars(self)["_aggregators"][name]


class _Aggregator:
    def __init__(self, column: np.ndarray, combiner: Combiner, fold: Fold) -> None:
        self.column = column
        self.combiner = combiner
        self.fold = fold
        self.identities = combiner.identities(1).astype(column.dtype)
        self.is_users = not isinstance(combiner, Sum | Min | Max | BitOr)  # Its function may do anything to a number.
        self.takes_plain_value = self.is_users  # `max(total, x)` returns x itself.

    def read(self, index: _Index) -> object:
        identity = plain(self.identities[index])
        return identity if self.is_users and np.ndim(identity) == 0 else _Running(self, index, identity)

    def write(self, index: _Index, value: object) -> None:
        if not (value.aggregator is self if isinstance(value, _Running) else self.takes_plain_value):
            self.refuse()
        if isinstance(value, _Running) and not self._are_same(value.index, index):
            raise ProgramError(OTHER_ELEMENTS.format(self.fold.name))
        value = value.value if isinstance(value, _Running) else plain(value)
        total = self.column[index]
        if np.ndim(total):
            pairs = zip(total, np.broadcast_to(value, total.shape), strict=True)
            folded = [self.combiner.function(plain(a), plain(b)) for a, b in pairs]
        else:
            folded = self.combiner.function(plain(total), value)
        store(self.column, index, folded, f"`{self.fold.name}`")
        self.takes_plain_value = self.is_users

    def refuse(self) -> NoReturn:
        raise ProgramError(self.fold.mistake)

    def _are_same(self, first: _Index, second: _Index) -> bool:
        """Tell whether two indices stand for the same elements."""
        if first is second:
            return True
        positions = np.arange(self.column.size).reshape(self.column.shape)
        return np.array_equal(positions[first].ravel(), positions[second].ravel())


class _Running(NDArrayOperatorsMixin):
    """It holds what an expression has folded into the identity. NumPy's mixin turns each operator into a ufunc."""

    def __init__(self, aggregator: _Aggregator, index: _Index, value: Any) -> None:
        self.aggregator = aggregator
        self.index = index
        self.value = value

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, out: tuple[object, ...] | None = None
    ) -> object:
        aggregator, fold = self.aggregator, self.aggregator.fold
        position, *others = [i for i, given in enumerate(inputs) if isinstance(given, _Running)] or [0, 0]
        values = [given.value if given is self else plain(given) for given in inputs]
        if ufunc in _COMPARISONS and not others and {"min", "max"}.intersection(fold.operations):
            aggregator.takes_plain_value = True
            return ufunc(*values)
        changes_other = out and out[0] is not self
        if method != "__call__" or others or changes_other or not (aggregator.is_users or fold.allows(ufunc, position)):
            aggregator.refuse()
        result = _Running(aggregator, self.index, plain(ufunc(*values)))
        if out and np.ndim(self.value):  # A vector changes in place, whether or not it is then assigned.
            aggregator.write(self.index, result)
            return self
        return result

    def __getitem__(self, index: int | slice | np.ndarray) -> object:
        return self.aggregator.read(self._place(index))

    def __setitem__(self, index: int | slice | np.ndarray, value: object) -> None:
        self.aggregator.write(self._place(index), value)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # NumPy asks after its protocols.
            raise AttributeError(name)
        self.aggregator.refuse()

    def __len__(self) -> int:
        return len(self.value)

    def __repr__(self) -> str:
        return f"step.totals.{self.aggregator.fold.name}"

    def _place(self, index: int | slice | np.ndarray) -> _Index:
        if isinstance(self.index, int):
            return 0, index
        return 0, np.arange(self.aggregator.column.shape[1])[self.index[1]][index]

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        self.aggregator.refuse()

    __array__ = __bool__ = __float__ = __index__ = __int__ = __iter__ = __round__ = _refuse
    shape = property(lambda self: np.shape(self.value))
    size = property(lambda self: np.size(self.value))
