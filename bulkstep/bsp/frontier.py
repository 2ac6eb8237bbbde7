"""The vertices that run in the next superstep: those that did not vote to halt, and those that a message woke."""

import numpy as np

_DENSE = 1 / 32  # of the slots: from there on, a pass over a mask is cheaper than a sort


class Frontier:
    def __init__(self, count: int) -> None:
        self._all = np.arange(count, dtype=np.uint32)
        self.slots = self._all  # sorted

    def wake(self, slots: np.ndarray) -> None:
        """In any order, with repeats. Few slots cost little, however many vertices there are."""
        if not len(slots) or len(self.slots) == len(self._all):
            return
        if len(slots) + len(self.slots) > _DENSE * len(self._all):
            mask = np.zeros(len(self._all), bool)
            mask[slots] = True
            self.wake_where(mask)
        else:
            slots = np.sort(np.concatenate([self.slots, slots], dtype=np.uint32, casting="unsafe"))
            self.slots = slots[np.concatenate([[True], slots[1:] != slots[:-1]])]

    def wake_where(self, mask: np.ndarray) -> None:
        if len(self.slots) < len(self._all):
            mask = mask.copy()
            mask[self.slots] = True
            self.slots = np.flatnonzero(mask).astype(np.uint32)

    def wake_all(self) -> None:
        self.slots = self._all
