"""Putting a rank's edges in rough order of source, so that what follows touches a narrow band of vertices at a time.

Counting degrees, finding addresses and filling rows each make a random access an edge. Over a few megabytes that
costs 2 ns; over more, the address translation misses too, and it costs 10 to 25.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from bulkstep.graph.payload import or_nothing
from bulkstep.graph.rows import EdgeList
from bulkstep.jit import kernel

SMALL_GRAPH = 1 << 19  # vertices; so few need no bands
_MOST_BANDS = 128
BATCH_EDGES = 1 << 17  # a batch that stays in the cache on its way to its rows

u64 = np.uint64


def in_bands(batches: list[EdgeList], code_count: int) -> list[EdgeList]:
    """Reorders each batch in place, and returns its slices: every batch's first band, then every second, and so on.

    It empties `batches`, so that each is freed with its last slice.
    """
    if code_count <= SMALL_GRAPH or not batches:
        return [batches.pop(0) for _ in range(len(batches))]
    mean_length = sum(len(batch.sources) for batch in batches) // len(batches)
    shift = (code_count // min(max(mean_length >> 10, 1), _MOST_BANDS)).bit_length()
    firsts = np.arange(0, code_count, 1 << shift).astype(np.uint32)  # of each band
    longest = max(len(batch.sources) for batch in batches)
    pairs = np.empty((longest, 2), np.uint32)
    new_payload = np.empty(longest, or_nothing(batches[0].payload).dtype)
    sliced = []
    while batches:
        batch = batches.pop(0)
        if (batch.sources[1:] < batch.sources[:-1]).any():  # many files are in order already
            payload = or_nothing(batch.payload)
            _sort_by_band(batch.sources, batch.targets, payload, shift, len(firsts), pairs, new_payload)
        cuts = [*batch.sources.searchsorted(firsts).tolist(), None]  # the order within a band does not matter
        sliced.append([batch.where(slice(*bounds)) for bounds in pairwise(cuts)])
    return [piece for band in zip(*sliced, strict=True) for piece in band if len(piece.sources)]


def rebatched(pieces: list[EdgeList]) -> Iterator[EdgeList]:
    """Consecutive pieces as batches of a useful size. It empties the list as it goes."""
    pieces.reverse()
    while pieces:
        group = [pieces.pop()]
        size = len(group[0].sources)
        while pieces and size < BATCH_EDGES:
            group.append(pieces.pop())
            size += len(group[-1].sources)
        columns = (column for column in zip(*group, strict=True) if column[0] is not None)
        yield group[0] if len(group) == 1 else EdgeList(*map(np.concatenate, columns))


@kernel
def _sort_by_band(
    sources: np.ndarray,
    targets: np.ndarray,
    payload: np.ndarray,
    shift: int,
    band_count: int,
    pairs: np.ndarray,
    new_payload: np.ndarray,
) -> None:
    starts = np.zeros(band_count + 2, np.int64)
    for i in range(len(sources)):
        starts[u64(sources[i] >> shift) + u64(2)] += 1
    for i in range(2, len(starts)):
        starts[i] += starts[i - 1]
    for i in range(len(sources)):
        band = u64(sources[i] >> shift) + u64(1)
        place = u64(starts[band])
        starts[band] += 1
        pairs[place, 0], pairs[place, 1] = sources[i], targets[i]
        if len(payload):
            new_payload[place] = payload[i]
    for i in range(len(sources)):
        sources[i], targets[i] = pairs[i, 0], pairs[i, 1]
    for i in range(len(payload)):
        payload[i] = new_payload[i]
