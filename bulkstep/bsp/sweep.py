"""Dense delivery: when many vertices broadcast, every edge is read once, and no message is made for any.

A rank combines its outbox into one partial for each target. Those for its own vertices go straight to the inbox.
The others travel as bare values, a few tiles at a time, to each rank in turn round a ring.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bulkstep.bsp.combiners import Combiner
from bulkstep.bsp.operations import Operations
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.blocks import FULL_ROW, Blocks
from bulkstep.graph.distinct import group_starts
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow, stack_row

PIECE_BYTES = 1 << 20  # of partials: small enough to be sent while they are still in the cache

u64 = np.uint64


class Sweep:
    def __init__(
        self, adjacency: Adjacency, blocks: Blocks, tile_size: int, combiner: Combiner, ops: Operations, weighted: bool
    ) -> None:
        self.adjacency, self.blocks, self.combiner = adjacency, blocks, combiner
        self.piece = tile_size * max(1, PIECE_BYTES // (tile_size * combiner.kind.size))
        self.tile_starts = np.ascontiguousarray(blocks.runs["tile_start"])
        self.gather, self.merge_into = _gather_kernel(ops, weighted), merge_kernel(ops)

    def deliver(self, outbox: np.ndarray, sent: np.ndarray, inbox: np.ndarray, parameters: Any = ()) -> None:
        """Combine into `inbox`. Where `sent` is false, `outbox` holds the identity."""
        ghosts, own_count = self.adjacency.ghosts, self.adjacency.own_count
        comm, first_ghosts, first_held = ghosts.comm, group_starts(ghosts.wanted) + own_count, group_starts(ghosts.held)
        source = outbox, sent, parameters
        self._gather(source, 0, inbox)
        for turn in range(1, comm.size):
            receiver, sender = (comm.rank + turn) % comm.size, (comm.rank - turn) % comm.size
            slots = ghosts.positions[first_held[sender] : first_held[sender + 1]]
            for start in range(0, max(ghosts.wanted[receiver], len(slots)), self.piece):
                partials = self.combiner.identities(min(max(ghosts.wanted[receiver] - start, 0), self.piece))
                self._gather(source, first_ghosts[receiver] + start, partials)
                arrivals = self.combiner.kind.empty(len(targets := slots[start : start + self.piece]))
                comm.transfer({receiver: partials}, {sender: arrivals})
                self.merge_into(inbox, targets, arrivals)

    def _gather(self, source: tuple[Any, ...], first_slot: int, partials: np.ndarray) -> None:
        start, stop = self.tile_starts.searchsorted([first_slot, first_slot + len(partials)])
        self.gather(self.blocks._replace(runs=self.blocks.runs[start:stop]), source, int(first_slot), partials)


def merge_kernel(ops: Operations) -> Callable[..., None]:
    read, merge = ops.read, ops.merge

    @kernel
    def merge_into(box: np.ndarray, slots: np.ndarray, messages: np.ndarray) -> None:
        box, messages = borrow((box, messages))
        for i in range(len(slots)):
            merge(box, slots[i], read(messages, i))

    return merge_into


def _gather_kernel(ops: Operations, weighted: bool) -> Callable[..., None]:
    width, read, clear, write, merge, _, merge_along = ops

    @inline
    def gather_run(blocks: Blocks, run: Any, length: Any, source: Any, tile: Any) -> None:
        window, sent, parameters = source[0][run.block_start :], source[1][run.block_start :], source[2]
        total, edge = stack_row(tile, width), u64(run.edge)
        for row in range(u64(run.row), u64(run.row + run.rows)):
            if weighted:
                clear(total, 0)
                for i in range(edge, edge + u64(length)):
                    if sent[blocks.sources[i]]:  # `along_edge` need not leave the identity as it is
                        merge_along(total, 0, read(window, blocks.sources[i]), (parameters, blocks.weights[i]))
            else:
                write(total, 0, read(window, blocks.sources[edge]))
                for i in range(u64(1), u64(length)):
                    merge(total, 0, read(window, blocks.sources[edge + i]))
            merge(tile, blocks.targets[row], read(total, 0))
            edge += u64(length)

    @kernel
    def gather(blocks: Blocks, source: Any, first_slot: int, partials: np.ndarray) -> None:
        blocks, source, partials = borrow((blocks, source, partials))
        for run in blocks.runs:
            tile = partials[run.tile_start - first_slot :]
            # The commonest lengths get a loop of their own, unrolled.
            if width == 1 and run.length == FULL_ROW:
                gather_run(blocks, run, np.int64(FULL_ROW), source, tile)
            elif width == 1 and run.length == 1:
                gather_run(blocks, run, np.int64(1), source, tile)
            elif width == 1 and run.length == 2:
                gather_run(blocks, run, np.int64(2), source, tile)
            else:
                gather_run(blocks, run, run.length, source, tile)

    return gather
