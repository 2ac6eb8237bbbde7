"""The MPI library in this process: loading it, and ending the job through it. It imports nothing heavy."""

import ctypes
import fcntl
import os
import stat
import sys
import termios
import time
from contextlib import suppress
from functools import cache
from typing import Any

from bulkstep.comm import parent
from bulkstep.errors import LaunchError

_NO_MPI = "no MPI library was found. Install bulkstep's `mpich` extra, or load your cluster's MPI module"
_TELL_VENDOR = """
import sys
sys.path[:] = sys.argv[1:]
import mpi4py
mpi4py.rc(initialize=False)
from mpi4py import MPI
name, version = MPI.get_vendor()
print(name, ".".join(map(str, version)), sep="\\n")
"""


@cache
def vendor() -> tuple[str, str]:
    """Return the name and the version of the library that mpi4py loads.

    A child process finds them. Loaded here, MPI would either start, after which mpiexec may fail to, or stay unstarted
    for a script that imports it later.
    """
    if mpi := sys.modules.get("mpi4py.MPI"):
        name, version = mpi.get_vendor()
        return name, ".".join(map(str, version))
    import subprocess

    command = [sys.executable, "-c", _TELL_VENDOR, *map(str, sys.path)]
    child = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if child.returncode:
        raise LaunchError(_NO_MPI)
    name, version = child.stdout.splitlines()[-2:]
    return name, version


def load() -> Any:
    """Return mpi4py's `MPI` module. Importing it here does not start MPI, so the caller must, if nobody has."""
    import mpi4py

    mpi4py.rc(initialize=False, finalize=True)
    try:
        from mpi4py import MPI
    except (RuntimeError, ImportError):
        raise LaunchError(_NO_MPI) from None
    return MPI


def has_other_ranks() -> bool:
    mpi = sys.modules.get("mpi4py.MPI")
    return bool(mpi and mpi.Is_initialized() and not mpi.Is_finalized() and mpi.COMM_WORLD.size > 1)


def abort_all_ranks(status: int = 1) -> None:
    """End the whole job, if there is one: the other ranks would wait for this one for ever."""
    if has_other_ranks():
        mpi = sys.modules["mpi4py.MPI"]
        sys.stderr.flush()
        parent.say_goodbye()
        if not parent.has_joined():
            _let_errors_out()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the cause has been told, and MPI would add its own lines
        if "PRTE_LAUNCHED" in os.environ:  # Open MPI 5 ends the job for this too, and prints one banner less.
            os._exit(status)
        # Open MPI 4's banner comes through mpiexec. Set from the start, this would also hide why a job cannot run.
        with suppress(ValueError):
            ctypes.c_bool.in_dll(ctypes.CDLL(mpi.__file__), "orte_execute_quiet").value = True
        mpi.COMM_WORLD.Abort(status)


def _let_errors_out() -> None:
    """On an abort, a launcher drops the output that it has yet to read, or to pass on."""
    deadline, is_pipe = time.monotonic() + 5, stat.S_ISFIFO(os.fstat(2).st_mode)
    while is_pipe and any(fcntl.ioctl(2, termios.FIONREAD, bytes(4))) and time.monotonic() < deadline:
        time.sleep(0.01)
    time.sleep(0.1)
