"""The layout for supersteps in which many vertices broadcast.

A plain sweep waits for memory at every edge, and mispredicts a branch at every vertex. So the edges are cut into
`cells`: a block's messages fit the cache, and a tile's do too and lie on one rank. In a cell, a *bundle* is up to 16
edges with one target, and a *run* is all the bundles of one length: its loop has a fixed shape, and the processor
overlaps one bundle's sum with the next's.
A *piece* is the tiles that are finished and sent together, so that only a bounded number of partials is ever live.

A sweep reads one piece after another. In memory it can jump from block to block, so the arrays are filled from end to
end. In a scratch file, each piece has a stretch of its own, and the sweep reads the file in order.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bulkstep.errors import InputError
from bulkstep.graph.adjacency import Adjacency
from bulkstep.graph.cells import MAX_OFFSETS, edges_by_tile, group_by_tile
from bulkstep.graph.indexing import group_starts
from bulkstep.graph.ranges import Ranges
from bulkstep.graph.rows import NO_WEIGHTS, slot_batches
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow, trailing_zeros
from bulkstep.memory.sizing import block_edges

FULL_BUNDLE = 16
BLOCK_BYTES = 1 << 20
PIECE_BYTES = 8 << 20
CELL_EDGES = 2048

RUN = np.dtype(
    [(field, np.int64) for field in ("piece_start", "tile_start", "block_start", "length", "bundles", "bundle", "edge")]
)

u64 = np.uint64


class Blocks(NamedTuple):
    runs: np.ndarray  # RUN records, by piece, then block; `bundle` and `edge` say where each starts in the arrays below
    targets: np.ndarray  # one a bundle, from its tile's start
    sources: np.ndarray  # one an edge, from its block's start
    weights: np.ndarray  # one an edge, or none at all


class _Cells(NamedTuple):
    """These are the cells of one block of sources."""

    starts: np.ndarray
    tile_starts: np.ndarray
    pairs: np.ndarray
    weights: np.ndarray


@dataclass
class _Stretch:
    """This is the part of the arrays that some tiles fill, and the next free edge and bundle in it."""

    tiles: range
    edge: int
    bundle: int


def cell_shape(message_bytes: int) -> tuple[int, int]:
    """Return the most sources in a block, and targets in a piece: powers of two, so like messages share a layout."""
    width = 1 << (max(message_bytes, 8) - 1).bit_length()
    return min(max(BLOCK_BYTES // width, 1), MAX_OFFSETS), max(PIECE_BYTES // width, 1)


def build_blocks(adjacency: Adjacency, block_size: int, piece_size: int, weighted: bool) -> Blocks:
    starts, targets, _ = adjacency.rows
    weights = adjacency.rows.weights_or_empty if weighted else NO_WEIGHTS
    # Hubs get narrower blocks, which fit a faster cache, since their bundles are long enough as it is.
    most_edges = max(int(block_edges(adjacency.slot_count)), 1 << 16)
    source_ranges = list(slot_batches(starts, most_edges, block_size))
    tile_size = min(_tile_size(adjacency.slot_count, len(targets) // (len(source_ranges) + 1)), piece_size)
    owner_starts = group_starts(np.array([adjacency.own_count, *adjacency.ghosts.wanted]))
    tile_starts = [np.arange(start, stop, tile_size) for start, stop in pairwise(owner_starts)]
    tiles = Ranges.of(np.concatenate([*tile_starts, owner_starts[-1:]]))

    largest = max((starts[block.stop] - starts[block.start] for block in source_ranges), default=0)
    if largest >= 1 << 32:
        raise InputError(f"one vertex has {largest:,} edges, and the limit is 2^32 - 1")
    pairs = np.empty(largest, np.uint32)
    new_weights = np.empty(largest if len(weights) else 0)
    room = _Room.of(tile_size, largest)
    runs = np.empty(FULL_BUNDLE * len(tiles.starts), RUN)
    # There may be a bundle for each edge. The pages that stay unwritten take no memory.
    budget = adjacency.placement.budget
    bundle_targets, sources = (budget.edge_array(len(targets), np.uint16) for _ in range(2))
    layout = Blocks(runs, bundle_targets, sources, budget.edge_array(len(weights), np.float64))
    stretches = [_Stretch(range(len(tiles.starts) - 1), 0, 0)]
    if budget.spills and len(targets):
        stretches = _stretches_by_piece(targets, tiles, _piece_starts(tiles.starts[:-1], owner_starts, piece_size))
    all_runs = [runs[:0]]
    for block in source_ranges:
        cell_starts = group_by_tile(starts[block.start : block.stop + 1], targets, weights, tiles, pairs, new_weights)
        for stretch in stretches:
            for batch in slot_batches(cell_starts[stretch.tiles.start : stretch.tiles.stop + 1]):
                bounds = slice(stretch.tiles.start + batch.start, stretch.tiles.start + batch.stop + 1)
                cells = _Cells(cell_starts[bounds], tiles.starts[bounds], pairs, new_weights)
                shift = stretch.edge - cells.starts[0]
                run_count, stretch.bundle = _lay_out(cells, room, layout, shift, stretch.bundle)
                stretch.edge = shift + cells.starts[-1]
                runs["block_start"][:run_count] = block.start
                all_runs.append(runs[:run_count].copy())
    runs = np.concatenate(all_runs)
    del all_runs
    runs["piece_start"] = _piece_starts(runs["tile_start"], owner_starts, piece_size)
    runs = runs[runs["piece_start"].argsort(kind="stable")]
    return layout._replace(runs=runs, targets=bundle_targets[: stretches[-1].bundle])


def _piece_starts(tile_starts: np.ndarray, owner_starts: np.ndarray, piece_size: int) -> np.ndarray:
    """Return the first slot of each tile's piece."""
    into_owner = tile_starts - owner_starts[owner_starts.searchsorted(tile_starts, "right") - 1]
    return tile_starts - into_owner % piece_size


def _stretches_by_piece(targets: np.ndarray, tiles: Ranges, piece_starts: np.ndarray) -> list[_Stretch]:
    first_edges = group_starts(edges_by_tile(targets, tiles)).tolist()
    cuts = [*np.flatnonzero(np.diff(piece_starts, prepend=-1)).tolist(), len(piece_starts)]
    return [_Stretch(range(start, stop), first_edges[start], first_edges[start]) for start, stop in pairwise(cuts)]


def _tile_size(slot_count: int, edges_per_block: int) -> int:
    """Make a tile as small as the fastest cache, unless the cells would then be too empty to pay for their runs."""
    tiles = max(edges_per_block // CELL_EDGES, 1)
    return min(max(1 << (slot_count // tiles).bit_length(), 1 << 12), MAX_OFFSETS)


class _Room(NamedTuple):
    """This is where one cell after another is worked on."""

    left: np.ndarray  # for each target, its edges that have no place yet: 0 between cells
    places: np.ndarray  # for each target, where its next edge goes. They fill its short bundle, and then its full ones.
    marks: np.ndarray  # a bit for each target: 0 between cells
    targets: np.ndarray  # those that have edges
    opened: np.ndarray  # the targets of the full bundles
    next_bundle: np.ndarray  # by length
    next_edge: np.ndarray

    @classmethod
    def of(cls, tile_size: int, most_edges: int) -> "_Room":
        left, places, targets = np.zeros((3, tile_size), np.uint32)
        marks, opened = np.zeros(tile_size // 64 + 1, u64), np.empty(most_edges // FULL_BUNDLE + 1, np.uint16)
        return cls(left, places, marks, targets, opened, *np.zeros((2, FULL_BUNDLE + 1), np.int64))


@kernel
def _lay_out(cells: _Cells, room: _Room, layout: Blocks, first_edge: int, bundle_count: int) -> tuple[int, int]:
    """Write some of a block's cells as runs of bundles. Return the number of those runs, and the next free bundle."""
    (cell_starts, tile_starts, all_pairs, weights), room, layout = borrow((cells, room, layout))
    run_count = 0
    for tile in range(len(tile_starts) - 1):
        start, stop = cell_starts[tile], cell_starts[tile + 1]
        if start == stop:
            continue
        pairs = all_pairs[start:stop]
        targets = _count_edges(pairs, room)
        _count_bundles(targets, room.left, room.next_bundle)
        edge = 0
        for length in range(1, FULL_BUNDLE + 1):
            bundles = room.next_bundle[length]
            room.next_bundle[length], room.next_edge[length] = bundle_count, edge
            if bundles:
                run = layout.runs[run_count]
                run.tile_start, run.length, run.bundles = tile_starts[tile], length, bundles
                run.bundle, run.edge = bundle_count, first_edge + start + edge
                run_count += 1
                bundle_count += bundles
                edge += bundles * length
        _reserve_short_bundles(targets, room, layout.targets)
        cell = layout.sources[first_edge + start :], layout.weights[first_edge + start :]
        _fill_bundles(pairs, weights[start:stop], room, layout.targets, cell)
    return run_count, bundle_count


@inline
def _count_edges(pairs: np.ndarray, room: _Room) -> np.ndarray:
    """Return a cell's targets in order. The bitmap spares a sparse cell a walk over its whole tile."""
    left, marks, targets = room.left, room.marks, room.targets
    count = u64(0)
    if len(pairs) > len(left):
        for i in range(len(pairs)):
            left[pairs[i] >> 16] += 1
        for target in range(len(left)):
            targets[count] = target
            count += u64(left[target] > 0)
        return targets[:count]
    for i in range(len(pairs)):
        offset = u64(pairs[i] >> 16)
        left[offset] += 1
        marks[offset >> u64(6)] |= u64(1) << (offset & u64(63))
    for word in range(len(marks)):
        bits, marks[word] = marks[word], 0
        while bits:
            targets[count] = word * 64 + np.int64(trailing_zeros(bits))
            bits &= bits - u64(1)
            count += u64(1)
    return targets[:count]


@inline
def _count_bundles(targets: np.ndarray, edge_counts: np.ndarray, by_length: np.ndarray) -> None:
    for length in range(FULL_BUNDLE):
        by_length[length] = 0
    full = 0
    for i in range(len(targets)):
        full += edge_counts[targets[i]] // FULL_BUNDLE
        by_length[edge_counts[targets[i]] % FULL_BUNDLE] += 1
    by_length[FULL_BUNDLE] = full


@inline
def _reserve_short_bundles(targets: np.ndarray, room: _Room, bundle_targets: np.ndarray) -> None:
    for i in range(len(targets)):
        target = targets[i]
        length = room.left[target] % FULL_BUNDLE
        if length:
            bundle, edge = room.next_bundle[length], room.next_edge[length]
            room.next_bundle[length], room.next_edge[length] = bundle + 1, edge + length
            bundle_targets[u64(bundle)], room.places[target] = target, edge


@inline
def _fill_bundles(
    pairs: np.ndarray, weights: np.ndarray, room: _Room, bundle_targets: np.ndarray, cell: tuple[np.ndarray, np.ndarray]
) -> None:
    """Full bundles lie in order of their first source, so that those which are swept together share sources."""
    sources, new_weights = cell
    open_count, full_edge = u64(0), u64(room.next_edge[FULL_BUNDLE])
    for i in range(len(pairs)):
        pair = pairs[i]
        target = room.opened[open_count] = pair >> 16
        left, place = room.left[target], u64(room.places[target])
        opens = u64(left % FULL_BUNDLE == 0)
        place += opens * (full_edge - place)
        open_count += opens
        full_edge += opens * u64(FULL_BUNDLE)
        room.left[target], room.places[target] = left - 1, place + u64(1)
        sources[place] = pair & 0xFFFF
        if len(weights):
            new_weights[place] = weights[i]
    first_full = u64(room.next_bundle[FULL_BUNDLE])
    for i in range(open_count):
        bundle_targets[first_full + i] = room.opened[i]
