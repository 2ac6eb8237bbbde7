"""Giving every name its id, by a distributed sample sort of the names that each rank saw."""

import bisect
from itertools import chain

import numpy as np
import pyarrow as pa

from bulkstep.comm.group import Comm
from bulkstep.graph.directory import Directory
from bulkstep.graph.distinct import encode
from bulkstep.graph.indexing import group_starts
from bulkstep.graph.routes import Routes
from bulkstep.io.arrays import compute, to_arrow, to_numpy

_SAMPLES_PER_RANK = 128


def number_names(names: "np.ndarray | pa.Array", comm: Comm) -> tuple[Directory, Routes]:
    """From each rank's sorted names: the directory of all of them, and the routes from these to their homes."""
    wanted = _counts_by_home(names, comm)
    held = comm.exchange_counts(wanted)
    if isinstance(names, np.ndarray):
        positions = comm.exchange(names, wanted, held)
        distinct = encode([positions])
        home_names = to_arrow(distinct)
    else:
        table = pa.table({"name": names})
        pieces = [table.slice(start, count) for start, count in zip(group_starts(wanted), wanted, strict=False)]
        home_names, positions = _merge(pa.concat_tables(comm.exchange_tables(pieces))["name"])
    return Directory.of(home_names, comm), Routes(comm, wanted, held, positions.astype(np.uint32))


def _counts_by_home(names: "np.ndarray | pa.Array", comm: Comm) -> np.ndarray:
    stride = max(1, comm.sum(len(names)) // (_SAMPLES_PER_RANK * comm.size))
    plain = int if isinstance(names, np.ndarray) else pa.LargeStringScalar.as_py
    samples = sorted(chain(*comm.allgather([plain(names[i]) for i in range(0, len(names), stride)])))
    if not samples:
        return np.zeros(comm.size, np.int64)
    splitters = [samples[len(samples) * rank // comm.size] for rank in range(1, comm.size)]
    return np.diff([0, *(bisect.bisect_left(names, splitter, key=plain) for splitter in splitters), len(names)])


def _merge(received: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct names, sorted, and the position among them of each one received."""
    names = received.combine_chunks()
    positions = to_numpy(compute("rank", names, tiebreaker="dense")).astype(np.int64) - 1
    examples = np.empty(positions.max(initial=-1) + 1, np.int64)
    examples[positions] = np.arange(len(names))
    return names.take(to_arrow(examples)), positions
