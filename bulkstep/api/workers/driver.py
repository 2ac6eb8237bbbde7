"""The driver's side: starting the workers, making calls on them, and ending them."""

import itertools
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from bulkstep.api.distributed import Distributed
from bulkstep.api.rows.exports import Exports
from bulkstep.api.rows.foreign import is_frame, is_table, whole
from bulkstep.api.workers import pickling
from bulkstep.api.workers.conversation import Conversation
from bulkstep.api.workers.handles import CLOSED, Handle, handle_for
from bulkstep.api.workers.messages import Call, Invocation, Kept, Kind, Streamed, encoded, send
from bulkstep.comm import launch
from bulkstep.comm.local_job import LocalJob
from bulkstep.comm.relaunch import lendable
from bulkstep.errors import InputError, LaunchError

_GRACE_SECONDS = 3  # for the workers to end by themselves
_AGAIN = "Read the graph again"

_running: "weakref.WeakValueDictionary[int, Workers]" = weakref.WeakValueDictionary()  # by their number of ranks


def workers_of_size(ranks: int) -> "Workers":
    """Graphs on the same number of ranks share their workers, so the second needs no start and can meet the first."""
    workers = _running.get(ranks)
    if workers is None or not workers.are_alive():
        workers = _running[ranks] = Workers(ranks)
    return workers


class Workers:
    """They live for as long as they keep something for the driver. Only handles hold this object."""

    def __init__(self, ranks: int) -> None:
        self._variables = dict(os.environ)  # as the workers last heard of them
        self._job = LocalJob(launch.usable_launcher(), ranks, ["-m", "bulkstep.api.workers"], lendable())
        self._connections = [
            Connection(os.dup(rank.connection.fileno())) for _, rank in sorted(self._job.ranks.items())
        ]
        self._shut_down = weakref.finalize(self, _shut_down, self._job, self._connections)
        self._why_ended: str | None = None
        self._handles: weakref.WeakValueDictionary[int, Handle] = weakref.WeakValueDictionary()
        self._kept: set[int] = set()  # the keys that the workers may hold
        self._keys = itertools.count()
        self._lock = threading.RLock()
        self._is_busy = False

    def are_alive(self) -> bool:
        return self._why_ended is None and self._job.wait(0) is None

    def call(
        self,
        function: Callable[..., object],
        arguments: Sequence[object],
        keywords: Mapping[str, object],
        all_answer: bool = False,
    ) -> Any:
        """Make a call on every rank. Return rank 0's value or, with `all_answer`, a list of every rank's."""
        # A query may read one of our own tables, so it runs before the workers are busy.
        arguments, keywords = _sendable(tuple(arguments)), {name: _sendable(each) for name, each in keywords.items()}
        with self._lock:
            if self._why_ended == CLOSED:
                raise InputError(f"{CLOSED}. {_AGAIN}")
            if self._why_ended:
                raise LaunchError(f"the workers that held this graph have ended: {self._why_ended}. {_AGAIN}")
            if self._is_busy:
                raise InputError("a stream that the workers are loading cannot use them too. Use to_arrow() first")
            try:
                self._is_busy = True
                key = next(self._keys)
                values = self._converse(key, Invocation(function, arguments, keywords), all_answer)
                if isinstance(kept := values[0], Kept):
                    values[0] = self._handles.setdefault(kept.key, handle_for(self, kept))
                return values if all_answer else values[0]
            finally:
                self._is_busy = False
                self._tidy()

    def close(self, graph: Handle) -> None:
        """Drop a graph. On the workers it lasts for as long as one of its results does."""
        with self._lock:
            self._handles.pop(graph._key, None)
            self._tidy()

    def holds(self, handle: Handle) -> bool:
        return self._why_ended is None and self._handles.get(handle._key) is handle

    def _converse(self, key: int, invocation: Invocation, all_answer: bool) -> list[object]:
        streamed: list[Iterator[object]] = []
        is_checkpointed = invocation.keywords.get("checkpoint") is not None
        packed = pickling.pack(invocation, partial(self._reference_to, streamed), is_checkpointed)
        call = Call(key, packed, all_answer, str(Path.cwd()), sys.path, self._changed_variables())
        conversation = Conversation(self._connections, itertools.chain.from_iterable(streamed))
        self._tidy(is_needed=True)
        self._kept.add(key)
        try:
            terminate = partial(self._job.send_signal, signal.SIGTERM) if is_checkpointed else None
            conversation.run(encoded(Kind.CALL, call), terminate)
            if conversation.left_half_done:
                self._tell_all(Kind.RENEW)
        except (EOFError, ConnectionResetError, BrokenPipeError):
            self._job.wait(_GRACE_SECONDS)
            self._kill(self._job.account_of_a_death())
            raise LaunchError(f"the workers have ended, and their graphs are lost: {self._why_ended}") from None
        except BaseException as error:  # A message may have been cut in two.
            self._kill(f"a call was cut short by {type(error).__name__}")
            error.add_note(f"The workers were ended, and their graphs are lost. {_AGAIN}.")
            raise
        if conversation.error or conversation.interrupted_at is not None:
            self._raise(conversation.error or KeyboardInterrupt("the call was stopped"))
        return [value for _, value in sorted(conversation.values.items())]

    def _raise(self, error: BaseException) -> NoReturn:
        if isinstance(error, MemoryError):  # It strikes anywhere, so the ranks may no longer agree on what they hold.
            self._kill("a rank ran out of memory")
            error.add_note(f"The workers were ended, and their graphs are lost. {_AGAIN}.")
        elif isinstance(error, KeyboardInterrupt) and self._handles:
            error.add_note("The graph is still on the workers, and can be used as before.")
        raise error

    def _reference_to(self, streamed: list[Iterator[object]], value: object) -> object:
        if type(value) is Streamed:
            streamed.append(iter(value.items))
            return "streamed"
        if not isinstance(value, Distributed):
            return None
        if not isinstance(value, Handle) or value._workers is not self:
            if isinstance(value, Exports):  # A result that is kept elsewhere travels as a plain table.
                return value.to_arrow()
            raise InputError(f"{value!r} is not on the same workers as the graph: read both with the same `ranks`")
        return value._key

    def _changed_variables(self) -> dict[str, str | None]:
        before, self._variables = self._variables, dict(os.environ)
        return {name: self._variables.get(name) for name, _ in before.items() ^ self._variables.items()}

    def _tidy(self, is_needed: bool = False) -> None:
        """Have the workers drop what has no handle any more, and end them if that is everything."""
        if self._why_ended:
            return
        if not self._handles and not is_needed:
            self._why_ended = CLOSED
            self._shut_down()
        elif dropped := self._kept - set(self._handles):
            self._kept -= dropped
            with suppress(ConnectionError):  # The next call will find that a worker has died.
                self._tell_all(Kind.RELEASE, list(dropped))

    def _tell_all(self, kind: Kind, payload: object = None) -> None:
        for connection in self._connections:
            send(connection, kind, payload)

    def _kill(self, reason: str) -> None:
        self._why_ended = reason
        self._job.kill()
        self._shut_down()

    def _disown(self) -> None:
        """Let go in a forked child, whose copies of the descriptors would keep the workers alive after the driver."""
        self._why_ended = "they belong to the process from which this one was forked"
        self._lock = threading.RLock()
        self._shut_down.detach()
        self._job.let_go()
        for connection in self._connections:
            connection.close()


def _sendable(argument: Any) -> Any:
    """A stream or a query cannot be pickled, so it is read here."""
    if type(argument) is tuple:
        return tuple(map(_sendable, argument))
    is_stream = is_table(argument) and not is_frame(argument) and not isinstance(argument, Distributed)
    return whole(argument) if is_stream else argument


def _shut_down(job: LocalJob, connections: list[Connection]) -> None:
    for connection in connections:
        connection.close()
    for rank in job.ranks.values():
        rank.connection.close()
    job.wait(_GRACE_SECONDS)
    job.kill()


def _disown_all() -> None:
    for workers in list(_running.values()):
        workers._disown()


os.register_at_fork(after_in_child=_disown_all)
