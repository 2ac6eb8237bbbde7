"""Results that were written to files, read back for a plot."""

import json
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import to_arrow, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.batches import Names
from bulkstep.io.files.paths import Locations
from bulkstep.io.files.source import Source
from bulkstep.io.options import ReadOptions
from bulkstep.io.parallel.file_set import find_files, judged
from bulkstep.io.request import Request
from bulkstep.io.table_files import TableFiles
from bulkstep.loading.records import number_rows
from bulkstep.memory.budget import Budget
from bulkstep.reports.charts import Values
from bulkstep.reports.kinds import HOP_TABLE
from bulkstep.tables.joining import align
from bulkstep.tables.named_rows import joined_end_to_end

_STATS = ".json"
_IF_A_GRAPH = "If it is a graph, name its two ends with --columns"


class _Column(NamedTuple):
    """This rank's rows of one column of a result."""

    names: Names
    numbers: np.ndarray
    source: str


@dataclass
class Saved:
    """Tables with a column `vertex`, and `--stats` files. Every method is collective."""

    headers: dict[Source, list[str]]  # empty for a stats file
    options: ReadOptions
    comm: Comm

    @classmethod
    def among(cls, sources: Locations, encoding: str | None, comm: Comm) -> "Saved | None":
        """Give None if the files are not results, and so may be a graph. A pipe is never taken for a result."""
        found = find_files(sources, comm)
        files = [source for source in found if not source.is_pipe]
        options = ReadOptions(encoding=encoding)
        headers: dict[Source, list[str]] = {file: [] for file in files if file.name.lower().endswith(_STATS)}
        paths = [file for file in files if file not in headers]
        try:
            with judged(paths, Request(options, "table"), comm) as file_set:
                tables = file_set.inputs
        except InputError:  # not even a list of vertices; if it is no graph either, that reader will say why
            return None
        headers |= {table.source: table.layout.header for table in tables if "vertex" in table.layout.header}
        blank = sum(table.layout.empty and not table.layout.header for table in tables)
        with comm.agreed():
            if headers and len(headers) + blank < len(found):
                raise InputError(f"{next(iter(headers))} is a result, but not all the inputs are. {_IF_A_GRAPH}")
        return cls(headers, options, comm) if headers else None

    def values(self, wanted: dict[str, str]) -> Values:
        """`wanted` is what `kinds.needs` gives."""
        if HOP_TABLE in wanted.values():
            return Values(self.comm, {}, self.comm.on_first(self._hop_summary))
        with self.comm.agreed():
            files = {column: self._files_with(column, algorithm) for algorithm, column in wanted.items()}
        columns = {column: self._read(paths, column) for column, paths in files.items()}
        if len(set(map(tuple, files.values()))) > 1:
            return Values(self.comm, _aligned(columns, self.comm), {})
        return Values(self.comm, {column: each.numbers for column, each in columns.items()}, {})

    def _files_with(self, column: str, algorithm: str) -> list[Source]:
        if paths := [path for path, header in self.headers.items() if column in header]:
            return paths
        first, *others = self.headers
        present = list(dict.fromkeys(name for header in self.headers.values() for name in header))
        if not present:
            raise InputError(f"{first} is taken for a --stats file, which serves only `plot hops`")
        subject = f"{first} and {len(others):,} more are results" if others else f"{first} is a result"
        raise InputError(
            f"{subject} with no column {column!r}, only {', '.join(present[:30])}. "
            f"Give the graph, or a result of `bulkstep {algorithm}`, or choose with --column. {_IF_A_GRAPH}"
        )

    def _read(self, paths: list[Source], column: str) -> _Column:
        with judged(paths, Request(self.options, "table"), self.comm) as file_set:
            batches = list(TableFiles(file_set).vertices(id="vertex", weight=column))
        numbers = np.concatenate([np.empty(0), *(batch.weights for batch in batches if batch.weights is not None)])
        with self.comm.agreed():
            if (largest := numbers.max(initial=0)) > 2**53:
                raise InputError(
                    f"{paths[0]}: {largest:g}, in the column {column}, is too large for a count or a score"
                )
        return _Column(joined_end_to_end([batch.names for batch in batches]), numbers, str(paths[0]))

    def _hop_summary(self) -> dict[str, object]:
        path = next((path for path, header in self.headers.items() if not header), None)
        cure = "Give the graph, or the file that `bulkstep radius GRAPH --stats FILE.json` writes"
        if path is None:
            raise InputError(f"{next(iter(self.headers))} is a result's table, which lacks the hop table. {cure}")
        try:
            with path.open() as file:
                summary = json.load(file)["summary"]
            pairs = list(map(float, summary[HOP_TABLE]))
            diameter = float(summary["effective_diameter"])
            if all(0 < count < np.inf for count in pairs) and 0 <= diameter <= len(pairs):
                return {HOP_TABLE: pairs, "effective_diameter": diameter, "exact": bool(summary["exact"])}
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, OverflowError):
            pass
        raise InputError(f"{path} holds no hop table. {cure}")


def _aligned(columns: dict[str, _Column], comm: Comm) -> dict[str, np.ndarray]:
    """Join the columns of several tables by name, at their vertices' homes."""
    directory, _ = number_rows([column.names for column in columns.values()], Budget(comm))
    aligned = {}
    for name, (names, numbers, source) in columns.items():
        rows, is_listed = align(pa.table({name: to_arrow(numbers)}), names, directory, source)
        with comm.agreed():
            if not is_listed.all():
                vertex = directory.names[is_listed.argmin()].as_py()
                raise InputError(f"these are not whole results of one graph: the vertex {vertex!r} has no {name}")
        aligned[name] = to_numpy(rows[name].combine_chunks())
    return aligned
