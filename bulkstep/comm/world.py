"""Joining the job that this process belongs to, and leaving it without stranding the other ranks."""

import sys
from functools import cache
from types import TracebackType
from typing import Any

import pyarrow as pa

from bulkstep.comm import launch
from bulkstep.comm.group import Comm
from bulkstep.errors import LaunchError


def communicator(comm: Any = None) -> Comm:
    """What the library's `comm=` means: the world by default, or an mpi4py communicator."""
    if isinstance(comm, Comm):
        return comm
    if comm is None:
        return world()
    _abort_on_uncaught_errors()
    return Comm(comm.Dup())


@cache
def world() -> Comm:
    """All the ranks that the launcher started. Without a launcher that is this process, and MPI is not loaded."""
    if not launch.under_launcher() or launch.launcher_size() == 1:
        return Comm()
    mpi = launch.import_mpi()
    if mpi.COMM_WORLD.size == 1 and (launched := launch.launcher_size()):
        raise LaunchError(
            f"the launcher started {launched} ranks, but each is alone: it does not belong to the MPI library in use "
            f"({mpi.get_vendor()[0]}). Start bulkstep with that library's mpiexec, or with --ranks {launched}"
        )
    pa.set_cpu_count(1)  # one rank a core
    _abort_on_uncaught_errors()
    return Comm(mpi.COMM_WORLD.Dup())


@cache
def _abort_on_uncaught_errors() -> None:
    show = sys.excepthook

    def show_and_abort(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        show(kind, error, trace)
        launch.abort_all_ranks()

    sys.excepthook = show_and_abort
