"""A worker rank, which makes the driver's calls one after another. Between them it sleeps on its socket."""

import gc
import io
import os
import pickle
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any

from bulkstep import monitor
from bulkstep.api.distributed import Distributed
from bulkstep.api.workers import pickling
from bulkstep.api.workers.messages import HEARTBEAT_SECONDS, Call, Kept, Kind, encoded, send
from bulkstep.comm import world
from bulkstep.errors import BulkstepError

_PROGRESS_SECONDS = 0.05  # between two reports of progress, and two looks for an interrupt


class _Ended(BaseException):
    """The driver has ended the call. It passes through `except Exception`, as KeyboardInterrupt does."""


class Worker:
    def __init__(self, driver: Connection) -> None:
        self.driver = driver
        self.comm = world.world()
        self.kept: dict[int, Distributed] = {}
        self.must_stop = False
        self.last_task = ""
        self.next_progress = 0.0
        self.next_heartbeat = 0.0
        world.watch_long_waits(self._report_waiting)
        sys.stdout = _forwarded("stdout", driver)
        sys.stderr = _forwarded("stderr", driver)

    def serve(self) -> None:
        """Make the driver's calls until it hangs up."""
        with suppress(EOFError, ConnectionError), monitor.listening(self):
            while True:
                kind, payload = self.driver.recv()
                if kind is Kind.CALL:
                    answer = self._answer(payload)
                    sys.stdout.flush()
                    sys.stderr.flush()
                    self.driver.send_bytes(answer)
                    del answer
                elif kind is Kind.RENEW:
                    world.renew()
                elif kind is Kind.RELEASE:
                    self._release(payload)
                del payload

    def note(self, text: str) -> None:
        if self.comm.rank == 0:
            send(self.driver, Kind.NOTE, (text,))

    def progress(self, task: str, detail: str, fraction: float | None) -> None:
        """Work reports progress only between its steps, so this is where it can stop and leave the graph whole."""
        if task == self.last_task and monotonic() < self.next_progress:
            return
        self.last_task = task
        self.next_progress = monotonic() + _PROGRESS_SECONDS
        if self.comm.rank == 0:
            send(self.driver, Kind.PROGRESS, (task, detail, fraction))
        while self.driver.poll():
            self._receive()
        if self.must_stop:
            raise _Ended

    def _answer(self, call: Call) -> bytes:
        self.must_stop = False
        try:
            _follow_driver(call)
            function, arguments, keywords = pickling.unpack(call.packed, self._object_for)
            value = function(*arguments, **keywords)
            if isinstance(value, Distributed):
                key = next((key for key, kept in self.kept.items() if kept is value), call.key)
                self.kept[key] = value
                value = Kept(key, type(value))
            return encoded(Kind.RETURNED, value if self.comm.rank == 0 or call.all_answer else None)
        except BaseException as error:
            world.keep_unfinished_requests()
            return _encoded_failure(error, self.comm.rank)

    def _release(self, keys: list[int]) -> None:
        for key in keys:
            self.kept.pop(key, None)

    def _object_for(self, reference: object) -> object:
        """A reference is a key, the word for streamed items, or a table that stands for itself."""
        if isinstance(reference, int):
            return self.kept[reference]
        return self._streamed_items() if isinstance(reference, str) else reference

    def _streamed_items(self) -> Iterator[object]:
        while True:
            send(self.driver, Kind.NEXT)
            while (items := self._receive()) is None:
                pass
            if not items:
                return
            yield items[0]

    def _report_waiting(self, seconds: float) -> None:
        if seconds > 4 * HEARTBEAT_SECONDS and monotonic() >= self.next_heartbeat:
            self.next_heartbeat = monotonic() + HEARTBEAT_SECONDS
            send(self.driver, Kind.WAITING)
            while self.driver.poll():
                self._receive()

    def _receive(self) -> list[object] | None:
        """Take one message in the middle of a call. Only an ITEM has a payload."""
        kind, payload = self.driver.recv()
        self.must_stop |= kind is Kind.STOP
        if kind is Kind.GIVE_UP:
            raise _Ended
        return payload


def serve(descriptor: int) -> None:
    with Connection(descriptor) as driver:
        worker = Worker(driver)
        gc.freeze()  # What has been imported never dies, so collections need not look at it.
        worker.serve()
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)  # MPI complains, as it ends, of exchanges that were given up.
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__


def _follow_driver(call: Call) -> None:
    for name, value in call.variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    sys.path[:] = call.import_path
    os.chdir(call.folder)


def _encoded_failure(error: BaseException, rank: int) -> bytes:
    if isinstance(error, _Ended):
        return encoded(Kind.RAISED, (None, None))
    if not isinstance(error, BulkstepError):
        error.add_note(f"On worker rank {rank}:\n{''.join(traceback.format_tb(error.__traceback__)).rstrip()}")
    for failure in ((error, error.__cause__), (error, None)):
        with suppress(Exception):  # Not every exception survives being pickled.
            pickle.loads(message := encoded(Kind.RAISED, failure))
            return message
    return encoded(Kind.RAISED, (RuntimeError(f"{type(error).__name__}: {error}"), None))


def _forwarded(stream: str, driver: Connection) -> io.TextIOWrapper:
    """Make a stream whose lines come out of the driver's own, which in a notebook is the cell."""

    class Forwarder(io.RawIOBase):
        def writable(self) -> bool:
            return True

        def write(self, data: Any) -> int:
            send(driver, Kind.PRINTED, (stream, bytes(data)))
            return len(data)

    return io.TextIOWrapper(io.BufferedWriter(Forwarder()), "utf-8", "backslashreplace", line_buffering=True)
