"""Sweeping: when many vertices broadcast, every edge is read once, and no message is made for any.

A rank combines its outbox into one partial for each target. Those for its own vertices go straight to the inbox.
The others travel as bare values, a piece at a time, to each rank in turn round a ring. A piece leaves as soon as it is
ready, and a rank waits only when it has filled a round, however many ranks that round serves.
"""

from typing import NamedTuple

import numpy as np

from bulkstep.bsp.combiners import Combiner
from bulkstep.bsp.messages.gather import Source, gather_kernel
from bulkstep.bsp.messages.inbox import merge_kernel
from bulkstep.bsp.messages.operations import Operations, ParameterValues
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.blocks import Blocks
from bulkstep.graph.indexing import group_starts
from bulkstep.graph.rows import slot_batches
from bulkstep.memory.pages import is_in_scratch


class _Piece(NamedTuple):
    """This is what a rank sends and receives at one point of the ring. Either may be empty."""

    receiver: int
    ghosts: range  # the slots whose partials it sends
    sender: int
    slots: np.ndarray  # the own slots whose partials it receives
    offset: int  # of both, in the round's buffers


class Sweep:
    def __init__(
        self, adjacency: Adjacency, blocks: Blocks, piece: int, combiner: Combiner, ops: Operations, weighted: bool
    ) -> None:
        """Collective. `piece` is the number of targets in a piece of the `blocks`."""
        self.comm = adjacency.comm
        self.blocks = blocks
        self.identity = combiner.identity
        self.piece_starts = np.ascontiguousarray(blocks.runs["piece_start"])
        self.run_starts = np.empty(0, np.int64)  # It cuts the runs into windows, if they are in a scratch file.
        if is_in_scratch(blocks.sources):
            self.run_starts = group_starts(blocks.runs["bundles"] * blocks.runs["length"])
        room = max(piece, self.comm.round_bytes // combiner.kind.size)
        self.rounds = _rounds(adjacency, piece, room)
        self.partials = combiner.kind.empty(room if self.comm.size > 1 else 0)
        self.arrivals = np.empty_like(self.partials)
        self.gather = gather_kernel(ops, weighted, combiner.kind.size)
        self.merge_into = merge_kernel(ops)

    def deliver(
        self, outbox: np.ndarray, sent: np.ndarray, inbox: np.ndarray, parameters: ParameterValues = ()
    ) -> None:
        """Combine into `inbox`. With weights, `sent` says who broadcast; without, the others' outboxes are blank."""
        source = outbox, sent, parameters
        for pieces in self.rounds:
            arrivals = [self.arrivals[piece.offset :][: len(piece.slots)] for piece in pieces]
            under_way = []
            for piece, arrived in zip(pieces, arrivals, strict=True):
                under_way += self.comm.start_receiving(piece.sender, arrived)
            for piece in pieces:
                partials = self.partials[piece.offset :][: len(piece.ghosts)]
                partials.fill(self.identity)
                self._gather(source, piece.ghosts.start, partials)
                under_way += self.comm.start_sending(piece.receiver, partials)
            if pieces is self.rounds[0]:  # The own partials are made while the first round travels.
                self._gather(source, 0, inbox)
            self.comm.wait(under_way)
            for piece, arrived in zip(pieces, arrivals, strict=True):
                self.merge_into(inbox, piece.slots, arrived)

    def _gather(self, source: Source, first_slot: int, partials: np.ndarray) -> None:
        start, stop = self.piece_starts.searchsorted([first_slot, first_slot + len(partials)])
        runs = self.blocks.runs[start:stop]
        batches = slot_batches(self.run_starts[start : stop + 1]) if len(self.run_starts) else [range(len(runs))]
        for batch in batches:
            self.gather(self.blocks._replace(runs=runs[batch.start : batch.stop]), source, first_slot, partials)


def _rounds(adjacency: Adjacency, piece: int, room: int) -> list[list[_Piece]]:
    """Return the pieces in ring order, in rounds of up to `room` partials. Every rank cuts the rounds alike."""
    ghosts, comm = adjacency.ghosts, adjacency.comm
    first_ghosts = (group_starts(ghosts.wanted) + adjacency.own_count).tolist()
    first_held = group_starts(ghosts.held)
    longest_by_turn = comm.stack(np.roll(ghosts.wanted, -comm.rank)).max(axis=0).tolist()
    rounds: list[list[_Piece]] = [[]]
    used = 0
    for turn, longest in enumerate(longest_by_turn):
        receiver = (comm.rank + turn) % comm.size
        sender = (comm.rank - turn) % comm.size
        wanted = range(first_ghosts[receiver], first_ghosts[receiver + 1])
        held = ghosts.positions[first_held[sender] : first_held[sender + 1]]
        for start in range(0, longest, piece):
            stop = min(start + piece, longest)
            if used + stop - start > room:
                rounds.append([])
                used = 0
            rounds[-1].append(_Piece(receiver, wanted[start:stop], sender, held[start:stop], used))
            used += stop - start
    return rounds
