"""The local clustering coefficient: the share of possible edges among a vertex's neighbours (Graphalytics' LCC).

The vertices are put in order of degree, and each keeps a row of only its *higher* neighbours, so that even a hub's row
is short. A triangle is then found once, at the rank of its lowest corner: its highest corner is in the rows of both
the others (the forward algorithm: Schank and Wagner 2005). The rows of other ranks' vertices come in bounded batches,
and each is used once.

Two neighbours have one *link* if their edges go one way, and two if they go both ways. Each corner of a triangle is
credited with the triangle, and with the links between the other two corners, which are edges among its neighbours.
"""

from typing import Any, NamedTuple

import numpy as np

from bulkstep.bsp import Part, Step, Sum, VertexProgram, kernel, prefetch
from bulkstep.vertex_programs.neighbors import count_neighbors

OUT, IN = 1, 2

u64 = np.uint64  # An unsigned index spares numba its test for negative ones.


class Neighbors(NamedTuple):
    """Row r has the distinct neighbours from `starts[r]` to `starts[r + 1]`."""

    starts: np.ndarray
    slots: np.ndarray
    links: np.ndarray


class Clustering(VertexProgram):
    revision = 3

    state = {"degree": np.int64, "links": np.int64, "triangles": np.int64}
    aggregators = {"triangles": Sum(np.int64)}
    direction = "both"

    def compute_partition(self, part: Part, step: Step) -> None:
        part.state.degree = count_neighbors(part)
        order = np.lexsort((part.ids, part.with_ghosts(part.state.degree)))
        unsorted = higher_neighbors(part.starts, part.targets, part.out_degrees, part.undirected, order)
        lower = turned_round(unsorted, np.arange(len(part)), len(part.ids))
        del unsorted
        higher = turned_round(lower, order, len(part))  # Turning twice leaves each row in order.

        credits = np.zeros((2, len(part.ids)), np.int64)  # of the triangles that face one link, and two
        step.totals.triangles += close_triangles(np.arange(len(part), dtype=np.uint32), higher, lower, higher, credits)
        ids = part.ids.astype(np.min_scalar_type(max(part.num_vertices, 1 << 16)))[higher.slots]
        for ghosts, starts, (their_ids, links) in part.ghost_rows(
            higher.starts, ids, higher.links, wanted=np.diff(lower.starts) > 0
        ):
            slots = part.slots_of(their_ids)
            slots[slots < 0] = len(part.ids)  # a spare slot, for the vertices that no row of this rank holds
            theirs = Neighbors(starts, slots.astype(np.uint32), links)
            step.totals.triangles += close_triangles(ghosts, theirs, lower, higher, credits)
        add_at_owners(part, part.state.triangles, credits[0] + credits[1])
        add_at_owners(part, part.state.links, credits[0] + 2 * credits[1])

    def after_step(self, step: Step) -> None:
        self.triangles = step.totals.triangles
        step.halt()

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        possible_links = np.maximum(state.degree * (state.degree - 1.0), 1)
        return {"clustering": state.links / possible_links, "triangles": state.triangles}

    def summary(self) -> dict[str, object]:
        return {"triangles": self.triangles}


def add_at_owners(part: Part, totals: np.ndarray, by_slot: np.ndarray) -> None:
    own = len(part)
    totals += by_slot[:own]
    part.scatter(np.add, totals, part.ids[own:], by_slot[own:])


@kernel
def higher_neighbors(
    starts: np.ndarray, targets: np.ndarray, out_degrees: np.ndarray, undirected: bool, order: np.ndarray
) -> Neighbors:
    """List for each own vertex the neighbours that follow it in `order`."""
    heights = np.empty(len(order), np.uint32)
    for height in range(len(order)):
        heights[order[height]] = height
    ways = np.zeros(len(order), np.uint8)
    higher = Neighbors(np.zeros_like(starts), np.empty(len(targets), np.uint32), np.empty(len(targets), np.uint8))
    end = 0
    for slot in range(len(starts) - 1):
        for edge in range(starts[slot], starts[slot + 1]):
            target = targets[u64(edge)]
            if heights[target] > heights[slot]:
                higher.slots[u64(end)] = target
                end += ways[target] == 0
                ways[target] |= OUT | IN if undirected else OUT if edge < starts[slot] + out_degrees[slot] else IN
        for i in range(u64(higher.starts[slot]), u64(end)):
            higher.links[i] = 2 if ways[higher.slots[i]] == OUT | IN else 1
            ways[higher.slots[i]] = 0
        higher.starts[slot + 1] = end
    return higher


@kernel
def turned_round(rows: Neighbors, order: np.ndarray, row_count: int) -> Neighbors:
    """List for each slot the rows that hold it, in the given order of the rows."""
    size = rows.starts[-1]
    cursors = np.zeros(row_count + 2, np.int64)
    for i in range(size):
        cursors[rows.slots[i] + u64(2)] += 1
    for i in range(2, len(cursors)):
        cursors[i] += cursors[i - 1]
    turned = Neighbors(cursors[:-1], np.empty(size, np.uint32), np.empty(size, np.uint8))
    for row in order:
        for i in range(u64(rows.starts[row]), u64(rows.starts[row + 1])):
            place = u64(cursors[rows.slots[i] + u64(1)])
            cursors[rows.slots[i] + u64(1)] += 1
            turned.slots[place] = row
            turned.links[place] = rows.links[i]
    return turned


@kernel
def close_triangles(
    middles: np.ndarray, their_higher: Neighbors, lower: Neighbors, higher: Neighbors, credits: np.ndarray
) -> int:
    """Count and credit the triangles whose lowest corner is an own vertex, and whose middle one is in `middles`."""
    links_to_middle = np.zeros(credits.shape[1] + 1, np.uint8)
    triangles = 0
    for row, middle in enumerate(middles):
        above = range(u64(their_higher.starts[row]), u64(their_higher.starts[row + 1]))
        for i in above:
            links_to_middle[their_higher.slots[i]] = their_higher.links[i]
        middle_triangles = middle_links = 0
        for i in range(u64(lower.starts[middle]), u64(lower.starts[middle + u64(1)])):
            if i + u64(8) < len(lower.slots):  # The rows lie far apart, so each is fetched well before its time.
                prefetch(higher.starts, lower.slots[i + u64(8)] + 1)
                prefetch(credits[1], lower.slots[i + u64(8)])
                row_end = higher.starts[lower.slots[i + u64(4)] + u64(1)] - 1
                prefetch(higher.slots, row_end)
                prefetch(higher.slots, row_end - 16)
                prefetch(higher.links, row_end)
            lowest = lower.slots[i]
            highest_credits = credits[lower.links[i] - 1]
            lowest_triangles = lowest_links = 0
            edge = u64(higher.starts[lowest + u64(1)] - 1)
            # The row is in order, so only its end can be above the middle. The loop has no branch to mispredict.
            while higher.slots[edge] != middle:
                highest = higher.slots[edge]
                closing_links = links_to_middle[highest]
                is_closed = closing_links != 0
                lowest_triangles += is_closed
                lowest_links += closing_links
                middle_links += is_closed * higher.links[edge]
                highest_credits[highest] += is_closed
                edge -= u64(1)
            credit(credits, lowest, lowest_triangles, lowest_links)
            middle_triangles += lowest_triangles
        credit(credits, middle, middle_triangles, middle_links)
        triangles += middle_triangles
        for i in above:
            links_to_middle[their_higher.slots[i]] = 0
    return triangles


@kernel
def credit(credits: np.ndarray, slot: int, triangles: int, links: int) -> None:
    facing_two = links - triangles
    credits[1, slot] += facing_two
    if facing_two != triangles:  # An undirected graph skips this, which keeps `credits[0]` out of the cache.
        credits[0, slot] += triangles - facing_two
