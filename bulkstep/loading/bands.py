"""Putting a rank's edges in rough order of source, so that what follows touches a narrow band of vertices at a time.

Counting degrees, finding addresses and filling rows each make a random access an edge. Over a few megabytes that
costs 2 ns; over more, the address translation misses too, and it costs 10 to 25.
"""

from itertools import pairwise

import numpy as np

from bulkstep.graph.band_file import BandFile
from bulkstep.graph.indexing import group_starts, tally
from bulkstep.graph.payload import empty_payload, type_of
from bulkstep.graph.rows import EdgeArrays, EdgeList
from bulkstep.jit import kernel
from bulkstep.memory.budget import Budget
from bulkstep.memory.pages import windows

SMALL_GRAPH = 1 << 19  # So few vertices need no bands.
_MOST_BANDS = 128

u64 = np.uint64


def band_shift(batches: list[EdgeList], code_count: int) -> int:
    """Shifting a source right by so many bits gives its band."""
    mean_length = sum(len(batch.sources) for batch in batches) // max(len(batches), 1)
    band_count = 1 if code_count <= SMALL_GRAPH else min(max(mean_length >> 10, 1), _MOST_BANDS)
    return (code_count // band_count).bit_length()


def empty_band_file(
    batches: list[EdgeList], code_count: int, shift: int, payload_type: np.dtype | None, budget: Budget
) -> BandFile:
    """Make a file with room for these batches. Its bands get the edges that `in_bands` gives, in the same order."""
    first_sources = np.append(np.arange(0, code_count, 1 << shift), code_count)
    counts = np.zeros(len(first_sources) - 1, np.int64)
    for window in windows(*(batch.sources for batch in batches)):
        counts += tally([window >> shift], len(counts))
    sources, targets = (budget.scratch_array(counts.sum(), np.uint32) for _ in range(2))
    payload = None if payload_type is None else budget.scratch_array(counts.sum(), payload_type)
    return BandFile(first_sources, group_starts(counts), EdgeList(sources, targets, payload), budget)


def in_bands(batches: list[EdgeList], code_count: int, shift: int) -> list[EdgeList]:
    """Reorder each batch, and return its slices: every batch's first band, then every second, and so on.

    It empties `batches`, so that each is freed with its last slice.
    """
    if code_count <= 1 << shift or not batches:
        return [batches.pop(0) for _ in range(len(batches))]
    firsts = np.arange(0, code_count, 1 << shift).astype(np.uint32)  # of each band
    sliced = []
    while batches:
        batch = batches.pop(0)
        if (batch.sources[1:] < batch.sources[:-1]).any():  # Many files are in order already.
            given = batch.arrays
            payload = empty_payload(len(batch.sources), type_of(batch.payload))
            batch = EdgeList(np.empty_like(batch.sources), np.empty_like(batch.targets), payload)
            _sort_by_band(given, shift, len(firsts), batch.arrays)
        cuts = [*batch.sources.searchsorted(firsts).tolist(), None]  # The order within a band does not matter.
        sliced.append([batch.where(slice(*bounds)) for bounds in pairwise(cuts)])
    return [piece for band in zip(*sliced, strict=True) for piece in band if len(piece.sources)]


def in_equal_groups(pieces: list[EdgeList], size: int) -> list[list[EdgeList]]:
    """Cut the pieces into groups of `size` edges, without a copy. It empties the list.

    The groups decide the order of the edges in a row, and so the rounding of a sum of weights. That must not depend
    on how the pieces were cut, which differs between memory and a scratch file.
    """
    groups: list[list[EdgeList]] = []
    room = 0
    pieces.reverse()
    while pieces:
        piece = pieces.pop()
        if not len(piece.sources):
            continue
        if not room:
            groups.append([])
            room = size
        if len(piece.sources) > room:
            pieces.append(piece.where(slice(room, None)))
            piece = piece.where(slice(room))
        groups[-1].append(piece)
        room -= len(piece.sources)
    return groups


def joined(pieces: list[EdgeList]) -> EdgeList:
    columns = (column for column in zip(*pieces, strict=True) if column[0] is not None)
    return pieces[0] if len(pieces) == 1 else EdgeList(*map(np.concatenate, columns))


@kernel
def _sort_by_band(edges: EdgeArrays, shift: int, band_count: int, ordered: EdgeArrays) -> None:
    (sources, targets, payload), (new_sources, new_targets, new_payload) = edges, ordered
    starts = np.zeros(band_count + 2, np.int64)
    for i in range(len(sources)):
        starts[u64(sources[i] >> shift) + u64(2)] += 1
    for i in range(2, len(starts)):
        starts[i] += starts[i - 1]
    for i in range(len(sources)):
        band = u64(sources[i] >> shift) + u64(1)
        place = u64(starts[band])
        starts[band] += 1
        new_sources[place], new_targets[place] = sources[i], targets[i]
        if len(payload):
            new_payload[place] = payload[i]
