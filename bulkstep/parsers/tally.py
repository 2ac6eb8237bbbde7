"""Counting values that come in batches."""

import numpy as np


class Tally:
    def __init__(self) -> None:
        self._values = np.empty(0, np.uint64)
        self._counts = np.empty(0, np.int64)
        self._waiting: list[np.ndarray] = []
        self._num_waiting = 0

    def add(self, values: np.ndarray) -> None:
        self._waiting.append(values.astype(np.uint64))
        self._num_waiting += len(values)
        if self._num_waiting > 2 * len(self._values):  # merging at every batch would take quadratic time
            self.totals()

    def totals(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values, ascending, and how often each came."""
        values, counts = np.unique(np.concatenate([self._values, *self._waiting]), return_counts=True)
        counts[np.searchsorted(values, self._values)] += self._counts - 1
        self._values = values
        self._counts = counts
        self._waiting = []
        self._num_waiting = 0
        return values, counts
