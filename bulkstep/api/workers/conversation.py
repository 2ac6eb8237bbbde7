"""One call on the workers, as the driver follows it from sending to the last rank's answer."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from multiprocessing.connection import Connection, wait
from time import monotonic
from typing import cast

from bulkstep import monitor
from bulkstep.api.workers.messages import HEARTBEAT_SECONDS, Kind, encoded, send

_STOPPING = "Stopping after this step. Interrupt again to end the workers at once, and lose their graphs."
_PATIENCE_SECONDS = 1


class Conversation:
    """The state of one call. Its methods raise EOFError or ConnectionError if a worker dies."""

    def __init__(self, connections: Sequence[Connection], streamed: Iterator[object]) -> None:
        self.connections = connections
        self.streamed = streamed
        self.values: dict[int, object] = {}  # by rank
        self.failures: dict[int, BaseException | None] = {}  # by rank; None where the driver ended the call
        self.stream_failure: Exception | None = None
        self.interrupted_at: float | None = None
        self._last_waiting: dict[int, float] = {}  # when each rank last said that it waits
        self._sent: set[Kind] = set()
        self._has_warned = False

    @property
    def error(self) -> BaseException | None:
        """What the call raised: the error of the lowest rank that has one of its own."""
        return self.stream_failure or next(filter(None, (error for _, error in sorted(self.failures.items()))), None)

    @property
    def left_half_done(self) -> bool:
        """Whether the ranks may have stopped at different points."""
        return not all(getattr(error, "agreed", False) for error in self.failures.values())

    def run(self, message: bytes, terminate: Callable[[], None] | None) -> None:
        """`terminate` is called for SIGTERM, in place of ending this process."""
        with ExitStack() as handlers:
            handlers.enter_context(_handling(signal.SIGINT, signal.default_int_handler, self._interrupt))
            if terminate:
                handlers.enter_context(_handling(signal.SIGTERM, signal.SIG_DFL, terminate))
            for connection in self.connections:
                connection.send_bytes(message)
            while len(self.values) + len(self.failures) < len(self.connections):
                for ready in wait(self.connections, HEARTBEAT_SECONDS):
                    self._hear(self.connections.index(cast(Connection, ready)))
                self._steer()

    def _interrupt(self) -> None:
        """The first interrupt is put off, so that it cannot cut a message in two."""
        if self.interrupted_at is not None:
            raise KeyboardInterrupt
        self.interrupted_at = monotonic()

    def _hear(self, rank: int) -> None:
        kind, payload = self.connections[rank].recv()
        self._last_waiting.pop(rank, None)
        match kind:
            case Kind.RETURNED:
                self.values[rank] = payload
            case Kind.RAISED:
                self.failures[rank], cause = payload
                if cause is not None:
                    payload[0].__cause__ = cause
            case Kind.WAITING:
                self._last_waiting[rank] = monotonic()
            case Kind.NEXT:
                self._feed(self.connections[rank])
            case Kind.NOTE:
                monitor.note(*payload)
            case Kind.PROGRESS:
                monitor.progress(*payload)
            case Kind.PRINTED:
                _print(*payload)

    def _feed(self, connection: Connection) -> None:
        message = encoded(Kind.GIVE_UP)
        if self.stream_failure is None and self.interrupted_at is None:
            try:
                message = encoded(Kind.ITEM, list(islice(self.streamed, 1)))
            except Exception as error:
                self.stream_failure = error
        connection.send_bytes(message)

    def _steer(self) -> None:
        busy = [rank for rank in range(len(self.connections)) if rank not in self.values and rank not in self.failures]
        if self.interrupted_at is not None:
            self._tell_once(busy, Kind.STOP)
            if busy and not self._has_warned and monotonic() > self.interrupted_at + _PATIENCE_SECONDS:
                self._has_warned = True
                print(_STOPPING, file=sys.stderr, flush=True)
        recently = monotonic() - 3 * HEARTBEAT_SECONDS
        if self.failures and all(self._last_waiting.get(rank, 0) > recently for rank in busy):
            self._tell_once(busy, Kind.GIVE_UP)

    def _tell_once(self, ranks: list[int], kind: Kind) -> None:
        for rank in ranks if kind not in self._sent else ():
            send(self.connections[rank], kind)
        self._sent.add(kind)


@contextmanager
def _handling(
    number: int, usual: Callable[..., object] | signal.Handlers, handler: Callable[[], None]
) -> Iterator[None]:
    """A handler that the user has set is left in place, and only the main thread can set one."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(number) is not usual:
        yield
        return
    signal.signal(number, lambda *_: handler())
    try:
        yield
    finally:
        signal.signal(number, usual)


def _print(name: str, data: bytes) -> None:
    stream = getattr(sys, name)
    if hasattr(stream, "buffer"):
        with suppress(BrokenPipeError):  # A reader such as `head` has all that it wants.
            stream.flush()
            stream.buffer.write(data)
            stream.buffer.flush()
    elif stream is not None:
        stream.write(data.decode(errors="replace"))
