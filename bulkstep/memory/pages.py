"""Arrays that are mapped from scratch files, and giving their pages back.

A page that is given back leaves this process but not the file, so it is always safe to do, and the next access brings
the page in again. The system keeps it in its cache for as long as it has room, and otherwise reads it from the disk.
"""

import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

WINDOW_ITEMS = 1 << 20
MAPPED_BYTES = 16 << 20  # So much may stay mapped, since giving pages back has a fixed cost.

_FIGURES = Path("/proc/self/statm")


class _ScratchFile(mmap.mmap):
    descriptor: int
    address: int


_files: weakref.WeakSet[_ScratchFile] = weakref.WeakSet()
_mapped_before = 0  # the bytes of other files, such as libraries, that this process has in memory


def resident_bytes() -> tuple[int, int]:
    """Return the bytes that this process has in memory, and those that are mapped from files. Only Linux tells."""
    try:
        _, resident, mapped = _FIGURES.read_bytes().split()[:3]
    except OSError:
        return 0, 0
    return int(resident) * mmap.PAGESIZE, int(mapped) * mmap.PAGESIZE


def scratch_array(count: int, dtype: np.dtype, folder: Path) -> np.ndarray:
    """Make an array in a file that has no name, which the system frees with its last view or with this process.

    Its disk space is reserved now, while a full disk can still be an OSError. Later it would be a SIGBUS.
    """
    size = count * dtype.itemsize
    with tempfile.TemporaryFile(dir=folder, prefix="bulkstep-") as file:
        os.posix_fallocate(file.fileno(), 0, size)
        mapping = _ScratchFile(file.fileno(), size)
        mapping.descriptor = os.dup(file.fileno())
    weakref.finalize(mapping, os.close, mapping.descriptor)
    with suppress(OSError):  # Where the system can map large pages, it takes a tenth of the time to write to them.
        mapping.madvise(mmap.MADV_HUGEPAGE)
    array = np.ndarray(count, dtype, mapping)
    mapping.address = array.ctypes.data
    _files.add(mapping)
    return array


def is_in_scratch(array: np.ndarray) -> bool:
    return isinstance(_owner_of(array), _ScratchFile)


def write_into(destination: np.ndarray, values: np.ndarray) -> None:
    """Do `destination[:] = values` for a slice of a scratch array, without mapping any of its pages."""
    file = _owner_of(destination)
    assert isinstance(file, _ScratchFile) and len(values) == len(destination)
    data = np.ascontiguousarray(values, destination.dtype).view(np.uint8)
    offset = destination.ctypes.data - file.address
    done = 0
    while done < len(data):
        done += os.pwrite(file.descriptor, data[done:].data, offset + done)


def windows(*arrays: np.ndarray) -> Iterator[np.ndarray]:
    """Give the arrays in consecutive slices, none of them empty, with pages given back in between."""
    for array in arrays:
        for start in range(0, len(array), WINDOW_ITEMS):
            yield array[start : start + WINDOW_ITEMS]
            give_back_pages()


def give_back_pages(however_few: bool = False) -> None:
    """Call this after each step of a pass over edges. It costs nothing in a process that has no scratch files."""
    global _mapped_before
    if not _files:
        return
    mapped = resident_bytes()[1]
    if however_few or mapped - _mapped_before > MAPPED_BYTES:
        for file in _files:
            file.madvise(mmap.MADV_DONTNEED)
        _mapped_before = resident_bytes()[1]
    _mapped_before = min(_mapped_before, mapped)


def give_back_file(array: np.ndarray) -> None:
    """If the array is mapped from a file, as a cached layout is, give back that file's pages. None may have changed."""
    if isinstance(mapping := _owner_of(array), mmap.mmap):
        mapping.madvise(mmap.MADV_DONTNEED)


def _owner_of(array: np.ndarray) -> object:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner.obj if isinstance(owner, memoryview) else owner
