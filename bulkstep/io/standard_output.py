"""Standard output, whose failures are put in the user's terms wherever the write came from."""

import io
import os
import sys
from typing import TYPE_CHECKING

from bulkstep.errors import OutputError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


def guard_standard_output() -> None:
    """Make `print` raise an OutputError, not a bare OSError, when standard output is full or closed."""
    if sys.stdout is None:  # Its number must stay taken, or the next file to be opened would get it.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 1)
    is_live = os.isatty(1) or getattr(sys.stdout, "write_through", False)
    sys.stdout = io.TextIOWrapper(
        io.BufferedWriter(_StandardOutput(1, "w", closefd=False)),
        encoding=getattr(sys.stdout, "encoding", None),
        errors="backslashreplace",
        line_buffering=is_live,
    )


def discard_standard_output() -> None:
    """After a failure, Python would try the same bytes again at exit, and complain."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


class _StandardOutput(io.FileIO):
    def write(self, data: "ReadableBuffer") -> int:
        try:
            return super().write(data)
        except OSError as error:
            discard_standard_output()
            if isinstance(error, BrokenPipeError):
                raise
            raise OutputError(f"cannot write standard output: {error.strerror}") from None
