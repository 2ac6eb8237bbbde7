"""Running the command, and test code, on real MPI ranks."""

import csv
import os
import runpy
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
PROJECT = TESTS.parent
COMMAND = [sys.executable, "-m", "bulkstep"]
EVERY_CHECK = object()  # For `on_ranks`, it stands for all the `check_` functions of the test's module.
OPEN_MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def shared_data(name):
    path = PROJECT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip("the public graphs in ../shared/data are absent")
    return path


@cache
def mpiexec():
    """The launcher that `--ranks` would use. Another process asks, so that this one never loads MPI."""
    question = "from bulkstep.comm.launch import find_launcher; print(find_launcher() or '')"
    return subprocess.check_output([sys.executable, "-c", question], text=True).strip() or pytest.fail("no mpiexec")


def environment(**variables):
    path = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    return OPEN_MPI_SETTINGS | dict(os.environ) | {"PYTHONPATH": path} | {k: str(v) for k, v in variables.items()}


def execute(words, *, ranks=None, env=None, timeout=300, **options):
    """Under mpiexec if `ranks` is given. Returns the finished process, with its output as text."""
    words = [*([mpiexec(), "-n", ranks] if ranks else []), *words]
    settings = {"env": environment(**env or {}), "capture_output": True, "text": True, "timeout": timeout}
    if not options.keys() & {"input", "stdin"}:
        settings["stdin"] = subprocess.DEVNULL
    return subprocess.run([str(word) for word in words], **settings | options)


def command(*arguments, **options):
    """Run `bulkstep ARGUMENTS`, which must succeed."""
    finished = execute([*COMMAND, *arguments], **options)
    assert finished.returncode == 0, finished.stderr
    return finished


def failure(*arguments, **options):
    """Run `bulkstep ARGUMENTS`, which must fail with one message. Returns that."""
    finished = execute([*COMMAND, *arguments], **options)
    assert finished.returncode != 0
    assert finished.stderr.count("bulkstep: ") == 1 and "Traceback" not in finished.stderr, finished.stderr
    return finished.stderr.partition("bulkstep: ")[2]


def calling(function, *arguments):
    """The command that calls a test module's top-level function. Arguments are literals; a path arrives as text."""
    literals = [str(argument) if isinstance(argument, Path) else argument for argument in arguments]
    call = f"import runpy; runpy.run_path({function.__code__.co_filename!r})[{function.__name__!r}](*{literals!r})"
    return [sys.executable, "-c", call]


def checks_in(scope):
    """A test module's `check_` functions, by name."""
    return {name: function for name, function in scope.items() if name.startswith("check_")}


def run_checks(module, *folders):
    for check in checks_in(runpy.run_path(module)).values():
        check(*map(Path, folders))


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
