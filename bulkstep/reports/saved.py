"""Results that were written to files. The graph reader shares their rows out, with the wanted column as a weight."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.batches import Edges
from bulkstep.io.file_set import find_files, judged
from bulkstep.io.options import ReadOptions
from bulkstep.io.paths import Locations
from bulkstep.io.request import Request
from bulkstep.io.source import Source
from bulkstep.loading.encoding import encode_batches
from bulkstep.loading.numbering import number_names
from bulkstep.reports.charts import Values
from bulkstep.reports.kinds import HOP_TABLE

_STATS = ".json"
_IF_A_GRAPH = "If it is a graph, name its two ends with --columns"


@dataclass
class Saved:
    """Tables with a column `vertex`, and `--stats` files. Every method is collective."""

    headers: dict[Source, list[str]]  # empty for a stats file
    options: ReadOptions
    comm: Comm

    @classmethod
    def among(cls, sources: Locations, encoding: str | None, comm: Comm) -> "Saved | None":
        """None where they are not results, and so may be a graph. A pipe cannot be looked into, and is no result."""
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
        batches = {column: self._read(paths, column) for column, paths in files.items()}
        if len(set(map(tuple, files.values()))) > 1:
            return Values(self.comm, _aligned(batches, self.comm), {})
        return Values(self.comm, {column: _numbers(each) for column, each in batches.items()}, {})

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

    def _read(self, paths: list[Source], column: str) -> list[Edges]:
        with judged(paths, Request(self.options, "table"), self.comm) as file_set:
            for layout in (table.layout for table in file_set.inputs):
                layout.ids, layout.weight = [[layout.header.index("vertex")]], layout.header.index(column)
                layout.decimal_comma = layout.delimiter == ";"
            read = [batch for _, parsed in file_set.read() for batch in parsed.batches]
        batches = [Edges(batch[0], batch[0], batch.weights) for batch in read]
        with self.comm.agreed():
            if (largest := _numbers(batches).max(initial=0)) > 2**53:
                raise InputError(
                    f"{paths[0]}: {largest:g}, in the column {column}, is too large for a count or a score"
                )
        return batches

    def _hop_summary(self) -> dict[str, Any]:
        path = next((path for path, header in self.headers.items() if not header), None)
        cure = "Give the graph, or the file that `bulkstep radius GRAPH --stats FILE.json` writes"
        if path is None:
            raise InputError(f"{next(iter(self.headers))} is a result's table, which lacks the hop table. {cure}")
        try:
            with path.open() as file:
                summary = json.load(file)["summary"]
            pairs, diameter = list(map(float, summary[HOP_TABLE])), float(summary["effective_diameter"])
            if all(0 < count < np.inf for count in pairs) and 0 <= diameter <= len(pairs):
                return {HOP_TABLE: pairs, "effective_diameter": diameter, "exact": bool(summary["exact"])}
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, OverflowError):
            pass
        raise InputError(f"{path} holds no hop table. {cure}")


def _numbers(batches: Sequence[Any]) -> np.ndarray:
    return np.concatenate([np.empty(0), *(batch.weights for batch in batches)])


def _aligned(columns: dict[str, list[Edges]], comm: Comm) -> dict[str, np.ndarray]:
    """Columns of several tables, lined up at their vertices' homes. A row is a loop, so loading can number it."""
    loops = (batch._replace(targets=batch.targets[:0]) for batches in columns.values() for batch in batches)
    names, encoded = encode_batches(loops, comm)
    directory, homes = number_names(names, comm)
    aligned, count = {}, len(directory.names)
    for column, batches in columns.items():
        own, encoded = encoded[: len(batches)], encoded[len(batches) :]
        places, values = np.concatenate([np.empty(0, np.intp), *(rows.sources for rows in own)]), np.zeros(len(names))
        values[places] = _numbers(own)
        times_listed = homes.add_up(np.bincount(places, minlength=len(names)), count)
        with comm.agreed():
            if len(odd := np.flatnonzero(times_listed != 1)):
                raise InputError(
                    f"these are not whole results of one graph: the vertex {directory.names[odd[0]].as_py()!r} "
                    f"has {times_listed[odd[0]]} values of {column}"
                )
        aligned[column] = homes.add_up(values.view(np.int64), count).view(np.float64)  # all but one addend are 0
    return aligned
