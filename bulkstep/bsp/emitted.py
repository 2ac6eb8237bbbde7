"""The rows that one rank's vertices have emitted, each vertex's in the order in which it emitted them."""

import numpy as np

from bulkstep.bsp.kinds import Kind


class Emitted:
    def __init__(self, kind: Kind) -> None:
        self._slots = [np.empty(0, np.uint32)]
        self._rows = [kind.empty(0)]

    def add(self, slots: np.ndarray, rows: np.ndarray) -> None:
        """Keep a copy of some rows, and of the slots that emitted them."""
        if len(slots):
            self._slots.append(slots.astype(np.uint32))
            self._rows.append(rows.astype(self._rows[0].dtype))

    def whole(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the slot that emitted each row, and the rows."""
        self._slots = [np.concatenate(self._slots)]
        self._rows = [np.concatenate(self._rows, dtype=self._rows[0].dtype)]
        return self._slots[0], self._rows[0]
