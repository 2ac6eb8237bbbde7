"""Messages that are addressed one by one, in a list that compiled code can grow in the middle of `compute`."""

import ctypes
import weakref
from typing import NamedTuple

import numpy as np

from bulkstep.bsp.kinds import Kind
from bulkstep.graph.partition import Direction, Partition
from bulkstep.jit import inline
from bulkstep.jit.intrinsics import moved_to, reallocate

_COUNT, _CAPACITY, _MESSAGE_BYTES, _TARGETS, _SENDERS, _MESSAGES = range(6)  # The last three are addresses.

free = ctypes.CDLL(None).free
free.argtypes = [ctypes.c_void_p]


class Letters(NamedTuple):
    targets: np.ndarray  # a vertex id. A broadcast knows only the target's slot s on its own rank, and writes -1 - s
    senders: np.ndarray  # vertex ids
    messages: np.ndarray


class LetterLog:
    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.header = np.array([0, 0, kind.size, 0, 0, 0])
        weakref.finalize(self, _release, self.header)

    def __len__(self) -> int:
        return int(self.header[_COUNT])

    def view(self) -> Letters:
        """Return the letters without a copy. They are valid until `clear`."""
        if not len(self):
            return Letters(np.empty(0, np.int64), np.empty(0, np.int64), self.kind.empty(0))
        messages = self._column(_MESSAGES, self.kind.size).view(self.kind.dtype).reshape(-1, *self.kind.shape)
        return Letters(self._column(_TARGETS, 8).view(np.int64), self._column(_SENDERS, 8).view(np.int64), messages)

    def clear(self) -> None:
        _release(self.header)

    def _column(self, column: int, item_bytes: int) -> np.ndarray:
        return bytes_at(self.header[column], len(self) * item_bytes)


def bytes_at(address: int, size: int) -> np.ndarray:
    return np.ctypeslib.as_array((ctypes.c_uint8 * int(size)).from_address(int(address)))


def addresses_of_targets(targets: np.ndarray, partition: Partition, direction: Direction) -> np.ndarray:
    by_slot = targets < 0
    addresses = np.empty(len(targets), np.int64)
    addresses[~by_slot] = partition.placement.addresses_of(targets[~by_slot])
    if by_slot.any():  # Only a broadcast makes these, so the layout has been built.
        addresses[by_slot] = partition.adjacency(direction).addresses[-1 - targets[by_slot]]
    return addresses


def _release(header: np.ndarray) -> None:
    for column in (_TARGETS, _SENDERS, _MESSAGES):
        free(int(header[column]))
    header[[_COUNT, _CAPACITY, _TARGETS, _SENDERS, _MESSAGES]] = 0


@inline
def add_letter(header: np.ndarray, like: np.ndarray, target: int, sender: int) -> tuple[np.ndarray, int]:
    """Return the array and the index at which to write its message. `like` is any array of messages."""
    count = header[_COUNT]
    if count == header[_CAPACITY]:
        capacity = 1024 + 2 * count
        for column in range(_TARGETS, _MESSAGES + 1):
            address = reallocate(header[column], capacity * (header[_MESSAGE_BYTES] if column == _MESSAGES else 8))
            if address == 0:
                raise MemoryError("there is no room for more messages")
            header[column] = address
        header[_CAPACITY] = capacity
    header[_COUNT] = count + 1
    moved_to(header, header[_TARGETS])[count] = target
    moved_to(header, header[_SENDERS])[count] = sender
    return moved_to(like, header[_MESSAGES]), count
