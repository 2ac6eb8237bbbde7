"""A rank's tie to the process that started it as part of a `LocalJob`. It imports nothing heavy."""

import fcntl
import os
import select
import signal
import socket
import struct
from contextlib import suppress

ADDRESS = "BULKSTEP_PARENT"  # the variable that holds the path of the parent's socket
GREETING = struct.Struct("qq")  # the rank and its process id
MOST_DESCRIPTORS = 250  # Linux passes 253 in one message.

_connection: socket.socket | None = None


def join(rank: int) -> tuple[socket.socket, list[int]] | None:
    """Connect to the parent, if there is one. Returns the connection, and the descriptors that the parent lends."""
    global _connection
    if not (address := os.environ.pop(ADDRESS, None)):
        return None
    _connection = socket.socket(socket.AF_UNIX)
    _connection.connect(address)
    _connection.sendall(GREETING.pack(rank, os.getpid()))
    _, (lifeline, *lent), _, _ = socket.recv_fds(_connection, 1, MOST_DESCRIPTORS + 1)
    die_when_closed(lifeline)
    return _connection, lent


def has_joined() -> bool:
    return _connection is not None


def descriptor() -> int | None:
    """Return that of the connection, on which another process can say goodbye for this one."""
    return _connection.fileno() if _connection else None


def say_goodbye() -> None:
    """Tell the parent that this rank ends by its own decision, so that the user has been told why."""
    if _connection:
        with suppress(OSError):
            _connection.send(b"\0")


def die_when_closed(lifeline: int) -> None:
    """Have the system end this process when the parent's end of the pipe closes, even in the middle of a kernel."""
    if hasattr(fcntl, "F_SETSIG"):
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    else:
        signal.signal(signal.SIGIO, lambda *_: os._exit(1))
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    watcher = select.poll()
    watcher.register(lifeline)
    if watcher.poll(0):  # It has closed already.
        os._exit(1)
