"""Messages that are arrays of any length.

The elements stay in a log on the sender's rank, and the mail carries a small *span* that says where. Once the spans
are delivered, each rank fetches the arrays that they name. So a broadcast's array crosses to a rank once, however many
edges lead there, and its receivers share one read-only copy.
"""

import weakref
from typing import Any, NamedTuple

import numpy as np

from bulkstep.bsp.fields import read_only
from bulkstep.bsp.kinds import Kind, Span
from bulkstep.bsp.messages.letters import bytes_at, free
from bulkstep.comm.group import Comm
from bulkstep.graph.distinct import encode
from bulkstep.graph.indexing import group_starts
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import moved_to, reallocate

_COUNT, _CAPACITY, _ADDRESS, _FIRST = range(4)
_RANK_SHIFT = 40  # A span's start holds the sender's rank above this many bits.


class Arrays(NamedTuple):
    """These are some arrays, one after another."""

    lengths: np.ndarray
    elements: np.ndarray


class ArrayLog:
    def __init__(self, element: np.dtype, comm: Comm) -> None:
        self.comm = comm
        self.header = np.array([0, 0, 0, comm.rank << _RANK_SHIFT])
        self.like = np.empty(0, element)
        self.received = read_only(self.like)  # the elements that the inboxes' spans point into
        weakref.finalize(self, _release, self.header)

    def fetch(self, spans: np.ndarray) -> None:
        """Collective. Bring the arrays of the delivered spans here, point the spans at them, and empty the log."""
        comm = self.comm
        codes = spans["start"].copy()
        starts = encode([codes])
        lengths = np.zeros(len(starts), np.int64)
        lengths[codes] = spans["length"]
        cuts = starts.searchsorted(np.arange(comm.size + 1) << _RANK_SHIFT)
        asking = np.diff(cuts)
        asked = comm.exchange_counts(asking)
        own_starts = comm.exchange(starts, asking, asked) - self.header[_FIRST]
        own_lengths = comm.exchange(lengths, asking, asked)
        replies = _gathered(self._logged(), own_starts, own_lengths)
        sizes = np.diff(group_starts(own_lengths)[group_starts(asked)])
        places = group_starts(lengths)
        self.received = read_only(comm.exchange(replies, sizes, np.diff(places[cuts])))
        spans["start"] = places[codes]
        _release(self.header)

    def arrays_of(self, spans: np.ndarray) -> Arrays:
        """Return the arrays that some delivered spans stand for."""
        starts, lengths = spans["start"].copy(), spans["length"].copy()
        return Arrays(lengths, _gathered(self.received, starts, lengths))

    def receive(self, arrays: Arrays) -> np.ndarray:
        """Keep these arrays and return spans for them, which undoes `arrays_of`."""
        self.received = read_only(arrays.elements)
        spans = np.empty(len(arrays.lengths), Kind.of(Span).dtype)
        spans["start"] = group_starts(arrays.lengths)[:-1]
        spans["length"] = arrays.lengths
        return spans

    def _logged(self) -> np.ndarray:
        size = self.header[_COUNT] * self.like.itemsize
        return read_only(bytes_at(self.header[_ADDRESS], size).view(self.like.dtype) if size else self.like)


@inline
def add_array(log: tuple[np.ndarray, np.ndarray], message: Any) -> Span:
    header, like = log
    start = header[_COUNT]
    stop = start + max(len(message), 1)  # An empty array takes a place too, so that no two spans share a start.
    if stop > header[_CAPACITY]:
        address = reallocate(header[_ADDRESS], (1024 + 2 * stop) * like.itemsize)
        if address == 0:
            raise MemoryError("there is no room for more messages")
        header[_ADDRESS], header[_CAPACITY] = address, 1024 + 2 * stop
    elements = moved_to(like, header[_ADDRESS])
    for i in range(len(message)):
        elements[start + i] = message[i]
    header[_COUNT] = stop
    return Span(header[_FIRST] + start, len(message))


@inline
def array_of(span: Span, elements: np.ndarray) -> np.ndarray:
    return elements[span.start : span.start + span.length]


def _release(header: np.ndarray) -> None:
    free(int(header[_ADDRESS]))
    header[[_COUNT, _CAPACITY, _ADDRESS]] = 0


@kernel
def _gathered(elements: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    gathered = np.empty(lengths.sum(), elements.dtype)
    count = 0
    for i in range(len(starts)):
        for place in range(starts[i], starts[i] + lengths[i]):
            gathered[count] = elements[place]
            count += 1
    return gathered
