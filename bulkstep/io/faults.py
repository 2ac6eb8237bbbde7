"""Bad rows: found a column at a time, and reported by the first of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from bulkstep.errors import InputError

Reason = str | Callable[[int], str]


class BadLineError(InputError):
    """A fault in a block of a file. Only the caller knows where the block lies."""

    def __init__(self, lines_before: int, reason: str) -> None:
        super().__init__(reason)
        self.lines_before = lines_before


class Faults:
    def __init__(self, rows: int) -> None:
        self.bad = np.zeros(rows, bool)
        self.first: tuple[int, str] | None = None
        self._excused: np.ndarray | None = None

    def add(self, bad: np.ndarray, reason: Reason) -> None:
        """Mark rows as bad. A reason may be a function of the row; a row keeps the first one given."""
        if self._excused is not None and bad.any():
            bad = bad & ~self._excused
        if bad.any():
            self.bad |= bad
            row = int(bad.argmax())
            if self.first is None or row < self.first[0]:
                self.first = row, reason if isinstance(reason, str) else reason(row)

    @contextmanager
    def excusing(self, rows: np.ndarray) -> Iterator[None]:
        """Find no fault with these rows for a while, because the cells being checked will not be used."""
        before = self._excused
        self._excused = rows if before is None else before | rows
        try:
            yield
        finally:
            self._excused = before

    def raise_first_row(self) -> None:
        if self.first:
            raise InputError(f"row {self.first[0] + 1}: {self.first[1]}")
