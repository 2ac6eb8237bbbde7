"""`--ranks`: the ranks use the command's own descriptors, and its death or theirs leaves nothing behind."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest
from cluster.jobs import descendants, is_running, kill, ranks_of, shared_memory_of, started, wait_until
from harness import COMMAND, calling, execute, failure, mpiexec

pytestmark = [
    pytest.mark.ranks,
    pytest.mark.skipif(sys.platform != "linux", reason="finds the ranks through /proc"),
    pytest.mark.every_mpi,
]


def in_shell(line, folder, *arguments, **options):
    """`"$@"` in the line is the command, with these arguments."""
    return execute(["bash", "-c", line, "-", *COMMAND, *arguments, "--ranks", 2, "-q"], cwd=folder, **options)


@pytest.mark.parametrize("line", ['cat large.tsv | "$@" -', '"$@" <(cat large.tsv)'])
def test_a_large_pipe_reaches_the_ranks_and_a_log_is_added_to(line, band, tmp_path):
    (tmp_path / "large.tsv").write_bytes(band.read_bytes() * 200)
    (tmp_path / "log").write_text("earlier\n")
    interactive_slurm = {"SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 4, "SLURM_PROCID": 0, "SLURM_PTY_PORT": 40000}
    words = ["pagerank", "--iterations", 1, "-o", "r.csv", "--stats", "/dev/stdout"]
    finished = in_shell(f"{line} >> log", tmp_path, *words, env=interactive_slurm)
    assert (finished.returncode, finished.stderr) == (0, "")
    earlier, _, stats = (tmp_path / "log").read_text().partition("\n")
    assert (earlier, json.loads(stats)["edges"], json.loads(stats)["ranks"]) == ("earlier", 2_400_000, 2)


def test_a_reader_that_stops_early_makes_no_noise(tmp_path):
    finished = in_shell('"$@" | head -1', tmp_path, "generate", "path", "--vertices", 10**6, "-o", "-")
    assert (finished.stdout, finished.stderr) == ("source,target\n", "")


def test_the_figures_are_written_though_the_reader_has_gone(tmp_path, band):
    finished = in_shell('"$@" | true', tmp_path, "degree", band, "--top", 3000, "--stats", "stats.json")
    assert finished.stderr == "" and '"seconds"' in (tmp_path / "stats.json").read_text()


def test_a_failure_is_one_line():
    assert failure("degree", "absent", "--ranks", 2) == "absent: no such file or folder\n"


@pytest.mark.parametrize("victim", ["command", "rank"])
def test_a_kill_leaves_no_process_and_no_shared_memory(victim, band):
    with started("pagerank", band, "--iterations", 10**9, "--ranks", 2) as job:
        next(line for line in job.stderr if "superstep" in line)
        processes, ranks = descendants(job.pid), ranks_of(job)
        files = shared_memory_of(ranks[0])
        job.send_signal(signal.SIGTSTP)
        wait_until(lambda: all(") T " in Path(f"/proc/{pid}/stat").read_text() for pid in (job.pid, *ranks)), job)
        job.send_signal(signal.SIGCONT)
        kill(job.pid if victim == "command" else ranks[1])
        said = job.communicate(timeout=30)[1]
    wait_until(lambda: not any(map(is_running, processes)), seconds=30)
    assert job.returncode != 0 and not any(map(os.path.exists, files))
    assert ("bulkstep: a rank was killed by SIGKILL" in said) == (victim == "rank")


def exchange_a_little():
    from bulkstep.comm.world import world

    assert sum(map(len, world().exchange_bytes([bytes(1 << 20)] * 2))) == 2 << 20


def test_ranks_fit_a_small_dev_shm():
    private = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c"]
    mount = "mount -t tmpfs -o size=1m shm /dev/shm"  # as much for each rank as 64 MB leaves to 128
    if execute([*private, mount]).returncode:
        pytest.skip("cannot mount a small file system here")
    finished = execute([*private, f'{mount} && "$@"', "-", mpiexec(), "-n", 2, *calling(exchange_a_little)])
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", "")
