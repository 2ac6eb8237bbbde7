"""Telling whether a launcher started this process, and finding one that can start ranks. It imports nothing heavy."""

import os
import shutil
import site
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from bulkstep.comm import library, parent, slurm
from bulkstep.errors import InputError, LaunchError

# SLURM_NTASKS is not here: it is set in a batch script too, where one process runs alone.
_SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK", "PALS_RANKID", "ALPS_APP_PE")
# An mpiexec sets one of these, and srun none.
_LOCAL_SIZE_VARIABLES = (
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "PALS_LOCAL_SIZE",
)
_ROOT_PERMISSIONS = ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM")


def under_launcher() -> bool:
    if slurm.runs_alone_in_a_step():
        return launcher_local_size() is not None
    return _first_number(_SIZE_VARIABLES + _RANK_VARIABLES) is not None


def launcher_size() -> int | None:
    """The number of ranks that a launcher says it started. Some do not say."""
    return _first_number(_SIZE_VARIABLES)


def launcher_local_size() -> int | None:
    """The number of ranks that a launcher says it started on this host."""
    return _first_number(_LOCAL_SIZE_VARIABLES)


def launcher_rank() -> int:
    """This process's rank, as far as it can be known before MPI starts."""
    if not under_launcher():
        return 0
    step_variables = ("SLURM_PROCID",) if "SLURM_STEP_NUM_TASKS" in os.environ else ()
    return _first_number(_RANK_VARIABLES + step_variables) or 0


def has_other_hosts() -> bool:
    """Tell whether a launcher has started ranks elsewhere too, as far as it says."""
    if local_size := launcher_local_size():
        return local_size != launcher_size()
    return under_launcher() and os.environ.get("SLURM_STEP_NUM_NODES") != "1"


def on_this_host() -> str:
    """Words for a message about a file, where the job has other hosts, which may not see the same files."""
    return f" on {os.uname().nodename}" if has_other_hosts() else ""


def idle_nodes() -> str | None:
    """What to tell the user whose Slurm job has several nodes, if only this one works."""
    nodes = int(os.environ.get("SLURM_JOB_NUM_NODES", 1))
    if nodes == 1 or has_other_hosts():
        return None
    return f"This Slurm job has {nodes} nodes, but bulkstep runs only on {os.uname().nodename}. srun starts it on all."


def leave_the_launcher() -> None:
    """Make this process a job of its own, whatever else its launcher has started."""
    if under_launcher():
        for name in (*_SIZE_VARIABLES, *_RANK_VARIABLES, *_LOCAL_SIZE_VARIABLES, "SLURM_JOB_NUM_NODES"):
            os.environ.pop(name, None)


def under_srun() -> bool:
    """An mpiexec in a Slurm job makes a step too, for its own helpers."""
    return "SLURM_STEP_NUM_TASKS" in os.environ and launcher_local_size() is None


def under_open_mpi() -> bool:
    return "OMPI_COMM_WORLD_SIZE" in os.environ


def check_standard_input() -> None:
    """Open MPI 5's launcher repeats parts of a pipe, or hangs on it. `--ranks` goes around the launcher."""
    if "PRTE_LAUNCHED" in os.environ and not parent.has_joined():
        raise InputError("Open MPI 5's mpiexec does not pass a pipe on intact. Name a file, or use --ranks instead")


def environment_for_a_new_job() -> dict[str, str]:
    """This process's variables, without those by which a Slurm step would lead new ranks to its own MPI service."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PMI_", "PMIX_", "SLURM_STEP")) or name.startswith("PMIX_MCA_")
    }


def find_launcher() -> Path | None:
    """The `mpiexec` of the library that mpi4py loads."""
    if not {"MPI4PY_LIBMPI", "MPI4PY_MPIABI"} & os.environ.keys():
        installed = next((prefix for prefix in _python_prefixes() if any(prefix.glob("lib/libmpi.*"))), None)
        if installed and (installed / "bin" / "mpiexec").exists():
            return installed / "bin" / "mpiexec"
    try:
        is_open_mpi = library.vendor()[0] == "Open MPI"
    except LaunchError:
        return None
    named = Path(os.environ.get("MPI4PY_LIBMPI", "").partition(os.pathsep)[0])
    installation = [str(folder / "bin") for folder in [named, *named.parents[:2]]] if named.is_absolute() else []
    for folder in [*installation, *os.get_exec_path()]:
        for name in ("mpiexec.openmpi", "mpiexec.hydra", "mpiexec"):
            if (found := shutil.which(name, path=folder)) and _is_open_mpi(Path(found)) == is_open_mpi:
                return Path(found)
    return None


def usable_launcher() -> Path:
    """The launcher for ranks on this host. Raises LaunchError, with the cure, if none would start them."""
    if not (launcher := find_launcher()):
        vendor = library.vendor()[0]
        raise LaunchError(f"starting ranks needs the mpiexec of the MPI library in use ({vendor}): put it on the PATH")
    if os.geteuid() == 0 and any(os.environ.get(name) != "1" for name in _ROOT_PERMISSIONS) and _is_open_mpi(launcher):
        raise LaunchError(f"Open MPI starts no ranks for root unless you set {'=1 and '.join(_ROOT_PERMISSIONS)}=1")
    return launcher


def can_start_ranks() -> bool:
    try:
        return bool(usable_launcher())
    except LaunchError:
        return False


def _python_prefixes() -> list[Path]:
    """Where mpi4py looks for a library before it asks the system, in its order."""
    prefixes = [
        sys.exec_prefix != sys.base_exec_prefix and sys.exec_prefix,
        site.ENABLE_USER_SITE and site.getuserbase(),
        sys.base_exec_prefix in site.PREFIXES and sys.base_exec_prefix,
    ]
    return [Path(prefix) for prefix in prefixes if prefix and prefix != "/usr"]


@cache
def _is_open_mpi(launcher: Path) -> bool:
    """Its name does not tell: Open MPI 5's is a plain `mpiexec`."""
    import subprocess

    try:
        version = subprocess.run([launcher, "--version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError:
        return False
    return b"Open MPI" in version or b"OpenRTE" in version


def _first_number(variables: Iterable[str]) -> int | None:
    return next((int(os.environ[name]) for name in variables if name in os.environ), None)
