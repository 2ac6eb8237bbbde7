"""Starting ranks: pipes, launchers that do not fit, no MPI, no cache, and several hosts."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from cluster.jobs import long, on_hosts
from harness import COMMAND, calling, command, execute, failure, mpiexec

from bulkstep.comm import library

NO_LIBRARY = {"MPI4PY_LIBMPI": "/absent/libmpi.so"}


@pytest.mark.slow
def test_doctor(tmp_path):
    (tmp_path / "file").touch()
    said = command("doctor", env={"BULKSTEP_CACHE": tmp_path / "file" / "cache"}).stdout
    assert mpiexec() in said and "2 of 2 ranks" in said and "is not writable" in said and "ok, " in said


@pytest.mark.ranks
@pytest.mark.every_mpi
@pytest.mark.parametrize(
    ("launcher", "library"),
    [("mpiexec.openmpi", f"{sys.prefix}/lib/libmpi.so.12"), (f"{sys.prefix}/bin/mpiexec.hydra", "libmpi.so.40")],
)
def test_another_mpis_launcher_is_refused(launcher, library, band, tmp_path):
    if not shutil.which("mpiexec.openmpi") or not Path(sys.prefix, "bin", "mpiexec.hydra").exists():
        pytest.skip("needs both Open MPI and the MPICH wheel")
    words = [launcher, "-n", 2, *COMMAND, "pagerank", band, "-o", tmp_path / "result.csv"]
    finished = execute(words, env={"MPI4PY_LIBMPI": library})
    assert finished.returncode != 0 and not any(tmp_path.iterdir())
    assert finished.stderr.count("bulkstep: the launcher started 2 ranks") == 1
    cure = finished.stderr.partition("Start bulkstep with ")[2].partition(",")[0]
    assert ("openmpi" in cure) != ("openmpi" in launcher) and Path(cure).exists()


def test_srun_without_pmi_is_refused(band):
    assert "srun --mpi=" in failure("pagerank", band, env={"SLURM_STEP_NUM_TASKS": 4, "SLURM_PROCID": 0})


def test_a_closed_connection_to_slurm_is_explained(band):
    task = {"SLURM_STEP_NUM_TASKS": 2, "SLURM_PROCID": 0, "PMI_RANK": 0, "PMI_SIZE": 2, "PMI_FD": 99}
    cure = "pass --ranks 1" if library.vendor()[0] == "Open MPI" else "close_fds=False"
    assert cure in failure("pagerank", band, env=task)


@pytest.mark.parametrize("known", [{"PALS_RANKID": 1}, {"PALS_RANKID": 0, "PALS_LOCAL_SIZE": 2}])
def test_a_launcher_that_gives_no_size_does_not_run_the_job_on_each_rank(known, band):
    assert "the launcher started several ranks" in failure("degree", band, env=known)


@pytest.mark.slow
def test_open_mpi_5s_launcher_is_not_trusted_with_a_pipe():
    assert "use --ranks" in failure("degree", "-", input="a b\n", env={"PRTE_LAUNCHED": 1})


def make_many_graphs():
    from mpi4py import MPI

    from bulkstep.comm.world import communicator

    kept = [communicator(MPI.COMM_WORLD) for _ in range(2100)]
    for _ in range(2100):
        own = MPI.COMM_SELF.Dup()
        last = communicator(own)
        own.Free()
    assert last.mpi.allreduce(1) == 1 and kept[0].mpi.allreduce(1) == 1


@pytest.mark.every_mpi
def test_communicators_do_not_run_out(on_ranks):
    on_ranks(1, make_many_graphs)


def drop_a_duplicate_on_one_rank_first():
    from mpi4py import MPI

    from bulkstep.comm.world import communicator

    own = MPI.COMM_WORLD.Dup()
    held = [communicator(own)]
    duplicate = held[0].mpi
    own.Free()
    if MPI.COMM_WORLD.rank == 0:
        held.clear()
    communicator(MPI.COMM_WORLD.Dup())
    held.clear()
    communicator(MPI.COMM_SELF)
    assert duplicate != MPI.COMM_NULL
    communicator(MPI.COMM_WORLD.Dup())
    assert duplicate == MPI.COMM_NULL


def test_ranks_free_a_duplicate_together(on_ranks):
    on_ranks(2, drop_a_duplicate_on_one_rank_first)


def test_a_script_can_start_mpi_after_the_launcher_was_looked_for():
    """Without a library among Python's own files, finding the launcher takes the library's name."""
    script = "from bulkstep.comm import launch; launch._python_prefixes = list; launch.find_launcher()"
    script += "; from mpi4py import MPI; assert MPI.Is_initialized()"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.ranks
def test_without_mpi_one_rank_works(band):
    assert "edges: 12000" in command("pagerank", band, env=NO_LIBRARY | {"SLURM_NTASKS": 4}).stdout
    assert "no MPI library" in failure("pagerank", band, "--ranks", 2, env=NO_LIBRARY)


def compile_a_kernel():
    from bulkstep.bsp.checkpoints.digests import _hash_vertices
    from bulkstep.comm.world import world

    world().barrier()
    first_of_splitmix64 = 0xE220A8397B1DCDAF
    assert _hash_vertices(np.array([0]), np.array([0, 0]), np.empty(0, np.uint8)) == first_of_splitmix64


def test_cold_ranks_share_a_cache_or_do_without(tmp_path, on_ranks):
    on_ranks(4, compile_a_kernel, env={"BULKSTEP_CACHE": tmp_path})
    (entry,) = tmp_path.iterdir()
    on_ranks(2, compile_a_kernel, env={"BULKSTEP_CACHE": entry / "below a file"})


@pytest.mark.ranks
@pytest.mark.every_mpi
def test_two_hosts_give_the_bytes_of_one(band, tmp_path):
    said = on_hosts(*COMMAND, "doctor", BULKSTEP_CACHE=tmp_path / "cache")
    assert said.count(str(tmp_path / "cache")) == 2
    assert "host1: 1 of 2 ranks" in said and "host2: 1 of 2 ranks" in said
    outputs = ["-o", tmp_path / "far.csv", "--stats", tmp_path / "stats.json", "--checkpoint", tmp_path / "saved"]
    on_hosts("--rate", "1gbit", *COMMAND, "pagerank", band, *outputs)
    command("pagerank", band, "--ranks", 2, "-o", tmp_path / "near.csv")
    assert (tmp_path / "far.csv").read_bytes() == (tmp_path / "near.csv").read_bytes()
    assert json.loads((tmp_path / "stats.json").read_text())["bytes_sent"] > 0


def swap_counts_early_and_late():
    from bulkstep.comm.world import world

    comm = world()
    for turn in range(40):
        time.sleep(0.002 * (turn % comm.size == comm.rank))
        assert comm.exchange_counts(np.full(comm.size, turn + 1)).tolist() == [turn + 1] * comm.size


@pytest.mark.ranks
@pytest.mark.every_mpi
def test_two_hosts_get_packets_that_came_before_they_were_awaited():
    on_hosts("--ranks-per-host", 2, *calling(swap_counts_early_and_late))


def move_three_gibibytes():
    from bulkstep.comm.world import world

    comm, count = world(), 3 << 27
    rows = np.arange(count if comm.rank == 0 else 0)
    counts = np.array([0, len(rows)])
    received = comm.exchange(rows, counts, comm.exchange_counts(counts))
    assert comm.sum(comm.bytes_sent) == 3 << 30 and len(received) == count * comm.rank
    for start in range(0, len(received), 1 << 24):
        assert np.array_equal(received[start : start + (1 << 24)], np.arange(start, start + (1 << 24)))


@long
def test_more_than_2_gib_between_two_ranks(on_ranks):
    on_ranks(2, move_three_gibibytes)
