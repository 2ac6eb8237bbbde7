"""A file that is one array, of which each rank writes or reads a stretch. Each piece of it has its own checksum."""

import mmap
import os
import sys
import zlib
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.indexing import group_starts
from bulkstep.io.files.paths import Location
from bulkstep.io.output.atomic import writing
from bulkstep.loading.store.manifest import Manifest, damaged
from bulkstep.memory.pages import give_back_pages

PIECE_BYTES = 1 << 20


def write_array(path: Path, values: np.ndarray, comm: Comm, shown: Location) -> dict[str, Any]:
    """Write every rank's values, in rank order. Returns the file's entry in the manifest."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    data = values.view(np.uint8)
    bounds = group_starts(comm.stack(np.array(len(data))))
    start = int(bounds[comm.rank])

    # The rank that holds a piece's first byte gets all of it. Hosts then never share a page of the file.
    head, body = np.split(data, [-start % PIECE_BYTES])
    first_holder = bounds.searchsorted(start - start % PIECE_BYTES, "right") - 1
    tails = comm.exchange_bytes([head if rank == first_holder else b"" for rank in range(comm.size)])
    if pieces := _pieces(body):
        pieces[-1] = np.concatenate([pieces[-1], *tails])

    with comm.agreed(), writing(shown):
        if comm.rank == 0:
            path.touch()
    own_checksums = []
    with comm.agreed(), writing(shown), path.open("r+b") as file:
        file.seek(start + len(head))
        for piece in pieces:
            own_checksums.append(zlib.crc32(piece.data))
            file.write(piece.data)
            give_back_pages()
    checksums = list(chain(*comm.allgather(own_checksums)))
    return {"type": values.dtype.str, "length": int(bounds[-1]) // values.itemsize, "checksums": checksums}


def read_array(store: Path, manifest: Manifest, name: str, start: int, stop: int) -> np.ndarray:
    """Items `start` to `stop` of one file, mapped and checked. Not collective."""
    entry = manifest.files[name]
    kind = np.dtype(entry["type"])
    if not 0 <= start <= stop <= entry["length"]:
        raise damaged(store, f"its file `{name}` does not match the others")
    first, end = start * kind.itemsize // PIECE_BYTES, -(-stop * kind.itemsize // PIECE_BYTES)
    try:
        if (found := (store / name).stat().st_size) != (size := entry["length"] * kind.itemsize):
            raise damaged(store, f"its file `{name}` has {found:,} bytes, not {size:,}")
        data = mapped(store / name, first * PIECE_BYTES, end * PIECE_BYTES)
    except FileNotFoundError:
        raise damaged(store, f"its file `{name}` is missing") from None
    except OSError as error:
        raise InputError(f"{store / name}: {error.strerror}") from None
    if [zlib.crc32(piece.data) for piece in _pieces(data)] != entry["checksums"][first:end]:
        raise damaged(store, f"its file `{name}` fails its checksum")
    items = data.view(kind)[start - first * PIECE_BYTES // kind.itemsize :][: stop - start]
    return items.astype(kind.newbyteorder("="), copy=False)


def mapped(path: Path, start: int = 0, stop: int = sys.maxsize) -> np.ndarray:
    """Map a file's bytes copy-on-write, because a read-only array would make numba compile each kernel again.

    The system refuses such a mapping if it is larger than its memory, so a rank asks for its own stretch alone.
    """
    with path.open("rb") as file:
        stop, offset = min(stop, file.seek(0, os.SEEK_END)), start - start % mmap.ALLOCATIONGRANULARITY
        if stop <= start:
            return np.empty(0, np.uint8)
        mapping = mmap.mmap(file.fileno(), stop - offset, access=mmap.ACCESS_COPY, offset=offset)
    return np.frombuffer(mapping, np.uint8)[start - offset :]


def _pieces(data: np.ndarray) -> list[np.ndarray]:
    return [data[start : start + PIECE_BYTES] for start in range(0, len(data), PIECE_BYTES)]
