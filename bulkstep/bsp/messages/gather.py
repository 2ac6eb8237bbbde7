"""The inner loop of a sweep: combining the outbox along runs of bundles, into one partial for each target."""

from collections.abc import Callable
from functools import cache

import numpy as np

from bulkstep.bsp.messages.operations import Operations, ParameterValues
from bulkstep.graph.blocks import Blocks
from bulkstep.graph.bundles import FULL_BUNDLE
from bulkstep.graph.rows import RowArrays
from bulkstep.jit import inline
from bulkstep.jit.intrinsics import borrow, call_with_constant, load_word, prefetch, stack_row, touch

LINE_BYTES = 64
SCATTERED_RUNS = 64
EDGES_AHEAD = 512
BUNDLES_AHEAD = 4
WIDE = 64  # A bundle of vectors this long takes so many instructions that the processor cannot see the next one.

u64 = np.uint64

Source = tuple[np.ndarray, np.ndarray, ParameterValues]  # the outbox, who sent, and what `along_edge` reads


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


@cache
def gather_kernel(ops: Operations, weighted: bool, block_size: int) -> Callable[..., None]:
    width, read, clear, write, merge, _, merge_along = ops
    unrolled = width == 1 and not weighted

    @inline
    def add(total: np.ndarray, message: object, is_first: bool) -> None:
        if is_first:
            write(total, 0, message)
        else:
            merge(total, 0, message)

    @inline
    def add_in_fours(total: np.ndarray, window: np.ndarray, sources: np.ndarray, edge: int, length: int) -> None:
        """Add up one bundle. Its fours need not wait for each other, and one read brings the sources of each.

        The loops have fixed bounds, because LLVM leaves one up to `length` rolled even where that is a constant.
        """
        four = stack_row(total, 1)
        for first in range(0, FULL_BUNDLE, 4):
            is_whole = first + 4 <= length
            packed = load_word(sources, 2 * (edge + first)) if is_whole else u64(0)
            for i in range(4):
                if first + i < length:
                    source = np.uint16(packed >> u64(16 * i)) if is_whole else sources[u64(edge + first + i)]
                    add(four, read(window, source), i == 0)
            if first < length:
                add(total, read(four, 0), first == 0)
        if length >= 4:
            prefetch(sources, edge + EDGES_AHEAD)

    @inline
    def gather_bundles(length: int, work: tuple[RowArrays, Source, np.ndarray]) -> None:
        (targets, sources, weights), (window, sent, parameters), tile = work
        total = stack_row(tile, width)
        edge = u64(0)
        for bundle in range(len(targets)):
            if width >= WIDE and bundle + BUNDLES_AHEAD < len(targets):
                for element in range(0, width, LINE_BYTES // tile.itemsize):
                    prefetch(tile, targets[bundle + BUNDLES_AHEAD] * width + element)
            if weighted:
                clear(total, 0)
                for i in range(edge, edge + u64(length)):
                    if sent[sources[i]]:  # `along_edge` need not leave the identity as it is.
                        merge_along(total, 0, read(window, sources[i]), (parameters, weights[i]))
            elif unrolled:
                add_in_fours(total, window, sources, bundle * length, length)
            else:
                write(total, 0, read(window, sources[edge]))
                for i in range(u64(1), u64(length)):
                    merge(total, 0, read(window, sources[edge + i]))
            merge(tile, targets[bundle], read(total, 0))
            edge += u64(length)

    @ops.kernel
    def gather(blocks: Blocks, source: Source, first_slot: int, partials: np.ndarray) -> None:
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
