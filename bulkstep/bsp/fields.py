"""The engine's arrays as ordinary Python sees them: fields by attribute, and numbers that act as compiled ones do."""

from typing import Any

import numpy as np

from bulkstep.bsp.mistakes import DOES_NOT_FIT, WRONG_LENGTH


class Fields:
    """`fields.name` is `records["name"][index]`. NumPy's own records would take `size` or `max` for a method."""

    def __init__(self, records: np.ndarray, index: int | slice) -> None:
        vars(self).update(_records=records, _index=index)

    def __getattr__(self, name: str) -> Any:
        value = self._column(name)[self._index]
        return value if isinstance(self._index, slice) or self._records.dtype[name].hasobject else widening(value)

    def __setattr__(self, name: str, value: Any) -> None:
        store(self._column(name), self._index, value, f"`{name}`")

    __getitem__, __setitem__ = __getattr__, __setattr__

    def __repr__(self) -> str:
        return f"({', '.join(f'{name}={getattr(self, name)!r}' for name in self._records.dtype.names)})"

    def _column(self, name: str) -> np.ndarray:
        if name not in vars(self)["_records"].dtype.names:
            raise AttributeError(f"no field {name!r} is declared")
        return self._records[name]


def store(array: np.ndarray, index: int | slice, value: Any, what: str) -> None:
    """Refuses what compiled code refuses, where NumPy would cut a number short, parse text or stretch a vector."""
    if array.dtype.hasobject:
        array[index] = value
        return
    given, is_integer = np.asarray(value), array.dtype.kind in "iu"
    if given.dtype.kind not in "biuf" and not isinstance(value, int):
        raise TypeError(f"{what} holds numbers, not {value!r}")
    if given.ndim == 1 == array[index].ndim and len(given) != len(array[index]):
        raise ValueError(WRONG_LENGTH.format(what, len(array[index])))
    if given.ndim > array[index].ndim:
        raise TypeError(f"{what} cannot hold an array of shape {given.shape}")
    if is_integer and given.dtype != array.dtype:
        with np.errstate(invalid="ignore"):
            if given.dtype.hasobject or not np.array_equal(given.astype(array.dtype), given):
                raise ValueError(DOES_NOT_FIT.format(what, array.dtype))
    array[index] = value


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def plain(value: Any) -> Any:
    """A number as Python's own, which widens and divides as compiled code does. A uint64 must wrap, so it stays."""
    return value.item() if isinstance(value, np.number | np.bool_) and not isinstance(value, np.uint64) else value


def widening(value: Any) -> Any:
    """As `plain`, and so too are the elements of an array of small integers, where NumPy's would wrap round."""
    is_narrow = isinstance(value, np.ndarray) and value.dtype.kind in "iub" and value.itemsize < 8
    return value.view(_Widening) if is_narrow else plain(value)


class _Widening(np.ndarray):
    def __getitem__(self, index: Any) -> Any:
        return plain(super().__getitem__(index))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return plain(np.asarray(array)[()]) if return_scalar else widening(np.asarray(array))

    def __repr__(self) -> str:
        return repr(np.asarray(self))
