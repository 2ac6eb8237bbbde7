"""Starting ranks, and telling whether a launcher started this process. It imports nothing heavy."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any, NoReturn

from bulkstep.errors import LaunchError

# SLURM_NTASKS is not here: it is set in a batch script too, where one process runs alone.
_SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK", "PALS_RANKID", "ALPS_APP_PE")

NO_MPI = "no MPI library was found. Install bulkstep's `mpich` extra, or load your cluster's MPI module"


def launcher_size() -> int | None:
    """The number of ranks that a launcher says it started."""
    return next((int(os.environ[name]) for name in _SIZE_VARIABLES if name in os.environ), None)


def launcher_rank() -> int:
    """This process's rank, as far as it can be known before MPI starts."""
    step_variables = ("SLURM_PROCID",) if "SLURM_STEP_NUM_TASKS" in os.environ else ()
    return next((int(os.environ[name]) for name in _RANK_VARIABLES + step_variables if name in os.environ), 0)


def under_launcher() -> bool:
    return any(name in os.environ for name in _SIZE_VARIABLES + _RANK_VARIABLES)


def has_other_ranks() -> bool:
    mpi = sys.modules.get("mpi4py.MPI")
    return bool(mpi and mpi.Is_initialized() and not mpi.Is_finalized() and mpi.COMM_WORLD.size > 1)


def abort_all_ranks() -> None:
    """End the whole job, if there is one: the other ranks would wait for this one for ever."""
    if has_other_ranks():
        sys.stderr.flush()
        import_mpi().COMM_WORLD.Abort(1)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def import_mpi() -> Any:
    try:
        from mpi4py import MPI
    except (RuntimeError, ImportError):
        raise LaunchError(NO_MPI) from None
    return MPI


def find_launcher() -> Path | None:
    """The `mpiexec` of the library that mpi4py loads: beside the interpreter first, as mpi4py looks there first."""
    beside = Path(sys.executable).with_name("mpiexec")
    if beside.exists() and "MPI4PY_LIBMPI" not in os.environ:
        return beside
    import mpi4py

    mpi4py.rc.initialize = False  # a process that has started MPI may fail to start mpiexec
    try:
        vendor = import_mpi().get_vendor()[0]
    except LaunchError:
        return None
    names = ["mpiexec.openmpi" if vendor == "Open MPI" else "mpiexec.hydra", "mpiexec"]
    return next((Path(found) for name in names if (found := shutil.which(name))), None)


def relaunch(launcher: Path, ranks: int, arguments: list[str]) -> NoReturn:
    """Replace this process by `ranks` copies of the command."""
    open_mpi_settings = {
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "OMPI_MCA_orte_execute_quiet": "1",
    }
    command = [str(launcher), "-n", str(ranks), sys.executable, "-P", "-m", "bulkstep", *arguments]
    os.execve(launcher, command, open_mpi_settings | dict(os.environ))
