"""Cutting a rank's edges into cells, inside which every access stays in the cache.

A *block* is a run of source slots, and a *tile* a run of target slots. A *cell* is the edges from one block to one
tile. Each of its edges is a *pair*: the target's offset in the tile, above the source's in the block, in 16 bits each.
"""

import numpy as np

from bulkstep.graph.indexing import group_starts
from bulkstep.graph.ranges import Ranges, find
from bulkstep.graph.rows import slot_batches
from bulkstep.jit import kernel
from bulkstep.jit.intrinsics import borrow
from bulkstep.memory.pages import windows

MAX_OFFSETS = 1 << 16

u64 = np.uint64


def group_by_tile(
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    tiles: Ranges,
    pairs: np.ndarray,
    new_weights: np.ndarray,
) -> np.ndarray:
    """Fill `pairs` and `new_weights` with one block's edges, cell by cell. Return where the cells start."""
    cell_starts = group_starts(edges_by_tile(targets[starts[0] : starts[-1]], tiles))
    cursors = cell_starts.copy()
    for sources in slot_batches(starts):
        _fill_cells(starts[: sources.stop + 1], sources.start, targets, weights, tiles, cursors, pairs, new_weights)
    return cell_starts


def edges_by_tile(targets: np.ndarray, tiles: Ranges) -> np.ndarray:
    counts = np.zeros(len(tiles.starts) - 1, np.int64)
    for window in windows(targets):
        _count_by_tile(window, tiles, counts)
    return counts


@kernel
def _count_by_tile(targets: np.ndarray, tiles: Ranges, counts: np.ndarray) -> None:
    tiles = borrow(tiles)
    for edge in range(len(targets)):
        counts[find(tiles, targets[edge])] += 1


@kernel
def _fill_cells(
    starts: np.ndarray,
    first_source: int,
    targets: np.ndarray,
    weights: np.ndarray,
    tiles: Ranges,
    cursors: np.ndarray,
    pairs: np.ndarray,
    new_weights: np.ndarray,
) -> None:
    tiles = borrow(tiles)
    for source in range(first_source, len(starts) - 1):
        for edge in range(u64(starts[u64(source)]), u64(starts[u64(source + 1)])):
            tile = find(tiles, targets[edge])
            place = u64(cursors[tile])
            cursors[tile] += 1
            pairs[place] = (targets[edge] - tiles.starts[tile]) << 16 | source
            if len(weights):
                new_weights[place] = weights[edge]
