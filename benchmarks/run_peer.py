"""One peer on one form of a graph: `run_peer.py PEER GRAPH FOLDER SOURCE LIMIT STARTED ROW...`. compare.py starts it.

It reads the file once, and prints a line of JSON when it has loaded and after each row. STARTED is the time on the
monotonic clock just before this process was started.
"""

import json
import re
import signal
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from peers import PEERS
from rows import ROWS


def _take_peak_memory() -> int:
    """Since the last call."""
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024
    Path("/proc/self/clear_refs").write_text("5")
    return peak


def main(name: str, path: str, folder: str, source: str, limit: str, started: str, *rows: str) -> None:
    """The alarm ends this process as soon as one row's time from file to result has passed the limit."""

    def allow(used: float) -> None:
        signal.setitimer(signal.ITIMER_REAL, max(float(limit) - used, 1e-3))

    allow(time.monotonic() - float(started))
    peer = PEERS[name](path, ROWS[rows[0]].form, int(source))
    peer.build()
    load = time.monotonic() - float(started)
    load_memory = _take_peak_memory()
    print(json.dumps({"load": load}), flush=True)
    for row in rows:
        allow(load)
        begun = time.monotonic()
        steps = getattr(peer, ROWS[row].method)()
        next(steps)
        laid_out = time.monotonic()
        answer = next(steps)
        computed = time.monotonic()
        signal.setitimer(signal.ITIMER_REAL, 0)
        answer = answer() if callable(answer) else answer
        writing = time.monotonic()
        pl.DataFrame({"value": np.asarray(answer)}).with_row_index("vertex").write_parquet(f"{folder}/{row}")
        whole = load + (computed - begun) + (time.monotonic() - writing)
        memory = max(load_memory, _take_peak_memory())
        print(json.dumps({"compute": computed - laid_out, "whole": whole, "memory": memory}), flush=True)
        del steps, answer
        _take_peak_memory()


if __name__ == "__main__":
    main(*sys.argv[1:])
