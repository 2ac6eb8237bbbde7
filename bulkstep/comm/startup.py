"""Starting MPI under a launcher. The wrong one makes a library crash, or leaves each rank in a world of its own."""

import ctypes
import os
import select
import stat
import subprocess
from contextlib import nullcontext, suppress
from typing import Any

from bulkstep.comm import launch, library, pmi_relay, shared_memory
from bulkstep.errors import LaunchError

_FOR_SEPARATE_TASKS = "For tasks that each do their own work, pass --ranks 1"


def start_mpi() -> Any:
    """Return mpi4py's `MPI` module, started. Raises LaunchError, with the cure, if the ranks cannot find each other."""
    mpi = library.load()
    vendor, launched = mpi.get_vendor()[0], launch.launcher_size()
    if not mpi.Is_initialized() and (_suits_open_mpi(mpi) if vendor == "Open MPI" else _suits_mpich(mpi)):
        shared_memory.avoid_if_small(launch.launcher_local_size() or min(launched or 1, os.cpu_count() or 1))
        with pmi_relay.relayed(_socket_to_slurm()) if _has_slurms_pmi() else nullcontext():
            mpi.Init_thread()
    least_size = launched or max(launch.launcher_local_size() or 1, launch.launcher_rank() + 1)
    if mpi.Is_initialized() and (mpi.COMM_WORLD.size > 1 or least_size == 1):
        return mpi
    fault = f"the launcher started {launched or 'several'} ranks, but it does not speak to the MPI library in use"
    raise LaunchError(f"{fault} ({vendor}). {_cure(vendor)}")


def _has_slurms_pmi() -> bool:
    return "PMI_FD" in os.environ and launch.under_srun()


def _socket_to_slurm() -> int:
    """Without a live one, MPI would crash. Slurm never speaks first, so a socket that is readable has been closed."""
    descriptor = int(os.environ["PMI_FD"])
    if not _is_socket(descriptor):
        fault = f"a program between srun and bulkstep has closed the connection to Slurm (descriptor {descriptor})"
        raise LaunchError(f"{fault}. Python's subprocess keeps it with close_fds=False. {_FOR_SEPARATE_TASKS}")
    if select.select([descriptor], [], [], 0)[0]:
        fault = "Slurm has closed this task's connection, as it does once an MPI program has run in the task"
        raise LaunchError(f"{fault}. Give each command an srun of its own. {_FOR_SEPARATE_TASKS}")
    return descriptor


def _is_socket(descriptor: int) -> bool:
    with suppress(OSError):
        return stat.S_ISSOCK(os.fstat(descriptor).st_mode)
    return False


def _suits_mpich(mpi: Any) -> bool:
    """MPICH itself speaks PMIx only if it was linked with it. Its relatives, such as Cray's, may load it later."""
    has_only_pmix = "PMIX_RANK" in os.environ and "PMI_RANK" not in os.environ
    if has_only_pmix and launch.under_srun() and mpi.Get_library_version().startswith("MPICH Version"):
        return hasattr(ctypes.CDLL(mpi.__file__), "PMIx_Init")
    return not launch.under_open_mpi()


def _suits_open_mpi(mpi: Any) -> bool:
    """Open MPI needs PMIx, except that versions before 5 may be built with a component for Slurm's PMI-2."""
    if "PMIX_RANK" in os.environ or launch.under_open_mpi():
        return True
    if not _has_slurms_pmi() or mpi.get_vendor()[1] >= (5,):
        return False
    with suppress(OSError, subprocess.CalledProcessError):
        if launcher := launch.find_launcher():
            return b"mca:pmix:s2:" in subprocess.check_output([launcher.with_name("ompi_info"), "--parsable"])
    return True


def _cure(vendor: str) -> str:
    cure = f"Start bulkstep with {launch.find_launcher() or 'the mpiexec of that library'}"
    if launch.under_srun():
        cure += f", or with srun --mpi={'pmix' if vendor == 'Open MPI' else 'pmi2'}"
    else:
        cure += ", or with --ranks"
    cure += "; or name the launcher's own library in MPI4PY_LIBMPI"
    if launch.under_open_mpi():
        cure += ", and pass that to other hosts with -x MPI4PY_LIBMPI"
    return f"{cure}. {_FOR_SEPARATE_TASKS}"
