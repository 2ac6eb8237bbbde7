"""`doctor`: what bulkstep finds on this host or cluster, and whether its ranks can talk."""

import os
import platform
import socket
from contextlib import suppress
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from bulkstep import __version__
from bulkstep.api.catalog import catalog
from bulkstep.comm import launch, library, resources
from bulkstep.commands.help import command_help
from bulkstep.commands.options import option
from bulkstep.commands.rehearsal import mark_as_rehearsed
from bulkstep.commands.session import session
from bulkstep.compile_cache import cache_folder, is_private
from bulkstep.errors import LaunchError
from bulkstep.wording import counted, printable

if TYPE_CHECKING:
    from bulkstep.comm.group import Comm

app = typer.Typer()

_EXCHANGE_BYTES = 32 << 20  # from each rank


class _Host(NamedTuple):
    """A host as one rank sees it."""

    name: str
    cores: list[int]
    limits: str
    software: str
    compile_cache: str


@app.command(
    rich_help_panel="Tools",
    help=command_help(
        "Show the MPI library, launcher, hosts, cores and compile cache, and try an exchange.", "doctor --warm"
    ),
)
def doctor(
    ranks: Annotated[int | None, option(min=1, help="Local ranks to start. Default: 2.")] = None,
    warm: Annotated[
        bool, option("--warm", help="Also compile the built-in algorithms now, so that no job has to.")
    ] = False,
) -> None:
    can_launch = not launch.under_launcher() and launch.can_start_ranks()
    with session(ranks or (2 if can_launch else None), quiet=True) as comm:
        own = _Host(socket.gethostname(), resources.allowed_cores(), _limits(), _installation(), _compile_cache())
        hosts = [_Host(*facts) for facts in comm.allgather(own)]
        if comm.rank == 0:
            _show("MPI library", _library())
            _show("its launcher", _launcher())
            for name in dict.fromkeys(host.name for host in hosts):
                views = [host for host in hosts if host.name == name]
                cores = {core for view in views for core in view.cores}
                _show("host", f"{name}: {len(views)} of {comm.size} ranks, on {len(cores)} cores")
                _show("  limits", views[0].limits)
                _show("  software", views[0].software)
                _show("  compile cache", views[0].compile_cache)
        outcome = _try_exchange(comm) if comm.size > 1 else "not tried, on one rank"
        if comm.rank == 0:
            _show("exchange", outcome)
    if warm:
        with session(None, quiet=False) as comm:
            from bulkstep.commands import warming

            warming.warm(comm)
        with suppress(OSError):
            mark_as_rehearsed(catalog())
        if comm.rank == 0:
            _show("warmed", _compile_cache())


def _show(label: str, text: str) -> None:
    print(f"{label + ':':17}{printable(text)}", flush=True)


def _launcher() -> str:
    try:
        return str(launch.find_launcher() or "not found") if launch.under_launcher() else str(launch.usable_launcher())
    except LaunchError as error:
        return f"--ranks cannot be used: {error}"


def _limits() -> str:
    return (
        f"{resources.memory_bytes() / 2**30:.1f} GiB of memory, {counted(resources.core_count(), 'core')} for --ranks"
    )


def _installation() -> str:
    from importlib import metadata

    packages = (f"{name} {metadata.version(name)}" for name in ("numpy", "numba", "pyarrow", "mpi4py"))
    return f"bulkstep {__version__}, Python {platform.python_version()}, {', '.join(packages)}"


def _library() -> str:
    try:
        vendor, version = library.vendor()
    except LaunchError as error:
        return f"{error}. One rank works without it"
    return f"{vendor} {version}"


def _compile_cache() -> str:
    folder = cache_folder().absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        return f"{folder} is not writable, so every run compiles. Set BULKSTEP_CACHE to a folder that is"
    if not is_private(folder):
        return f"other users can write to {folder}, so every run compiles. Set BULKSTEP_CACHE to a folder of your own"
    return f"{folder}, {sum(not entry.suffix for entry in folder.glob('*-*'))} kernels"


def _try_exchange(comm: "Comm") -> str:
    """Each rank sends every rank numbers that say who sent them, and to whom."""
    import numpy as np

    ranks, counts = np.arange(comm.size), np.full(comm.size, _EXCHANGE_BYTES // 8 // comm.size)
    rows = (comm.rank * comm.size + ranks).repeat(counts)
    for _ in range(2):  # the first makes the connections
        comm.barrier()
        started, sent_before = perf_counter(), comm.bytes_sent
        received = comm.exchange(rows, counts, counts)
        comm.barrier()
    rate = (comm.bytes_sent - sent_before) / (perf_counter() - started)
    with comm.agreed():
        if not np.array_equal(received, (ranks * comm.size + comm.rank).repeat(counts)):
            raise LaunchError(f"rank {comm.rank} received other bytes than were sent: the MPI library is at fault")
    return f"ok, {rate / 1e6:,.0f} MB/s from each rank"
