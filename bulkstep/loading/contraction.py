"""A graph with one vertex for each label of another graph's vertices, and one edge for all those between two labels.

Each rank first sums the edges that it has, so that few travel when the labels are few. They travel as whole rows, and
are summed again at the end of each leg: by a host's relays, and by the owners.
"""

from dataclasses import dataclass

import numpy as np

from bulkstep import monitor
from bulkstep.comm.group import Comm
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.directory import Directory
from bulkstep.graph.distinct import encode
from bulkstep.graph.indexing import group_starts, tally, translated
from bulkstep.graph.moving import pushed, take_rows
from bulkstep.graph.partition import Partition
from bulkstep.graph.payload import or_nothing
from bulkstep.graph.placement import Placement
from bulkstep.graph.routes import Routes
from bulkstep.graph.rows import RowArrays, Rows
from bulkstep.jit import kernel
from bulkstep.loading.assembly import assemble
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.edge_sources import Delivered
from bulkstep.memory.sizing import RankSize, contraction_bytes, hierarchy_bytes
from bulkstep.partitioners import Partitioner

u64 = np.uint64


def contracted(
    adjacency: Adjacency,
    undirected: bool,
    new_ids: np.ndarray,
    directory: Directory,
    cleaning: Cleaning,
    partitioner: str | Partitioner,
    is_last: bool = False,
) -> Partition:
    """`new_ids` has, for each own slot, the id in `directory` of the vertex that it becomes a part of.

    Unless it `is_last`, a refusal allows for contracting the result again and again.
    """
    budget, ranks = adjacency.placement.budget, directory.comm.size
    places = adjacency.with_ghosts(new_ids).astype(np.int64, copy=False)
    homes = Routes.to(encode([places]), directory.starts, directory.comm)
    places = places.astype(np.uint32)
    # An undirected edge is listed at both ends, but the loop that it becomes is listed once.
    inner_share = 0.5 if undirected else 1.0
    rows = _summed(adjacency.rows, places[: adjacency.own_count], homes.wanted.sum(), places, inner_share)
    # Only now is it known how many edges are left.
    size = RankSize(len(directory.names), max(len(rows.starts) - len(directory.names), 0), len(rows.targets), True)
    afterwards = 0 if is_last else hierarchy_bytes(size, ranks)
    budget.require(monitor.request("a contraction"), contraction_bytes(size, ranks), afterwards)
    edges = _PartialRows(rows, homes)
    del rows, places
    return assemble(directory, edges, cleaning, partitioner, budget, undirected)


@dataclass
class _PartialRows:
    """These are rows of which several ranks may each have a share. Both ends are places in the list of `homes`."""

    rows: Rows
    homes: Routes

    def out_degrees(self, directory: Directory) -> np.ndarray:
        return self.homes.add_up(self.rows.degrees, len(directory.names))

    def in_degrees(self, directory: Directory) -> np.ndarray:
        return self.homes.add_up(tally([self.rows.targets], self.homes.wanted.sum()), len(directory.names))

    def deliver(self, placement: Placement, out_degrees: np.ndarray) -> Delivered:
        addresses = self.homes.pull(placement.addresses)
        starts, targets, weights = self.rows
        del self.rows, self.homes
        order = np.flatnonzero(np.diff(starts) > 0 if placement.comm.size > 1 else np.ones(len(addresses), bool))
        order = order[addresses[order].argsort(kind="stable")]
        assert weights is not None
        targets, weights = take_rows(targets, starts, order), take_rows(weights, starts, order)
        rows = Rows(group_starts(starts[1:][order] - starts[order]), targets, weights)
        del targets, weights
        if placement.comm.size == 1:
            return Delivered(rows, addresses)
        routes = Routes.to(addresses[order], placement.starts, placement.comm)
        for leg in routes.legs:
            rows = rows._replace(targets=translated(rows.targets, addresses))
            rows = pushed(_narrowed(rows, placement.comm), leg)
            addresses = encode([rows.targets]).astype(addresses.dtype)
            rows = rows._replace(payload=or_nothing(rows.payload).astype(np.float64, copy=False))
            count = len(out_degrees) if leg is routes.to_holders else routes.relayed_count
            rows = _summed(rows, leg.positions, count, np.arange(len(addresses), dtype=np.uint32), inner_share=1.0)
        return Delivered(rows._replace(targets=rows.targets.astype(addresses.dtype, copy=False)), addresses)


def _narrowed(rows: Rows, comm: Comm) -> Rows:
    """Collective. Weights that count edges are small whole numbers, and cross between hosts in fewer bytes."""
    if comm.hosts.count > 1:
        for dtype in (np.uint16, np.float32):
            with np.errstate(all="ignore"):
                narrow = rows.weights_or_empty.astype(dtype)
            if not comm.any(not np.array_equal(narrow, rows.weights_or_empty)):
                return rows._replace(payload=narrow)
    return rows


def _summed(rows: Rows, row_places: np.ndarray, count: int, target_places: np.ndarray, inner_share: float) -> Rows:
    """Return a row for each of `count` places, where row r is a part of `row_places[r]`, and the targets likewise."""
    starts = np.zeros(count + 1, np.int64)
    # Pages that stay unwritten take no memory.
    targets = np.empty(len(rows.targets), np.uint32)
    weights = np.empty(len(rows.targets))
    old = rows.starts, rows.targets, rows.weights_or_empty
    _sum_rows(old, row_places, target_places, inner_share, (starts, targets, weights))
    return Rows(starts, targets[: starts[-1]], weights[: starts[-1]])


@kernel
def _sum_rows(
    old: RowArrays, row_places: np.ndarray, target_places: np.ndarray, inner_share: float, new: RowArrays
) -> None:
    (starts, targets, weights), (new_starts, new_targets, new_weights) = old, new
    count = len(new_starts) - 1
    first_member = np.full(count, -1)
    next_member = np.empty(len(starts) - 1, np.int64)
    for slot in range(len(starts) - 2, -1, -1):
        next_member[slot] = first_member[row_places[slot]]
        first_member[row_places[slot]] = slot

    # The newest edge to each place is in the row in hand if it lies past that row's start.
    positions = np.full(max(count, len(target_places)), -1)
    end = 0
    for place in range(count):
        start = end
        slot = first_member[place]
        while slot >= 0:
            for edge in range(u64(starts[slot]), u64(starts[slot + 1])):
                target = target_places[targets[edge]]
                weight = weights[edge] if len(weights) else 1.0
                if target == place and targets[edge] != slot:
                    weight *= inner_share
                if positions[target] >= start:
                    new_weights[u64(positions[target])] += weight
                else:
                    positions[target] = end
                    new_targets[u64(end)] = target
                    new_weights[u64(end)] = weight
                    end += 1
            slot = next_member[slot]
        new_starts[place + 1] = end
