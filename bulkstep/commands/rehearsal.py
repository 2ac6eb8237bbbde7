"""Compiling on the idle cores. It imports nothing heavy.

A kernel is compiled when it is first called, since only then are its types known. So one process compiles one kernel
after another. The first time that a command names an algorithm, another process therefore runs that algorithm on a
made-up graph, while the command is still reading. The two share nothing but the cache, whose locks keep them from
compiling a kernel twice. The command never waits for a rehearsal, except for a kernel that both need.
"""

import gc
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bulkstep import __version__
from bulkstep.api.catalog import Keywords, catalog
from bulkstep.comm import launch, parent
from bulkstep.comm.resources import core_count, memory_bytes
from bulkstep.compile_cache import cache_folder, is_private

_BYTES_FOR_EACH = 1 << 30  # of the host's memory. A rehearsal takes about a quarter of this.
_ROW_BYTES = 12
_MOST_SECONDS = 120

running: list[subprocess.Popen[bytes]] = []  # Each ends with this process, which holds its standard input open.


def rehearse(runs: Mapping[str, Keywords], files: Sequence[str], reading: Keywords, ranks: int | None) -> None:
    """`runs` are the algorithms that the command will run, in order. `reading` has the keywords of `read_graph`."""
    is_limited = ranks == 1 or reading.get("memory") or launch.under_launcher()
    new = [name for name in runs if not os.access(_mark_of(name), os.F_OK)]
    if is_limited or not new or not is_private(cache_folder()):
        return
    count = min(len(new), core_count() - 1, memory_bytes() // _BYTES_FOR_EACH)
    is_weighted = bool(reading.get("weighted") or reading.get("weight"))
    graph = {"edges": _edges_in(files), "weighted": is_weighted, "undirected": bool(reading.get("undirected"))}
    with suppress(OSError):  # The command does as well without.
        for first in range(count):
            # The command itself will come to the first algorithm soonest.
            share = {name: _settings(name, runs[name]) for name in new[::-1][first::count]}
            mark_as_rehearsed(share)
            _start(json.dumps([share, graph]))


def mark_as_rehearsed(algorithms: Iterable[str]) -> None:
    cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in algorithms:
        _mark_of(name).touch()


def _mark_of(algorithm: str) -> Path:
    return cache_folder() / f"{algorithm}.{__version__}.rehearsed"


def _edges_in(files: Sequence[str]) -> int | None:
    """A small graph needs fewer kernels. Of a pipe, a folder or a URL, the size is not known here."""
    with suppress(OSError):
        if files and all(Path(file).is_file() for file in files):
            return sum(Path(file).stat().st_size for file in files) // _ROW_BYTES
    return None


def _settings(algorithm: str, keywords: Keywords) -> Keywords:
    """Numbers and choices decide what is compiled. Names and files would mean nothing to the made-up graph."""
    choices = {name for name, parameter in catalog()[algorithm].parameters.items() if parameter.choices}
    return {name: value for name, value in keywords.items() if isinstance(value, int | float) or name in choices}


def _start(plan: str) -> None:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, plan],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # The terminal's signals are for the command.
    )
    running.append(process)


if __name__ == "__main__":
    gc.set_threshold(500_000)  # as the command does
    parent.die_when_closed(sys.stdin.fileno())
    signal.alarm(_MOST_SECONDS)  # An option may make the run long, and the core is then the command's.
    from bulkstep.commands.warming import run_on_made_up_graph

    runs, graph = json.loads(sys.argv[1])
    run_on_made_up_graph(runs, **graph)
