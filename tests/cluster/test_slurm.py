"""Jobs on a real Slurm of two nodes. Each test starts its own, and gives its login node a shell script."""

import os
import sys
from pathlib import Path

import pytest
from harness import PROJECT, execute

pytestmark = [
    pytest.mark.skipif(
        "SLURM_PACKAGES" not in os.environ,
        reason="set SLURM_PACKAGES to a folder, and run `cluster/slurm.sh true` once",
    ),
    pytest.mark.ranks,
]

LOGIN = f"""
set -e
submit() {{ job=$(sbatch --parsable --ntasks-per-node 1 --output log {PROJECT}/cluster/job.sbatch "$@"); }}
is_over() {{ [[ -z $(squeue --noheader --jobs $job) ]]; }}
await() {{ until eval "$1"; do if is_over; then eval "$1" || {{ cat log; exit 1; }}; fi; sleep 0.05; done; }}
warn() {{ scancel --batch --signal USR1 $job; }}
outcome() {{ await is_over; scontrol show job $job | grep -oE '(JobState|Restarts|ExitCode)=[^ ]+' | xargs; }}
"""

README_SCRIPT = f"""
import bulkstep

graph = bulkstep.read_graph("{PROJECT}/examples/links.csv", ranks="auto")
print(graph.comm.size, bulkstep.pagerank(graph).top(1)["vertex"][0])
"""

STUCK_SCRIPT = f"""
import os, pathlib, time
import bulkstep

class Counter(bulkstep.VertexProgram):
    state = {{"count": int}}

    def compute(self, vertex, inbox, step):
        vertex.state.count += 1

    def after_step(self, step):
        if step.number == 3 and "SLURM_RESTART_COUNT" not in os.environ:
            pathlib.Path("stuck").touch()
            time.sleep(600)
        if step.number == 5:
            step.halt()

graph = bulkstep.read_graph("{PROJECT}/examples/links.csv")
saving = dict(checkpoint=os.environ["CHECKPOINTS"], checkpoint_every=1, resume=True)
bulkstep.run(graph, Counter(), interpreted=True, progress=True, **saving).write("counts.csv")
"""

ARRAY_TASK = """
echo "$CHECKPOINTS ${SLURM_RESTART_COUNT:-0}" >>runs
[ -z "$SLURM_RESTART_COUNT" ] || touch resumed
touch "$CHECKPOINTS/manifest" "waiting-$SLURM_ARRAY_TASK_ID"
until [ -e resumed ]; do sleep 0.1; done
"""


@pytest.fixture
def on_slurm(tmp_path, monkeypatch):
    def run(script, **variables):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        finished = execute([PROJECT / "cluster/slurm.sh", "bash", "-c", LOGIN + script], env={"PATH": path} | variables)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished

    monkeypatch.chdir(tmp_path)
    return run


def test_a_requeued_job_gives_the_same_bytes(on_slurm, band):
    words = f"pagerank {band} --damping 0.999 --iterations 400"
    said = on_slurm(f"""
        submit {words} -o unbroken.csv; outcome; rm log
        submit {words} -o resumed.csv --checkpoint-every 1
        await "ls -d checkpoints-$job/superstep-* &>/dev/null"; warn; outcome
    """)
    assert said.stdout == "JobState=COMPLETED Restarts=0 ExitCode=0:0\nJobState=COMPLETED Restarts=1 ExitCode=0:0\n"
    log = Path("log").read_text()
    assert "stopped by SIGTERM" in log and "Resuming after superstep" in log
    assert Path("resumed.csv").read_bytes() == Path("unbroken.csv").read_bytes()
    assert not list(Path().glob("checkpoints-*"))


def test_a_stored_graph_is_progress_and_endless_loading_is_not(on_slurm, band):
    os.mkfifo("endless")
    said = on_slurm(f"""
        submit import {band} -o band.bulk + degree endless
        for run in 1 2; do
            exec 3>endless # This waits for the reader.
            warn; await "(( \\$(grep -c 'out of time' log) == $run ))"; exec 3>&-
        done
        outcome
    """)
    assert said.stdout == "JobState=FAILED Restarts=1 ExitCode=1:0\n"
    log = Path("log").read_text()
    assert log.count("12,000 rows") == 1 and "saved nothing new" in log and "import INPUT" in log


def test_a_script_whose_superstep_outlasts_the_warning_is_requeued(on_slurm):
    Path("script.py").write_text(STUCK_SCRIPT)
    Path("saved").mkdir()
    Path("saved/notes").touch()
    script = "submit python script.py; await '[[ -e stuck ]]'; scontrol update job $job EndTime=now+16; warn; outcome"
    assert on_slurm(script, CHECKPOINTS="saved").stdout == "JobState=COMPLETED Restarts=1 ExitCode=0:0\n"
    assert "Resuming after superstep 2" in Path("log").read_text()
    assert Path("counts.csv").read_text().count(",6\n") == 11 and os.listdir("saved") == ["notes"]  # noqa: PTH208


def test_a_task_of_an_array_is_requeued_alone(on_slurm):
    """The last task has the array's own id. The list of variables to export must not hide the script's own."""
    Path("task.sh").write_text(ARRAY_TASK)
    said = on_slurm(f"""
        options="--array 1-2 --nodes 1 --ntasks-per-node 1 --export PATH,SLURM_CONF,CHECKPOINTS=saved"
        job=$(sbatch --parsable $options --output log {PROJECT}/cluster/job.sbatch sh task.sh)
        await '[[ -e waiting-1 && -e waiting-2 ]]'; scancel --batch --signal USR1 ${{job}}_2
        await '[[ -e resumed ]]'; outcome
    """)
    assert said.stdout.count("JobState=COMPLETED") == 2
    assert sorted(Path("runs").read_text().splitlines()) == ["saved-1 0", "saved-2 0", "saved-2 1"]


def test_a_job_that_a_task_submits_is_not_a_task(on_slurm):
    submit = f"sbatch --parsable --output log --wrap 'bulkstep degree {PROJECT}/examples/links.csv'"
    script = f"""job=$(srun -N2 -n2 --mpi=pmi2 sh -c "[ \\$PMI_RANK = 0 ] || {submit}"); outcome"""
    assert on_slurm(script).stdout == "JobState=COMPLETED Restarts=0 ExitCode=0:0\n"


def test_a_script_starts_whatever_lies_on_its_heap(on_slurm):
    """With glibc filling the heap, MPICH's address has no zeros to abbreviate."""
    Path("script.py").write_text(README_SCRIPT)
    said = on_slurm("MALLOC_PERTURB_=85 srun -N2 -n2 --mpi=pmi2 --kill-on-bad-exit python script.py")
    assert said.stdout == "2 docs\n2 docs\n"


def test_idle_nodes_are_pointed_out(on_slurm):
    Path("script.py").write_text(README_SCRIPT)
    said = on_slurm(f"salloc -N2 sh -c 'python script.py && bulkstep degree {PROJECT}/examples/links.csv'")
    assert said.stderr.count("This Slurm job has 2 nodes, but bulkstep runs only on host1") == 2


def test_a_second_command_in_a_task_is_refused(on_slurm):
    degree = f"bulkstep degree {PROJECT}/examples/links.csv -o"
    said = on_slurm(f"! srun -N2 -n2 --mpi=pmi2 sh -c '{degree} first.csv; {degree} second.csv'")
    assert said.stderr.count("Give each command an srun of its own") == 1
    assert Path("first.csv").exists() and not Path("second.csv").exists()


def test_independent_tasks(on_slurm):
    Path("0.txt").write_text("a b\n")
    Path("1.txt").write_text("c d\n")
    task = "bulkstep components $SLURM_PROCID.txt -o $SLURM_PROCID.csv --ranks 1"
    assert "Slurm job" not in on_slurm(f"srun -N2 -n2 --mpi=pmi2 sh -c '{task}'").stderr
    assert "b,a" in Path("0.csv").read_text() and "d,c" in Path("1.csv").read_text()


@pytest.mark.parametrize(
    ("library", "wrong", "right"),
    [(f"{sys.prefix}/lib/libmpi.so.12", "pmix", "pmi2"), ("libmpi.so.40", "pmi2", "pmix")],
)
def test_a_wrong_mpi_option_is_refused_with_the_right_one(on_slurm, library, wrong, right):
    script = f"! srun -N2 --mpi={wrong} bulkstep doctor; srun -N2 --mpi={right} bulkstep doctor"
    said = on_slurm(script, MPI4PY_LIBMPI=library)
    assert said.stderr.count(f"or with srun --mpi={right}") == 1 and "host2: 1 of 2 ranks" in said.stdout
