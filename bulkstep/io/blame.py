"""Finding the earliest fault in a set of files, when the ranks each read a part.

A rank that meets a fault notes it and stops parsing, but keeps its part in every exchange. The ranks then agree on the
earliest that they find within a few seconds (see `lookout`), so the message seldom depends on their number.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from typing import NamedTuple

from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.io.faults import BadLineError
from bulkstep.io.source import Source
from bulkstep.io.text.stream import read_errors


class Origin(NamedTuple):
    """Where a block starts: below so many lines or, if they were not counted, after so many bytes."""

    lines: int = 0
    byte: int = 0


class FileFault(NamedTuple):
    file: int
    order: float  # within the file
    message: str


class Blame:
    def __init__(self, sources: list[Source], comm: Comm) -> None:
        self.sources = sources
        self.comm = comm
        self.fault: FileFault | None = None  # this rank's earliest

    @contextmanager
    def noting(
        self, file: int, origin: Callable[[], Origin] = Origin, unit: str = "line", order: float = inf
    ) -> Iterator[None]:
        """Note a fault instead of raising it. Lines are counted only then. `order` places a fault of no line."""
        name = str(self.sources[file])
        try:
            with read_errors():
                yield
        except BadLineError as error:
            lines, byte = origin()
            line = lines + error.lines_before + 1
            place = f"{unit} {line} after byte {byte}" if byte else f"{unit} {line}"
            self._note(FileFault(file, byte + line, f"{name}, {place}: {error}"))
        except InputError as error:
            self._note(FileFault(file, order, f"{name}: {error}"))

    def raise_first(self, partly_read: bool = False) -> None:
        """Collective."""
        faults = [FileFault(*fault) for fault in self.comm.allgather(self.fault) if fault]
        caveat = " (not all the rows before it were checked)" if partly_read else ""
        self.comm.raise_first(InputError(min(faults).message + caveat) if faults else None)

    def _note(self, fault: FileFault) -> None:
        self.fault = min(fault, self.fault or fault)
