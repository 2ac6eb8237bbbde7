"""The columns of a rank's edges as they are read, while nobody knows how many more there will be."""

import numpy as np

from bulkstep.memory.budget import Budget
from bulkstep.memory.pages import is_in_scratch

LEAST_FILE_BYTES = 32 << 20
_ALIGNMENT = 64


class Spool:
    """A list of arrays. They stay in memory until this rank's share is half full, and then all go to scratch files.

    The other half is for their rows. The disk may be full on one rank alone, so the caller must agree on errors.
    """

    def __init__(self, budget: Budget) -> None:
        self.arrays: list[np.ndarray] = []
        self.spills = False
        self._budget = budget
        self._bytes = 0
        self._free = np.empty(0, np.uint8)  # the rest of the newest file

    def add(self, array: np.ndarray) -> int:
        """Returns the array's place in `arrays`."""
        self._bytes += array.nbytes
        self.arrays.append(self._kept(array))
        return len(self.arrays) - 1

    def replace(self, place: int, array: np.ndarray) -> None:
        self.arrays[place] = self._kept(array)

    def leave_room_for(self, size: float) -> None:
        """Spill, if the share cannot also hold `size` more bytes."""
        if not self.spills and self._budget.held() + self._bytes + size > self._budget.share:
            self.spill()

    def spill(self) -> None:
        self.spills = True
        for place in range(len(self.arrays)):
            self.replace(place, self.arrays[place])

    def _kept(self, array: np.ndarray) -> np.ndarray:
        if not self.spills or not len(array) or is_in_scratch(array):
            return array
        if array.nbytes > len(self._free):  # The files grow, so that there are few, but little of the last is wasted.
            size = max(array.nbytes, self._bytes // 8, min(self._bytes, LEAST_FILE_BYTES))
            self._free = self._budget.scratch_array(size, np.uint8)
        kept = self._free[: array.nbytes].view(array.dtype)
        self._free = self._free[array.nbytes + -array.nbytes % _ALIGNMENT :]
        self._budget.write(kept, array)
        return kept
