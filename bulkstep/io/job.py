"""One reading of a set of files by all the ranks.

A rank that meets a fault notes it and stops parsing, but keeps its part in every exchange. The ranks then agree on the
earliest fault that they find within a few seconds, so the message seldom depends on their number.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bulkstep import monitor
from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io import inputs, shares
from bulkstep.io.batches import Parsed
from bulkstep.io.faults import BadLineError
from bulkstep.io.formats import PARSERS, ROW_COUNTERS, parquet
from bulkstep.io.inputs import Input
from bulkstep.io.lookout import Lookout
from bulkstep.io.options import ReadOptions
from bulkstep.io.paths import shown
from bulkstep.io.text import blocks
from bulkstep.io.text.source import Source, as_utf8, open_file, read_errors
from bulkstep.io.text.syntax import count_lines, syntax_of

COUNTED_BYTES = 1 << 31  # further into a file, counting the lines above a fault would take too long


class Block(NamedTuple):
    data: bytearray
    lines_before: int
    rows_before: int


class Origin(NamedTuple):
    """Where a block starts: below so many lines or, if they were not counted, after so many bytes."""

    lines: int = 0
    byte: int = 0


class Job:
    def __init__(self, paths: list[Path], options: ReadOptions, comm: Comm, kept_open: ExitStack) -> None:
        self.paths, self.options, self.comm, self.kept_open = paths, options, comm, kept_open
        self.inputs: list[Input] = []
        self.fault: tuple[int, float, str] | None = None  # file, order within it, message
        self.bytes_read = 0

    def judge(self, id_count: int) -> list[Input]:
        """Each file is judged by one rank, which tells the others. Only rank 0 is sure to have the pipes."""
        pipes = set(self.comm.broadcast([n for n, path in enumerate(self.paths) if self._has_pipe(path)]))
        own = {}
        for number, path in enumerate(self.paths):
            if self.comm.rank == (0 if number in pipes else number % self.comm.size) and not self.fault:
                with self._blaming(number):
                    own[number] = inputs.judge(path, id_count, self.options, self.comm.rank, self.kept_open)
        self._raise_first_fault()
        shared = self.comm.allgather({number: input.packed() for number, input in own.items()})
        packed = {number: input for judged in shared for number, input in judged.items()}
        self.inputs = [own.get(n) or Input.unpacked(path, packed[n]) for n, path in enumerate(self.paths)]
        return self.inputs

    def read(self) -> Iterator[tuple[int, Parsed]]:
        """This rank's blocks, each with the number of its file."""
        dealt = shares.dealt_files(self.inputs, self.comm.size)
        pieces = shares.own_pieces(self.inputs, dealt, self.comm)
        total = sum(piece.stop - piece.start for piece in pieces) + sum(self.inputs[file].size for file in dealt)
        known = total and all(self.inputs[file].holder is None for file in dealt)
        lookout = Lookout(self.comm)
        dealt_blocks = ((file, parsed) for file in dealt for parsed in self._read_dealt(file, lookout))
        for file, parsed in chain(self._read_share(pieces, lookout), dealt_blocks):
            monitor.progress("Reading", shown(self.paths[file]), min(self.bytes_read / total, 1) if known else None)
            yield file, parsed
        self._raise_first_fault(self.comm.any(lookout.gave_up))

    def _read_share(self, pieces: list[shares.Piece], lookout: Lookout) -> Iterator[tuple[int, Parsed]]:
        for block in ((piece.file, parsed) for piece in pieces for parsed in self._read_piece(piece)):
            if lookout.should_stop():
                break
            yield block
        lookout.finish(failed=self.fault is not None)

    def _read_piece(self, piece: shares.Piece) -> Iterator[Parsed]:
        input = self.inputs[piece.file]
        if self.fault:
            return
        if input.layout.format == "parquet":
            yield from self._read_parquet(piece, input)
        elif input.seekable:
            yield from self._read_range(piece, input)
        else:
            for block in self._blocks_in_order(piece.file):
                yield from self._parse(piece.file, block)
                if self.fault:
                    return

    def _read_parquet(self, piece: shares.Piece, input: Input) -> Iterator[Parsed]:
        rows = input.layout.entries or 0
        start, stop = rows * piece.start // input.size, rows * piece.stop // input.size
        with self._blaming(piece.file, unit="row"):
            for parsed in parquet.read(input.path, start, stop, input.layout, self.options):
                self.bytes_read += input.size * parsed.entries // rows
                yield parsed

    def _read_range(self, piece: shares.Piece, input: Input) -> Iterator[Parsed]:
        layout, offset = input.layout, piece.start

        def origin() -> Origin:
            return Origin(byte=offset) if offset > COUNTED_BYTES else Origin(blocks.lines_before(input.path, offset))

        with self._blaming(piece.file, origin):
            chunks = blocks.chunks_between(input.path, piece.start, piece.stop)
            for data in blocks.whole_rows(chunks, syntax_of(layout.delimiter, layout.marks)):
                self.bytes_read += len(data)
                yield PARSERS[layout.format](data, 0, layout, self.options)
                offset += len(data)

    def _read_dealt(self, file: int, lookout: Lookout) -> Iterator[Parsed]:
        """In each round, one rank reads a block for every rank."""
        comm, dealer = self.comm, self.inputs[file].holder or 0
        stream = self._blocks_in_order(file)
        while not comm.any(self.fault is not None and self.fault[0] <= file) and not comm.any(lookout.is_out_of_time()):
            block = self._deal(stream) if comm.rank == dealer else self._receive(dealer)
            if not comm.any(bool(block.data)):
                return
            if block.data:
                yield from self._parse(file, block)

    def _deal(self, stream: Iterator[Block]) -> Block:
        """The dealer's own block comes last, so that the others can start on theirs."""
        nothing = Block(bytearray(), 0, 0)
        for rank in range(self.comm.size):
            if rank != self.comm.rank:
                block = next(stream, nothing)
                self.comm.send(rank, np.array(block[1:], np.int64))
                self.comm.send(rank, block.data)
        return next(stream, nothing)

    def _receive(self, dealer: int) -> Block:
        lines_before, rows_before = self.comm.receive(dealer).view(np.int64).tolist()
        return Block(bytearray(self.comm.receive(dealer).data), lines_before, rows_before)

    def _blocks_in_order(self, file: int) -> Iterator[Block]:
        input, lines, rows = self.inputs[file], 0, 0
        layout, count_rows = input.layout, ROW_COUNTERS.get(input.layout.format)
        with self._blaming(file, lambda: Origin(lines)), ExitStack() as stack:
            stored = None if input.source else stack.enter_context(open_file(input.path))
            source = input.source or as_utf8(Source(stored), self.options.encoding)
            lines, read_before = count_lines(source.peek(layout.start)), self.bytes_read
            source.read(layout.start)
            for data in blocks.whole_rows(blocks.chunks_of(source), syntax_of(layout.delimiter, layout.marks)):
                self.bytes_read = read_before + (stored.tell() if stored else 0)
                yield Block(data, lines, rows)
                lines += count_lines(data)
                rows += count_rows(data) if count_rows else 0

    def _parse(self, file: int, block: Block) -> Iterator[Parsed]:
        layout = self.inputs[file].layout
        with self._blaming(file, lambda: Origin(block.lines_before)):
            yield PARSERS[layout.format](block.data, block.rows_before, layout, self.options)

    def _has_pipe(self, path: Path) -> bool:
        return self.comm.rank == 0 and inputs.is_pipe(path)

    @contextmanager
    def _blaming(self, file: int, origin: Callable[[], Origin] = Origin, unit: str = "line") -> Iterator[None]:
        """Note a fault instead of raising it. Lines are counted only then."""
        name = shown(self.paths[file])
        try:
            with read_errors():
                yield
        except BadLineError as error:
            lines, byte = origin()
            line = lines + error.lines_before + 1
            place = f"{unit} {line} after byte {byte}" if byte else f"{unit} {line}"
            self._note((file, byte + line, f"{name}, {place}: {error}"))
        except InputError as error:
            self._note((file, float("inf"), f"{name}: {error}"))

    def _note(self, fault: tuple[int, float, str]) -> None:
        self.fault = min(fault, self.fault or fault)

    def _raise_first_fault(self, partly_read: bool = False) -> None:
        faults = [fault for fault in self.comm.allgather(self.fault) if fault]
        caveat = " (not all the rows before it were checked)" if partly_read else ""
        self.comm.raise_first(InputError(min(faults)[2] + caveat) if faults else None)
