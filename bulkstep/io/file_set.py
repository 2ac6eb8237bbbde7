"""A set of files, judged and then read by all the ranks together."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from math import inf
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from bulkstep import monitor
from bulkstep.comm.group import Comm
from bulkstep.io import inputs, shares
from bulkstep.io.batches import Parsed
from bulkstep.io.blame import Blame, Origin
from bulkstep.io.discovery import find_readable_sources
from bulkstep.io.formats import typed
from bulkstep.io.formats.record import TextFormat, TypedFormat, WholeFormat
from bulkstep.io.inputs import Input
from bulkstep.io.layout import FileLayout
from bulkstep.io.lookout import Lookout
from bulkstep.io.options import ReadOptions
from bulkstep.io.parts import fit_together
from bulkstep.io.paths import Locations, listed
from bulkstep.io.remote.urls import is_url
from bulkstep.io.request import Request
from bulkstep.io.source import Source
from bulkstep.io.text import blocks
from bulkstep.io.text.stream import Stream, as_utf8
from bulkstep.io.text.syntax import count_lines, syntax_of

COUNTED_BYTES = 1 << 31  # further into a file, counting the lines above a fault would take too long


class _Block(NamedTuple):
    data: bytearray
    lines_before: int
    rows_before: int


def find_files(locations: Locations, comm: Comm) -> list[Source]:
    """As rank 0 sees them."""
    return list(
        map(Source.unpacked, comm.on_first(lambda: [source.packed() for source in find_readable_sources(locations)]))
    )


@contextmanager
def judged_files(locations: Locations, request: Request, comm: Comm) -> Iterator["FileSet"]:
    """Find and judge the files that the user's paths, folders and globs stand for."""
    with comm.agreed():
        request = replace(request, options=inputs.checked(request.options))
    named = {PurePath(location).name for location in listed(locations)}
    sources = find_files(locations, comm)
    with judged(sources, request, comm, [source.name not in named for source in sources]) as file_set:
        yield file_set


@contextmanager
def judged(sources: list[Source], request: Request, comm: Comm, are_parts: Sequence[bool] = ()) -> Iterator["FileSet"]:
    """Rank 0 judges the first file, by which the others go. Then each is judged by one rank, which tells the rest."""
    blame = Blame(sources, comm)
    own: dict[int, Input] = {}
    with ExitStack() as kept_open:

        def judge(number: int, first: FileLayout | None) -> None:
            with blame.noting(number):
                own_request = replace(request, first=first, is_part=bool(are_parts) and are_parts[number])
                own[number] = inputs.judge(sources[number], own_request, comm.rank, kept_open)

        leading = None
        while comm.rank == 0 and len(own) < len(sources) and not blame.fault and not leading:
            judge(len(own), None)
            layout = own[len(own) - 1].layout if not blame.fault else None
            leading = vars(layout) if layout and (layout.header or not layout.empty) else None
        blame.raise_first()
        done, leading = comm.allgather([len(own), leading])[0]
        first = FileLayout(**leading) if leading else None
        for number in range(done, len(sources)):  # Only rank 0 is sure to have the pipes.
            if comm.rank == (0 if sources[number].is_pipe else number % comm.size) and not blame.fault:
                judge(number, first)
        blame.raise_first()
        by_rank = comm.allgather({number: input.packed() for number, input in own.items()})
        packed = {number: input for verdicts in by_rank for number, input in verdicts.items()}
        files = [own.get(number) or Input.unpacked(source, packed[number]) for number, source in enumerate(sources)]
        with comm.agreed():
            fit_together(files)
        yield FileSet(files, request.options, blame, comm)


@dataclass
class FileSet:
    inputs: list[Input]
    options: ReadOptions
    blame: Blame
    comm: Comm
    bytes_read: int = 0

    def read(self) -> Iterator[tuple[int, Parsed]]:
        """This rank's blocks, each with the number of its file."""
        dealt = shares.dealt_files(self.inputs, self.comm.size)
        pieces = shares.own_pieces(self.inputs, dealt, self.comm)
        total = sum(piece.stop - piece.start for piece in pieces) + sum(self.inputs[file].size for file in dealt)
        known = total and all(self.inputs[file].holder is None for file in dealt)
        lookout = Lookout(self.comm)
        dealt_blocks = ((file, parsed) for file in dealt for parsed in self._read_dealt(file, lookout))
        for file, parsed in chain(self._read_share(pieces, lookout), dealt_blocks):
            monitor.progress(
                "Reading", str(self.inputs[file].source), min(self.bytes_read / total, 1) if known else None
            )
            yield file, parsed
        self._check_unchanged()
        self.blame.raise_first(self.comm.any(lookout.gave_up))

    def _check_unchanged(self) -> None:
        """Rank 0 found the local files, so it looks at them again. Remote ones cost a request, and are shared out."""
        self.comm.barrier()
        for number, input in enumerate(self.inputs):
            if self.comm.rank == (number % self.comm.size if is_url(input.source.location) else 0):
                with self.blame.noting(number, order=-inf):  # Any bad row may be due to the change.
                    input.source.check_unchanged()

    def _read_share(self, pieces: list[shares.Piece], lookout: Lookout) -> Iterator[tuple[int, Parsed]]:
        for block in ((piece.file, parsed) for piece in pieces for parsed in self._read_piece(piece)):
            if lookout.should_stop():
                break
            yield block
        lookout.finish(failed=self.blame.fault is not None)

    def _read_piece(self, piece: shares.Piece) -> Iterator[Parsed]:
        input = self.inputs[piece.file]
        if self.blame.fault:
            return
        if isinstance(input.format, TypedFormat):
            yield from self._read_rows(piece, input, input.format)
        elif input.seekable:
            yield from self._read_range(piece, input)
        else:
            for block in self._blocks_in_order(piece.file):
                yield from self._parse(piece.file, block)
                if self.blame.fault:
                    return

    def _read_rows(self, piece: shares.Piece, input: Input, format: TypedFormat) -> Iterator[Parsed]:
        rows = input.layout.entries or 0
        start, stop = rows * piece.start // input.size, rows * piece.stop // input.size
        with self.blame.noting(piece.file, unit="row"):
            for parsed in typed.read(format, input.source, start, stop, input.layout, self.options):
                self.bytes_read += input.size * parsed.entries // rows
                yield parsed

    def _read_range(self, piece: shares.Piece, input: Input) -> Iterator[Parsed]:
        layout, offset = input.layout, piece.start

        def origin() -> Origin:
            return Origin(byte=offset) if offset > COUNTED_BYTES else Origin(blocks.lines_before(input.source, offset))

        with self.blame.noting(piece.file, origin):
            chunks = blocks.chunks_between(input.source, piece.start, piece.stop)
            for data in blocks.whole_rows(chunks, syntax_of(layout.delimiter, layout.marks)):
                self.bytes_read += len(data)
                yield _text_format(input).parse(data, 0, layout, self.options)
                offset += len(data)

    def _read_dealt(self, file: int, lookout: Lookout) -> Iterator[Parsed]:
        """In each round, one rank reads a block for every rank."""
        comm, dealer = self.comm, self.inputs[file].holder or 0
        if isinstance(self.inputs[file].format, WholeFormat):
            yield from self._read_document(file)
            return
        waiting = self._blocks_in_order(file)
        while not comm.any(self._has_fault_up_to(file)) and not comm.any(lookout.is_out_of_time()):
            block = self._deal(waiting) if comm.rank == dealer else self._receive(dealer)
            if not comm.any(bool(block.data)):
                return
            if block.data:
                yield from self._parse(file, block)

    def _read_document(self, file: int) -> Iterator[Parsed]:
        """The rank that loaded it gives all its rows."""
        input = self.inputs[file]
        if input.document and not self._has_fault_up_to(file):
            with self.blame.noting(file, unit="row"):
                yield from typed.read_document(input.document, input.layout, self.options)

    def _has_fault_up_to(self, file: int) -> bool:
        return self.blame.fault is not None and self.blame.fault.file <= file

    def _deal(self, waiting: Iterator[_Block]) -> _Block:
        """The dealer's own block comes last, so that the others can start on theirs."""
        nothing = _Block(bytearray(), 0, 0)
        for rank in range(self.comm.size):
            if rank != self.comm.rank:
                block = next(waiting, nothing)
                self.comm.send(rank, np.array(block[1:], np.int64))
                self.comm.send(rank, block.data)
        return next(waiting, nothing)

    def _receive(self, dealer: int) -> _Block:
        lines_before, rows_before = self.comm.receive(dealer).view(np.int64).tolist()
        return _Block(bytearray(self.comm.receive(dealer).data), lines_before, rows_before)

    def _blocks_in_order(self, file: int) -> Iterator[_Block]:
        input, lines, rows = self.inputs[file], 0, 0
        layout, count_rows = input.layout, _text_format(input).count_rows
        with self.blame.noting(file, lambda: Origin(lines)), ExitStack() as stack:
            stored = None if input.stream else stack.enter_context(input.source.open())
            stream = input.stream or as_utf8(Stream(stored), self.options.encoding, input.source.name)
            lines, read_before = count_lines(stream.peek(layout.start)), self.bytes_read
            stream.read(layout.start)
            for data in blocks.whole_rows(blocks.chunks_of(stream), syntax_of(layout.delimiter, layout.marks)):
                self.bytes_read = read_before + (stored.tell() if stored else 0)
                yield _Block(data, lines, rows)
                lines += count_lines(data)
                rows += count_rows(data, layout) if count_rows else 0

    def _parse(self, file: int, block: _Block) -> Iterator[Parsed]:
        input = self.inputs[file]
        with self.blame.noting(file, lambda: Origin(block.lines_before)):
            yield _text_format(input).parse(block.data, block.rows_before, input.layout, self.options)


def _text_format(input: Input) -> TextFormat:
    assert isinstance(input.format, TextFormat)
    return input.format
