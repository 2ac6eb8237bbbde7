"""What the ranks of each host may hold together, and whether a graph's edges have had to go to scratch files.

Each stage of a job says beforehand what it is about to take. That is added to what the ranks really hold, so that an
error in one stage's estimate is not carried into the next.
"""

import ctypes
import math
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from bulkstep import monitor
from bulkstep.comm.group import Comm
from bulkstep.comm.resources import memory_bytes
from bulkstep.errors import ResourceError
from bulkstep.memory import sizing
from bulkstep.memory.folders import checked_scratch, default_scratch, is_in_memory
from bulkstep.memory.pages import give_back_pages, resident_bytes, scratch_array, windows, write_into
from bulkstep.memory.sizes import parse_size, spelled_size

_MARGIN = 1.05  # A message asks for a little more than the estimate, so that the next try is not refused too.
_WORTH_TRIMMING = 1 << 30  # A rank that holds less would save little, and then wait for fresh pages.


class Budget:
    """A graph has one, and shares it with the graphs that are made from it. Only `spills` ever changes."""

    def __init__(
        self, comm: Comm, memory: int | str | None = None, scratch: str | os.PathLike[str] | None = None
    ) -> None:
        """Collective. The ranks find out which of them share a host, and so a limit."""
        self.comm = comm
        self.is_given = memory is not None
        self.spills = False  # New edge arrays go to scratch files. It is the same on every rank.
        with comm.agreed():
            limit = memory_bytes() if memory is None else parse_size(memory)
            self._folder = None if scratch is None else checked_scratch(scratch)
        hosts, limits = zip(*comm.allgather([os.uname().nodename, limit]), strict=True)
        self._hosts = np.unique(hosts, return_inverse=True)[1]  # a number for each rank
        self._limits = np.zeros(self._hosts.max() + 1)
        np.maximum.at(self._limits, self._hosts, limits)
        self.share = limit // hosts.count(hosts[comm.rank])  # It sizes this rank's buffers, and is no hard limit.
        self.held_at_first = self.held()

    @property
    def buffer_bytes(self) -> int:
        """The size of the buffers through which edges go to scratch files."""
        return sizing.buffer_bytes(self.share)

    @property
    def scratch_folder(self) -> str | None:
        """The folder that the user named, or that was chosen once edges had to go there."""
        return None if self._folder is None else str(self._folder)

    def held(self) -> int:
        """Return the bytes that this rank holds. The ranks share their libraries, so only `--memory` counts those."""
        resident, mapped = resident_bytes()
        return resident + sizing.SPARE_BYTES if self.is_given else resident - mapped

    def exceeds_share(self, size: float) -> bool:
        """Tell whether so many bytes are too many for this rank, even if it frees all that it took for the graph."""
        staying = self.held_at_first if self.is_given else 0
        return size + staying > self.share

    def room(self) -> float:
        """Collective. Return the bytes that every rank can still take while edges go through scratch files."""
        self.release_freed_memory()
        free = (self._limits - self._by_host(self.held())) / np.bincount(self._hosts)
        return float(self.comm.stack(np.array(free.min() - sizing.spilling_bytes(self.share))).min())

    def has_room(self, size: float) -> bool:
        """Collective. Tell whether each rank can take `size` more bytes, with some left for the estimate's error."""
        return self._fits(size, sizing.FILLED_BY_CHOICE)

    def must_spill(self, size: float) -> bool:
        """Collective. Tell whether edges go to scratch files, as they will if `size` more bytes do not fit."""
        if not self.spills and not self.has_room(size):
            self.spills = True
        return self.spills

    def require(self, work: str, size: float, afterwards: float = 0) -> None:
        """Collective. Refuse `work` unless each rank can take `size` more bytes.

        The message also allows for a later stage that takes `afterwards` bytes.
        """
        if self.spills:
            self.release_freed_memory()
        working = sizing.spilling_bytes(self.share) if self.spills else 0
        if not self._fits(size + working, 1):
            self.refuse(work, self.held() + max(size, afterwards) + working)

    def refuse(self, work: str, size: float, may_be_more: bool = False) -> NoReturn:
        """Collective. Raise a ResourceError for `work`, which takes this rank to `size` bytes in all.

        The figure must do for the next try, which may have more to compile, and whose buffers grow with its budget.
        """
        growth = max(sizing.buffer_bytes(size + sizing.COMPILER_BYTES) - self.buffer_bytes, 0)
        needs = self._by_host(size + sizing.COMPILER_BYTES + growth)
        fixed = self._by_host(self.held_at_first + sizing.COMPILER_BYTES + sizing.spilling_bytes(self.share))
        host = (needs / self._limits).argmax()
        limit, ranks = self._limits[host], np.count_nonzero(self._hosts == host)
        needed = spelled_size(_MARGIN * max(needs[host], limit))
        place = " on a host" if len(needs) > 1 else ""
        allowed = "--memory allows" if self.is_given else "the machine, the container or the batch job allows"
        amount = f"more than {needed}" if may_be_more else f"about {needed}"
        cures = [f"Give --memory {needed}" if self.is_given and not may_be_more else "Run it with more memory"]
        if limit > 1.25 * fixed[host]:
            hosts = math.ceil(_MARGIN * (needs - fixed).sum() / (limit - fixed[host]))
            cures.append(f"use at least {max(hosts, len(needs) + 1):,} such hosts")
        elif ranks > 1:
            cures.append(f"use fewer ranks, since each takes {spelled_size(fixed[host] / ranks)} for itself")
        with self.comm.agreed():
            raise ResourceError(
                f"{work} needs {amount} of memory{place}, and {allowed} {spelled_size(limit)}. " + ", or ".join(cures)
            )
        raise AssertionError

    def edge_array(self, count: int, dtype: DTypeLike) -> np.ndarray:
        """Make an empty array. The disk may be full on one rank alone, so call this inside `comm.agreed`."""
        return self.scratch_array(count, dtype) if self.spills else np.empty(count, dtype)

    def copy(self, array: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
        """Make an `edge_array`, and fill it from another array."""
        dtype = array.dtype if dtype is None else dtype
        if not self.spills:
            return array.astype(dtype)
        result = self.scratch_array(len(array), dtype)
        for destination, values in zip(windows(result), windows(array), strict=True):
            self.write(destination, values)
        return result

    def scratch_array(self, count: int, dtype: DTypeLike) -> np.ndarray:
        if count == 0:
            return np.empty(0, dtype)
        if sys.platform != "linux":
            raise ResourceError("the edges do not fit in memory, and only on Linux can they go to scratch files")
        folder = self._folder = self._folder or default_scratch()
        with self._using_disk(folder, int(count) * np.dtype(dtype).itemsize):
            return scratch_array(int(count), np.dtype(dtype), folder)

    def write(self, destination: np.ndarray, values: np.ndarray) -> None:
        """Fill a slice of a scratch array."""
        if len(values):
            assert self._folder
            with self._using_disk(self._folder, values.nbytes):
                write_into(destination, values)

    def release_freed_memory(self) -> None:
        """The allocators keep freed batches for reuse, where the large arrays that follow cannot use them."""
        if self.spills or self.held() > _WORTH_TRIMMING:
            _empty_allocators()
        else:
            pa.default_memory_pool().release_unused()

    def relieve(self) -> None:
        """Call this between batches. Near the limit, it hands back what the allocators have kept of them."""
        if self.held() + sizing.spilling_bytes(self.share) > self.share:
            _empty_allocators()

    def announce_spilling(self, what: str = "the edges") -> None:
        if self._folder:
            warning = ", which is itself in memory" if is_in_memory(self._folder) else ""
            limit = spelled_size(self._limits[self._hosts[self.comm.rank]])
            monitor.note(f"To stay within {limit} of memory, {what} are in scratch files in {self._folder}{warning}")

    def _fits(self, size: float, fraction: float) -> bool:
        """Freed memory is handed back to the system only if it makes a difference, since that takes time."""
        if (self._by_host(self.held() + size) <= fraction * self._limits).all():
            return True
        give_back_pages(however_few=True)
        _empty_allocators()
        return bool((self._by_host(self.held() + size) <= fraction * self._limits).all())

    def _by_host(self, size: float) -> np.ndarray:
        return np.bincount(self._hosts, self.comm.stack(np.array(size, np.float64)))

    @contextmanager
    def _using_disk(self, folder: Path, size: int) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            free = f", which has {spelled_size(shutil.disk_usage(folder).free)} free" if folder.is_dir() else ""
            raise ResourceError(
                f"the edges do not fit in memory, and {spelled_size(size)} more of them cannot go to {folder}{free}: "
                f"{error.strerror}. Give --scratch a folder on a larger disk, or raise --memory"
            ) from None


def _empty_allocators() -> None:
    """glibc keeps freed arrays of up to 32 MiB for reuse, and they count as resident. Other C libraries lack this."""
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
