"""Pushing: only the senders' edges are read, so a superstep costs what its vertices do.

A message for one of the rank's own vertices goes straight to its inbox. Those for a ghost are combined in a spare row
of the same array, so that the inner loop need not tell the two apart. The ghosts' partials then go to their owners.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from bulkstep.bsp.frontier import ARRIVED, Flags, bit_of, drop_from_summary, is_marked, lowest_slot, mark, next_word
from bulkstep.bsp.kinds import Kind
from bulkstep.bsp.messages.exchange import Parcel
from bulkstep.bsp.messages.inbox import Inbox, Outbox
from bulkstep.bsp.messages.operations import Operations, ParameterValues
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.rows import RowArrays, slot_batches
from bulkstep.jit import inline
from bulkstep.jit.binding import bind
from bulkstep.jit.intrinsics import borrow, prefetch
from bulkstep.memory.pages import give_back_pages, is_in_scratch

NARROW_BYTES = 16  # A message up to this size has a row for each ghost. Wider ones take rows as they reach ghosts.
WIDE_ROOM_BYTES = 64 << 20  # The wider ones may take no more than this.
SENDERS_AHEAD = 4
EDGES_AHEAD = 32

u64 = np.uint64

_Ghosts = tuple[np.ndarray, np.ndarray, np.ndarray]  # the rows of wide partials, the addresses, and each rank's first


class _Arrays(NamedTuple):
    """This is what stays the same in every push of a run."""

    edges: RowArrays
    box: np.ndarray  # the inboxes, and then the spare rows
    flags: Flags
    ghost_rows: np.ndarray  # of the wide partials


def most_ghosts_reached(kind: Kind) -> float:
    """A push holds all its partials at once, so it can serve only a superstep that reaches no more ghosts."""
    return np.inf if kind.size <= NARROW_BYTES else WIDE_ROOM_BYTES // kind.size


class Push:
    def __init__(self, adjacency: Adjacency, inbox: Inbox, weighted: bool) -> None:
        kind = inbox.combiner.kind
        is_wide = kind.size > NARROW_BYTES
        spare_rows = inbox.with_spare_rows[adjacency.own_count :]
        if not is_wide:
            spare_rows.fill(inbox.combiner.identity)
        self.inbox = inbox
        self.parcel = Parcel(
            counts=np.zeros(inbox.comm.size, np.int64),
            places=np.empty(len(spare_rows), np.uint32),
            messages=kind.empty(len(spare_rows)),
        )
        edges = adjacency.rows.starts, adjacency.rows.targets, adjacency.rows.weights_or_empty
        ghost_rows = np.empty(len(adjacency.ghost_addresses) if is_wide else 0, np.uint32)
        self._own_count = adjacency.own_count
        windows = slot_batches(adjacency.rows.starts) if is_in_scratch(adjacency.rows.targets) else ()
        self._window_starts = np.array([window.start for window in windows], np.uint32)
        ghosts = ghost_rows, adjacency.ghost_addresses, adjacency.placement.starts
        box, flags = inbox.with_spare_rows, inbox.frontier.flags
        self._push = bind(_push_kernel(inbox.ops, weighted, is_wide), _Arrays(edges, box, flags, ghost_rows))
        self._collect = bind(_collect_kernel(inbox.ops, is_wide), self._own_count, box, flags, ghosts, self.parcel)

    def deliver(self, outbox: Outbox, by_traces: bool) -> None:
        """`by_traces` says to tell who was reached by what their rows hold, which spares each edge a second access."""
        messages, senders, parameters = outbox
        free_row = self._own_count
        if len(self._window_starts):  # There are windows if the edges are in a scratch file.
            for batch in np.split(senders, np.unique(senders.searchsorted(self._window_starts))):
                free_row = self._push(messages, batch, parameters, free_row, not by_traces)
                give_back_pages()
        else:
            self._push(messages, senders, parameters, free_row, not by_traces)
        if by_traces:
            self.inbox.frontier.mark_where(ARRIVED, self.inbox.with_spare_rows != self.inbox.combiner.identity)
        if self.inbox.comm.size > 1:
            self._collect()
            self.inbox.send(self.parcel)


@cache
def _push_kernel(ops: Operations, weighted: bool, is_wide: bool) -> Callable[..., int]:
    read, clear = ops.read, ops.clear
    merge = ops.merge_along if weighted else ops.merge
    width = ops.width
    may_skip_marks = width == 1 and not weighted and not is_wide

    @inline
    def fetch_ahead(senders: np.ndarray, messages: np.ndarray, edges: RowArrays, box: np.ndarray) -> None:
        """A sender's start, its edges and their targets each say where the next lies, so they are fetched in stages."""
        starts, targets, weights = edges
        prefetch(starts, senders[3 * SENDERS_AHEAD])
        prefetch(messages, senders[3 * SENDERS_AHEAD] * width)
        prefetch(targets, starts[senders[2 * SENDERS_AHEAD]])
        if weighted:
            prefetch(weights, starts[senders[2 * SENDERS_AHEAD]])
        first = u64(starts[senders[SENDERS_AHEAD]])
        for edge in range(first, min(u64(starts[senders[SENDERS_AHEAD] + 1]), first + u64(EDGES_AHEAD))):
            prefetch(box, targets[edge] * width)

    @inline
    def along_edges(outbox: Outbox, arrays: _Arrays, first_row: int, marks: bool) -> int:
        """Wide partials take the rows of `box` from `first_row` on. Return the next that is free."""
        messages, senders, parameters = outbox
        edges, box, flags, ghost_rows = arrays
        starts, targets, weights = edges
        own_count = len(starts) - 1
        free_row = first_row
        for i, sender in enumerate(senders):
            if i + 3 * SENDERS_AHEAD < len(senders):
                fetch_ahead(senders[i:], messages, edges, box)
            message = read(messages, sender)
            stop = u64(starts[sender + 1])
            for edge in range(u64(starts[sender]), stop):
                if edge + u64(EDGES_AHEAD) < stop:
                    prefetch(box, targets[edge + u64(EDGES_AHEAD)] * width)
                row = target = targets[edge]
                if is_wide and target >= own_count:
                    if not is_marked(flags, ARRIVED, target):
                        ghost_rows[target - own_count] = free_row
                        clear(box, free_row)
                        free_row += 1
                    row = ghost_rows[target - own_count]
                merge(box, row, message, (parameters, weights[edge] if weighted else 1.0))
                if marks:
                    mark(flags, ARRIVED, target)
        return free_row

    @ops.kernel
    def push(
        arrays: _Arrays,
        messages: np.ndarray,
        senders: np.ndarray,
        parameters: ParameterValues,
        first_row: int,
        marks: bool,
    ) -> int:
        outbox, arrays = borrow((Outbox(messages, senders, parameters), arrays))
        if may_skip_marks and not marks:  # Each call is inlined with its constant, so no loop tests it.
            return along_edges(outbox, arrays, first_row, False)
        return along_edges(outbox, arrays, first_row, True)

    return push


@cache
def _collect_kernel(ops: Operations, is_wide: bool) -> Callable[..., None]:
    read, clear, write = ops.read, ops.clear, ops.write

    @ops.kernel
    def collect_ghosts(own_count: int, box: np.ndarray, flags: Flags, ghosts: _Ghosts, parcel: Parcel) -> None:
        """Ghosts are in the order of their addresses, and so come out grouped by owner."""
        box, flags, (ghost_rows, addresses, first_addresses), parcel = borrow((box, flags, ghosts, parcel))
        for rank in range(len(parcel.counts)):
            parcel.counts[rank] = 0
        count = owner = 0
        shared_word = own_count >> 6  # It may hold own slots as well as ghosts.
        word = next_word(flags, shared_word)
        while word >= 0:
            reached = flags.words[word, ARRIVED]
            if word == shared_word:
                reached &= ~(bit_of(own_count) - u64(1))
            else:
                drop_from_summary(flags, word)
            flags.words[word, ARRIVED] ^= reached
            while reached:
                slot = lowest_slot(word, reached)
                reached &= reached - u64(1)
                ghost = slot - u64(own_count)
                while addresses[ghost] >= first_addresses[owner + 1]:
                    owner += 1
                row = ghost_rows[ghost] if is_wide else slot
                write(parcel.messages, count, read(box, row))
                clear(box, row)
                parcel.places[count] = addresses[ghost] - first_addresses[owner]
                parcel.counts[owner] += 1
                count += 1
            word = next_word(flags, word + 1)

    return collect_ghosts
