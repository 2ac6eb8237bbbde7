"""What progress and an unfinished run say of how far it has come, and under which name."""

import re
import signal

import numpy as np
import pytest

import bulkstep
from bulkstep import monitor


class Lines(list):
    def progress(self, task, detail, fraction):
        self.append((task, detail))

    def note(self, text):
        pass


def ring(size):
    return bulkstep.Graph.from_edges(np.arange(size), (np.arange(size) + 1) % size, np.ones(size))


def test_the_diameter_shows_bounds_that_close_in():
    with monitor.listening(lines := Lines()):
        assert bulkstep.diameter(ring(200)).summary == {"diameter": 100}
    found = (re.search(r"diameter is from (\d+) to (\d+)", detail) for _, detail in lines)
    lowers, uppers = np.array([each.groups() for each in found if each], int).T
    assert max(lowers) == 100 <= min(uppers) < 110 and uppers[0] == 200
    assert list(uppers) == sorted(uppers, reverse=True)


@pytest.mark.parametrize(
    ("name", "keywords", "standing"),
    [
        ("diameter", {}, "the diameter is at least 2"),
        ("rwr", {"query": 0}, f"the change is {2 * 0.85**4:.3g}"),
        ("sssp", {"source": 0}, "distances up to 4 are known"),
    ],
)
def test_an_unfinished_run_says_what_it_had_reached_and_again_when_resumed(name, keywords, standing, tmp_path):
    for _ in range(2):
        with pytest.raises(bulkstep.UnfinishedError, match=re.escape(f"in 5 supersteps ({standing});")):
            getattr(bulkstep, name)(ring(50), **keywords, max_supersteps=5, checkpoint=tmp_path, resume=True)


class Terminated(bulkstep.VertexProgram):
    def compute_partition(self, part, step):
        signal.raise_signal(signal.SIGTERM)

    def after_step(self, step):
        step.report("half way")


def test_a_run_that_is_terminated_says_so_too(tmp_path):
    with pytest.raises(bulkstep.UnfinishedError, match=r"SIGTERM.* \(half way\): add resume=True"):
        bulkstep.run(ring(3), Terminated(), checkpoint=tmp_path)


class Interrupted(bulkstep.VertexProgram):
    def compute_partition(self, part, step):
        with monitor.interlude("Compiling"):
            part.vote_to_halt()


def test_progress_never_goes_back_to_the_run_before():
    graph = ring(5)
    with monitor.listening(lines := Lines()):
        bulkstep.pagerank(graph)
        lines.clear()
        with monitor.interlude("Compiling"):
            pass
        bulkstep.run(graph, Interrupted())
        bulkstep.cores(graph)
    tasks = [task for task, _ in lines]
    assert "pagerank" not in tasks and tasks[-1] == "cores"
