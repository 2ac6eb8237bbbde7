"""`bulkstep run`: finding the program, `--set`, `--start`, and debugging."""

import numpy as np
import pytest
from harness import COMMAND, PROJECT, command, execute, failure, read_csv

from bulkstep import InputError, ProgramError
from bulkstep.commands.program_files import load_program

PROGRAMS = """
from typing import Literal
import numpy as np
from bulkstep import VertexId, VertexProgram

class Talker(VertexProgram):
    stop: bool = False
    rate: float = 1
    word: str = ""
    count: int | None = 3
    mode: Literal["fast", "slow"] = "fast"
    seeds: list[VertexId] = ()
    pair: tuple[int, float] = (0, 0.0)
    table: np.ndarray = None

    state = {"heard": list}
    message = str

    def compute(self, vertex, inbox, step):
        if step.number == 0:
            print(f"hello from {vertex.id}\\n", end="", flush=True)
            vertex.broadcast(f"{self.word}{vertex.id}")
        elif self.stop:
            breakpoint()
        vertex.state.heard += inbox
        vertex.vote_to_halt()

class Other(Talker):
    pass
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine.py").write_text(PROGRAMS)
    (tmp_path / "edges.csv").write_text("from,to\na,c\nb,c\n")
    return tmp_path


def test_settings_take_their_declared_types(folder):
    np.save(folder / "table.npy", np.eye(2))
    texts = {"stop": "Yes", "rate": "2", "word": "007", "count": "none", "mode": "slow", "seeds": "007, b"}
    program = load_program(f"{folder}/mine.py:Talker", texts | {"pair": "1,2.5", "table": f"{folder}/table.npy"})
    assert [getattr(program, name) for name in texts] == [True, 2.0, "007", None, "slow", ["007", "b"]]
    assert (program.pair, program.table.tolist()) == ((1, 2.5), [[1, 0], [0, 1]])


@pytest.mark.parametrize(
    ("reference", "settings", "said"),
    [
        ("mine.py", {}, "these vertex programs: Talker, Other"),
        ("mine.py:Talkr", {}, "these vertex programs"),
        ("gone.py:Talker", {}, "there is no file"),
        ("mine.py:Talker", {"rat": "1"}, "no parameter 'rat'"),
        ("mine.py:Talker", {"count": "1.5"}, "not a value of type int"),
        ("mine.py:Talker", {"mode": "quick"}, "'fast', 'slow'"),
        ("mine.py:Talker", {"pair": "1"}, "set pair"),
        ("mine.py:Talker", {"table": "gone.npy"}, "set table"),
    ],
)
def test_a_wrong_reference_or_setting(folder, reference, settings, said):
    with pytest.raises(InputError, match=said):
        load_program(f"{folder}/{reference}", settings)


@pytest.mark.parametrize("source", ["x = 1\ndef f(:\n", "x = 1\nimport no_such_module\n"])
def test_a_file_that_cannot_load(folder, source):
    (folder / "broken.py").write_text(source)
    with pytest.raises(ProgramError, match=r"broken\.py, line 2"):
        load_program(f"{folder}/broken.py", {})


@pytest.mark.ranks
def test_set_and_start_on_two_ranks(folder):
    (folder / "known.csv").write_text("vertex,known\na,2\n")
    options = ["--start", "known.csv", "--set", "prior=0.5,0.25,0.25", "--set", "iterations=1", "--ranks", 2]
    command(
        "run",
        PROJECT / "examples" / "label_spreading.py:LabelSpreading",
        "edges.csv",
        *options,
        "-o",
        "out.csv",
        cwd=folder,
    )
    assert [float(row["confidence"]) for row in read_csv(folder / "out.csv")] == [1, 0.5, 0.625]


@pytest.mark.ranks
def test_print_and_text_messages_across_ranks(folder):
    arguments = ["mine.py:Other", "edges.csv", "--interpreted", "--set", "word=é=", "-o", "out.csv"]
    printed = command("run", *arguments, cwd=folder, ranks=3).stdout
    assert sorted(printed.splitlines()) == [f"hello from {i}" for i in range(3)]
    assert read_csv(folder / "out.csv")[2]["heard"].replace(" ", "") == '["é=0","é=1"]'


@pytest.mark.slow
def test_pdb(folder):
    arguments = ["run", "mine.py:Talker", "edges.csv", "--interpreted", "--set", "stop=true", "-o", "out.csv"]
    assert "at vertex 'c': the debugger was quit" in failure(*arguments, cwd=folder, input="quit\n")
    session = execute([*COMMAND, *arguments], cwd=folder, input="p vertex, inbox\ninbox.pop()\ncontinue\n")
    assert "(Vertex(id=2, state=(heard=[])), ['0', '1'])" in session.stdout
    assert read_csv(folder / "out.csv")[2]["heard"] == '["0"]'
