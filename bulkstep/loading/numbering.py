"""Giving every name its id, by a distributed sample sort of the names that each rank saw."""

import bisect
from itertools import chain

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import string_buffers, to_arrow
from bulkstep.buffers.byte_order import merge_distinct
from bulkstep.buffers.spans import SPARE_BYTES
from bulkstep.comm.group import Comm, by_rank
from bulkstep.graph.directory import Directory
from bulkstep.graph.distinct import encode
from bulkstep.graph.indexing import group_starts
from bulkstep.graph.routes import Routes

_SAMPLES_PER_RANK = 128


def number_names(names: "np.ndarray | pa.Array", comm: Comm) -> tuple[Directory, Routes]:
    """Number every rank's sorted names. Return the directory of all, and the routes from these to their homes."""
    wanted = _counts_by_home(names, comm)
    held = comm.exchange_counts(wanted)
    if isinstance(names, np.ndarray):
        positions = comm.exchange(names, wanted, held)
        distinct = encode([positions])
        home_names = to_arrow(distinct)
    elif comm.size == 1:
        home_names = names
        positions = np.arange(len(names), dtype=np.uint32)
    else:
        home_names, positions = merge_distinct(*_sent_home(names, wanted, held, comm), group_starts(held))
    return Directory.of(home_names, comm), Routes(comm, wanted, held, positions.astype(np.uint32, copy=False))


def _counts_by_home(names: "np.ndarray | pa.Array", comm: Comm) -> np.ndarray:
    stride = max(1, comm.sum(len(names)) // (_SAMPLES_PER_RANK * comm.size))
    plain = int if isinstance(names, np.ndarray) else pa.LargeStringScalar.as_py
    samples = sorted(chain(*comm.allgather([plain(names[i]) for i in range(0, len(names), stride)])))
    if not samples:
        return np.zeros(comm.size, np.int64)
    splitters = [samples[len(samples) * rank // comm.size] for rank in range(1, comm.size)]
    return np.diff([0, *(bisect.bisect_left(names, splitter, key=plain) for splitter in splitters), len(names)])


def _sent_home(names: pa.Array, wanted: np.ndarray, held: np.ndarray, comm: Comm) -> tuple[np.ndarray, np.ndarray]:
    """Send each name to its home. Give the text and offsets of those that came here: a sorted run from each rank."""
    offsets, text = string_buffers(names)
    arrived_offsets = group_starts(comm.exchange(np.diff(offsets).astype(np.uint32), wanted, held))
    arrived_text = np.empty(arrived_offsets[-1] + SPARE_BYTES, np.uint8)
    outgoing = by_rank(text[offsets[0] :], np.diff(offsets[group_starts(wanted)]))
    comm.transfer(outgoing, by_rank(arrived_text, np.diff(arrived_offsets[group_starts(held)])))
    return arrived_text, arrived_offsets
