"""The ranks of one job, and the ways in which they talk.

A method that names no peer is collective, except `share_of` and `wait`: all ranks call it, in the same order. Bulk data
travels as NumPy or Arrow buffers in rounds of up to `round_bytes` a peer, which keeps every count inside MPI's 32 bits.

On one host, all ranks are peers and MPI's collectives serve. Across hosts a rank has only the peers that `Hosts` gives
it, and the same calls go by `tree` and `relaying`.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise
from time import perf_counter, sleep
from typing import TYPE_CHECKING, Any, SupportsInt, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from bulkstep import errors
from bulkstep.comm import relaying, tree
from bulkstep.comm.hosts import Hosts
from bulkstep.comm.packing import pack, unpack

if TYPE_CHECKING:
    from mpi4py import MPI

Item = TypeVar("Item")
Buffer: TypeAlias = bytes | bytearray | memoryview | np.ndarray | pa.Buffer
ForRank = tuple[int, np.ndarray]  # an array that goes to a rank, or comes from it

_PATIENCE_SECONDS = 0.05
_DATA, _PACKET = range(2)  # MPI's tags, for what comes from a known rank and from any. The tree has its own.


class Comm:
    """This is one rank's view of its job: its number, the number of ranks, and the exchanges between them."""

    def __init__(
        self, mpi: "MPI.Intracomm | None" = None, watch: Callable[[float], None] = lambda seconds: None
    ) -> None:
        """Collective. `mpi` is an mpi4py communicator that nothing else uses, or None for one rank without MPI.

        `watch` is called again and again during a long wait, with the seconds that it has lasted.
        """
        self.mpi: Any = mpi  # Every use of it stands behind a test of `size`, which mypy cannot follow.
        self._watch = watch
        self.rank: int = mpi.rank if mpi is not None else 0
        self.size: int = mpi.size if mpi is not None else 1
        self.round_bytes = int(os.environ.get("BULKSTEP_ROUND_BYTES", 16 << 20))
        self.bytes_sent = 0
        self.bytes_off_host = 0  # those of them that left this host
        self.seconds_waiting = 0.0
        self.rounds = 0  # It counts the times that this rank has waited for others.
        # A failure in the middle of another's collective work, such as reading, waits here for the next `raise_first`.
        self.deferred_error: errors.BulkstepError | None = None
        self.hosts = Hosts(self._host_digests(), self.rank)

    def share_of(self, count: int) -> range:
        """Return this rank's share of the numbers below `count`."""
        return range(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def barrier(self) -> None:
        self.sum(0)

    def stack(self, array: np.ndarray) -> np.ndarray:
        """Gather every rank's small array, all of one shape, along a new first axis in rank order."""
        stacked = np.empty((self.size, *array.shape), array.dtype)
        self.stack_into(_bytes_of(np.ascontiguousarray(array)), _bytes_of(stacked).reshape(self.size, -1))
        return stacked

    def stack_into(self, data: np.ndarray, stacked: np.ndarray) -> None:
        """Do as `stack` does, between contiguous arrays of plain numbers that the caller keeps, which costs less."""
        if self.size == 1:
            stacked[0] = data
        elif self.hosts.count > 1:
            np.concatenate(tree.gather(self, _bytes_of(data), np.full(self.size, data.nbytes)), out=_bytes_of(stacked))
        else:
            self.bytes_sent += stacked.nbytes - data.nbytes
            self.wait([self.mpi.Iallgather(data, stacked)])

    def reduce(self, operation: np.ufunc, values: ArrayLike) -> Any:
        """Combine every rank's number or small array, item by item. The same ranks and hosts give the same bytes."""
        own = np.asarray(operation.reduce(np.asarray(values)[np.newaxis]))  # A sum of narrow integers is wider.
        if self.hosts.count > 1:
            return tree.reduce(self, own, operation.reduce)
        return operation.reduce(self.stack(own))

    def sums(self, counts: Sequence[int] | np.ndarray) -> np.ndarray:
        """Add up each of some integers over the ranks."""
        return self.reduce(np.add, np.array(counts, np.int64))

    def sum(self, count: SupportsInt) -> int:
        return int(self.sums([int(count)])[0])

    def any(self, flag: bool) -> bool:
        return self.sum(bool(flag)) > 0

    def allgather(self, value: object) -> list[Any]:
        """Give every rank the msgpack values of all, in rank order."""
        return [unpack(packed) for packed in self.allgather_bytes(pack(value))]

    def broadcast(self, value: Any) -> Any:
        """Give every rank the msgpack value of rank 0."""
        return unpack(self.allgather_bytes(pack(value) if self.rank == 0 else b"")[0])

    def allgather_bytes(self, message: Buffer) -> list[np.ndarray]:
        """Give every rank the buffers of all, in rank order."""
        if self.hosts.count == 1:
            return self.exchange_bytes([message] * self.size)
        data = np.frombuffer(message, np.uint8)
        return tree.gather(self, data, self.stack(np.array(len(data))))

    def allgather_tables(self, table: pa.Table) -> list[pa.Table]:
        """Give every rank the tables of all, in rank order."""
        return (
            [table]
            if self.size == 1
            else list(map(deserialized, map(np.copy, self.allgather_bytes(serialized(table)))))
        )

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

    def swap_packets(
        self, outgoing: np.ndarray, incoming: np.ndarray, sizes: np.ndarray | None, inside_host: bool = False
    ) -> None:
        """Give row r of a small array to rank r, and fill row r of one like it from rank r. Only peers can be reached.

        Across hosts, `sizes` says how many bytes of each row matter. The others do not travel, and arrive as zeros.
        `inside_host` says that no rank has anything for another host, so that the hosts need not wait for each other.
        """
        if self.size == 1:
            incoming[:] = outgoing
        elif self.hosts.count > 1:
            assert sizes is not None
            relaying.swap_packets(self, outgoing.view(np.uint8), sizes, incoming.view(np.uint8), inside_host)
        else:
            self.bytes_sent += outgoing.nbytes - outgoing.nbytes // self.size
            self.wait([self.mpi.Ialltoall(outgoing, incoming)])

    def exchange_counts(self, counts: np.ndarray) -> np.ndarray:
        """Give `counts[r]` to rank r, and return what each rank gave to this one."""
        counts = np.ascontiguousarray(counts, np.int64)
        return relaying.exchange_counts(self, counts) if self.hosts.has_relays else self.swap_counts(counts)

    def swap_counts(self, counts: np.ndarray, inside_host: bool = False) -> np.ndarray:
        """Do as `exchange_counts` does, where only peers get more than 0, and so nothing need be relayed."""
        received = np.empty_like(counts)
        sizes = np.where(counts != 0, counts.itemsize, 0)
        self.swap_packets(counts[:, np.newaxis], received[:, np.newaxis], sizes, inside_host)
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
        self.exchange_into(cut_by_rank(np.ascontiguousarray(rows), counts), cut_by_rank(received, expected))
        return received

    def exchange_into(self, outgoing: Iterable[ForRank], incoming: Iterable[ForRank]) -> None:
        """Send and fill contiguous arrays, at most one for each rank. Both ends know each length."""
        if self.hosts.has_relays:
            relaying.exchange(self, dict(_nonempty_bytes(outgoing)), dict(_nonempty_bytes(incoming)))
        else:
            self.transfer(outgoing, incoming)

    def exchange_bytes(self, messages: Sequence[Buffer]) -> list[np.ndarray]:
        """Give the buffer `messages[r]` to rank r, and return what each rank gave to this one."""
        outgoing = [np.frombuffer(message, np.uint8) for message in messages]
        incoming = [np.empty(size, np.uint8) for size in self.exchange_counts(np.array([len(m) for m in outgoing]))]
        self.exchange_into(enumerate(outgoing), enumerate(incoming))
        return incoming

    def exchange_tables(self, tables: Sequence[pa.Table | None]) -> list[pa.Table]:
        """Give `tables[r]` to rank r, and return those that came here, in rank order. None is not sent at all."""
        own = tables[self.rank]
        messages = [
            b"" if table is None or rank == self.rank else serialized(table) for rank, table in enumerate(tables)
        ]
        arrived = [deserialized(message) if len(message) else None for message in self.exchange_bytes(messages)]
        arrived[self.rank] = own
        return [table for table in arrived if table is not None]

    def exchange_rows(self, rows: pa.Table, counts: np.ndarray) -> pa.Table:
        """Do as `exchange` does, for tables that have one schema."""
        stops = np.cumsum(counts).tolist()
        pieces = [rows[stop - count : stop] if count else None for stop, count in zip(stops, counts, strict=True)]
        return pa.concat_tables(self.exchange_tables(pieces) or [rows[:0]])

    def carry(self, sender: int, receiver: int, message: Buffer = b"") -> np.ndarray:
        """Bring the sender's buffer to the receiver, and return it there. Only the ranks on its way wait."""
        way = list(dict.fromkeys([sender, int(self.hosts.relay(self.hosts.of_rank[sender], receiver)), receiver]))
        data = np.frombuffer(message, np.uint8)
        size = np.array([len(data)], np.int64)
        for before, after in pairwise(way):
            if self.rank == before:
                self.transfer([(after, size)], [])
                self.transfer([(after, data)], [])
            elif self.rank == after:
                self.transfer([], [(before, size)])
                self.transfer([], [(before, data := np.empty(size[0], np.uint8))])
        return data

    def transfer(self, outgoing: Iterable[ForRank], incoming: Iterable[ForRank], tag: int = _DATA) -> None:
        """Send contiguous arrays to peers, and fill others from peers. Both ends know each length, and so the rounds.

        Several arrays between two ranks are matched in order.
        """
        sends, receives = _nonempty_bytes(outgoing), _nonempty_bytes(incoming)
        for start in range(0, max([len(data) for _, data in sends + receives], default=0), self.round_bytes):
            piece = slice(start, start + self.round_bytes)
            own = (data[piece] for rank, data in sends if rank == self.rank)
            requests = []
            for rank, data in receives:
                if rank == self.rank:
                    data[piece] = next(own)
                else:
                    requests += self.start_receiving(rank, data[piece], tag)
            for rank, data in sends:
                if rank != self.rank:
                    requests += self.start_sending(rank, data[piece], tag)
            self.wait(requests)

    def start_sending(self, rank: int, array: np.ndarray, tag: int = _DATA) -> "list[MPI.Request]":
        """Start to send a contiguous array of under 2 GiB. It must not change until `wait` ends the requests."""
        return [self._start_sending(rank, _bytes_of(array), tag)] if array.size else []

    def start_receiving(self, rank: int, array: np.ndarray, tag: int = _DATA) -> "list[MPI.Request]":
        """Start to receive what another rank passes to `start_sending`, which may be less than the array holds."""
        return [self.mpi.Irecv(_bytes_of(array), rank, tag)] if array.size else []

    def start_sending_packet(self, rank: int, data: np.ndarray) -> "MPI.Request":
        return self._start_sending(rank, data, _PACKET)

    def start_receiving_packet(self, data: np.ndarray) -> Any:
        """Start to receive a packet from whichever rank. The request is for `wait` alone."""
        return _PacketRequest(self.mpi, data)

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

    def _start_sending(self, rank: int, data: np.ndarray, tag: int) -> "MPI.Request":
        if rank != self.rank:
            self.bytes_sent += len(data)
        if self.hosts.is_foreign[rank]:
            self.bytes_off_host += len(data)
        return self.mpi.Isend(data, rank, tag)

    def _host_digests(self) -> list[int]:
        digests = np.zeros(self.size, np.int64)
        if self.size > 1:
            own = hashlib.blake2b(os.fsencode(os.uname().nodename), digest_size=digests.itemsize).digest()
            self.wait([self.mpi.Iallgather(np.frombuffer(own, np.int64), digests)])
        return digests.tolist()


class _PacketRequest:
    """This receives a packet once it has come. With MPICH 5 over UCX, a plain receive from any rank may never end."""

    def __init__(self, mpi: "MPI.Intracomm", data: np.ndarray) -> None:
        self.mpi = mpi
        self.data = data
        self.request: MPI.Request | None = None

    def Test(self) -> bool:
        if self.request is None and (message := self.mpi.Improbe(tag=_PACKET)) is not None:
            self.request = message.Irecv(self.data)
        return self.request is not None and self.request.Test()


class Reduction:
    """This reduces a small array over the ranks again and again, in buffers that it keeps.

    `run` leaves in `rows` what the caller has yet to fold: on one host every rank's array, which takes MPI a single
    round, and across hosts their total by `fold`.
    """

    def __init__(self, comm: Comm, own: np.ndarray, fold: tree.Fold) -> None:
        self.comm = comm
        self.own = own
        self.fold = fold
        self.rows = np.zeros((comm.size if comm.hosts.count == 1 else 1, *own.shape), own.dtype)

    def run(self) -> None:
        if self.comm.hosts.count == 1:
            self.comm.stack_into(self.own, self.rows)
        else:
            self.rows[0] = tree.reduce(self.comm, self.own, self.fold)


def _nonempty_bytes(arrays: Iterable[ForRank]) -> list[ForRank]:
    return [(rank, _bytes_of(array)) for rank, array in arrays if array.size]


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def cut_by_rank(rows: np.ndarray, counts: np.ndarray, more_than: int = 0) -> list[ForRank]:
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


def deserialized(message: Buffer) -> pa.Table:
    """Undo `serialized`. The table points into the message, which must therefore be aligned."""
    return pa.ipc.open_stream(pa.py_buffer(message)).read_all()
