"""The engine's arrays as ordinary Python sees them: fields by attribute, and numbers that act as compiled ones do."""

from typing import Any

import numpy as np

from bulkstep.bsp.kinds import Kind
from bulkstep.errors import ProgramError
from bulkstep.jit.strict.mistakes import ASSIGN_ELEMENTS, DOES_NOT_FIT, WRONG_LENGTH

_NUMBERS = (np.number, np.bool_)


class Fields:
    """`fields.name` is `records["name"][index]`. NumPy's own records would take `size` or `max` for a method."""

    def __init__(self, records: np.ndarray, index: int | slice) -> None:
        members = self.__dict__
        members["_records"], members["_index"] = records, index

    def __getattr__(self, name: str) -> Any:
        column = self._column(name)
        return column[self._index] if column.dtype.hasobject else plain(column[self._index])

    def __setattr__(self, name: str, value: object) -> None:
        store(self._column(name), self._index, value, f"`{name}`")

    __getitem__, __setitem__ = __getattr__, __setattr__

    def __repr__(self) -> str:
        return f"({', '.join(f'{name}={getattr(self, name)!r}' for name in self._records.dtype.names)})"

    def _column(self, name: str) -> np.ndarray:
        if name not in vars(self)["_records"].dtype.names:
            raise AttributeError(f"no field {name!r} is declared")
        return self._records[name]


class StateFields(Fields):
    """After `old = state.v; state.v = old + 1`, `old` is what it was, as with any attribute in Python.

    So where an array has been read, an assignment gives the field new memory, which `settle` copies to the records.
    """

    def __init__(self, records: np.ndarray, index: int | slice) -> None:
        super().__init__(records, index)
        vars(self)["_arrays"] = {}  # those that have been read or assigned, by field

    def __getattr__(self, name: str) -> Any:
        if name in vars(self)["_arrays"]:
            return self._arrays[name]
        value = super().__getattr__(name)
        if isinstance(self._index, slice) or self._records.dtype[name].shape:
            self._arrays[name] = value
        return value

    def __setattr__(self, name: str, value: object) -> None:
        if name not in self._arrays:
            super().__setattr__(name, value)
        elif value is not self._arrays[name]:  # It is the same after `state.v += 1`.
            moved = np.empty_like(self._arrays[name])
            store(moved, slice(None), value, f"`{name}`")
            self._arrays[name] = moved

    __getitem__, __setitem__ = __getattr__, __setattr__

    def settle(self) -> None:
        """Copy each field that has new memory back to the records."""
        for name, array in self._arrays.items():
            if array.base is None:
                self._records[name][self._index] = array
        self._arrays.clear()


class EdgeFields(Fields):
    """This is `vertex.out_edges`, or one of its edges. Replacing an array would change what had been read from it."""

    def __setattr__(self, name: str, value: object) -> None:
        if np.ndim(own := getattr(self, name)) == 0:
            super().__setattr__(name, value)
        elif getattr(value, "__array_interface__", None) != own.__array_interface__:  # It is the same after `*=`.
            raise TypeError(ASSIGN_ELEMENTS.format(name))

    def __getitem__(self, index: int | slice | str) -> "EdgeFields | np.ndarray | float":
        chosen = self._records[self._index]
        if isinstance(index, str):
            return getattr(self, index)
        if isinstance(index, slice):
            return EdgeFields(chosen[index], slice(None))
        return EdgeFields(chosen, range(len(chosen))[index])

    def __len__(self) -> int:
        return len(self._records[self._index])


def store(array: np.ndarray, index: Any, value: object, what: str) -> None:
    """Assign to an array, but refuse what compiled code does. NumPy would cut a number short, or stretch a vector."""
    if array.dtype.hasobject:
        array[index] = value
        return
    given = np.asarray(value)
    if given.dtype.kind not in "biuf" and not all(isinstance(item, int) for item in given.flat):
        raise TypeError(f"{what} holds numbers, not {value!r}")
    if given.ndim == 1 == array[index].ndim and len(given) != len(array[index]):
        raise ValueError(WRONG_LENGTH.format(what, len(array[index])))
    if given.ndim > array[index].ndim:
        raise TypeError(f"{what} cannot hold an array of shape {given.shape}")
    if array.dtype.kind in "iu" and given.dtype != array.dtype:
        with np.errstate(invalid="ignore"):
            if given.dtype.hasobject or not np.array_equal(given.astype(array.dtype), given):
                raise ValueError(DOES_NOT_FIT.format(what, array.dtype))
    array[index] = value


def as_record(value: object, kind: Kind, what: str) -> np.ndarray:
    """Make an array of one record from a NamedTuple."""
    if not isinstance(value, tuple) or getattr(value, "_fields", None) != kind.record._fields:
        raise ProgramError(f"{what} must be a {kind.record.__name__}, not {type(value).__name__}")
    records = kind.empty(1)
    for name, field in zip(kind.record._fields, value, strict=True):
        if name in kind.vector_fields:
            _check_vector(field, kind.dtype[name].base, f"`{name}`")
        store(records[name], 0, field, f"`{name}`")
    return records


def _check_vector(value: Any, element: np.dtype, what: str) -> None:
    if np.ndim(value) != 1:
        raise ProgramError(f"{what} must be a vector of {element}, not {type(value).__name__}")
    if element.kind in "iub" and np.asarray(value).dtype.kind == "f" and len(value):
        raise ProgramError(f"{what} is a vector of {element}, which would cut these floats short")


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def plain(value: Any) -> Any:
    """Return a number as Python's own, which widens and divides as compiled code does. A uint64 stays, to wrap."""
    return value.item() if isinstance(value, _NUMBERS) and not isinstance(value, np.uint64) else value
