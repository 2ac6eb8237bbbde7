"""Dense delivery: when many vertices broadcast, every edge is read once, and no message is made for any.

A rank combines its outbox into one partial for each target. Those for its own vertices go straight to the inbox.
The others travel as bare values, a piece at a time, to each rank in turn round a ring.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bulkstep.bsp.combiners import Combiner
from bulkstep.bsp.messages.operations import Operations
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.blocks import FULL_BUNDLE, Blocks
from bulkstep.graph.indexing import group_starts
from bulkstep.jit import inline
from bulkstep.jit.intrinsics import borrow, call_with_constant, stack_row

u64 = np.uint64


class Sweep:
    def __init__(
        self, adjacency: Adjacency, blocks: Blocks, piece: int, combiner: Combiner, ops: Operations, weighted: bool
    ) -> None:
        self.adjacency, self.blocks, self.piece, self.combiner = adjacency, blocks, piece, combiner
        self.piece_starts = np.ascontiguousarray(blocks.runs["piece_start"])
        self.partials = combiner.kind.empty(min(piece, adjacency.ghosts.wanted.max()))
        self.arrivals = combiner.kind.empty(min(piece, adjacency.ghosts.held.max()))
        self.gather, self.merge_into = _gather_kernel(ops, weighted), merge_kernel(ops)

    def deliver(self, outbox: np.ndarray, sent: np.ndarray, inbox: np.ndarray, parameters: Any = ()) -> None:
        """Combine into `inbox`. Where `sent` is false, `outbox` holds the identity."""
        ghosts, own_count = self.adjacency.ghosts, self.adjacency.own_count
        comm, first_ghosts, first_held = ghosts.comm, group_starts(ghosts.wanted) + own_count, group_starts(ghosts.held)
        source = outbox, sent, parameters
        self._gather(source, 0, inbox)
        for turn in range(1, comm.size):
            receiver, sender = (comm.rank + turn) % comm.size, (comm.rank - turn) % comm.size
            held = ghosts.positions[first_held[sender] : first_held[sender + 1]]
            for start in range(0, max(ghosts.wanted[receiver], len(held)), self.piece):
                partials = self.partials[: max(ghosts.wanted[receiver] - start, 0)]
                partials.fill(self.combiner.identity)
                self._gather(source, first_ghosts[receiver] + start, partials)
                arrivals = self.arrivals[: len(slots := held[start : start + self.piece])]
                comm.transfer({receiver: partials}, {sender: arrivals})
                self.merge_into(inbox, slots, arrivals)

    def _gather(self, source: tuple[Any, ...], first_slot: int, partials: np.ndarray) -> None:
        start, stop = self.piece_starts.searchsorted([first_slot, first_slot + len(partials)])
        self.gather(self.blocks._replace(runs=self.blocks.runs[start:stop]), source, int(first_slot), partials)


def merge_kernel(ops: Operations) -> Callable[..., None]:
    read, merge = ops.read, ops.merge

    @ops.kernel
    def merge_into(box: np.ndarray, slots: np.ndarray, messages: np.ndarray) -> None:
        box, messages = borrow((box, messages))
        for i in range(len(slots)):
            merge(box, slots[i], read(messages, i))

    return merge_into


def _gather_kernel(ops: Operations, weighted: bool) -> Callable[..., None]:
    width, read, clear, write, merge, _, merge_along = ops
    unrolled = width == 1 and not weighted

    @inline
    def gather_bundles(length: Any, work: Any) -> None:
        (targets, sources, weights), (window, sent, parameters), tile = work
        total, edge = stack_row(tile, width), u64(0)
        for bundle in range(len(targets)):
            if weighted:
                clear(total, 0)
                for i in range(edge, edge + u64(length)):
                    if sent[sources[i]]:  # `along_edge` need not leave the identity as it is
                        merge_along(total, 0, read(window, sources[i]), (parameters, weights[i]))
            else:
                write(total, 0, read(window, sources[edge]))
                for i in range(u64(1), u64(length)):
                    merge(total, 0, read(window, sources[edge + i]))
            merge(tile, targets[bundle], read(total, 0))
            edge += u64(length)

    @ops.kernel
    def gather(blocks: Blocks, source: Any, first_slot: int, partials: np.ndarray) -> None:
        (runs, targets, sources, weights), (outbox, sent, parameters), partials = borrow((blocks, source, partials))
        for run in runs:
            bundles = targets[run.bundle : run.bundle + run.bundles], sources[run.edge :], weights[run.edge :]
            block = outbox[run.block_start :], sent[run.block_start :], parameters
            work = bundles, block, partials[run.tile_start - first_slot :]
            if unrolled:  # a loop for each length, with no inner one
                call_with_constant(gather_bundles, run.length, FULL_BUNDLE, work)
            else:
                gather_bundles(run.length, work)

    return gather
