"""Any table in files, read by all the ranks together as Arrow columns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from bulkstep.buffers.arrays import is_text
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.batches import Batch, ReadReport, Vertices
from bulkstep.io.descriptions import describe_files
from bulkstep.io.detection.columns import find_column
from bulkstep.io.detection.headings import distinct, is_position, parts_of
from bulkstep.io.file_layout import FileLayout
from bulkstep.io.files.paths import Locations, naming
from bulkstep.io.inputs import Input
from bulkstep.io.options import ReadOptions
from bulkstep.io.parallel.file_set import FileSet, judged_files
from bulkstep.io.parallel.tallies import Tallies
from bulkstep.io.query import Query
from bulkstep.io.request import Request
from bulkstep.io.values.common_types import as_common, common_field


@contextmanager
def open_table(
    locations: Locations | Query, options: ReadOptions, comm: Comm, headings: Sequence[str] = ()
) -> Iterator["TableFiles"]:
    """Open a table, collectively. `headings` are the columns that will be asked for, which help to find the header."""
    with judged_files(locations, Request(options, "table", tuple(headings)), comm) as file_set:
        yield TableFiles(file_set)


class TableFiles:
    """Its columns are those of the first file, and the other files are matched to them by name.

    Text cells are strings, spelled as in the file. A column without a name is called `column3`, by its position.
    The rows can be read once. Every method is collective, and a rank drains an iterator before its next collective.
    """

    def __init__(self, file_set: FileSet) -> None:
        self.file_set = file_set
        self.files = [file for file in file_set.inputs if file.layout.header or not file.layout.empty]
        self.schema = _common_schema([file.layout for file in self.files])
        self.report = ReadReport()  # It is complete once the rows have been read.

    @property
    def id_headings(self) -> list[str]:
        """The columns that the first file's ids are made of."""
        layout = self.files[0].layout if self.files else None
        names = [_column_names(layout)[column] for column in layout.columns.of_ids] if layout else []
        return [name for name in names if name in self.schema.names]

    def heading(self, given: str, option: str) -> str:
        """Give the name in `schema` of a column that the user gave by name or position."""
        if not self.files:
            return given
        with self.file_set.comm.agreed():
            return _column_names(self.files[0].layout)[self._find(self.files[0], [given], option)[0]]

    def require(self, headings: Sequence[str]) -> None:
        """Make a row of text that stops short of these columns a bad row. Otherwise the cells it lacks are empty."""
        with self.file_set.comm.agreed():
            for file in self.files:
                if not file.layout.dialect.is_sheet:
                    file.use(required=self._find(file, headings, "this table"))

    def require_comparable(self, headings: Iterable[str]) -> None:
        """Refuse a column of times that becomes text, since each program writes a time in its own way."""
        as_text = [name for name in headings if is_text(self.schema.field(name).type)]
        with self.file_set.comm.agreed():
            for file in self.files if as_text else ():
                own = _own_types(file.layout)
                if times := [name for name in as_text if pa.types.is_timestamp(own.get(name, pa.null()))]:
                    raise InputError(
                        f"{file.source}: its column {times[0]} is {own[times[0]]}, and in another file it is not, so "
                        "their values would not match. Store that column in one type"
                    )

    def batches(self, headings: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """Read this rank's share of the given columns, or of all."""
        self._carry(self.schema.names if headings is None else headings)
        for file in self.files:
            file.use(ids=[])
        yield from (batch for batch in self._read() if len(batch))

    def vertices(
        self, headings: Sequence[str] = (), id: str | None = None, option: str = "--id", weight: str | None = None
    ) -> Iterator[Vertices]:
        """Read this rank's share as ids, each with the given columns. `id` is a column or `A+B`, if not the usual.

        `weight` is a column of numbers, which are checked as the weights of edges are.
        """
        self._carry(headings)
        with self.file_set.comm.agreed():
            for file in self.files if id else ():
                parts = parts_of(file.layout.columns.headings, id or "")
                file.use(ids=[self._find(file, parts, option)])
            for file in self.files if weight else ():
                decimal_comma = file.layout.columns.decimal_comma or file.layout.dialect.delimiter == ";"
                file.use(weight=self._find(file, [weight or ""], option)[0], decimal_comma=decimal_comma)
        for batch in (batch for batch in self._read() if len(batch[0])):
            assert isinstance(batch, Vertices)
            yield batch

    def _read(self) -> Iterator["Batch | pa.RecordBatch"]:
        tallies = Tallies(self.file_set.inputs)
        for number, parsed in self.file_set.read():
            tallies.add(number, parsed)
            batches = []
            with self.file_set.first_fault.noting(number):
                batches = list(map(self._in_common_types, parsed.batches))
            yield from batches
        self.report.descriptions = describe_files(self.file_set.inputs)
        tallies.settle(self.report, self.file_set.comm)

    def _carry(self, given: Sequence[str]) -> None:
        known = set(self.schema.names)
        names = [name if name in known else self.heading(name, "this table") for name in given]
        with self.file_set.comm.agreed():
            for file in self.files:
                file.use(carried=dict(zip(names, self._find(file, names, "this table"), strict=True)))

    def _find(self, file: Input, headings: Sequence[str], option: str) -> list[int]:
        places = {name: column for column, name in enumerate(_column_names(file.layout))}

        def find(heading: str) -> int:
            if heading in places and not is_position(heading):
                return places[heading]
            if heading in file.layout.header and heading in self.schema.names:
                return file.layout.header.index(heading)
            return find_column(file.layout.columns, heading, option)

        with naming(file.source):
            return list(map(find, headings))

    def _in_common_types(self, batch: "Batch | pa.RecordBatch") -> "Batch | pa.RecordBatch":
        if not isinstance(batch, pa.RecordBatch):
            return batch if batch.columns is None else batch._replace(columns=self._in_common_types(batch.columns))
        schema = pa.schema([self.schema.field(name) for name in batch.schema.names])
        return batch if batch.schema == schema else pa.record_batch(list(map(as_common, batch.columns, schema)), schema)


def _column_names(layout: FileLayout) -> list[str]:
    """A header that was written as a comment loses its mark."""
    first, *others = layout.columns.headings
    return distinct([first if layout.schema else first.lstrip("#%") or first, *others])


def _own_types(layout: FileLayout) -> dict[str, pa.DataType]:
    columns = layout.columns
    stored = pa.ipc.read_schema(pa.py_buffer(layout.schema)).types if layout.schema else [pa.string()] * columns.width
    return dict(zip(_column_names(layout), [*stored, *[pa.string()] * len(columns.constants)], strict=True))


def _common_schema(layouts: list[FileLayout]) -> pa.Schema:
    kinds = {(layout.schema, *layout.columns.headings): layout for layout in layouts}
    types = [_own_types(layout) for layout in kinds.values()]
    columns = ([pa.field(name, own[name]) for own in types if name in own] for name in (types[0] if types else ()))
    return pa.schema([common_field(fields, pa.string()) for fields in columns])
