"""One rank's edges, with each cycle among its own vertices shrunk to a single node (Tarjan 1972; Pearce 2016)."""

import numpy as np

from bulkstep.bsp import Part, kernel

UNSEEN = 0
FINISHED = np.iinfo(np.uint32).max


class Condensation:
    """The first nodes are the strong components of the rank's own vertices, and each ghost is a further node."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.nodes = np.empty(len(part.ids), np.uint32)  # for each slot
        own_count = find_cycles(part.starts, part.targets, self.nodes)
        order = self.nodes[: len(part)].argsort(kind="stable").astype(np.uint32)
        self.node_count = own_count + len(part.ids) - len(part)
        self.nodes[len(part) :] = np.arange(own_count, self.node_count)
        self.leaders = np.empty(own_count, np.uint32)  # one slot of each own node
        self.leaders[self.nodes[order]] = order
        edges = np.empty((len(part.targets), 2), np.uint32)  # Only the pages that are written take memory.
        # A node's edges come after those of every node that it reaches.
        self.edges = edges[: list_edges(part.starts, part.targets, self.nodes, order, edges)]

    def least(self, values: np.ndarray) -> np.ndarray:
        """Return each node's least value, given a value for each own vertex. All ranks call it together."""
        least = np.full(self.node_count, np.iinfo(values.dtype).max)
        np.minimum.at(least, self.nodes, self.part.with_ghosts(values))
        return least

    def assign(self, by_node: np.ndarray, values: np.ndarray) -> int:
        """Give each own vertex its node's value, and return how many changed."""
        return copy_to_members(by_node, self.nodes, values)


@kernel
def find_cycles(starts: np.ndarray, targets: np.ndarray, nodes: np.ndarray) -> int:
    """Number the own slots' strong components in `nodes`, sinks first, and return the count."""
    own = len(starts) - 1
    low = np.full(own + 1, UNSEEN, np.uint32)  # the earliest visit that a slot can get back to
    low[own] = FINISHED  # This entry stands for every ghost.
    path = np.empty((own, 3), np.int64)  # the slot, its next edge and its visit, for each step of the search
    waiting = np.empty(own, np.uint32)  # slots that have been searched, and whose component is not yet complete
    visits = waiting_count = node_count = 0
    for root in range(own):
        if low[root] != UNSEEN:
            continue
        visits += 1
        depth = 0
        low[root] = visits
        path[0, 0], path[0, 1], path[0, 2] = root, starts[root], visits
        while depth >= 0:
            slot, edge, visit = path[depth, 0], path[depth, 1], path[depth, 2]
            edge = follow_seen_edges(slot, edge, starts[slot + 1], targets, low)
            if edge < starts[slot + 1]:  # The search comes back to this edge, and then takes the target's `low`.
                path[depth, 1] = edge
                visits += 1
                depth += 1
                low[targets[edge]] = visits
                path[depth, 0], path[depth, 1], path[depth, 2] = targets[edge], starts[targets[edge]], visits
                continue
            depth -= 1
            waiting[waiting_count] = slot
            waiting_count += 1
            if low[slot] == visit:
                while waiting_count and low[waiting[waiting_count - 1]] >= visit:
                    waiting_count -= 1
                    member = waiting[waiting_count]
                    low[member], nodes[member] = FINISHED, node_count
                node_count += 1
    return node_count


@kernel
def follow_seen_edges(slot: int, start: int, stop: int, targets: np.ndarray, low: np.ndarray) -> int:
    """Lower the slot's `low` by its targets', and return the first edge to an unseen one, or `stop`."""
    lowest = low[slot]
    for edge in range(start, stop):
        reached = low[np.uint64(min(targets[np.uint64(edge)], len(low) - 1))]
        if reached == UNSEEN:
            low[slot] = lowest
            return edge
        lowest = min(lowest, reached)
    low[slot] = lowest
    return stop


@kernel
def list_edges(starts: np.ndarray, targets: np.ndarray, nodes: np.ndarray, order: np.ndarray, edges: np.ndarray) -> int:
    """List each edge from a node to a slot outside it once, and return the count."""
    is_listed = np.zeros(len(nodes), np.bool_)
    found = np.empty(len(nodes) + 1, np.uint32)
    count = first = 0
    while first < len(order):
        node = nodes[order[first]]
        stop = first + 1
        found_count = 0
        while stop < len(order) and nodes[order[stop]] == node:
            stop += 1
        for slot in order[first:stop]:
            for edge in range(np.uint64(starts[slot]), np.uint64(starts[slot + 1])):
                found[found_count] = targets[edge]
                found_count += not is_listed[targets[edge]]
                is_listed[targets[edge]] = True
        for target in found[:found_count]:
            is_listed[target] = False
            if nodes[target] != node:
                edges[count, 0], edges[count, 1] = node, nodes[target]
                count += 1
        first = stop
    return count


@kernel
def copy_to_members(by_node: np.ndarray, nodes: np.ndarray, values: np.ndarray) -> int:
    changed = 0
    for slot in range(len(values)):
        changed += values[slot] != by_node[nodes[slot]]
        values[slot] = by_node[nodes[slot]]
    return changed
