"""A file that is one array, of which each rank writes or reads a stretch. Each piece of it has its own checksum."""

import mmap
import zlib
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.distinct import group_starts
from bulkstep.io.output.atomic import Location, writing
from bulkstep.loading.store.manifest import Manifest, damaged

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
    pieces = [body[i : i + PIECE_BYTES] for i in range(0, len(body), PIECE_BYTES)]
    if pieces:
        pieces[-1] = np.concatenate([pieces[-1], *tails])

    with comm.agreed(), writing(shown):
        if comm.rank == 0:
            path.touch()
    with comm.agreed(), writing(shown), path.open("r+b") as file:
        file.seek(start + len(head))
        file.writelines(piece.data for piece in pieces)
    checksums = list(chain(*comm.allgather([zlib.crc32(piece.data) for piece in pieces])))
    return {"type": values.dtype.str, "length": int(bounds[-1]) // values.itemsize, "checksums": checksums}


def read_array(store: Path, manifest: Manifest, name: str, start: int, stop: int) -> np.ndarray:
    """Items `start` to `stop` of one file, mapped and checked. Not collective."""
    entry = manifest.files[name]
    kind = np.dtype(entry["type"])
    try:
        data = mapped(store / name)
    except FileNotFoundError:
        raise damaged(store, f"its file `{name}` is missing") from None
    except OSError as error:
        raise InputError(f"{store / name}: {error.strerror}") from None
    if len(data) != (size := entry["length"] * kind.itemsize):
        raise damaged(store, f"its file `{name}` has {len(data):,} bytes, not {size:,}")
    if not 0 <= start <= stop <= entry["length"]:
        raise damaged(store, f"its file `{name}` does not match the others")
    for piece in range(start * kind.itemsize // PIECE_BYTES, -(-stop * kind.itemsize // PIECE_BYTES)):
        if [zlib.crc32(data[piece * PIECE_BYTES :][:PIECE_BYTES].data)] != entry["checksums"][piece : piece + 1]:
            raise damaged(store, f"its file `{name}` fails its checksum")
    return data.view(kind)[start:stop].astype(kind.newbyteorder("="), copy=False)


def mapped(path: Path) -> np.ndarray:
    """A file's bytes. Copy-on-write, because a read-only array would make numba compile each kernel again."""
    with path.open("rb") as file:
        if file.seek(0, 2) == 0:
            return np.empty(0, np.uint8)
        return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
