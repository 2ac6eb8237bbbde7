"""Keeping neighbours on one rank, while every rank gets about as many edges and vertices.

1. Grow regions: each vertex joins the best-drawn vertex within some hops, until a region would fill a rank.
2. Line the vertices up by region, then by hops from its centre, and cut the line into equal parts. If the ids' own
   order cuts fewer edges, take that.
3. Refine by label propagation (Ugander and Backstrom, 2013): vertices move to the rank that holds most of their
   neighbours, as far as the balance allows.
"""

import numpy as np

from bulkstep import monitor
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.partition import Partition
from bulkstep.jit import kernel
from bulkstep.partitioners import scrambled
from bulkstep.partitioners.balance import admitted, cut_evenly

_HOP_BITS = 6
_ID_BITS = 26
_SAMPLES_PER_RANK = 256
_REFINEMENTS = 16
_WORTHWHILE = 0.005  # of the cut edges, for a refinement to be followed by another


def by_locality(partition: Partition) -> np.ndarray:
    """Return the new owner of the vertex in each slot."""
    both = partition.adjacency("both")
    ids = partition.placement.ids
    comm = partition.comm
    degrees = partition.out.rows.degrees
    monitor.progress("Grouping neighbours")
    by_id = ids >> max(partition.num_vertices.bit_length() - _ID_BITS, 0)
    lines = by_id, _regions(both, ids) << _ID_BITS | by_id
    owners = min((cut_evenly(line, degrees, comm) for line in lines), key=lambda owners: _survey(both, owners)[2])
    cut_before = np.inf
    for refinement in range(_REFINEMENTS):
        wishes, gains, cut = _survey(both, owners)
        if cut >= cut_before * (1 - _WORTHWHILE):
            break
        cut_before = cut
        # Only half may move at a time, or two neighbours would swap ranks for ever.
        movers = np.flatnonzero((gains > 0) & (scrambled(ids + refinement * partition.num_vertices) & 1 == 1))
        movers = movers[(-gains[movers] / (degrees[movers] + 1)).argsort(kind="stable")]
        movers = admitted(movers, owners, wishes, degrees, comm)
        owners[movers] = wishes[movers]
    return owners


def _regions(both: Adjacency, ids: np.ndarray) -> np.ndarray:
    """Return for each vertex the number that its region's centre drew, above the hops from there."""
    comm = both.comm
    labels = scrambled(ids) << _HOP_BITS
    stride = max(comm.sum(len(ids)) // (_SAMPLES_PER_RANK * comm.size), 1)
    sampled = np.flatnonzero(scrambled(~ids) % stride == 0)
    for _ in range((1 << _HOP_BITS) - 1):
        if not comm.any(_spread(both.rows.starts, both.rows.targets, both.with_ghosts(labels), labels)):
            break
        sample = np.concatenate(comm.allgather(labels[sampled] >> _HOP_BITS))
        if np.unique(sample, return_counts=True)[1].max(initial=0) * comm.size > len(sample):
            break
    return labels


def _survey(both: Adjacency, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return each vertex's best rank, the neighbours that it would gain there, and all ranks' cut edges and loops."""
    wishes = np.empty_like(owners)
    gains = np.empty(len(owners), np.int64)
    votes = np.zeros(both.comm.size, np.int64)
    uncut = _vote(both.rows.starts, both.rows.targets, both.with_ghosts(owners), votes, wishes, gains)
    return wishes, gains, both.comm.sum(len(both.rows.targets) - uncut)


@kernel
def _spread(starts: np.ndarray, targets: np.ndarray, before: np.ndarray, labels: np.ndarray) -> bool:
    changed = False
    for slot in range(len(labels)):
        label = before[slot]
        for edge in range(starts[slot], starts[slot + 1]):
            label = min(label, before[targets[edge]] + 1)
        changed |= label != before[slot]
        labels[slot] = label
    return changed


@kernel
def _vote(
    starts: np.ndarray,
    targets: np.ndarray,
    owners: np.ndarray,
    votes: np.ndarray,
    wishes: np.ndarray,
    gains: np.ndarray,
) -> int:
    uncut = 0
    for slot in range(len(wishes)):
        neighbors = targets[starts[slot] : starts[slot + 1]]
        best = owners[slot]
        for neighbor in neighbors:
            votes[owners[neighbor]] += neighbor != slot  # A loop moves with its vertex.
        staying = votes[best]
        most = staying
        for neighbor in neighbors:
            rank = owners[neighbor]
            if votes[rank] > most:
                best, most = rank, votes[rank]
            votes[rank] = 0
        wishes[slot], gains[slot] = best, most - staying
        uncut += staying
    return uncut
