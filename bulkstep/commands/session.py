"""The life of a command on its ranks: starting them, and showing progress from one."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bulkstep import monitor
from bulkstep.comm import launch, library
from bulkstep.commands.display import TERMINAL_WIDTH, progress_display
from bulkstep.errors import BulkstepError, LaunchError
from bulkstep.io.discovery import find_sources
from bulkstep.io.paths import ARCHIVE_SUFFIXES, COMPRESSED_SUFFIXES, is_store

if TYPE_CHECKING:
    from bulkstep.comm.group import Comm

LARGE_INPUT_BYTES = 32 << 20  # below it, starting ranks costs more than they save
_PACKED = (*COMPRESSED_SUFFIXES, *ARCHIVE_SUFFIXES, ".parquet")


@contextmanager
def session(ranks: int | None, quiet: bool, large: bool = False) -> Iterator["Comm"]:
    """Join the job. Where it has yet to be started on several ranks, this process becomes their launcher."""
    if not launch.under_launcher():
        _start_ranks(ranks, large)
    from bulkstep.comm.world import world

    comm = world()
    if quiet or comm.rank > 0:
        yield comm
        return
    with progress_display() as display, monitor.listening(display):
        if ranks not in (None, comm.size):
            monitor.note(f"Running on the launcher's {comm.size} ranks, not on --ranks {ranks}.")
        yield comm


def is_large(graphs: Sequence[str]) -> bool:
    if launch.under_launcher():  # The ranks have been started, and need not all list the input.
        return False
    try:
        sources = find_sources(graphs)
        stores = [Path(source.location) for source in sources if source.is_pipe]
        if not all(map(is_store, stores)):  # One is a pipe.
            return False
        files = sum(source.size * (4 if source.name.endswith(_PACKED) else 1) for source in sources)
        return files + sum(file.stat().st_size for store in stores for file in store.iterdir()) >= LARGE_INPUT_BYTES
    except (BulkstepError, OSError):  # reading will say what is wrong
        return False


def _start_ranks(asked: int | None, large: bool) -> None:
    ranks = asked or (len(launch.available_cores()) if large else 1)
    if ranks == 1:
        return
    if launcher := launch.find_launcher():
        if not asked and launch.refuses_this_user(launcher):
            return
        if sys.stderr.isatty():  # the ranks write to pipes, and could not tell
            os.environ[TERMINAL_WIDTH] = str(shutil.get_terminal_size().columns)
        launch.relaunch(launcher, ranks, sys.argv[1:])
    if asked:
        vendor = library.load().get_vendor()[0]
        raise LaunchError(f"--ranks {asked} needs the mpiexec of the MPI library in use ({vendor}): put it on the PATH")
