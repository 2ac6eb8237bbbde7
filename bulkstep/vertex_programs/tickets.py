"""Drawing an edge of a vertex by its weight, with or without node2vec's bias.

An edge holds a run of *tickets*, as many as its share of its row's weight, and one ticket is drawn. Tickets are
whole numbers, so the count stays exact when some edges are left out. With floats, a strong bias would blow the
rounding error up into a chance of taking an edge that does not exist.
"""

from typing import NamedTuple

import numpy as np

from bulkstep.bsp import kernel

NOWHERE = -1  # A walk goes here from a vertex that has no way out.
ROW_TICKETS = 2.0**52


class Rows(NamedTuple):
    """Row r has the edges from `starts[r]` to `starts[r + 1]`, in order of the `ids` that they lead to."""

    starts: np.ndarray
    ids: np.ndarray
    ends: np.ndarray = np.empty(0, np.int64)  # where each edge's tickets end in its row; empty if each edge has one

    @classmethod
    def of(cls, starts: np.ndarray, ids: np.ndarray, weights: np.ndarray | None) -> "Rows":
        return cls(starts, ids) if weights is None else cls(starts, ids, deal_tickets(starts, weights))


class Bias(NamedTuple):
    """These multiply the weights. The larger of `near` and `far` is 1."""

    back: float
    near: float
    far: float

    @classmethod
    def of(cls, p: float, q: float) -> "Bias":
        return cls(min(q, 1.0) / p, min(q, 1.0), min(1 / q, 1.0))


@kernel
def deal_tickets(starts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    ends = np.empty(len(weights), np.int64)
    for row in range(len(starts) - 1):
        total, dealt = 0.0, 0
        for edge in range(starts[row], starts[row + 1]):
            total += weights[edge]
        for edge in range(starts[row], starts[row + 1]):
            if weights[edge] > 0:
                dealt += max(int(weights[edge] / total * ROW_TICKETS), 1)
            ends[edge] = dealt
    return ends


@kernel
def choose(rows: Rows, slots: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Return where an edge of each slot leads, drawn by weight alone."""
    chosen = np.full(len(slots), NOWHERE)
    for i, slot in enumerate(slots):
        tickets = tickets_before(rows, slot, rows.starts[slot + 1])
        if tickets:
            chosen[i] = edge_with(rows, slot, int(draws[i] * tickets))
    for i, edge in enumerate(chosen):  # In a loop of their own, many of these cache misses overlap.
        chosen[i] = NOWHERE if edge == NOWHERE else rows.ids[edge]
    return chosen


@kernel
def propose(
    rows: Rows, bias: Bias, slots: np.ndarray, before: np.ndarray, way_draws: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """Do as `choose` does, with the bias for going back, and a bias of 1 for every other edge."""
    chosen = np.full(len(slots), NOWHERE)
    for i, slot in enumerate(slots):
        first_back, back = tickets_to(rows, slot, before[i])
        onward = tickets_before(rows, slot, rows.starts[slot + 1]) - back
        if way_draws[i] * (onward + back * bias.back) < onward:
            ticket = int(draws[i] * onward)
            chosen[i] = rows.ids[edge_with(rows, slot, ticket if ticket < first_back else ticket + back)]
        elif back:
            chosen[i] = before[i]
    return chosen


@kernel
def has_edges(rows: Rows, slots: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Tell for each i whether `slots[i]` has an edge to `ids[i]`."""
    found = np.empty(len(slots), np.bool_)
    for i, slot in enumerate(slots):
        edge = first_from(rows.ids, ids[i], rows.starts[slot], rows.starts[slot + 1])
        found[i] = edge < rows.starts[slot + 1] and rows.ids[edge] == ids[i]
    return found


@kernel
def choose_exactly(
    rows: Rows,
    bias: Bias,
    earlier: Rows,
    earlier_rows: np.ndarray,
    slots: np.ndarray,
    before: np.ndarray,
    way_draws: np.ndarray,
    draws: np.ndarray,
) -> np.ndarray:
    """Draw with the whole bias. `before[i]` has the row `earlier_rows[i]` of `earlier`. No slot is a dead end."""
    chosen = before.astype(np.int64)
    for i, slot in enumerate(slots):
        first_back, back = tickets_to(rows, slot, before[i])
        row = earlier_rows[i]
        firsts, counts = near_tickets(rows, slot, before[i], earlier.ids[earlier.starts[row] : earlier.starts[row + 1]])
        near = counts.sum()
        far = tickets_before(rows, slot, rows.starts[slot + 1]) - back - near
        way = way_draws[i] * (far * bias.far + near * bias.near + back * bias.back)
        if way < far * bias.far:
            ticket = int(draws[i] * far)
            for run in range(len(firsts)):  # It passes over the near runs first, as if there were no way back.
                if ticket >= (firsts[run] - back if firsts[run] > first_back else firsts[run]):
                    ticket += counts[run]
            chosen[i] = rows.ids[edge_with(rows, slot, ticket if ticket < first_back else ticket + back)]
        elif way < far * bias.far + near * bias.near:
            ticket, run = int(draws[i] * near), 0
            while ticket >= counts[run]:
                ticket, run = ticket - counts[run], run + 1
            chosen[i] = rows.ids[edge_with(rows, slot, firsts[run] + ticket)]
    return chosen


@kernel
def near_tickets(rows: Rows, row: int, before: int, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first ticket and the count of a row's edges to each of `theirs`, the neighbours of `before`.

    Each list leaps to the other's next vertex, so that even beside a hub the work depends on the shorter list.
    """
    edge, stop = rows.starts[row], rows.starts[row + 1]
    firsts = np.empty(min(stop - edge, len(theirs)), np.int64)
    counts = np.empty_like(firsts)
    place = found = 0
    while edge < stop and place < len(theirs):
        if rows.ids[edge] < theirs[place]:
            edge = first_from(rows.ids, theirs[place], edge + 1, stop)
        elif rows.ids[edge] > theirs[place]:
            place = first_from(theirs, rows.ids[edge], place + 1, len(theirs))
        else:
            first = tickets_before(rows, row, edge)
            edge = after_repeats(rows.ids, edge, stop)
            if theirs[place] != before:
                firsts[found], counts[found] = first, tickets_before(rows, row, edge) - first
                found += 1
    return firsts[:found], counts[:found]


@kernel
def tickets_to(rows: Rows, row: int, target: int) -> tuple[int, int]:
    """Return the first ticket of a row's edges to one vertex, and how many they hold."""
    stop = rows.starts[row + 1]
    edge = first_from(rows.ids, target, rows.starts[row], stop)
    after = after_repeats(rows.ids, edge, stop) if edge < stop and rows.ids[edge] == target else edge
    first = tickets_before(rows, row, edge)
    return first, tickets_before(rows, row, after) - first


@kernel
def tickets_before(rows: Rows, row: int, edge: int) -> int:
    return rows.ends[edge - 1] if len(rows.ends) and edge > rows.starts[row] else edge - rows.starts[row]


@kernel
def edge_with(rows: Rows, row: int, ticket: int) -> int:
    first = rows.starts[row]
    return first_from(rows.ends, ticket + 1, first, rows.starts[row + 1]) if len(rows.ends) else first + ticket


@kernel
def after_repeats(ids: np.ndarray, edge: int, stop: int) -> int:
    is_repeated = edge + 1 < stop and ids[edge + 1] == ids[edge]
    return first_from(ids, ids[edge] + 1, edge + 1, stop) if is_repeated else edge + 1


@kernel
def first_from(rising: np.ndarray, least: int, start: int, stop: int) -> int:
    """Return the first place from `start` that holds `least` or more, or else `stop`."""
    while start < stop:
        middle = (start + stop) >> 1
        if rising[middle] < least:
            start = middle + 1
        else:
            stop = middle
    return start
