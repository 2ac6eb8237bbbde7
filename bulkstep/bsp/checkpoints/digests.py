"""Digests of a graph and of its vertices' state that are the same wherever the vertices live.

Each is the sum, modulo 2^64, of a hash for each vertex or edge. They are part of the checkpoint format: never change
them.
"""

import numpy as np

from bulkstep.bsp.checkpoints.values import to_bytes
from bulkstep.buffers.arrays import string_buffers, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.graph.partition import Partition
from bulkstep.graph.rows import slot_batches
from bulkstep.jit import kernel
from bulkstep.jit.bits import hash64

u64 = np.uint64


def names_digest(partition: Partition) -> str:
    directory = partition.placement.directory
    offsets, data = string_buffers(directory.names) if directory.holds_text else _as_bytes(to_numpy(directory.names))
    return _total(_hash_vertices(directory.ids, offsets, data), partition.comm)


def edges_digest(partition: Partition) -> str:
    starts, targets, _ = partition.out.rows
    weight_bits = partition.out.rows.weights_or_empty.view(u64)
    ids = partition.slot_ids("out")
    sums = (_sum_edge_hashes(starts[: b.stop + 1], b.start, targets, weight_bits, ids) for b in slot_batches(starts))
    return _total(sum(map(int, sums)) % (1 << 64), partition.comm)


def values_digest(by_slot: np.ndarray, partition: Partition) -> str:
    return _total(_hash_vertices(partition.placement.ids, *_as_bytes(by_slot)), partition.comm)


def edge_values_digest(by_edge: np.ndarray, partition: Partition) -> str:
    """Make a digest of a number that stands beside each edge of `partition.neighbors("out")`."""
    data = np.ascontiguousarray(by_edge).reshape(-1).view(np.uint8)
    offsets = partition.out.rows.starts.astype(np.int64) * by_edge[:1].nbytes
    return _total(_hash_vertices(partition.placement.ids, offsets, data), partition.comm)


def _as_bytes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if values.dtype == object:
        encoded = list(map(to_bytes, values))
        return np.cumsum([0, *map(len, encoded)]), np.frombuffer(b"".join(encoded), np.uint8)
    data = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    return np.arange(len(values) + 1) * (len(data) // max(len(values), 1)), data


def _hash_vertices(ids: np.ndarray, offsets: np.ndarray, data: np.ndarray) -> int:
    data = np.frombuffer(data.data.toreadonly(), np.uint8)  # One signature needs only one compilation.
    return int(_sum_vertex_hashes(ids.astype(np.int64), offsets.astype(np.int64), data))


def _total(own: int, comm: Comm) -> str:
    return f"{int(comm.stack(np.array(own, u64)).sum()):016x}"


@kernel
def _sum_vertex_hashes(ids: np.ndarray, offsets: np.ndarray, data: np.ndarray) -> np.uint64:
    total = u64(0)
    for i in range(len(ids)):
        hashed = hash64(u64(ids[i]))
        for place in range(offsets[i], offsets[i + 1]):
            hashed = hash64(hashed + u64(data[place]))
        total += hashed
    return total


@kernel
def _sum_edge_hashes(
    starts: np.ndarray, first_slot: int, targets: np.ndarray, weight_bits: np.ndarray, ids: np.ndarray
) -> np.uint64:
    total = u64(0)
    for slot in range(first_slot, len(starts) - 1):
        source = hash64(u64(ids[slot]))
        for edge in range(starts[slot], starts[slot + 1]):
            hashed = hash64(source + u64(ids[targets[edge]]))
            total += hash64(hashed + weight_bits[edge]) if len(weight_bits) else hashed
    return total
