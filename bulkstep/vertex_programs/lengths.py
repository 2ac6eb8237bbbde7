"""Searches that take the weights as lengths, from a few sources at once, within one superstep.

Each source has a *lane*, and a *node* is one slot in one lane. A rank settles all that it can of its own nodes, by
Dijkstra's method, and then tells the ranks that have them as ghosts. Those ranks go on, in the next *round*.
"""

import heapq
from typing import NamedTuple

import numpy as np

from bulkstep.bsp import Part, Step, kernel
from bulkstep.vertex_programs.sampling import FromSample

LANES = 8
TIE = 1e-10  # Lengths that differ by a smaller share are equal, as 0.1 + 0.2 and 0.3 are.


class Arcs(NamedTuple):
    """A row for each slot, ghosts included, of the own slots that it leads to."""

    starts: np.ndarray
    targets: np.ndarray
    lengths: np.ndarray
    is_forward: bool  # Otherwise they lead against the edges.


class ByLengths(FromSample):
    """A superstep searches from one batch of the sources, and hands the distances to `add_batch`."""

    direction = "both"

    def compute_partition(self, part: Part, step: Step) -> None:
        if not part.memory:
            part.memory["lanes"], part.memory["places"] = Lanes(part), self.enrol_all(part)
        lanes, places = part.memory["lanes"], part.memory["places"] - self.first
        slots = np.flatnonzero((places >= 0) & (places < LANES))
        self.add_batch(part, step, lanes, lanes.distances_from(places[slots] * len(part.ids) + slots))
        part.vote_to_halt()

    def add_batch(self, part: Part, step: Step, lanes: "Lanes", distances: np.ndarray) -> None:
        raise NotImplementedError

    def after_step(self, step: Step) -> None:
        self.start_next_batch(step, LANES)


class Lanes:
    """One rank's part of the searches. Arrays are by node, and all methods but `own` are collective."""

    def __init__(self, part: Part) -> None:
        assert part.weights is not None
        self.part = part
        self.has_ghosts = part.total(len(part.ids) - len(part)) > 0
        firsts, stops = part.starts[:-1], part.starts[1:]
        first_in = firsts + part.out_degrees
        edges = part.targets, part.weights, len(part.ids)
        backward = transposed(firsts, first_in, *edges)
        forward = backward if part.undirected else transposed(first_in, stops, *edges)
        self.forward, self.backward = Arcs(*forward, is_forward=True), Arcs(*backward, is_forward=False)

    def own(self, values: np.ndarray) -> np.ndarray:
        """Return a view with a row for each lane, and a column for each own slot."""
        return values.reshape(LANES, len(self.part.ids))[:, : len(self.part)]

    def distances_from(self, sources: np.ndarray) -> np.ndarray:
        """A round settles only the nearer of the pending nodes, since another rank may yet bring the rest closer."""
        distances = np.full(LANES * len(self.part.ids), np.inf)
        distances[sources] = 0
        pending, limit = sources, 0.0 if self.has_ghosts else np.inf
        while True:
            settled, pending = settle(self.forward, len(self.part), distances, pending, limit)
            pending = np.union1d(pending[distances[pending] > limit], self.tell_ghosts(distances, settled))
            with np.errstate(divide="ignore"):
                count, logarithms = self.part.total([len(pending), np.log(distances[pending]).sum()])
            if not count:
                return distances
            limit = np.exp(logarithms / count) * 1.000001  # their geometric mean, with room for its rounding

    def sums_along(self, arcs: Arcs, distances: np.ndarray, terms: np.ndarray, in_logarithms: bool) -> np.ndarray:
        """Return for each node its own term, plus the sums of the nodes that lead to it along shortest paths."""
        sums = terms.copy()
        waiting = count_arrivals(arcs, distances)
        lanes, slots = np.nonzero((self.own(waiting) == 0) & (self.own(distances) < np.inf))
        ready = lanes * len(self.part.ids) + slots
        ready = np.append(ready, self.tell_ghosts(sums, ready))
        while self.part.total(len(ready)):
            ready = self.tell_ghosts(sums, pass_on(arcs, distances, sums, waiting, ready, in_logarithms))
        return sums

    def tell_ghosts(self, values: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """Copy the values of some own nodes to their ghosts. Return the nodes here that got one."""
        if not self.has_ghosts:
            return nodes[:0]
        lanes, slots = np.divmod(nodes, len(self.part.ids) or 1)
        ghosts, lanes = self.part.to_ghosts(slots, lanes.astype(np.uint8))
        told = lanes.astype(np.int64) * len(self.part.ids) + ghosts
        values[told] = self.part.to_ghosts(slots, values[nodes])[1]
        return told


@kernel
def settle(
    arcs: Arcs, own_count: int, distances: np.ndarray, pending: np.ndarray, limit: float
) -> tuple[np.ndarray, np.ndarray]:
    """Run Dijkstra's method up to `limit`, a lane at a time. Return the own nodes settled, and those left beyond it."""
    slot_count = len(arcs.starts) - 1
    settled, beyond = list(pending[:0]), list(pending[distances[pending] > limit])
    heap = [(node // slot_count, distances[node], node) for node in pending if distances[node] <= limit]
    heapq.heapify(heap)
    while heap:
        lane, distance, node = heapq.heappop(heap)
        if distance > distances[node]:
            continue
        slot = node - lane * slot_count
        if slot < own_count:
            settled.append(node)
        for arc in range(arcs.starts[slot], arcs.starts[slot + 1]):
            target, offer = node - slot + arcs.targets[arc], distance + arcs.lengths[arc]
            if offer < distances[target]:
                distances[target] = offer
                if offer <= limit:
                    heapq.heappush(heap, (lane, offer, target))
                else:
                    beyond.append(target)
    return np.array(settled), np.array(beyond)


@kernel
def is_on_shortest_path(is_forward: bool, here: float, there: float, length: float) -> bool:
    """The test is the same from both ends of an edge, and it admits no cycle."""
    nearer, farther = (here, there) if is_forward else (there, here)
    return nearer < farther and nearer + length <= farther * (1 + TIE) < np.inf


@kernel
def count_arrivals(arcs: Arcs, distances: np.ndarray) -> np.ndarray:
    """Return for each own node the number of arcs that lead to it along shortest paths."""
    counts = np.zeros(len(distances), np.uint32)
    for node in np.flatnonzero(distances < np.inf):
        slot = node % (len(arcs.starts) - 1)
        for arc in range(arcs.starts[slot], arcs.starts[slot + 1]):
            target = node - slot + arcs.targets[arc]
            if is_on_shortest_path(arcs.is_forward, distances[node], distances[target], arcs.lengths[arc]):
                counts[target] += 1
    return counts


@kernel
def pass_on(
    arcs: Arcs, distances: np.ndarray, sums: np.ndarray, waiting: np.ndarray, ready: np.ndarray, in_logarithms: bool
) -> np.ndarray:
    """Pass each ready node's sum on. A node becomes ready once all its sums have come. Return the newly ready nodes."""
    queue = list(ready)
    done = 0
    while done < len(queue):
        node, slot = queue[done], queue[done] % (len(arcs.starts) - 1)
        done += 1
        for arc in range(arcs.starts[slot], arcs.starts[slot + 1]):
            target = node - slot + arcs.targets[arc]
            if is_on_shortest_path(arcs.is_forward, distances[node], distances[target], arcs.lengths[arc]):
                sums[target] = np.logaddexp(sums[target], sums[node]) if in_logarithms else sums[target] + sums[node]
                waiting[target] -= 1
                if waiting[target] == 0:
                    queue.append(target)
    return np.array(queue)[len(ready) :]


@kernel
def transposed(
    firsts: np.ndarray, stops: np.ndarray, targets: np.ndarray, lengths: np.ndarray, slot_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Group the edges from each own slot's first to its stop by their targets, in a counting sort."""
    starts = np.zeros(slot_count + 2, np.int64)
    for slot in range(len(firsts)):
        for target in targets[firsts[slot] : stops[slot]]:
            starts[target + 2] += 1
    starts = starts.cumsum()
    slots, their_lengths = np.empty(starts[-1], np.uint32), np.empty(starts[-1])
    for slot in range(len(firsts)):
        for edge in range(firsts[slot], stops[slot]):
            place = starts[targets[edge] + 1]
            slots[place], their_lengths[place] = slot, lengths[edge]
            starts[targets[edge] + 1] += 1
    return starts[:-1], slots, their_lengths
