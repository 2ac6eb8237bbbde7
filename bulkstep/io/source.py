"""One input file, wherever it is. This module imports nothing heavy, because the launcher sizes the input with it."""

import io
import os
import stat
import sys
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from bulkstep.errors import InputError
from bulkstep.io.paths import STANDARD_INPUT, shown, uncompressed

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Source:
    """A file as it was when it was found. Its `str` is what a message calls it."""

    location: str
    size: int = 0  # in bytes as stored, or 0 if that is not known
    is_pipe: bool = False  # It can be opened only once, and only by rank 0.
    seekable: bool = True  # Reading can start at any byte.
    partition: tuple[tuple[str, str | None], ...] = ()  # the columns that `key=value` folders give to all its rows

    @staticmethod
    def local(path: Path) -> "Source":
        if path != STANDARD_INPUT and stat.S_ISREG((status := path.stat()).st_mode):
            return Source(str(path), status.st_size)
        return Source(str(path), is_pipe=True, seekable=False)

    def __str__(self) -> str:
        return shown(Path(self.location))

    @property
    def name(self) -> str:
        return PurePosixPath(self.location).name

    @property
    def suffix(self) -> str:
        """The ending that tells its format, in lower case: `.csv` for both `a.CSV` and `a.csv.gz`."""
        return uncompressed(Path(self.name)).suffix.lower()

    def open(self) -> io.BufferedReader:
        """Open its bytes as they are stored."""
        if Path(self.location) != STANDARD_INPUT:
            return Path(self.location).open("rb")
        if sys.stdin is None:
            raise InputError("it is closed")
        return open(sys.stdin.fileno(), "rb", closefd=False)

    def open_random_access(self) -> "pa.NativeFile":
        """Open it for a format that is not read from start to end, such as Parquet. A pipe cannot be opened so."""
        import pyarrow as pa

        return pa.OSFile(os.fsencode(self.location))

    def beside(self, ending: str) -> "Source | None":
        """Find the file whose name is this one's with `ending` added."""
        location = self.location + ending
        return Source.local(Path(location)) if os.path.isfile(location) else None  # noqa: PTH113 - it never raises

    def packed(self) -> tuple[Any, ...]:
        return astuple(self)

    @staticmethod
    def unpacked(packed: Sequence[Any]) -> "Source":
        location, size, is_pipe, seekable, partition = packed
        return Source(location, size, is_pipe, seekable, tuple(map(tuple, partition)))
