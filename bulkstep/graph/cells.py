"""Cutting a rank's edges into cells, inside which every access stays in the cache.

A *block* is a run of source slots, and a *tile* a run of target slots. A *cell* is the edges from one block to one
tile. Each of its edges is a *pair*: the target's offset in the tile, above the source's in the block, in 16 bits each.
"""

import numpy as np

from bulkstep.graph.ranges import Ranges, find
from bulkstep.jit import kernel
from bulkstep.jit.intrinsics import borrow

MAX_OFFSETS = 1 << 16

u64 = np.uint64


@kernel
def group_by_tile(
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    tiles: Ranges,
    pairs: np.ndarray,
    new_weights: np.ndarray,
) -> np.ndarray:
    """Fill `pairs` and `new_weights` with one block's edges, cell by cell. Returns where the cells start."""
    tiles, cursors = borrow(tiles), np.zeros(len(tiles.starts) + 1, np.int64)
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
                new_weights[place] = weights[edge]
    return cursors[:-1]
