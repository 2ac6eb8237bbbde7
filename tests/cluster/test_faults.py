"""Killed ranks, signals and full disks: every rank ends, nothing half-written looks finished, and nothing is lost."""

import os
import random
import signal
import sys
import time

import pytest
from cluster.jobs import is_running, kill, long, ranks_of, saved_supersteps, started, wait_until
from harness import COMMAND, command, execute

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds the ranks through /proc")

ENDLESS = ["--iterations", 10**9, "--ranks", 2]


@pytest.mark.ranks
@pytest.mark.parametrize("kills", [1, pytest.param(20, marks=long)])
@pytest.mark.parametrize("algorithm", ["pagerank", "components", "radius"])
def test_a_killed_run_resumes_to_the_same_bytes(algorithm, kills, band, tmp_path):
    chance, output = random.Random(algorithm), tmp_path / "result.csv"
    words = [algorithm, band, "--ranks", 2, "--checkpoint-every", 1, "-o", output, "--checkpoint"]
    command(*words, tmp_path / "unbroken")
    unbroken, last = output.read_bytes(), saved_supersteps(tmp_path / "unbroken")[-1]
    os.mkfifo(unread := tmp_path / "unread")  # a job that writes its stats there cannot finish before it is killed
    for trial in range(kills):
        output.write_bytes(b"earlier")
        folder, superstep = tmp_path / f"trial{trial}", chance.randint(1, max(last - 2, 1))
        with started(*words, folder, "--stats", unread) as job:
            wait_until(lambda: len(ranks_of(job)) == 2, job)
            ranks = ranks_of(job)
            if trial % 4 == 3:  # while starting or loading
                time.sleep(chance.uniform(0, 0.5))
            else:
                wait_until(lambda: max(saved_supersteps(folder), default=0) >= superstep, job)  # noqa: B023
                time.sleep(chance.uniform(0, 0.005))
            kill(chance.choice(ranks))
            job.communicate(timeout=30)
        assert job.returncode != 0
        wait_until(lambda: not any(map(is_running, ranks)), seconds=10)  # noqa: B023
        assert output.read_bytes() in (b"earlier", unbroken)
        command(*words, folder, "--resume")
        assert output.read_bytes() == unbroken


@pytest.mark.ranks
@pytest.mark.every_mpi
@pytest.mark.parametrize("receiver", ["command", "one rank"])
def test_sigterm_saves_and_fails(receiver, band, tmp_path):
    with started("pagerank", band, *ENDLESS, "--checkpoint", tmp_path, "-o", tmp_path / "result.csv") as job:
        next(line for line in job.stderr if "superstep" in line)
        os.kill(job.pid if receiver == "command" else ranks_of(job)[1], signal.SIGTERM)
        said = job.communicate(timeout=30)[1]
    (saved,) = saved_supersteps(tmp_path)
    assert job.returncode == 75 and not (tmp_path / "result.csv").exists()
    assert said.count(f"bulkstep: stopped by SIGTERM. Superstep {saved} is saved") == 1


@pytest.mark.slow
def test_only_a_run_that_can_be_resumed_exits_with_75(band, tmp_path):
    words = [*COMMAND, "pagerank", band, "--max-supersteps", 2]
    assert execute(words).returncode == 1
    assert execute([*words, "--checkpoint", tmp_path]).returncode == 75


@pytest.mark.ranks
@pytest.mark.every_mpi
def test_ctrl_c_leaves_no_rank(band):
    with started("pagerank", band, *ENDLESS) as job:
        next(line for line in job.stderr if "superstep" in line)
        ranks = ranks_of(job)
        job.send_signal(signal.SIGINT)
        said = job.communicate(timeout=30)[1]
    assert len(ranks) == 2 and job.returncode != 0 and "Traceback" not in said
    wait_until(lambda: not any(map(is_running, ranks)), seconds=10)


@pytest.mark.ranks
@pytest.mark.parametrize("option", [["-o", "disk/result.csv"], ["--checkpoint", "disk"]])
def test_a_full_disk(option, band, tmp_path):
    (tmp_path / "disk").mkdir()
    private = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c"]
    mount = "mount -t tmpfs -o size=16k none disk"
    if execute([*private, mount], cwd=tmp_path).returncode:
        pytest.skip("cannot mount a small file system here")
    script = f'{mount}; echo earlier > disk/result.csv; "$@"; echo status $?; ls -A disk; cat disk/result.csv'
    finished = execute([*private, script, "-", *COMMAND, "pagerank", band, "-q", "--ranks", 2, *option], cwd=tmp_path)
    assert finished.stdout == "status 1\nresult.csv\nearlier\n"
    assert finished.stderr.count("\n") == 1 and "No space left on device" in finished.stderr


@pytest.mark.ranks
def test_an_unusable_output_is_reported_before_the_work(band, tmp_path):
    finished = execute([*COMMAND, "pagerank", band, *ENDLESS, "-o", tmp_path / "~" / "result.csv"])
    assert finished.returncode != 0
    assert finished.stderr.count("\n") == 1 and "there is no folder" in finished.stderr


@pytest.mark.ranks
def test_a_folder_that_vanishes_during_the_run(band, tmp_path):
    folder = tmp_path / "saved"
    with started("pagerank", band, *ENDLESS, "-q", "--checkpoint", folder, "--checkpoint-every", 5) as job:
        wait_until(lambda: saved_supersteps(folder), job)
        folder.rename(tmp_path / "moved")
        said = job.communicate(timeout=30)[1]
    assert job.returncode != 0 and said.count("\n") == 1 and "cannot write" in said


@pytest.mark.ranks
@pytest.mark.parametrize(
    ("mishap", "said"), [("1 / 0", "ZeroDivisionError"), ("sys.exit(0)", "rank 1 has exited while others wait")]
)
def test_one_rank_of_a_script_goes_astray(mishap, said):
    script = f"""
import sys
from bulkstep.comm.world import world
if world().rank == 1:
    {mishap}
world().barrier()
"""
    finished = execute([sys.executable, "-c", script], ranks=3, timeout=60)
    assert finished.returncode != 0 and finished.stderr.count(said) == 1


@pytest.mark.ranks
def test_no_rank_finalises_while_another_may_still_abort(tmp_path):
    script = """
import atexit, pathlib, time
atexit.register(pathlib.Path("finalising").touch)  # it runs after bulkstep's own handler, and before MPI's
from bulkstep.comm.world import world
if world().rank == 0:
    time.sleep(0.5)
    print(pathlib.Path("finalising").exists())
"""
    assert execute([sys.executable, "-c", script], ranks=3, cwd=tmp_path).stdout == "False\n"
    assert (tmp_path / "finalising").exists()
