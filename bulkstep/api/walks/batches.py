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
from bulkstep.api.running import run
from bulkstep.api.walks.seeds import Seeds
from bulkstep.buffers.arrays import to_arrow, to_numpy
from bulkstep.defaults import Best
from bulkstep.tables.sorting import Key, best_rows, sorted_rows
from bulkstep.vertex_programs.rwr import RandomWalkWithRestart

BATCH_QUERIES = 16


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
        comm = self.graph.comm
        pieces, runs = [], []
        for numbers, batch in self._batches():
            pieces += [self._rows(*query, top) for query in zip(numbers, batch.by_slot.values(), strict=True)]
            runs.append(replace(batch, by_slot={}))
        rows = pa.concat_tables(pieces)
        rows = sorted_rows(rows, [Key(rows["number"].combine_chunks()), *_best_first(rows)], comm)
        ids = to_numpy(rows["id"].combine_chunks())
        columns = {
            "query": self.seeds.query_names.take(rows["number"]),
            "vertex": self.graph.partition.placement.directory.names_of(ids),
            "score": rows["score"],
        }
        summary = {"queries": len(self.seeds.query_names)} | _worst(runs)
        history = [cost for each in runs for cost in each.history]
        best: dict[str, Best] = {"score": "largest", "query": "smallest"}
        return Result(self.graph, {}, [], summary, history, best, pa.table(columns), ids, is_ordered=True)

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
        """Return this rank's rows for one query."""
        comm = self.graph.comm
        is_kept = ~np.ma.getmaskarray(scores)
        ids = self.graph.partition.placement.ids[is_kept].astype(np.int64, copy=False)
        rows = pa.table({"id": to_arrow(ids), "score": to_arrow(np.asarray(scores)[is_kept])})
        if top is not None:
            rows = best_rows(rows, _best_first(rows), top, comm)
            rows = rows.take(to_arrow(np.arange(len(rows) if number % comm.size == comm.rank else 0)))
        return rows.append_column("number", to_arrow(np.full(len(rows), number)))


def _best_first(rows: pa.Table) -> list[Key]:
    return [Key(rows["score"].combine_chunks(), "descending"), Key(rows["id"].combine_chunks())]


def _worst(batches: list[Result]) -> dict[str, float]:
    """Return the most iterations that any batch took, and the largest change that any had left."""
    return {figure: max(batch.summary[figure] for batch in batches) for figure in batches[0].summary}
