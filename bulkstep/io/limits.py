"""Bounds far above real use, which stop a damaged or mistaken file before it takes the machine's memory."""

import os

from bulkstep.errors import InputError

ID_BYTES = 1 << 16
ROW_BYTES = 1 << 28
SHEET_BYTES = 1 << 30
VERTICES_A_RANK = (1 << 31) - 1

_LEAST_BYTES_A_VERTEX = 32

LONG_ID = f"an id is longer than the limit of {ID_BYTES:,} bytes"
LONG_ROW = f"the row is longer than the limit of {ROW_BYTES >> 20} MiB"


def check_declared_vertices(file: str, count: int, ranks: int) -> None:
    """A header of a few bytes can ask for any number of vertices."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = min(VERTICES_A_RANK, memory // _LEAST_BYTES_A_VERTEX)
    if count > limit * ranks:
        raise InputError(f"{file}: it declares {count:,} vertices, and the limit here is {limit:,} for each rank")
