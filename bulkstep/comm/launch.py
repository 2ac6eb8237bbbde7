"""Starting ranks, and telling whether a launcher started this process. It imports nothing heavy."""

import os
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from bulkstep.comm import library
from bulkstep.errors import LaunchError

# SLURM_NTASKS is not here: it is set in a batch script too, where one process runs alone.
_SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK", "PALS_RANKID", "ALPS_APP_PE")
_STANDARD_INPUT = "BULKSTEP_STANDARD_INPUT"  # the descriptor on which `relaunch` handed it down, and its inode

# For `--ranks`: on this host whatever a batch system has allotted, and on any cores.
_LOCAL_SETTINGS = {
    "HYDRA_LAUNCHER": "fork",
    "HYDRA_RMK": "user",
    "OMPI_MCA_ras": "^slurm",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_ras": "^slurm",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def launcher_size() -> int | None:
    """The number of ranks that a launcher says it started."""
    return next((int(os.environ[name]) for name in _SIZE_VARIABLES if name in os.environ), None)


def launcher_rank() -> int:
    """This process's rank, as far as it can be known before MPI starts."""
    step_variables = ("SLURM_PROCID",) if "SLURM_STEP_NUM_TASKS" in os.environ else ()
    return next((int(os.environ[name]) for name in _RANK_VARIABLES + step_variables if name in os.environ), 0)


def under_launcher() -> bool:
    return any(name in os.environ for name in _SIZE_VARIABLES + _RANK_VARIABLES)


def under_open_mpi() -> bool:
    return "OMPI_COMM_WORLD_SIZE" in os.environ


def available_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))


def find_launcher() -> Path | None:
    """The `mpiexec` of the library that mpi4py loads."""
    beside = Path(sys.executable).with_name("mpiexec")
    if beside.exists() and not {"MPI4PY_LIBMPI", "MPI4PY_MPIABI"} & os.environ.keys():
        return beside  # mpi4py looks in this environment first, too
    try:
        is_open_mpi = library.load().get_vendor()[0] == "Open MPI"
    except LaunchError:
        return None
    named = Path(os.environ.get("MPI4PY_LIBMPI", "").partition(os.pathsep)[0])
    installation = [str(folder / "bin") for folder in named.parents[:2]] if named.is_absolute() else []
    for folder in [*installation, *os.get_exec_path()]:
        for name in ("mpiexec.openmpi", "mpiexec.hydra", "mpiexec"):
            if (found := shutil.which(name, path=folder)) and _is_open_mpi(Path(found)) == is_open_mpi:
                return Path(found)
    return None


def relaunch(launcher: Path, ranks: int, arguments: list[str]) -> NoReturn:
    """Replace this process by `ranks` copies of the command."""
    settings = _LOCAL_SETTINGS | dict(os.environ)
    if _is_open_mpi(launcher):  # it closes the pipes of `<(...)` in the ranks, which can still reach its own
        arguments = [re.sub(r"(^|=)/(dev|proc/self)/fd/", rf"\1/proc/{os.getpid()}/fd/", word) for word in arguments]
    elif sys.stdin and not sys.stdin.isatty():  # Hydra gives up on forwarding a large input, so go around it
        descriptor = os.dup(0)
        settings[_STANDARD_INPUT] = f"{descriptor} {os.fstat(0).st_ino}"
        os.set_inheritable(descriptor, True)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    command = [str(launcher), "-n", str(ranks), sys.executable, "-P", "-m", "bulkstep", *arguments]
    os.execve(launcher, command, settings)


def take_standard_input() -> None:
    """In a rank that `relaunch` started."""
    if handed_down := os.environ.pop(_STANDARD_INPUT, None):
        descriptor, inode = map(int, handed_down.split())
        with suppress(OSError):  # a launcher might have closed the descriptor, or used its number again
            if os.fstat(descriptor).st_ino == inode:
                os.dup2(descriptor, 0)


def refuses_this_user(launcher: Path) -> bool:
    """Open MPI does not run as root, as in a container, unless it is told to."""
    return os.geteuid() == 0 and _is_open_mpi(launcher) and "OMPI_ALLOW_RUN_AS_ROOT" not in os.environ


def _is_open_mpi(launcher: Path) -> bool:
    return launcher.resolve().name in ("orterun", "prterun", "prte", "mpirun", "mpirun.openmpi")
