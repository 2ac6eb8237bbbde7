"""Keeping MPI within /dev/shm, which a container limits to 64 MB, and leaving nothing there.

A rank that touches a page for which /dev/shm has no room dies of SIGBUS, without a word.
"""

import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

_FOLDER = "/dev/shm"
_AMPLE_BYTES = 24 << 20  # For each rank, Open MPI 5 maps 16 MiB, and UCX over 4.
_SCANT_BYTES = 2 << 20  # MPICH's own queue takes 64 cells of 16 KiB for each rank, and cannot be put elsewhere.
_MPICH_FILE = re.compile(rf" ({_FOLDER}/mpich_(?:shm|vci)_\w+)$", re.MULTILINE)


def avoid_if_small(local_ranks: int) -> None:
    """Before MPI starts, turn it to memory that does not count against /dev/shm. The user's own settings stand."""
    # The size decides, and not what is free, because the ranks of a host start at different times and must agree.
    with suppress(OSError):
        bytes_a_rank = shutil.disk_usage(_FOLDER).total // local_ranks
        if bytes_a_rank < _AMPLE_BYTES:
            os.environ.setdefault("UCX_TLS", "^posix")  # That leaves it System V segments.
            for transport in ("sm", "vader"):
                os.environ.setdefault(f"OMPI_MCA_btl_{transport}_backing_directory", tempfile.gettempdir())
        if bytes_a_rank < _SCANT_BYTES:
            os.environ.setdefault("MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_NUM_CELLS", "8")


def unlink_mapped_files() -> None:
    """Once every rank has mapped them, MPICH's files need no name, and the system frees them however the job ends.

    Open MPI's launcher removes that library's files by itself.
    """
    with suppress(OSError):
        for name in set(_MPICH_FILE.findall(Path("/proc/self/maps").read_text(errors="replace"))):
            Path(name).unlink(missing_ok=True)
