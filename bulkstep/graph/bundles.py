"""Writing a block's cells as runs of bundles, which is the inner work of building `blocks`."""

from typing import NamedTuple

import numpy as np

from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow, trailing_zeros

FULL_BUNDLE = 16

u64 = np.uint64


class Cells(NamedTuple):
    """These are the cells of one block of sources."""

    starts: np.ndarray
    tile_starts: np.ndarray
    pairs: np.ndarray
    weights: np.ndarray


class Room(NamedTuple):
    """This is where one cell after another is worked on."""

    left: np.ndarray  # for each target, its edges that have no place yet: 0 between cells
    places: np.ndarray  # for each target, where its next edge goes. They fill its short bundle, and then its full ones.
    marks: np.ndarray  # a bit for each target: 0 between cells
    targets: np.ndarray  # those that have edges
    opened: np.ndarray  # the targets of the full bundles
    next_bundle: np.ndarray  # by length. It first holds the number of bundles.
    next_edge: np.ndarray

    @classmethod
    def of(cls, tile_size: int, most_edges: int) -> "Room":
        left, places, targets = np.zeros((3, tile_size), np.uint32)
        marks, opened = np.zeros(tile_size // 64 + 1, u64), np.empty(most_edges // FULL_BUNDLE + 1, np.uint16)
        return cls(left, places, marks, targets, opened, *np.zeros((2, FULL_BUNDLE + 1), np.int64))


@kernel
def lay_out(
    cells: Cells, room: Room, blocks: tuple[np.ndarray, ...], first_edge: int, bundle_count: int
) -> tuple[int, int]:
    """Write the cells into the arrays of `blocks`. Return the number of their runs, and the next free bundle."""
    (cell_starts, tile_starts, all_pairs, weights), room = borrow((cells, room))
    runs, bundle_targets, sources, new_weights = borrow(blocks)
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
                run = runs[run_count]
                run.tile_start, run.length, run.bundles = tile_starts[tile], length, bundles
                run.bundle, run.edge = bundle_count, first_edge + start + edge
                run_count += 1
                bundle_count += bundles
                edge += bundles * length
        _reserve_short_bundles(targets, room, bundle_targets)
        cell = sources[first_edge + start :], new_weights[first_edge + start :]
        _fill_bundles(pairs, weights[start:stop], room, bundle_targets, cell)
    return run_count, bundle_count


@inline
def _count_edges(pairs: np.ndarray, room: Room) -> np.ndarray:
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
def _reserve_short_bundles(targets: np.ndarray, room: Room, bundle_targets: np.ndarray) -> None:
    for i in range(len(targets)):
        target = targets[i]
        length = room.left[target] % FULL_BUNDLE
        if length:
            bundle, edge = room.next_bundle[length], room.next_edge[length]
            room.next_bundle[length], room.next_edge[length] = bundle + 1, edge + length
            bundle_targets[u64(bundle)], room.places[target] = target, edge


@inline
def _fill_bundles(
    pairs: np.ndarray, weights: np.ndarray, room: Room, bundle_targets: np.ndarray, cell: tuple[np.ndarray, np.ndarray]
) -> None:
    """Full bundles lie in order of their first source, so that those which are swept together share sources."""
    sources, new_weights = cell
    open_count, full_edge = u64(0), u64(room.next_edge[FULL_BUNDLE])
    for i in range(len(pairs)):
        pair = pairs[i]
        target = room.opened[open_count] = pair >> 16
        left, place = room.left[target], u64(room.places[target])
        opens = u64(left % FULL_BUNDLE == 0)
        place += opens * (full_edge - place)  # A branch here would often be mispredicted.
        open_count += opens
        full_edge += opens * u64(FULL_BUNDLE)
        room.left[target], room.places[target] = left - 1, place + u64(1)
        sources[place] = pair & 0xFFFF
        if len(weights):
            new_weights[place] = weights[i]
    first_full = u64(room.next_bundle[FULL_BUNDLE])
    for i in range(open_count):
        bundle_targets[first_full + i] = room.opened[i]
