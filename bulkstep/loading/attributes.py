"""The `--vertices` tables: their ids join the graph, and the columns that the user asked for stay beside them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.partition import Partition
from bulkstep.io.batches import Batch, Names, ReadReport, Vertices
from bulkstep.io.detection.headings import headed, is_position
from bulkstep.io.detection.known_ids import KnownIds
from bulkstep.io.files.paths import Locations
from bulkstep.io.options import ReadOptions
from bulkstep.io.reading import read_vertices
from bulkstep.io.table_files import TableFiles
from bulkstep.io.vertex_files import vertex_tables
from bulkstep.memory.budget import Budget
from bulkstep.tables.named_rows import NamedRows, named_frame, stacked
from bulkstep.tables.spooled_rows import SpooledRows, at_homes

ALL = ["all"]


class Frame(NamedTuple):
    """A table of vertices that is in memory."""

    rows: pa.Table  # this rank's


def choose_attributes(columns: Sequence[str], wanted: Sequence[str], ids: Sequence[str] = ()) -> dict[str, str]:
    """Return the column that each wanted name or position stands for, if any. `all` is all but the `ids`."""
    if list(wanted) == ALL:
        return {column: column for column in columns if column not in ids}
    places = {given: headed(columns, given) for given in wanted}
    places |= {given: int(given) - 1 for given, place in places.items() if place is None and is_position(given)}
    return {given: columns[place] for given, place in places.items() if place is not None and 0 <= place < len(columns)}


def refuse_unknown_attributes(wanted: Sequence[str], columns: Sequence[str], found: Sequence[str], source: str) -> None:
    if list(wanted) != ALL and (unknown := [given for given in wanted if given not in found]):
        raise InputError(f"--attributes: {source} has no column {unknown[0]!r}, only {', '.join(columns) or 'ids'}")


@dataclass
class VertexTables:
    """Each file is read once, so that it may be a pipe. Every method is collective."""

    locations: Locations | Frame
    wanted: Sequence[str]  # the attributes
    options: ReadOptions
    budget: Budget
    _read: list[SpooledRows] = field(default_factory=list)
    _of_frame: NamedRows | None = None

    @classmethod
    def of(
        cls, locations: Locations | Frame, wanted: Sequence[str], options: ReadOptions, budget: Budget
    ) -> "VertexTables":
        with budget.comm.agreed():
            if wanted and not locations:
                raise InputError(
                    "--attributes names columns of the table that --vertices gives. "
                    "For the columns of a table that should add no vertex, say --join FILE"
                )
        return cls(locations, wanted, options, budget)

    @property
    def comm(self) -> Comm:
        return self.budget.comm

    def after(self, edges: Iterable[Batch], report: ReadReport) -> Iterator[Batch]:
        """Yield the graph's own batches, by whose ids the tables' are recognised, and then the tables'."""
        if not self.locations:
            yield from edges
            return
        known = KnownIds(report=report)
        yield from known.watching(edges)
        yield from self.batches(known)

    def batches(self, known: KnownIds) -> Iterator[Vertices]:
        if isinstance(self.locations, Frame):
            yield from self._in_memory(self.locations.rows, known)
            return
        if not self.wanted:
            yield from read_vertices(self.locations, self.options, self.comm, known)
            return
        columns: dict[str, None] = {}
        found: list[str] = []
        for table in vertex_tables(self.locations, self.options, self.comm, known, self._headings):
            chosen = choose_attributes(table.schema.names, self.wanted, table.id_headings)
            columns |= dict.fromkeys(table.schema.names)
            found += chosen
            yield from self._keeping(table, list(dict.fromkeys(chosen.values())))
            for description in table.report.descriptions:
                monitor.note(f"Vertices from {description}")
        with self.comm.agreed():
            refuse_unknown_attributes(self.wanted, list(columns), found, "the table of --vertices")

    def attributes(self, partition: Partition) -> pa.Table | None:
        """Return a row for each vertex that this rank is home to, once the batches have been drained."""
        if not self._read and not self._of_frame:
            return None
        monitor.progress("Joining attributes")
        table = self._of_frame or stacked([rows.drain(partition) for rows in self._read], self.comm)
        self._read, self._of_frame = [], None
        return at_homes(table, partition)[0]

    @property
    def _headings(self) -> list[str]:
        return [] if list(self.wanted) == ALL else [given for given in self.wanted if not is_position(given)]

    def _in_memory(self, rows: pa.Table, known: KnownIds) -> Iterator[Vertices]:
        source = "the table of vertices"
        table = named_frame(rows, self.options.for_other_tables(), known, source, self.comm, "--vertex-column")
        others = table.rows.column_names
        chosen = choose_attributes(others if list(self.wanted) == ALL else rows.column_names, self.wanted)
        with self.comm.agreed():
            refuse_unknown_attributes(
                self.wanted, others, [given for given in chosen if chosen[given] in others], source
            )
        if chosen:
            self._of_frame = table._replace(rows=table.rows.select(list(dict.fromkeys(chosen.values()))))
        if len(table.names):
            yield for_loading(table.names)

    def _keeping(self, table: TableFiles, headings: list[str]) -> Iterator[Vertices]:
        if not headings:
            yield from table.vertices()
            return
        self._read.append(kept := SpooledRows(table, headings, self.budget))
        for batch in table.vertices(headings):
            kept.add(batch)
            yield for_loading(batch.names)


def for_loading(names: Names) -> Vertices:
    """Loading overwrites the integers that it is given."""
    return Vertices(names.copy() if isinstance(names, np.ndarray) else names)
