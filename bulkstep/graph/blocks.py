"""The layout for supersteps in which many vertices broadcast.

A plain sweep waits for memory at every edge, and mispredicts a branch at every vertex. So the edges are cut into
cells: those from one *block* of sources, whose messages fit the cache, to one *tile* of targets, which does too and
lies on one rank. Both ends are then 16-bit offsets. In a cell, a *row* is up to 16 edges with one target, and a *run*
is all the rows of one length: its loop has a fixed shape, and the processor overlaps one row's sum with the next's.
A *piece* is the tiles that are finished and sent together, so that only a bounded number of partials is ever live.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bulkstep.errors import InputError
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.distinct import group_starts
from bulkstep.graph.ranges import Ranges, find
from bulkstep.graph.rows import NO_WEIGHTS
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import trailing_zeros

FULL_ROW = 16
BLOCK_BYTES = 1 << 20
PIECE_BYTES = 8 << 20
MAX_OFFSETS = 1 << 16
DENSE_BLOCK = 4  # edges for each slot
CELL_EDGES = 2048

RUN = np.dtype(
    [(field, np.int64) for field in ("piece_start", "tile_start", "block_start", "length", "rows", "row", "edge")]
)

u64 = np.uint64


class Blocks(NamedTuple):
    runs: np.ndarray  # RUN records, by piece, then block; `row` and `edge` say where each starts in the arrays below
    targets: np.ndarray  # one a row, from its tile's start
    sources: np.ndarray  # one an edge, from its block's start
    weights: np.ndarray  # one an edge, or none at all


def cell_shape(message_bytes: int) -> tuple[int, int]:
    """The most sources in a block, and the targets in a piece: powers of two, so that like messages share a layout."""
    width = 1 << (max(message_bytes, 8) - 1).bit_length()
    return min(max(BLOCK_BYTES // width, 1), MAX_OFFSETS), max(PIECE_BYTES // width, 1)


def build_blocks(adjacency: Adjacency, block_size: int, piece_size: int, weighted: bool) -> Blocks:
    starts, targets, weights = adjacency.rows
    weights = weights if weighted and weights is not None else NO_WEIGHTS
    block_starts = _block_starts(starts, block_size, min(max(DENSE_BLOCK * adjacency.slot_count, 1 << 16), 1 << 31))
    tile_size = min(_tile_size(adjacency.slot_count, len(targets) // len(block_starts)), piece_size)
    owner_starts = group_starts(np.array([adjacency.own_count, *adjacency.ghosts.wanted]))
    tile_starts = [np.arange(start, stop, tile_size) for start, stop in pairwise(owner_starts)]
    tiles = Ranges.of(np.concatenate([*tile_starts, owner_starts[-1:]]))

    largest = int(np.diff(starts[block_starts]).max(initial=0))
    if largest >= 1 << 32:
        raise InputError(f"one vertex has {largest:,} edges, and the limit is 2^32 - 1")
    pairs, moved = np.empty(largest, np.uint32), np.empty(largest if len(weights) else 0)
    places = np.zeros((tile_size, 4), np.uint32)
    # There may be a row for each edge. The pages that stay unwritten take no memory.
    row_targets, sources = np.empty(len(targets), np.uint16), np.empty(len(targets), np.uint16)
    runs = np.empty(FULL_ROW * len(tiles.starts), RUN)
    blocks = Blocks(runs, row_targets, sources, np.empty_like(weights))
    all_runs, row_count = [runs[:0]], 0
    for first, stop in pairwise(block_starts):
        cells = _group_by_tile(starts[first : stop + 1], targets, weights, tiles, pairs, moved)
        run_count, row_count = _lay_out(cells, tiles.starts, pairs, moved, places, blocks, starts[first], row_count)
        runs["block_start"][:run_count] = first
        all_runs.append(runs[:run_count].copy())
    runs = np.concatenate(all_runs)
    into_owner = runs["tile_start"] - owner_starts[owner_starts.searchsorted(runs["tile_start"], "right") - 1]
    runs["piece_start"] = runs["tile_start"] - into_owner % piece_size
    return blocks._replace(runs=runs[runs["piece_start"].argsort(kind="stable")], targets=row_targets[:row_count])


def _block_starts(starts: np.ndarray, most_sources: int, most_edges: int) -> list[int]:
    """Hubs get narrower blocks, which fit a faster cache, since their rows are long enough as it is."""
    cuts = [0]
    while (first := cuts[-1]) < len(starts) - 1:
        full = int(starts.searchsorted(starts[first] + most_edges, "right")) - 1
        cuts.append(min(max(full, first + 1), first + most_sources))
    return cuts


def _tile_size(slot_count: int, edges_per_block: int) -> int:
    """As small as the fastest cache, unless the cells would then be too empty to pay for their runs."""
    tiles = max(edges_per_block // CELL_EDGES, 1)
    return min(max(1 << (slot_count // tiles).bit_length(), 1 << 12), MAX_OFFSETS)


@kernel
def _group_by_tile(
    starts: np.ndarray, targets: np.ndarray, weights: np.ndarray, tiles: Ranges, pairs: np.ndarray, moved: np.ndarray
) -> np.ndarray:
    """Fill `pairs` with one block's (target offset, source offset), cell by cell. Returns where the cells start."""
    cursors = np.zeros(len(tiles.starts) + 1, np.int64)
    for edge in range(u64(starts[0]), u64(starts[-1])):
        cursors[find(tiles, targets[edge]) + u64(2)] += 1
    for i in range(2, len(cursors)):
        cursors[i] += cursors[i - 1]
    for source in range(len(starts) - 1):
        for edge in range(u64(starts[source]), u64(starts[source + 1])):
            tile = find(tiles, targets[edge])
            place = u64(cursors[tile + u64(1)])
            cursors[tile + u64(1)] += 1
            pairs[place] = (targets[edge] - tiles.starts[tile]) << 16 | source
            if len(weights):
                moved[place] = weights[edge]
    return cursors


# A place keeps, for one target of the cell in hand, where its edges go: into its full rows, then its one short row.
_COUNT, _NEXT, _FULL_END, _SHORT_ROW = range(4)


@kernel
def _lay_out(
    cells: np.ndarray,
    tile_starts: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    places: np.ndarray,
    blocks: Blocks,
    first_edge: int,
    row_count: int,
) -> tuple[int, int]:
    """Write one block's cells as runs of rows. Returns the number of its runs, and of all rows so far."""
    marks, present = np.zeros(len(places) // 64 + 1, np.uint64), np.zeros(len(places), np.uint32)
    next_row, next_edge = np.zeros(FULL_ROW + 1, np.int64), np.zeros(FULL_ROW + 1, np.int64)
    row_counts, run_count = np.zeros(FULL_ROW + 1, np.int64), 0
    for tile in range(len(tile_starts) - 1):
        if cells[tile] == cells[tile + 1]:
            continue
        targets = present[: _count_targets(pairs[cells[tile] : cells[tile + 1]], places, marks, present)]
        for length in range(FULL_ROW + 1):
            row_counts[length] = 0
        for target in targets:
            row_counts[FULL_ROW] += places[target, _COUNT] // FULL_ROW
            row_counts[places[target, _COUNT] % FULL_ROW] += 1

        edge = cells[tile]
        for length in range(1, FULL_ROW + 1):
            rows = row_counts[length]
            next_row[length], next_edge[length] = row_count, edge
            if rows:
                run = blocks.runs[run_count]
                run.tile_start, run.length, run.rows = tile_starts[tile], length, rows
                run.row, run.edge = row_count, first_edge + edge
                run_count, row_count, edge = run_count + 1, row_count + rows, edge + rows * length

        for target in targets:
            _reserve_rows(target, places[target], next_row, next_edge, blocks.targets)
        for i in range(u64(cells[tile]), u64(cells[tile + 1])):
            place = places[u64(pairs[i] >> 16)]
            position = place[_SHORT_ROW] if place[_NEXT] == place[_FULL_END] else place[_NEXT]
            place[_NEXT] = position + 1
            blocks.sources[u64(first_edge + position)] = pairs[i] & 0xFFFF
            if len(weights):
                blocks.weights[first_edge + position] = weights[i]
    return run_count, row_count


@inline
def _count_targets(pairs: np.ndarray, places: np.ndarray, marks: np.ndarray, present: np.ndarray) -> int:
    """List a cell's targets in order. The bitmap spares a sparse cell a walk over its whole tile."""
    for i in range(len(pairs)):
        target = u64(pairs[i] >> 16)
        places[target, _COUNT] += 1
        marks[target >> u64(6)] |= u64(1) << (target & u64(63))
    count = 0
    for word in range(len(marks)):
        while marks[word]:
            present[count] = word * 64 + np.int64(trailing_zeros(marks[word]))
            marks[word] &= marks[word] - u64(1)
            count += 1
    return count


@inline
def _reserve_rows(
    target: int, place: np.ndarray, next_row: np.ndarray, next_edge: np.ndarray, row_targets: np.ndarray
) -> None:
    full_rows, rest = place[_COUNT] // FULL_ROW, place[_COUNT] % FULL_ROW
    for row in range(next_row[FULL_ROW], next_row[FULL_ROW] + full_rows):
        row_targets[row] = target
    place[_COUNT], place[_NEXT] = 0, next_edge[FULL_ROW]
    next_row[FULL_ROW] += full_rows
    next_edge[FULL_ROW] += full_rows * FULL_ROW
    place[_FULL_END], place[_SHORT_ROW] = next_edge[FULL_ROW], next_edge[rest]
    if rest:
        row_targets[next_row[rest]] = target
        next_row[rest] += 1
        next_edge[rest] += rest
