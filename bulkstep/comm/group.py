"""The ranks of one job, and the ways in which they talk.

A method that names no peer is collective, except `share_of` and `wait`: all ranks call it, in the same order. Bulk data
travels as NumPy or Arrow buffers in rounds of up to `round_bytes` a peer, which keeps every count inside MPI's 32 bits.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from time import perf_counter, sleep
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa

from bulkstep import errors
from bulkstep.comm.packing import pack, unpack

if TYPE_CHECKING:
    from mpi4py import MPI

Item = TypeVar("Item")
Buffer: TypeAlias = bytes | bytearray | memoryview | np.ndarray | pa.Buffer
ForRank = tuple[int, np.ndarray]  # an array that goes to a rank, or comes from it

_PATIENCE_SECONDS = 0.05

_abandoned_buffers: list[np.ndarray] = []


class Comm:
    """This is one rank's view of its job: its number, the number of ranks, and the exchanges between them."""

    def __init__(
        self, mpi: "MPI.Intracomm | None" = None, watch: Callable[[float], None] = lambda seconds: None
    ) -> None:
        """`mpi` is an mpi4py communicator that nothing else uses, or None for one rank without MPI.

        `watch` is called again and again during a long wait, with the seconds that it has lasted.
        """
        self.mpi: Any = mpi  # Every use of it stands behind a test of `size`, which mypy cannot follow.
        self._watch = watch
        self.rank: int = mpi.rank if mpi is not None else 0
        self.size: int = mpi.size if mpi is not None else 1
        self.round_bytes = int(os.environ.get("BULKSTEP_ROUND_BYTES", 16 << 20))
        self.bytes_sent = 0
        self.seconds_waiting = 0.0
        self.rounds = 0  # It counts the times that this rank has waited for others.
        # A failure in the middle of another's collective work, such as reading, waits here for the next `raise_first`.
        self.deferred_error: errors.BulkstepError | None = None

    def share_of(self, count: int) -> range:
        """Return this rank's share of the numbers below `count`."""
        return range(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def barrier(self) -> None:
        if self.size > 1:
            self.wait([self.mpi.Ibarrier()])

    def stack(self, array: np.ndarray) -> np.ndarray:
        """Gather every rank's small array, all of one shape, along a new first axis in rank order."""
        if self.size == 1:
            return array[np.newaxis].copy()
        stacked = np.empty((self.size, *array.shape), array.dtype)
        self.wait([self.mpi.Iallgather(_bytes_of(np.ascontiguousarray(array)), _bytes_of(stacked))])
        return stacked

    def stack_into(self, data: np.ndarray, stacked: np.ndarray) -> None:
        """Do as `stack` does, between contiguous arrays of plain numbers that the caller keeps, which costs less."""
        if self.size == 1:
            stacked[0] = data
        else:
            self.wait([self.mpi.Iallgather(data, stacked)])

    def all_to_all(self, outgoing: np.ndarray, incoming: np.ndarray) -> None:
        """Give row r of a small array to rank r, and fill row r of one like it from rank r."""
        if self.size == 1:
            incoming[:] = outgoing
        else:
            self.wait([self.mpi.Ialltoall(outgoing, incoming)])

    def sums(self, counts: Sequence[int] | np.ndarray) -> np.ndarray:
        """Add up each of some integers over the ranks."""
        own = np.array(counts, np.int64)
        totals = own.copy()
        if self.size > 1:
            try:
                self.wait([self.mpi.Iallreduce(own, totals)])
            except BaseException:
                # MPI may yet use the buffers, and mpi4py ties them to every request but a reduction's.
                _abandoned_buffers.extend((own, totals))
                raise
        return totals

    def sum(self, count: int) -> int:
        return int(self.sums([count])[0])

    def any(self, flag: bool) -> bool:
        return self.sum(bool(flag)) > 0

    def allgather(self, value: object) -> list[Any]:
        """Give every rank the msgpack values of all, in rank order."""
        return [unpack(packed) for packed in self.exchange_bytes([pack(value)] * self.size)]

    def broadcast(self, value: Any) -> Any:
        """Give every rank the msgpack value of rank 0."""
        return unpack(self.exchange_bytes([pack(value) if self.rank == 0 else b""] * self.size)[0])

    def on_first(self, function: Callable[..., Item], *arguments: object) -> Item:
        """Call a function on rank 0 alone. Every rank gets its msgpack result, or its expected error."""
        with self.agreed():
            result = function(*arguments) if self.rank == 0 else None
        return self.broadcast(result)

    def in_lockstep(self, items: Iterable[Item], filler: Item) -> Iterator[Item]:
        """Yield this rank's items, and then `filler` while any rank has more, so that a loop can hold a collective."""
        items = iter(items)
        while self.any((item := next(items, filler)) is not filler):
            yield item

    def exchange_counts(self, counts: np.ndarray) -> np.ndarray:
        """Give `counts[r]` to rank r, and return what each rank gave to this one."""
        counts = np.ascontiguousarray(counts, np.int64)
        received = np.empty_like(counts)
        self.all_to_all(counts, received)
        return received

    def exchange(self, rows: np.ndarray, counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Send the first `counts[0]` rows to rank 0, the next to rank 1, and so on.

        Returns the rows received, in rank order. `expected` is `exchange_counts(counts)`, which several columns and
        a reply can share.
        """
        if self.size == 1:
            return rows
        if rows.dtype == object:  # of msgpack values
            pieces = self.exchange_bytes([pack(piece.tolist()) for piece in np.split(rows, counts.cumsum()[:-1])])
            return np.fromiter(chain.from_iterable(map(unpack, pieces)), object, expected.sum())
        received = np.empty((expected.sum(), *rows.shape[1:]), rows.dtype)
        self.transfer(by_rank(np.ascontiguousarray(rows), counts), by_rank(received, expected))
        return received

    def exchange_bytes(self, messages: Sequence[Buffer]) -> list[np.ndarray]:
        """Give the buffer `messages[r]` to rank r, and return what each rank gave to this one."""
        outgoing = [np.frombuffer(message, np.uint8) for message in messages]
        incoming = [np.empty(size, np.uint8) for size in self.exchange_counts(np.array([len(m) for m in outgoing]))]
        self.transfer(enumerate(outgoing), enumerate(incoming))
        return incoming

    def exchange_tables(self, tables: Sequence[pa.Table]) -> list[pa.Table]:
        """Give `tables[r]` to rank r, and return what each rank gave to this one."""
        messages = [b"" if rank == self.rank else serialized(table) for rank, table in enumerate(tables)]
        return [
            tables[rank] if rank == self.rank else pa.ipc.open_stream(pa.py_buffer(message)).read_all()
            for rank, message in enumerate(self.exchange_bytes(messages))
        ]

    def send(self, rank: int, message: Buffer) -> None:
        """Hand a buffer to one other rank, which calls `receive`."""
        data = np.frombuffer(message, np.uint8)
        self.transfer([(rank, np.array([len(data)], np.int64))], [])
        self.transfer([(rank, data)], [])

    def receive(self, rank: int) -> np.ndarray:
        """Return the bytes that another rank hands to `send`."""
        size = np.empty(1, np.int64)
        self.transfer([], [(rank, size)])
        data = np.empty(size[0], np.uint8)
        self.transfer([], [(rank, data)])
        return data

    def transfer(self, outgoing: Iterable[ForRank], incoming: Iterable[ForRank]) -> None:
        """Send and fill contiguous arrays. Both ends know each length, so they agree on the rounds.

        Several arrays between two ranks are matched in order.
        """
        sends = [(rank, _bytes_of(array)) for rank, array in outgoing if array.size]
        receives = [(rank, _bytes_of(array)) for rank, array in incoming if array.size]
        for start in range(0, max([len(data) for _, data in sends + receives], default=0), self.round_bytes):
            piece = slice(start, start + self.round_bytes)
            own = (data[piece] for rank, data in sends if rank == self.rank)
            requests = []
            for rank, data in receives:
                if rank == self.rank:
                    data[piece] = next(own)
                else:
                    requests += self.start_receiving(rank, data[piece])
            for rank, data in sends:
                if rank != self.rank:
                    requests += self.start_sending(rank, data[piece])
            self.wait(requests)

    def start_sending(self, rank: int, array: np.ndarray) -> "list[MPI.Request]":
        """Start to send a contiguous array of under 2 GiB. It must not change until `wait` ends the requests."""
        self.bytes_sent += array.nbytes
        return [self.mpi.Isend(_bytes_of(array), rank)] if array.size else []

    def start_receiving(self, rank: int, array: np.ndarray) -> "list[MPI.Request]":
        """Start to receive what another rank passes to `start_sending`."""
        return [self.mpi.Irecv(_bytes_of(array), rank)] if array.size else []

    @contextmanager
    def agreed(self) -> Iterator[None]:
        """Run code that holds no collective and may fail on some ranks. If it does, it fails on all."""
        try:
            yield
        except errors.BulkstepError as error:
            self.raise_first(error)
        else:
            self.raise_first(None)

    def raise_first(self, error: errors.BulkstepError | None) -> None:
        """Raise the lowest failing rank's error on every rank, if any rank has one."""
        error = error or self.deferred_error
        self.deferred_error = None
        if not self.any(error is not None):
            return
        reports = self.allgather(error and (type(error).__name__, str(error)))
        first = next(rank for rank, report in enumerate(reports) if report)
        if error is None or first != self.rank:
            kind, message = reports[first]
            error = getattr(errors, kind, errors.BulkstepError)(message)
        error.agreed = True
        raise error

    def wait(self, requests: "list[MPI.Request]") -> None:
        """Wait for requests to end.

        MPI's own wait spins, which starves the awaited rank on a crowded host and holds back signal handlers.
        """
        if not requests:
            return
        self.rounds += 1
        started = perf_counter()
        for request in requests:  # A test of one makes progress on all, and takes half the time of `Testall`.
            while not request.Test():
                if perf_counter() - started < _PATIENCE_SECONDS:
                    os.sched_yield()
                else:
                    self._watch(perf_counter() - started)
                    sleep(1e-4)
        self.seconds_waiting += perf_counter() - started


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def by_rank(rows: np.ndarray, counts: np.ndarray, more_than: int = 0) -> list[ForRank]:
    """Cut rows that are grouped by rank into each rank's own. Only a rank with `more_than` so many is listed."""
    pieces = []
    start = 0
    for rank, count in enumerate(counts.tolist()):
        if count > more_than:
            pieces.append((rank, rows[start : start + count]))
        start += count
    return pieces


def serialized(table: pa.Table) -> pa.Buffer:
    """Return a table in Arrow's stream format."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()
