"""A command is ended before it passes --memory, even by a program whose allocations no estimate can foresee."""

import pytest
from harness import COMMAND, command, execute

pytestmark = pytest.mark.ranks

GREEDY = """
import numpy as np
from bulkstep import VertexProgram

class Greedy(VertexProgram):
    megabytes: int = 0
    state = {"total": np.int64}

    def compute(self, vertex, inbox, step):
        if vertex.id == step.num_vertices - 1:
            vertex.state.total = np.ones(self.megabytes << 17, np.int64).sum()
        vertex.vote_to_halt()
"""


@pytest.fixture
def words(tmp_path):
    (tmp_path / "greedy.py").write_text(GREEDY)
    (tmp_path / "edges.tsv").write_text("1\t2\n2\t3\n3\t4\n")
    return ["run", tmp_path / "greedy.py", tmp_path / "edges.tsv", "-q", "-o", tmp_path / "out.csv"]


@pytest.mark.parametrize(("ranks", "launched"), [(1, None), (2, None), (2, 2)], ids=["alone", "local ranks", "mpiexec"])
def test_a_kernel_that_takes_too_much_is_stopped(words, tmp_path, ranks, launched):
    options = ["--set", "megabytes=2000", "--memory", "900M", "--ranks", ranks]
    finished = execute([*COMMAND, *words, *options], ranks=launched)
    assert finished.returncode == 1 or (launched and finished.returncode)
    assert finished.stderr.count("bulkstep: ") == 1 and "stopped before it passed 900M" in finished.stderr
    assert not (tmp_path / "out.csv").exists()


def test_one_rank_may_take_more_than_its_share(words, tmp_path):
    command(*words, "--set", "megabytes=500", "--memory", "1300M", "--ranks", 2)
    assert (tmp_path / "out.csv").read_text().endswith(f"4,{500 << 17}\n")
