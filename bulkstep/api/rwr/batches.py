"""Random walks for any number of queries. They walk in batches, so neither compiling nor memory grows with them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.parameters import RunKeywords, for_stage
from bulkstep.api.result import Result, after, only_rows_where
from bulkstep.api.results.vertex_rows import VertexRows
from bulkstep.api.running import run
from bulkstep.api.rwr.seeds import Seeds
from bulkstep.buffers.arrays import to_arrow, to_numpy
from bulkstep.defaults import Best
from bulkstep.tables.footprint import naming_bytes
from bulkstep.tables.moving import first_position
from bulkstep.tables.sorting import Key, best_rows, sorted_rows
from bulkstep.vertex_programs.rwr import RandomWalkWithRestart
from bulkstep.wording import counted

BATCH_QUERIES = 16
_ROW_BYTES = 40  # a score, and a vertex id with the copies by which its name is found


class _Batch(NamedTuple):
    numbers: range  # of its queries
    scores: Result  # a column for each


@dataclass
class Walks:
    graph: Graph
    seeds: Seeds
    damping: float
    epsilon: float
    exclude_query: bool
    options: RunKeywords

    def wide(self) -> Result:
        """Return a row for each vertex, and a column for each query."""
        *earlier, last = batches = [batch.scores for batch in self._batches()]
        columns = {name: scores for batch in batches for name, scores in batch.by_slot.items()}
        result = replace(after(earlier, last), by_slot=columns, summary=_worst(batches))
        if self.exclude_query and len(columns) == 1:
            return only_rows_where(~np.ma.getmaskarray(*columns.values()), result)
        return result

    def long(self, top: int | None) -> Result:
        """Return rows of a query, a vertex and its score: by query, and then best first. `top` is for each query."""
        self._make_room_for_rows(top)
        pieces, runs = [], []
        for numbers, batch in self._batches():
            pieces += [self._rows(*query, top) for query in zip(numbers, batch.by_slot.values(), strict=True)]
            runs.append(replace(batch, by_slot={}))
            batch.by_slot.clear()  # The next walks need their room.
        counts = [len(piece) for piece in pieces]
        rows = pa.concat_tables(pieces)
        pieces.clear()
        self._make_room_for_rows(top, held=rows.nbytes)
        ids = to_numpy(rows["id"].combine_chunks())
        columns = {
            "query": self.seeds.query_names.take(to_arrow(np.arange(len(counts), dtype=np.int32).repeat(counts))),
            "vertex": self.graph.partition.placement.directory.names_of(ids),
            "score": rows["score"],
        }
        summary = {"queries": len(self.seeds.query_names)} | _worst(runs)
        history = [cost for each in runs for cost in each.history]
        best: dict[str, Best] = {"score": "largest", "query": "smallest"}
        listed = VertexRows.about(ids, pa.table(columns), self.graph.partition)
        return Result(self.graph, {}, [], summary, history, best, listed, is_ordered=True)

    def _make_room_for_rows(self, top: int | None, held: int = 0) -> None:
        """Without `top`, the rows are as many as the queries times the vertices, and far outweigh the walks."""
        partition, queries = self.graph.partition, self.seeds.query_names
        each = partition.num_vertices if top is None else min(top, partition.num_vertices)
        rows = len(queries) * each / partition.comm.size
        names = naming_bytes(rows, partition.placement.directory) + rows * queries.nbytes / len(queries)
        work = f"rwr, with {counted(each, 'row')} for each of its queries" + (" and no --top," if top is None else ",")
        partition.make_room(work, rows * _ROW_BYTES + names - held)

    def _batches(self) -> Iterator[_Batch]:
        count = len(self.seeds.query_names)
        width = min(count, BATCH_QUERIES)
        for first in range(0, count, width):
            numbers = range(first, min(first + width, count))
            if count == width:
                yield _Batch(numbers, self._walk(numbers, width, self.options))
                return
            with monitor.serving(f"rwr, queries {first + 1:,} to {numbers.stop:,} of {count:,}"):
                scores = self._walk(numbers, width, for_stage(self.options, f"queries-{first + 1}"))
            yield _Batch(numbers, scores)

    def _walk(self, numbers: range, width: int, options: RunKeywords) -> Result:
        seeds, weights, is_listed = self.seeds.matrix(numbers, width)
        names = [str(name) for name in self.seeds.query_names[numbers.start : numbers.stop].to_pylist()]
        program = RandomWalkWithRestart(
            names=names, seeds=seeds, weights=weights, damping=self.damping, epsilon=self.epsilon
        )
        result = run(self.graph, program, **options)
        if self.exclude_query:
            ids = self.graph.partition.placement.ids
            for name, is_own in zip(names, is_listed.T, strict=False):
                result.by_slot[name] = np.ma.masked_array(result.by_slot[name], np.isin(ids, seeds[is_own]))
        return result

    def _rows(self, number: int, scores: np.ndarray, top: int | None) -> pa.Table:
        """Return this rank's rows for one query. Each rank gets one stretch of all the queries' rows, in order."""
        comm, queries = self.graph.comm, len(self.seeds.query_names)
        is_kept = ~np.ma.getmaskarray(scores)
        ids = self.graph.partition.placement.ids[is_kept].astype(np.int64, copy=False)
        rows = pa.table({"id": to_arrow(ids), "score": to_arrow(np.asarray(scores)[is_kept])})
        if top is not None:
            rows = best_rows(rows, _best_first(rows), top, comm)
            return rows.take(to_arrow(np.arange(len(rows) if number * comm.size // queries == comm.rank else 0)))
        rows = sorted_rows(rows, _best_first(rows), comm)
        first = number * self.graph.num_vertices + first_position(rows, comm)
        cuts = [rank * queries * self.graph.num_vertices // comm.size - first for rank in range(comm.size + 1)]
        arrived = comm.exchange_rows(rows, np.diff(np.clip(cuts, 0, len(rows))))
        return arrived.take(to_arrow(np.arange(len(arrived))))  # A slice would keep all of this rank's rows alive.


def _best_first(rows: pa.Table) -> list[Key]:
    return [Key(rows["score"].combine_chunks(), "descending"), Key(rows["id"].combine_chunks())]


def _worst(batches: list[Result]) -> dict[str, float]:
    """Return the most iterations that any batch took, and the largest change that any had left."""
    return {figure: max(batch.summary[figure] for batch in batches) for figure in batches[0].summary}
