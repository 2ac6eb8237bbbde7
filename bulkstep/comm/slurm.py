"""Telling a task of a parallel Slurm step from a command that merely runs inside a step.

An interactive shell is itself a step, so everything that is typed into it inherits a task's variables.
"""

import os
from contextlib import suppress
from pathlib import Path

_INTERACTIVE_STEP = ("4294967290", "-6")  # the id of the shell that `salloc` opens, unsigned and signed
_PROCESSES = Path("/proc")


def runs_alone_in_a_step() -> bool:
    """Tell whether this process is in a step in which no other task runs the same command."""
    if "SLURM_STEP_NUM_TASKS" not in os.environ:
        return False
    if os.environ["SLURM_STEP_NUM_TASKS"] == "1" or os.environ.get("SLURM_STEP_ID") in _INTERACTIVE_STEP:
        return True
    return "SLURM_PTY_PORT" in os.environ and os.environ.get("SLURM_PROCID", "0") == "0" and _is_below_a_shell()


def _is_below_a_shell() -> bool:
    """An `srun` that is typed into a shell of `srun --pty` hands SLURM_PTY_PORT on to its tasks, but not a terminal."""
    process = os.getpid()
    with suppress(OSError):
        while process > 1:
            _, parent, _, _, terminal, *_ = (_PROCESSES / f"{process}/stat").read_text().rpartition(")")[2].split()
            if (_PROCESSES / parent / "comm").read_text().startswith("slurmstepd"):
                return process != os.getpid() and terminal != "0"
            process = int(parent)
    return True
