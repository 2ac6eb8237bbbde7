"""Joining the job that this process belongs to, and leaving it without stranding the other ranks."""

import atexit
import gc
import os
import sys
import weakref
from collections import Counter
from collections.abc import Callable
from functools import cache
from time import monotonic, sleep
from types import TracebackType
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import pyarrow as pa

from bulkstep.comm import launch, library, shared_memory
from bulkstep.comm.group import Comm
from bulkstep.comm.startup import start_mpi

if TYPE_CHECKING:
    from mpi4py import MPI

_GRACE_SECONDS = 3  # for what a rank sent before it left to arrive

_unfinished_requests: list[Any] = []
# These are the duplicates of users' communicators, each under a name that all its ranks share, and with its one user.
_duplicates: dict[str, tuple["MPI.Intracomm", weakref.ref[Comm]]] = {}


def communicator(comm: Any = None) -> Comm:
    """What the library's `comm=` means: the world by default, "self" for this process, or an mpi4py communicator."""
    if isinstance(comm, Comm):
        return comm
    if comm is None:
        return world()
    if comm == "self":
        return Comm()
    _abort_on_uncaught_errors()
    # MPI has only about 2,000 communicators. So one private duplicate is kept with the user's, for as long as that
    # lives or a graph uses it.
    if (private := comm.Get_attr(_duplicate_key())) is None:
        private = Comm(comm.Dup())
        _free_unused_duplicates(private)
        _duplicates[private.broadcast(uuid4().hex)] = private.mpi, weakref.ref(private)
        comm.Set_attr(_duplicate_key(), private)
    return private


@cache
def world() -> Comm:
    """All the ranks that the launcher started. Without a launcher that is this process, and MPI is not loaded."""
    if not launch.under_launcher() or launch.launcher_size() == 1:
        return Comm()
    mpi = start_mpi()
    pa.set_cpu_count(1)  # one rank a core
    _abort_on_uncaught_errors()
    private = mpi.COMM_WORLD.Dup()
    _adopt_settings_of_rank_zero(Comm(private))
    shared_memory.unlink_mapped_files()
    return Comm(private, _Departures(mpi).watch)


def watch_long_waits(watch: Callable[[float], None]) -> None:
    """Call `watch` again and again during a long wait of the world's, with the seconds that it has lasted."""
    world()._watch = watch


def keep_unfinished_requests() -> None:
    """Call it while the exception that ended an exchange is alive. MPI may still fill the requests' buffers."""
    if mpi := sys.modules.get("mpi4py.MPI"):
        _unfinished_requests.extend(each for each in gc.get_objects() if type(each) is mpi.Request and each)


def renew() -> None:
    """Collective. Give the world a new communicator, because the ranks have left the old one at different points."""
    world().mpi = library.load().COMM_WORLD.Dup()


def _free_unused_duplicates(comm: Comm) -> None:
    """Collective. Free each duplicate whose ranks are all here and have all dropped it.

    Freeing is collective too, so it cannot be left to the garbage collector, which each rank runs at its own times.
    """
    unused = [name for name, (_, user) in _duplicates.items() if user() is None]
    votes = Counter(name for names in comm.allgather(unused) for name in names)
    for name in sorted(unused):
        if votes[name] == _duplicates[name][0].size:
            _duplicates.pop(name)[0].Free()


@cache
def _duplicate_key() -> int:
    return library.load().Comm.Create_keyval()


def _adopt_settings_of_rank_zero(comm: Comm) -> None:
    """Open MPI passes the user's variables on to other hosts only if each is named with `-x`."""
    comm.round_bytes = 1 << 24  # The ranks may not agree on this one yet.
    own = {name: value for name, value in os.environ.items() if name.startswith("BULKSTEP_")}
    for name, value in comm.broadcast(own).items():
        os.environ.setdefault(name, value)


class _Departures:
    """A rank that exits early, by `sys.exit` or past a call that the others make, would leave them waiting for ever.

    So each rank tells the next when it leaves. One that is then still waiting ends the job.
    """

    def __init__(self, mpi: Any) -> None:
        self.mpi, self.ring = mpi, mpi.COMM_WORLD.Dup()
        self.previous = (self.ring.rank - 1) % self.ring.size
        self.noticed = float("inf")
        atexit.register(self._leave)

    def watch(self, seconds_waited: float) -> None:
        if self.ring.Iprobe(self.previous):
            self.noticed = min(self.noticed, monotonic())
        if min(seconds_waited, monotonic() - self.noticed) > _GRACE_SECONDS:
            rule = "Every rank must make every call, in the same order"
            print(f"bulkstep: rank {self.previous} has exited while others wait for it. {rule}", file=sys.stderr)
            library.abort_all_ranks()

    def _leave(self) -> None:
        """No rank starts to finalise until all will: an abort that finds one doing so can hang Open MPI's mpiexec."""
        if not self.mpi.Is_finalized():
            following = (self.ring.rank + 1) % self.ring.size
            notices = [self.ring.Isend(b"", following), self.ring.Irecv(bytearray(), self.previous)]
            requests = [*notices, self.ring.Ibarrier()]
            while not self.mpi.Request.Testall(requests):
                sleep(1e-3)


@cache
def _abort_on_uncaught_errors() -> None:
    show = sys.excepthook

    def show_and_abort(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        show(kind, error, trace)
        library.abort_all_ranks()

    sys.excepthook = show_and_abort
