"""Telling a task of a parallel Slurm step from a command that merely has a task's variables.

An interactive shell is itself a step, so everything that is typed into it inherits them. So does the script of a job
that was submitted from a step.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_INTERACTIVE_STEP = ("4294967290", "-6")  # the id of the shell that `salloc` opens, unsigned and signed
_PROCESSES = Path("/proc")


class _Task(NamedTuple):
    """The process that Slurm itself started, which is this one or an ancestor."""

    process: int
    parent: int
    has_terminal: bool


def runs_alone_in_a_step() -> bool:
    """Tell whether this process has the variables of a step, although no other task runs the same command."""
    if "SLURM_STEP_NUM_TASKS" not in os.environ:
        return False
    if os.environ["SLURM_STEP_NUM_TASKS"] == "1" or os.environ.get("SLURM_STEP_ID") in _INTERACTIVE_STEP:
        return True
    task = _find_task()
    return _is_batch_script(task) or _is_interactive_shell(task)


def _find_task() -> _Task:
    """A container with process ids of its own hides the task. This process, which has its terminal, then stands in."""
    process = os.environ.get("SLURM_TASK_PID", "0")
    if status := _read(f"{process}/stat") or _read("self/stat"):
        _, parent, _, _, terminal, *_ = status.rpartition(")")[2].split()
        return _Task(int(process), int(parent), terminal != "0")
    return _Task(int(process), 0, False)


def _is_batch_script(task: _Task) -> bool:
    """No variable tells. A cluster may hide its daemons from users, or have no control groups, so both are asked."""
    title = _read(f"{task.parent}/cmdline")
    return (title.startswith("slurmstepd") and ".batch" in title) or "/step_batch" in _read("self/cgroup")


def _is_interactive_shell(task: _Task) -> bool:
    """An `srun` that is typed into a shell of `srun --pty` hands SLURM_PTY_PORT on to its tasks, but not a terminal."""
    if "SLURM_PTY_PORT" not in os.environ or os.environ.get("SLURM_PROCID", "0") != "0":
        return False
    if not task.process:  # Such an `srun` would have named its task.
        return True
    return task.has_terminal and task.process != os.getpid()


def _read(name: str) -> str:
    with suppress(OSError):
        return (_PROCESSES / name).read_text(errors="replace")
    return ""
