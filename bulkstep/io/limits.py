"""Bounds far above real use, which stop a damaged or mistaken file before it takes the machine's memory."""

from bulkstep.comm.resources import memory_bytes
from bulkstep.errors import InputError

ID_BYTES = 1 << 16
ROW_BYTES = 1 << 28
DOCUMENT_BYTES = 1 << 30  # of a file that one rank loads whole
SHEET_BYTES = 1 << 30
VERTICES_A_RANK = (1 << 31) - 1

_LEAST_BYTES_PER_VERTEX = 32

LONG_ID = f"an id is longer than the limit of {ID_BYTES:,} bytes"
LONG_ROW = f"the row is longer than the limit of {ROW_BYTES >> 20} MiB"


def check_declared_vertices(file: str, count: int, ranks: int) -> None:
    """A header of a few bytes can ask for any number of vertices."""
    limit = min(VERTICES_A_RANK, memory_bytes() // _LEAST_BYTES_PER_VERTEX)
    if count > limit * ranks:
        raise InputError(f"{file}: it declares {count:,} vertices, and the limit here is {limit:,} for each rank")
