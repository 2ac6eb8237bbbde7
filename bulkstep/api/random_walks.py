"""Making any number of random walks in batches, and putting those together as rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.parameters import RunKeywords, for_stage
from bulkstep.api.result import Result
from bulkstep.api.results.vertex_rows import VertexRows
from bulkstep.api.running import run
from bulkstep.bsp.supersteps import Cost
from bulkstep.buffers.arrays import to_arrow
from bulkstep.graph.indexing import group_starts
from bulkstep.memory.pages import give_back_pages
from bulkstep.memory.spool import BatchSpool, Spool
from bulkstep.tables.footprint import naming_bytes
from bulkstep.vertex_programs.tickets import NOWHERE
from bulkstep.vertex_programs.walks import RandomWalks

# A *visit* is one vertex on one walk. A batch goes by the graph alone, so that its checkpoint suits any ranks.
BATCH_VISITS = 1 << 22
LEAST_VISITS = 16  # of a batch, for each vertex
MOST_VISITS = 8192  # So many fill the largest vector that a vertex can keep.
NAMED_VISITS = 1 << 19  # So many get their names at a time, on each rank.

_TRAIL_COPIES = 5  # while a batch goes from one run to the next, and to the homes
_WALKING_BYTES = 120  # for each walk that is under way
_NAMING_BYTES = 32  # for each visit, beside its name


@dataclass
class RandomWalking:
    graph: Graph
    count: int
    length: int
    p: float
    q: float
    seed: int
    options: RunKeywords
    history: list[Cost] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.placement = self.graph.partition.placement
        self.id_type = np.dtype(np.int32 if self.graph.num_vertices < 1 << 31 else np.int64)
        visits = min(max(BATCH_VISITS // max(self.graph.num_vertices, 1), LEAST_VISITS), MOST_VISITS)
        self.window = min(self.length, visits)  # the hops in a batch
        self.width = min(max(visits // max(self.length, LEAST_VISITS), 1), self.count)  # its walks from each vertex

    @cached_property
    def batches(self) -> list[tuple[range, range]]:
        """These are the walks and the hops of each."""
        return list(product(_cut(self.count, self.width), _cut(self.length, self.window)))

    def result(self) -> Result:
        comm, budget = self.graph.comm, self.placement.budget
        trails, rows = Spool(budget), BatchSpool(budget)
        if spills := not self._has_room():
            trails.spill()
            rows.spill()
        for trail in self._trails():
            with comm.agreed():
                trails.add(trail.ravel())
        if spills:
            budget.announce_spilling("the walks")
        with monitor.phase("compute"):
            for batch in self._rows(trails.arrays):
                with comm.agreed():
                    rows.add(batch)
        ids = self.placement.directory.ids.repeat(self.count)
        summary = {"walks": self.count * self.graph.num_vertices}
        table = pa.Table.from_batches(list(rows))
        listing = VertexRows.about(ids, table, self.graph.partition)
        return Result(self.graph, {}, [], summary, self.history, rows=listing, is_ordered=True)

    def _has_room(self) -> bool:
        """Refuse the work unless one batch fits in memory, and tell whether all the walks do too."""
        partition, directory = self.graph.partition, self.placement.directory
        size, walks = partition.size, len(directory.names) * self.count
        batch = size.vertices * self.width * (_TRAIL_COPIES * self.window * self.id_type.itemsize + _WALKING_BYTES)
        named = min(max(NAMED_VISITS, self.count * self.length), walks * self.length)
        working = max(batch, _NAMING_BYTES * named + 2 * naming_bytes(named, directory)) + 8 * walks
        partition.make_room("walks", working)
        kept = walks * self.length * self.id_type.itemsize + naming_bytes(walks * (self.length + 3), directory)
        return self.placement.budget.has_room(working + 2 * size.row_bytes + kept)

    def _trails(self) -> Iterator[np.ndarray]:
        """Run each batch, and yield its trails for the vertices that this rank is home to."""
        earlier = None
        for number, (walks, hops) in enumerate(self.batches, 1):
            program = RandomWalks(
                first_walk=walks.start,
                walks=len(walks),
                first_hop=hops.start,
                hops=len(hops),
                window=self.window,
                p=self.p,
                q=self.q,
                seed=self.seed,
                id_type=self.id_type.name,
            )
            options = for_stage(self.options, f"walk-{walks.start}-hop-{hops.start}")
            task = f"walks, batch {number:,} of {len(self.batches):,}" if len(self.batches) > 1 else "walks"
            with monitor.serving(task):
                earlier = run(self.graph, program, start=earlier if hops.start else None, **options)
            self.history += earlier.history
            with monitor.phase("compute"):
                at_homes = self.placement.to_homes(earlier.by_slot["trails"])
            yield at_homes

    def _rows(self, trails: list[np.ndarray]) -> Iterator[pa.RecordBatch]:
        """Yield the rows of a few vertices at a time. Every rank yields as many batches, and at least one."""
        directory = self.placement.directory
        step = max(NAMED_VISITS // (self.count * self.length), 1)
        most_homes = max(np.diff(directory.starts).max(), 1)
        for first in range(0, most_homes, step):
            monitor.progress("walks", "naming the vertices", first / most_homes)
            names = directory.names[first : first + step]
            paths = np.empty((len(names), self.count, self.length), self.id_type)
            for (walks, hops), trail in zip(self.batches, trails, strict=True):
                piece = trail.reshape(-1, self.window, len(walks))[first : first + step, : len(hops)]
                paths[:, walks.start : walks.stop, hops.start : hops.stop] = piece.transpose(0, 2, 1)
                give_back_pages()
            is_visit = paths != NOWHERE
            starts = group_starts(is_visit.sum(axis=2).ravel())
            places, numbers = np.divmod(np.arange(len(names) * self.count), self.count)
            path = pa.LargeListArray.from_arrays(to_arrow(starts), directory.names_of(paths[is_visit]))
            yield pa.record_batch([names.take(to_arrow(places)), to_arrow(numbers), path], ["vertex", "walk", "path"])


def _cut(count: int, size: int) -> list[range]:
    return [range(first, min(first + size, count)) for first in range(0, count, size)]
