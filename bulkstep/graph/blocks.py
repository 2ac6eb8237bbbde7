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
from bulkstep.graph.bundles import FULL_BUNDLE, Cells, Room, lay_out
from bulkstep.graph.cells import MAX_OFFSETS, edges_by_tile, group_by_tile
from bulkstep.graph.indexing import group_starts
from bulkstep.graph.ranges import Ranges
from bulkstep.graph.rows import NO_WEIGHTS, slot_batches
from bulkstep.memory.sizing import block_edges

BLOCK_BYTES = 1 << 20
PIECE_BYTES = 8 << 20
CELL_EDGES = 2048

RUN = np.dtype(
    [(field, np.int64) for field in ("piece_start", "tile_start", "block_start", "length", "bundles", "bundle", "edge")]
)


class Blocks(NamedTuple):
    runs: np.ndarray  # RUN records, by piece, then block; `bundle` and `edge` say where each starts in the arrays below
    targets: np.ndarray  # one a bundle, from its tile's start
    sources: np.ndarray  # one an edge, from its block's start
    weights: np.ndarray  # one an edge, or none at all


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
    room = Room.of(tile_size, largest)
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
                cells = Cells(cell_starts[bounds], tiles.starts[bounds], pairs, new_weights)
                shift = stretch.edge - cells.starts[0]
                run_count, stretch.bundle = lay_out(cells, room, layout, shift, stretch.bundle)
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
