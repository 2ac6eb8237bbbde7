"""Attribute access to a record array from ordinary Python."""

from typing import Any

import numpy as np


class Fields:
    """`fields.name` is `records["name"][index]`. NumPy's own records would take `size` or `max` for a method."""

    def __init__(self, records: np.ndarray, index: int | slice) -> None:
        vars(self).update(_records=records, _index=index)

    def __getattr__(self, name: str) -> Any:
        return plain(self._column(name)[self._index])

    def __setattr__(self, name: str, value: Any) -> None:
        self._column(name)[self._index] = value

    def __repr__(self) -> str:
        return f"({', '.join(f'{name}={getattr(self, name)!r}' for name in self._records.dtype.names)})"

    def _column(self, name: str) -> np.ndarray:
        if name not in vars(self)["_records"].dtype.names:
            raise AttributeError(f"no field {name!r} is declared")
        return self._records[name]


def plain(value: Any) -> Any:
    """A number as Python's own, which widens and divides as compiled code does. A uint64 must wrap, so it stays."""
    return value.item() if isinstance(value, np.number | np.bool_) and not isinstance(value, np.uint64) else value
