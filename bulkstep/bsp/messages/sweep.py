"""Sweeping: when many vertices broadcast, every edge is read once, and no message is made for any.

A rank combines its outbox into one partial for each target. Those for its own vertices go straight to the inbox.
The others travel as bare values, a piece at a time, to each rank in turn round a ring. A piece leaves as soon as it is
ready, and a rank waits only when it has filled a round, however many ranks that round serves.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bulkstep.bsp.combiners import Combiner
from bulkstep.bsp.messages.inbox import merge_kernel
from bulkstep.bsp.messages.operations import Operations, ParameterValues
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.blocks import Blocks, cell_shape
from bulkstep.graph.bundles import FULL_BUNDLE
from bulkstep.graph.indexing import group_starts
from bulkstep.graph.rows import RowArrays, slot_batches
from bulkstep.jit import inline
from bulkstep.jit.intrinsics import borrow, call_with_constant, load_word, prefetch, stack_row, touch
from bulkstep.memory.pages import is_in_scratch

LINE_BYTES = 64
SCATTERED_RUNS = 64
EDGES_AHEAD = 512

u64 = np.uint64

_Broadcasts = tuple[np.ndarray, np.ndarray, ParameterValues]  # the outbox, who sent, and what `along_edge` reads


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
        self.gather = _gather_kernel(ops, weighted, combiner.kind.size)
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

    def _gather(self, source: _Broadcasts, first_slot: int, partials: np.ndarray) -> None:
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


@inline
def _fetch_block(runs: np.ndarray, block: np.ndarray) -> None:
    """Fetch the first run's block in order, if its edges would otherwise fetch most of it at random, which is slower.

    A block with few runs has its targets near each other, as in a mesh, and its edges read it nearly in order.
    """
    last = 0
    while last + 1 < len(runs) and runs[last + 1].block_start == runs[0].block_start:
        last += 1
    if last >= SCATTERED_RUNS and (runs[last].edge - runs[0].edge) * LINE_BYTES > block.nbytes:
        for offset in range(0, block.nbytes, LINE_BYTES):
            touch(block, offset)


def _gather_kernel(ops: Operations, weighted: bool, message_bytes: int) -> Callable[..., None]:
    width, read, clear, write, merge, _, merge_along = ops
    unrolled = width == 1 and not weighted
    block_size = cell_shape(message_bytes)[0]

    @inline
    def gather_four(total: np.ndarray, window: np.ndarray, sources: np.ndarray, edge: np.uint64) -> None:
        """One read brings all four 16-bit sources."""
        packed = load_word(sources, np.int64(edge * u64(2)))
        write(total, 0, read(window, np.uint16(packed)))
        for i in range(1, 4):
            merge(total, 0, read(window, np.uint16(packed >> u64(16 * i))))

    @inline
    def gather_bundles(length: int, work: tuple[RowArrays, _Broadcasts, np.ndarray]) -> None:
        (targets, sources, weights), (window, sent, parameters), tile = work
        total, quarter = stack_row(tile, width), stack_row(tile, width)
        edge = u64(0)
        for bundle in range(len(targets)):
            if weighted:
                clear(total, 0)
                for i in range(edge, edge + u64(length)):
                    if sent[sources[i]]:  # `along_edge` need not leave the identity as it is.
                        merge_along(total, 0, read(window, sources[i]), (parameters, weights[i]))
            elif unrolled and length == FULL_BUNDLE:  # Its quarters need not wait for each other.
                prefetch(sources, edge + u64(EDGES_AHEAD))
                gather_four(total, window, sources, edge)
                for first in range(4, FULL_BUNDLE, 4):
                    gather_four(quarter, window, sources, edge + u64(first))
                    merge(total, 0, read(quarter, 0))
            else:
                write(total, 0, read(window, sources[edge]))
                for i in range(u64(1), u64(length)):
                    merge(total, 0, read(window, sources[edge + i]))
            merge(tile, targets[bundle], read(total, 0))
            edge += u64(length)

    @ops.kernel
    def gather(blocks: Blocks, source: _Broadcasts, first_slot: int, partials: np.ndarray) -> None:
        (runs, targets, sources, weights), (outbox, sent, parameters), partials = borrow((blocks, source, partials))
        for i, run in enumerate(runs):
            if i == 0 or run.block_start != runs[i - 1].block_start:
                _fetch_block(runs[i:], outbox[run.block_start :][:block_size])
            bundles = targets[run.bundle : run.bundle + run.bundles], sources[run.edge :], weights[run.edge :]
            block = outbox[run.block_start :], sent[run.block_start :], parameters
            work = bundles, block, partials[run.tile_start - first_slot :]
            if unrolled:  # Each length gets a loop of its own, with no inner one.
                call_with_constant(gather_bundles, run.length, FULL_BUNDLE, work)
            else:
                gather_bundles(run.length, work)

    return gather
