"""The `--stats` file."""

import json
import resource
import sys
from pathlib import Path
from typing import Any

import numpy as np

from bulkstep import monitor
from bulkstep.api.result import Result
from bulkstep.io.output.atomic import atomic_file

_PHASES = ("load", "compile", "compute", "write", "checkpoint")


def write_stats(result: Result, path: str) -> None:
    stats, comm = gather_stats(result), result.graph.comm
    with comm.agreed():
        if comm.rank == 0:
            with atomic_file(path) as file:
                file.write(json.dumps(stats, indent=1, default=_plain).encode() + b"\n")


def gather_stats(result: Result) -> dict[str, Any]:
    graph, comm = result.graph, result.graph.comm
    seconds = comm.stack(np.array([monitor.seconds[phase] for phase in _PHASES])).max(axis=0)
    active, sent, busy, waiting = comm.stack(np.array(result.history, np.float64)).T
    out = graph.partition.out
    arcs = comm.stack(np.array(len(out.rows.targets)))
    cut = comm.sum(int(np.count_nonzero(out.rows.targets >= out.own_count)))
    return {
        "vertices": graph.num_vertices,
        "edges": graph.num_edges,
        "ranks": comm.size,
        "supersteps": result.supersteps,
        "seconds": dict(zip(_PHASES, seconds, strict=True)),
        "peak_memory_bytes": comm.allgather(_peak_memory()),
        "bytes_sent": int(sent.sum()),
        "edge_cut": cut / max(arcs.sum(), 1),
        "balance": {"vertices": _imbalance(np.diff(graph.partition.placement.starts)), "edges": _imbalance(arcs)},
        "summary": result.summary,
        "per_superstep": [
            {
                "active": int(a.sum()),
                "bytes": int(b.sum()),
                "compute_seconds": (s - w).max(),
                "waiting_seconds": w.max(),
            }
            for a, b, s, w in zip(active, sent, busy, waiting, strict=True)
        ],
    }


def _peak_memory() -> int:
    if sys.platform == "linux":  # where getrusage would also count the process that started this one
        return int(Path("/proc/self/status").read_bytes().partition(b"VmHWM:")[2].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _imbalance(loads: np.ndarray) -> float:
    """The largest rank's load over the mean."""
    return float(loads.max() / loads.mean()) if loads.any() else 1.0


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
