"""`--ranks`: running this same command on local ranks, with this process's own pipes, terminal and signals."""

import os
import re
import select
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FrameType
from typing import NoReturn

from bulkstep.comm import launch, parent
from bulkstep.errors import LaunchError

_DESCRIPTOR = re.compile(r"(?<![^=])/(?:dev|proc/self)/fd/(\d+)$")  # as the shell writes for `<(...)`
_STANDARD = (0, 1, 2)


def relaunch(launcher: Path, ranks: int, arguments: list[str]) -> NoReturn:
    """Run the command on `ranks` ranks, and exit with their status."""
    from bulkstep.comm.local_job import LocalJob

    job = LocalJob(launcher, ranks, ["-m", "bulkstep", *arguments], lendable(arguments))
    received: list[int] = []

    def pass_on(number: int, _: FrameType | None) -> None:
        is_insistent = number == signal.SIGINT and number in received  # A rank in a long kernel hears nothing else.
        received.append(number)
        job.send_signal(signal.SIGKILL if is_insistent else number)

    def suspend(*_: object) -> None:
        job.send_signal(signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        job.send_signal(signal.SIGCONT)

    signal.signal(signal.SIGTERM, pass_on)
    signal.signal(signal.SIGINT, pass_on)
    signal.signal(signal.SIGTSTP, suspend)
    status = job.wait()
    ended = select.select([rank.connection for rank in job.ranks.values()], [], [], 0)[0]
    if status and not any(connection.recv(1) for connection in ended):
        if not received:
            raise LaunchError(job.account_of_a_death())
        status = 128 + received[0]
    sys.exit(status)


def lendable(arguments: Sequence[str] = ()) -> list[int]:
    """The standard descriptors, and those that the arguments name. For one that is closed, an empty file stands in."""
    return [number if _is_open(number) else _empty_file() for number in _descriptors_of(arguments)]


def take_parents_descriptors() -> socket.socket | None:
    """In a rank of a LocalJob, put the borrowed descriptors in their places. Returns the connection to the parent."""
    if not (joined := parent.join(launch.launcher_rank())):
        return None
    borrowed = dict(zip(_descriptors_of(sys.argv[1:]), joined[1], strict=True))
    for number in _STANDARD:
        os.dup2(borrowed[number], number)
        os.close(borrowed[number])
        borrowed[number] = number
    sys.argv[1:] = [_DESCRIPTOR.sub(lambda match: f"/dev/fd/{borrowed[int(match[1])]}", word) for word in sys.argv[1:]]
    return joined[0]


def _descriptors_of(arguments: Sequence[str]) -> list[int]:
    return sorted({*_STANDARD, *(int(match[1]) for word in arguments if (match := _DESCRIPTOR.search(word)))})


@cache
def _empty_file() -> int:
    return os.open(os.devnull, os.O_RDONLY)


def _is_open(descriptor: int) -> bool:
    with suppress(OSError):
        return os.get_inheritable(descriptor)  # Those that this process opened for itself are not the user's.
    return False
