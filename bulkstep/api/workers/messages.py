"""What the driver and a worker say to each other, over a socket that no other user can reach."""

import io
import operator
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from multiprocessing.connection import Connection
from typing import NamedTuple

import cloudpickle
import pyarrow as pa

HEARTBEAT_SECONDS = 0.1  # between a waiting rank's reports


class Kind(Enum):
    # From the driver:
    CALL = auto()  # a Call
    ITEM = auto()  # a list that holds the next of the streamed items, or is empty at their end
    STOP = auto()  # End the call at the next safe point.
    GIVE_UP = auto()  # End the call now, since the ranks that this one waits for will never come.
    RENEW = auto()  # Take a new communicator.
    RELEASE = auto()  # the keys of objects that the driver no longer holds
    # From a worker:
    RETURNED = auto()  # the value, or a Kept
    RAISED = auto()  # the exception and its cause; for an exception of None, the call was ended
    NEXT = auto()  # It wants the next of the streamed items.
    WAITING = auto()  # It has been waiting for other ranks for several heartbeats.
    NOTE = auto()  # the arguments of `monitor.note`
    PROGRESS = auto()  # the arguments of `monitor.progress`
    PRINTED = auto()  # the name of a stream in `sys`, and bytes


class Invocation(NamedTuple):
    function: Callable[..., object]
    arguments: Sequence[object]
    keywords: Mapping[str, object]


class PackedCall(NamedTuple):
    """An invocation, with the user's code that it needs."""

    pickled: bytes
    sources: dict[str, list[str]]  # the lines of the code by file, since an error quotes one and a cell is in no file
    modules: set[str]  # the user's own, of those that the code uses


class Call(NamedTuple):
    key: int  # under which the workers keep the value, if it is a graph or a table
    packed: PackedCall
    all_answer: bool  # Every rank returns its value, and not only rank 0.
    # What has to be as it is in the driver:
    folder: str
    import_path: list[str]
    variables: dict[str, str | None]  # those that have changed; None for one that has gone


class Kept(NamedTuple):
    """A graph or a table that stays on the workers."""

    key: int
    kind: type


class Streamed(NamedTuple):
    """An argument that stays with the driver. The workers get iterators, and each item goes to the one that asks."""

    items: Iterable[object]


class Pickler(cloudpickle.Pickler):
    """Tables travel in Arrow's stream format. Pickled, a slice would take all of its parent's memory along."""

    def reducer_override(self, value: object) -> object:
        if isinstance(value, pa.Table):
            return _table_of, (value.to_batches(), value.schema)
        if isinstance(value, pa.Array):
            return operator.getitem, (pa.record_batch([value], ["values"]), 0)
        if isinstance(value, pa.RecordBatch):
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, value.schema) as writer:
                writer.write_batch(value)
            return _batch_in, (pickle.PickleBuffer(sink.getvalue()),)
        return super().reducer_override(value)


def encoded(kind: Kind, payload: object = None) -> bytes:
    file = io.BytesIO()
    Pickler(file, pickle.HIGHEST_PROTOCOL).dump((kind, payload))
    return file.getvalue()


def send(connection: Connection, kind: Kind, payload: object = None) -> None:
    connection.send_bytes(encoded(kind, payload))


def _table_of(batches: list[pa.RecordBatch], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_batches(batches, schema)


def _batch_in(stream: bytes) -> pa.RecordBatch:
    return pa.ipc.open_stream(stream).read_next_batch()
