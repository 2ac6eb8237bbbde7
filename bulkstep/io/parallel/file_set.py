"""A set of files, judged and then read by all the ranks together."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace
from itertools import chain
from math import inf
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.comm.group import Comm, deserialized, serialized
from bulkstep.io import inputs
from bulkstep.io.batches import Parsed
from bulkstep.io.faults import BlockStart, EarlyStop, FirstFault
from bulkstep.io.file_layout import FileLayout
from bulkstep.io.files.discovery import find_readable_sources
from bulkstep.io.files.paths import Locations, listed
from bulkstep.io.files.source import Source
from bulkstep.io.files.stream import Stream, as_utf8
from bulkstep.io.formats import typed
from bulkstep.io.formats.record import TextFormat, TypedFormat, WholeFormat
from bulkstep.io.inputs import Input
from bulkstep.io.options import ReadOptions
from bulkstep.io.parallel import shares
from bulkstep.io.parallel.copies import check_copies
from bulkstep.io.parallel.parts import fit_together
from bulkstep.io.query import Query
from bulkstep.io.remote.urls import is_url
from bulkstep.io.request import Request
from bulkstep.io.text import blocks
from bulkstep.io.text.syntax import count_lines, syntax_in

COUNTED_BYTES = 1 << 31  # further into a file, counting the lines above a fault would take too long
_FILES_A_ROUND = 256  # for each rank


class _Block(NamedTuple):
    data: "bytearray | np.ndarray | pa.Buffer"  # text, or a table in Arrow's stream format
    lines_before: int
    rows_before: int


def find_files(locations: Locations, comm: Comm) -> list[Source]:
    """Find the files as rank 0 sees them."""
    return list(
        map(Source.unpacked, comm.on_first(lambda: [source.packed() for source in find_readable_sources(locations)]))
    )


@contextmanager
def judged_files(locations: Locations | Query, request: Request, comm: Comm) -> Iterator["FileSet"]:
    """Find and judge the files that the user's paths, folders and globs stand for."""
    with comm.agreed():
        request = replace(request, options=inputs.checked(request.options))
    if isinstance(locations, Query):  # Like a pipe, it runs only once, and only on rank 0.
        sources, are_parts = [Source("the query", is_pipe=True, seekable=False, is_sized=False)], [False]
        request = replace(request, query=locations)
    else:
        named = {PurePath(location).name for location in listed(locations)}
        sources = find_files(locations, comm)
        are_parts = [source.name not in named for source in sources]
    with judged(sources, request, comm, are_parts) as file_set:
        yield file_set


@contextmanager
def judged(sources: list[Source], request: Request, comm: Comm, are_parts: Sequence[bool] = ()) -> Iterator["FileSet"]:
    """Rank 0 judges the first file, by which the others go. Then each is judged by one rank, which tells the rest."""
    check_copies(sources, comm)
    first_fault = FirstFault(sources, comm)
    files: list[Input] = []
    own: dict[int, Input] = {}
    known: dict[str, Any] = {}
    with ExitStack() as kept_open:

        def judge(number: int, first: FileLayout | None) -> None:
            with first_fault.noting(number):
                own_request = replace(request, first=first, is_part=bool(are_parts) and are_parts[number])
                own[number] = inputs.judge(sources[number], own_request, comm.rank, kept_open)

        first = None
        while len(files) < len(sources):  # It goes in rounds, since a verdict is large while it travels.
            numbers = range(len(files), min(len(files) + _FILES_A_ROUND * comm.size, len(sources)))
            for number in numbers:
                is_for_rank_0 = first is None or sources[number].is_pipe  # Only that one is sure to have the pipes.
                if comm.rank == (0 if is_for_rank_0 else number % comm.size) and not first_fault.fault:
                    judge(number, first)
                    if first is None and number in own and _can_lead(own[number].layout):
                        break
            first_fault.raise_first()
            by_rank = comm.allgather({number: input.packed() for number, input in own.items()})
            for number, packed in sorted(verdict for verdicts in by_rank for verdict in verdicts.items()):
                files.append(input := own.pop(number, None) or Input.unpacked(sources[number], packed))
                input.layout = _with_known_parts(input.layout, known)
                first = first or (input.layout if _can_lead(input.layout) else None)
        known.clear()
        with comm.agreed():
            fit_together(files)
        yield FileSet(files, request.options, first_fault, comm)


def _can_lead(layout: FileLayout) -> bool:
    return bool(layout.header) or not layout.empty


def _with_known_parts(layout: FileLayout, known: dict[str, Any]) -> FileLayout:
    """Every rank keeps every file's layout. Those of one table are nearly equal, so they share their parts."""
    parts = {part.name: getattr(layout, part.name) for part in fields(layout)}
    return FileLayout(**{name: known.setdefault(repr(part), part) for name, part in parts.items()})


@dataclass
class FileSet:
    inputs: list[Input]
    options: ReadOptions
    first_fault: FirstFault
    comm: Comm
    bytes_read: int = 0

    def only(self, files: list[Input]) -> "FileSet":
        """Return some of the files, to be read on their own."""
        return FileSet(files, self.options, FirstFault([file.source for file in files], self.comm), self.comm)

    def read(self) -> Iterator[tuple[int, Parsed]]:
        """Yield this rank's blocks, each with the number of its file."""
        dealt = shares.dealt_files(self.inputs, self.comm.size)
        splits = shares.own_splits(self.inputs, dealt, self.comm)
        total = sum(split.stop - split.start for split in splits) + sum(self.inputs[file].size for file in dealt)
        known = total and all(self.inputs[file].holder is None for file in dealt)
        early_stop = EarlyStop(self.comm)
        dealt_blocks = ((file, parsed) for file in dealt for parsed in self._read_dealt(file, early_stop))
        for file, parsed in chain(self._read_share(splits, early_stop), dealt_blocks):
            monitor.progress(
                "Reading", str(self.inputs[file].source), min(self.bytes_read / total, 1) if known else None
            )
            yield file, parsed
        self._check_unchanged()
        self.first_fault.raise_first(self.comm.any(early_stop.gave_up))

    def _check_unchanged(self) -> None:
        """Rank 0 found the local files, so it looks at them again. Remote ones cost a request, and are shared out."""
        self.comm.barrier()
        for number, input in enumerate(self.inputs):
            if self.comm.rank == (number % self.comm.size if is_url(input.source.location) else 0):
                with self.first_fault.noting(number, order=-inf):  # Any bad row may be due to the change.
                    input.source.check_unchanged()

    def _read_share(self, splits: list[shares.Split], early_stop: EarlyStop) -> Iterator[tuple[int, Parsed]]:
        for block in ((split.file, parsed) for split in splits for parsed in self._read_split(split)):
            if self.comm.deferred_error or early_stop.should_stop():
                break
            yield block
        early_stop.finish(failed=bool(self.first_fault.fault or self.comm.deferred_error))

    def _read_split(self, split: shares.Split) -> Iterator[Parsed]:
        input = self.inputs[split.file]
        if self.first_fault.fault:
            return
        if isinstance(input.format, TypedFormat):
            yield from self._read_rows(split, input, input.format)
        elif input.seekable:
            yield from self._read_range(split, input)
        else:
            for block in self._blocks_in_order(split.file):
                yield from self._parse(split.file, block)
                if self.first_fault.fault:
                    return

    def _read_rows(self, split: shares.Split, input: Input, format: TypedFormat) -> Iterator[Parsed]:
        rows = input.layout.declared.entries or 0
        start, stop = rows * split.start // input.size, rows * split.stop // input.size
        with self.first_fault.noting(split.file, unit="row"):
            for parsed in typed.read(format, input.source, start, stop, input.layout, self.options):
                self.bytes_read += input.size * parsed.entries // rows
                yield parsed

    def _read_range(self, split: shares.Split, input: Input) -> Iterator[Parsed]:
        layout, offset = input.layout, split.start

        def block_start() -> BlockStart:
            return (
                BlockStart(byte=offset)
                if offset > COUNTED_BYTES
                else BlockStart(blocks.lines_before(input.source, offset))
            )

        with self.first_fault.noting(split.file, block_start):
            chunks = blocks.chunks_between(input.source, split.start, split.stop)
            for data in blocks.whole_rows(chunks, syntax_in(layout.dialect)):
                self.bytes_read += len(data)
                yield _text_format(input).parse(data, 0, layout, self.options)
                offset += len(data)

    def _read_dealt(self, file: int, early_stop: EarlyStop) -> Iterator[Parsed]:
        """In each round, one rank reads a block for every rank."""
        comm = self.comm
        dealer = self.inputs[file].holder or 0
        input = self.inputs[file]
        waiting = self._blocks_of_document(file) if input.document else self._blocks_in_order(file)
        while not comm.any(self._has_fault_up_to(file)) and not comm.any(early_stop.is_out_of_time()):
            block = self._deal(dealer, waiting)
            if not comm.any(len(block.data) > 0):
                break
            if len(block.data):
                yield from self._parse(file, block)
        if input.document and not self._has_fault_up_to(file):
            with self.first_fault.noting(file):
                yield from typed.declared_vertices(input.document, input.layout, self.options)

    def _blocks_of_document(self, file: int) -> Iterator[_Block]:
        input = self.inputs[file]
        assert input.document
        rows = 0
        with self.first_fault.noting(file):
            for table in typed.blocks_of(input.document, input.layout):
                yield _Block(serialized(table), rows, rows)
                rows += len(table)

    def _has_fault_up_to(self, file: int) -> bool:
        """Tell whether this rank has met a bad row by then, or can make no use of more rows."""
        fault = self.first_fault.fault
        return self.comm.deferred_error is not None or (fault is not None and fault.file <= file)

    def _deal(self, dealer: int, waiting: Iterator[_Block]) -> _Block:
        """Return this rank's block. The dealer's own comes last, so that the others can start on theirs."""
        comm = self.comm
        own = nothing = _Block(bytearray(), 0, 0)
        for rank in range(comm.size):
            if rank != dealer:
                block = next(waiting, nothing) if comm.rank == dealer else nothing
                counts = comm.carry(dealer, rank, np.array(block[1:], np.int64))
                data = comm.carry(dealer, rank, block.data)
                if rank == comm.rank:
                    own = _Block(data, *counts.view(np.int64).tolist())
        return next(waiting, nothing) if comm.rank == dealer else own

    def _blocks_in_order(self, file: int) -> Iterator[_Block]:
        input = self.inputs[file]
        layout = input.layout
        count_rows = _text_format(input).count_rows
        lines = rows = 0
        with self.first_fault.noting(file, lambda: BlockStart(lines)), ExitStack() as stack:
            stored = None
            if (stream := input.stream) is None:
                stored = stack.enter_context(input.source.open())
                stream = as_utf8(Stream(stored), self.options.encoding, input.source.name)
            lines = count_lines(stream.peek(layout.dialect.start))
            read_before = self.bytes_read
            stream.read(layout.dialect.start)
            for data in blocks.whole_rows(blocks.chunks_of(stream), syntax_in(layout.dialect)):
                self.bytes_read = read_before + (stored.tell() if stored else 0)
                yield _Block(data, lines, rows)
                lines += count_lines(data)
                rows += count_rows(data, layout) if count_rows else 0

    def _parse(self, file: int, block: _Block) -> Iterator[Parsed]:
        input = self.inputs[file]
        if isinstance(input.format, WholeFormat):
            with self.first_fault.noting(file, unit="row"):
                yield from typed.parse(deserialized(block.data), block.rows_before, input.layout, self.options)
            return
        text = block.data if isinstance(block.data, bytearray) else bytearray(block.data.data)
        with self.first_fault.noting(file, lambda: BlockStart(block.lines_before)):
            yield _text_format(input).parse(text, block.rows_before, input.layout, self.options)


def _text_format(input: Input) -> TextFormat:
    assert isinstance(input.format, TextFormat)
    return input.format
