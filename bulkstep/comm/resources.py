"""The cores and the memory that this process may use: the least of what the machine, a container and Slurm allow."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def allowed_cores() -> list[int]:
    """List the cores on which this process may be scheduled. A quota may allow less than all of their time."""
    return sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))


def core_count() -> int:
    """Count the ranks that can compute at once on this host. Part of a core is no use, since all would wait."""
    quotas = [_numbers(folder, "cpu.max") or _numbers(folder, "cpu.cfs_quota_us", "cpu.cfs_period_us")
              for folder in _cgroup_folders("cpu")]  # fmt: skip
    limits = [math.floor(quota[0] / quota[1]) for quota in quotas if quota and quota[0] > 0]
    return max(1, min(len(allowed_cores()), *limits, _variable("SLURM_CPUS_ON_NODE") or len(allowed_cores())))


def memory_bytes() -> int:
    """Return the most that this job's ranks on this host can hold together."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for folder in _cgroup_folders("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            limits += _numbers(folder, name)
    mebibytes = _variable("SLURM_MEM_PER_NODE") or _variable("SLURM_MEM_PER_CPU") * _variable("SLURM_CPUS_ON_NODE")
    return min(limit for limit in (*limits, mebibytes << 20) if limit > 0)


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's control group and of all above it, whose limits bind it too.

    Version 2 has one tree, and version 1 a tree for each controller. A container may be told its path on the host
    while it sees its own group at the root, so the lower folders need not exist.
    """
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                tree = _CGROUPS / controller if controllers else _CGROUPS
                group = PurePosixPath(path.lstrip("/"))
                yield from (tree / above for above in (group, *group.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """Read the numbers in these files. There are none if a file is missing or says `max`."""
    with suppress(OSError, ValueError):
        return [int(word) for name in names for word in (folder / name).read_text().split()]
    return []


def _variable(name: str) -> int:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else 0
