"""What bulkstep makes of containers, Slurm steps and MPI installations, each imitated by its files and variables."""

import os
import site
import sys

import pytest

from bulkstep.comm import launch, resources, slurm
from bulkstep.errors import InputError, LaunchError
from bulkstep.io.limits import check_declared_vertices


@pytest.fixture
def imitate(tmp_path, monkeypatch):
    def make(files, **variables):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
            (tmp_path / name).chmod(0o755)
        monkeypatch.setattr(os, "environ", {name: str(value) for name, value in variables.items()})

    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "allowed_cores", lambda: list(range(64)))
    monkeypatch.setattr(slurm, "_PROCESSES", tmp_path)
    return make


VERSION_1 = {"membership": "4:memory:/docker/ab\n2:cpu,cpuacct:/docker/ab\n0::/\n", "cpu/cpu.cfs_period_us": "100000\n"}
VERSION_2 = {"membership": "0::/pods/one\n", "pods/one/cpu.max": "max 100000\n", "pods/one/memory.max": "max\n"}


@pytest.mark.parametrize(
    ("files", "variables", "cores", "memory"),
    [
        ({}, {}, 64, None),
        (VERSION_2, {}, 64, None),
        (VERSION_2 | {"pods/cpu.max": "350000 100000\n", "memory.max": "1000000\n"}, {}, 3, 10**6),
        (VERSION_2 | {"pods/one/cpu.max": "50000 100000\n", "pods/one/memory.high": "4096\n"}, {}, 1, 4096),
        (VERSION_1 | {"cpu/cpu.cfs_quota_us": "-1\n", "memory/memory.limit_in_bytes": str(2**63 - 4096)}, {}, 64, None),
        (VERSION_1 | {"cpu/cpu.cfs_quota_us": "200000\n", "memory/memory.limit_in_bytes": "8192\n"}, {}, 2, 8192),
        ({}, {"SLURM_CPUS_ON_NODE": 4, "SLURM_MEM_PER_CPU": 100}, 4, 400 << 20),
        ({}, {"SLURM_MEM_PER_NODE": 0}, 64, None),
    ],
)
def test_cores_and_memory(imitate, files, variables, cores, memory):
    imitate(files, **variables)
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert (resources.core_count(), resources.memory_bytes()) == (cores, memory or physical)


def test_a_header_cannot_ask_for_more_than_the_container_has(imitate):
    imitate(VERSION_2 | {"memory.max": "1000000\n"})
    with pytest.raises(InputError, match="declares 1,000,000 vertices"):
        check_declared_vertices("g.mtx", 10**6, 1)


STEP = {"SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 4, "SLURM_PROCID": 0, "SLURM_TASK_PID": 3}
PTY = STEP | {"SLURM_PTY_PORT": 40000}


@pytest.mark.parametrize("seen", ["task", "self"])  # Slurm's daemon is hidden, and in a container the task is too.
@pytest.mark.parametrize(
    ("variables", "terminal", "is_launched"),
    [
        (STEP, 0, True),
        (STEP | {"SLURM_STEP_NUM_TASKS": 1, "PMIX_RANK": 0}, 0, False),
        (STEP | {"SLURM_STEP_ID": 4294967290}, 34816, False),
        (PTY, 34816, False),
        (PTY | {"PMI_RANK": 0, "PMI_SIZE": 4}, 34816, False),
        (PTY | {"PMI_RANK": 0, "PMI_SIZE": 2, "MPI_LOCALNRANKS": 2}, 34816, True),  # mpiexec, typed into that shell
        (PTY, 0, True),  # srun, typed into that shell
        ({name: value for name, value in PTY.items() if name != "SLURM_TASK_PID"}, 0, False),
        (PTY | {"SLURM_PROCID": 1}, 34816, True),
        (PTY | {"SLURM_TASK_PID": os.getpid()}, 34816, True),  # srun --pty bulkstep
    ],
)
def test_an_interactive_slurm_shell_is_no_launcher(imitate, variables, terminal, is_launched, seen):
    folder = variables.get("SLURM_TASK_PID", "self") if seen == "task" else "self"
    family = {"self/stat": "9 (python) R 3 9 9 0 0", f"{folder}/stat": f"3 (a (b) c) S 2 3 3 {terminal} 0"}
    imitate(family, **variables)
    assert launch.under_launcher() == is_launched
    assert not {"PMI_RANK", "PMIX_RANK", "SLURM_STEP_NUM_TASKS"} & launch.environment_for_a_new_job().keys()


@pytest.mark.parametrize(
    ("files", "is_launched"),
    [
        ({"2/cmdline": "slurmstepd: [7.batch]\0"}, False),
        ({"self/cgroup": "0::/system.slice/slurmstepd.scope/job_7/step_batch/user/task_0\n"}, False),
        ({"2/cmdline": "slurmstepd: [7.0]\0", "self/cgroup": "4:freezer:/slurm/uid_0/job_7/step_0\n"}, True),
        ({"2/cmdline": "bash\0run.batch\0"}, True),
    ],
)
def test_a_batch_script_is_no_task_of_the_step_that_submitted_it(imitate, files, is_launched):
    imitate(files | {"3/stat": "3 (slurm_script) S 2 3 3 0 0"}, **STEP, PMI_RANK=2, PMI_SIZE=4)
    assert (launch.under_launcher(), launch.launcher_rank()) == (is_launched, 2 if is_launched else 0)


def test_a_users_own_mpi_gets_its_own_launcher_and_root_needs_both_permissions(imitate, tmp_path, monkeypatch):
    open_mpi_5 = "#!/bin/sh\necho 'mpiexec (Open MPI) 5.0.8'\n"
    files = {"user/lib/libmpi.so.40": "", "user/bin/mpiexec": open_mpi_5, "system/bin/mpiexec": ""}
    imitate(files, OMPI_ALLOW_RUN_AS_ROOT=1)
    for name in ("exec_prefix", "base_exec_prefix"):
        monkeypatch.setattr(sys, name, str(tmp_path / "system"))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "system/bin/python"))
    monkeypatch.setattr(site, "ENABLE_USER_SITE", True)
    monkeypatch.setattr(site, "USER_BASE", str(tmp_path / "user"))
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert launch.find_launcher() == tmp_path / "user/bin/mpiexec"
    with pytest.raises(LaunchError, match="OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"):
        launch.usable_launcher()
    os.environ["OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"] = "1"
    assert launch.can_start_ranks()
