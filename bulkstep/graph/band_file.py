"""Regrouping edges that do not fit in memory.

Writing each edge straight to its place would touch another page of the file every time. So the sources are cut into
*bands*, each with a stretch of the file and a small buffer. An edge goes to its band's buffer, and a full buffer to the
end of the band's stretch. A band keeps the order in which its edges came, and can then be worked on alone.
"""

from collections.abc import Iterable

import numpy as np

from bulkstep.graph.payload import empty_payload, type_of
from bulkstep.graph.ranges import Ranges, find
from bulkstep.graph.rows import EdgeArrays, EdgeList
from bulkstep.jit import kernel
from bulkstep.jit.intrinsics import borrow
from bulkstep.memory.budget import Budget
from bulkstep.memory.pages import give_back_pages

u64 = np.uint64


class BandFile:
    def __init__(self, first_sources: np.ndarray, first_edges: np.ndarray, file: EdgeList, budget: Budget) -> None:
        """`file` is of scratch arrays. The two lists say where each band starts, and where the last ends."""
        band_count = len(first_sources) - 1
        self._bands = Ranges.of(first_sources)
        self._file = file
        self._budget = budget
        self._starts = first_edges[:-1].tolist()
        self._ends = self._starts.copy()
        self._waiting = np.zeros(band_count, np.int64)
        edge_bytes = sum(column.itemsize for column in file if column is not None)
        # Buffers of an odd length do not all compete for the same lines of the cache.
        self._room = budget.buffer_bytes // (edge_bytes * max(band_count, 1)) | 49
        size = band_count * self._room
        self._buffers = EdgeList(
            np.empty(size, file.sources.dtype),
            np.empty(size, file.targets.dtype),
            empty_payload(size, type_of(file.payload)),
        )

    def regroup(self, batches: Iterable[EdgeList]) -> list[EdgeList]:
        """Write all the batches. Return the edges of each band, as slices of the file."""
        for batch in batches:
            self._add(batch)
            give_back_pages()
        for band in range(len(self._starts)):
            self._flush(band)
        return [self._file.where(slice(*stretch)) for stretch in zip(self._starts, self._ends, strict=True)]

    def _add(self, edges: EdgeList) -> None:
        given, buffers = edges.arrays, self._buffers.arrays
        done = 0
        while done < len(edges.sources):
            done, full_band = _fill_buffers(given, done, self._bands, buffers, self._room, self._waiting)
            if full_band >= 0:
                self._flush(full_band)

    def _flush(self, band: int) -> None:
        count = int(self._waiting[band])
        for column, buffer in zip(self._file, self._buffers, strict=True):
            if column is not None and buffer is not None:
                self._budget.write(column[self._ends[band] :][:count], buffer[band * self._room :][:count])
        self._ends[band] += count
        self._waiting[band] = 0


@kernel
def _fill_buffers(
    edges: EdgeArrays,
    first: int,
    bands: Ranges,
    buffers: EdgeArrays,
    room: int,
    waiting: np.ndarray,
) -> tuple[int, int]:
    """Take edges from `first` on until a buffer is full. Return the next edge, and the full band or -1."""
    (sources, targets, payload), bands, (new_sources, new_targets, new_payload) = borrow((edges, bands, buffers))
    for i in range(u64(first), u64(len(sources))):
        band = find(bands, sources[i])
        place = u64(np.int64(band) * room + waiting[band])
        waiting[band] += 1
        new_sources[place] = sources[i]
        new_targets[place] = targets[i]
        if len(payload):
            new_payload[place] = payload[i]
        if waiting[band] == room:
            return np.int64(i) + 1, np.int64(band)  # type: ignore[return-value]
    return len(sources), -1
