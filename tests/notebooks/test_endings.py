"""However workers or their driver end, no process is left, nothing stays in /dev/shm, and no call hangs."""

import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
from cluster.jobs import descendants, is_running, kill, shared_memory_of, wait_until
from harness import calling, environment

import bulkstep
from bulkstep import Graph, LaunchError, monitor

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds the ranks through /proc")


def processes_of(graph):
    return [rank.process for rank in graph._workers._job.ranks.values()]


def during_a_superstep(action):
    return monitor.listening(
        SimpleNamespace(note=len, progress=lambda _, detail, __: "superstep" in detail and action())
    )


@pytest.mark.ranks
def test_a_dead_worker_is_an_error_and_new_workers_end_when_closed():
    graph = Graph.from_edges([1, 2], [2, 1], ranks=2)
    first = processes_of(graph)
    with during_a_superstep(lambda: kill(first[1])), pytest.raises(LaunchError, match="killed by SIGKILL"):
        bulkstep.pagerank(graph, iterations=10**9, interpreted=True)
    with pytest.raises(LaunchError, match="Read the graph again"):
        bulkstep.degree(graph)
    graph = Graph.from_edges([1, 2], [2, 1], ranks=2)
    second = processes_of(graph)
    graph.close()
    assert not any(map(is_running, first + second))


class Stuck(bulkstep.VertexProgram):
    state = {"x": int}

    def compute(self, vertex, inbox, step):
        print("stuck")
        while True:
            pass


def get_stuck():
    graph = Graph.from_edges([1], [2], ranks=2)
    if os.fork() == 0:  # As a process pool's would, this child outlives the driver.
        os.close(1), os.close(2)
        os.read(0, 1)
        os._exit(0)
    bulkstep.run(graph, Stuck(), interpreted=True)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["killed", "interrupted twice"])
def test_a_driver_takes_its_workers_with_it(ending):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(calling(get_stuck), env=environment(), text=True, **pipes) as driver:
        try:
            assert driver.stdout.readline() == "stuck\n", driver.stderr.read()
            files = {pid: shared_memory_of(pid) for pid in descendants(driver.pid)}
            if ending != "killed":
                driver.send_signal(signal.SIGINT)
                assert "Interrupt again" in driver.stderr.readline()
                driver.send_signal(signal.SIGINT)
                assert "The workers were ended, and their graphs are lost" in driver.stderr.read()
        finally:
            driver.kill()
        wait_until(lambda: sum(map(is_running, files)) == 1, seconds=30)  # Only the forked child is left.
    assert not any(map(os.path.exists, set().union(*files.values())))
