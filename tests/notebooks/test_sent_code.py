"""The user's own code on workers: as it is now, with its annotations, and known to its checkpoints."""

import importlib
import sys
from types import ModuleType

import pytest

import bulkstep
from bulkstep import Graph

pytestmark = pytest.mark.ranks

CELL = """
from __future__ import annotations
import bulkstep, own_helpers

@bulkstep.kernel
def doubled(number):
    return 2 * number

class Marks(bulkstep.VertexProgram):
    chosen: bulkstep.VertexId
    state = {"mark": int}

    def compute(self, vertex, inbox, step):
        if vertex.id == self.chosen:
            vertex.state.mark = doubled(own_helpers.base()) + OFFSET
        vertex.vote_to_halt()
"""


def test_redefined_code_takes_effect(ring, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    graph = Graph.from_edges([10], [20], ranks=2)

    def marks(scope, **options):
        return bulkstep.run(graph, scope["Marks"](chosen=20), **options).to_arrow()["mark"].to_pylist()

    (tmp_path / "own_helpers.py").write_text("def base():\n    return 1\n")
    exec(CELL, scope := {"__name__": "__main__", "OFFSET": 100})
    assert marks(scope) == [0, 102]
    (tmp_path / "own_helpers.py").write_text("def base():\n    return 10\n")
    importlib.reload(scope["own_helpers"])
    scope["OFFSET"] = 200
    assert marks(scope) == [0, 220]
    for base in (200, 3000):  # A module that holds a lock cannot be pickled.
        source = f"import threading\nlock = threading.Lock()\ndef base():\n    return {base}\n"
        (tmp_path / "own_helpers.py").write_text(source)
        importlib.reload(scope["own_helpers"])
        assert marks(scope, interpreted=True) == [0, 2 * base + 200]


RECORDS = """
from __future__ import annotations
from typing import NamedTuple
import numpy as np, bulkstep

number = "a global that only shares its name with step.number"

class Row(NamedTuple):
    at: np.int32

class Emitting(bulkstep.VertexProgram):
    iterations: int
    state = {"x": int}
    output = Row

    def compute(self, vertex, inbox, step):
        vertex.emit(Row(step.number))

    def after_step(self, step):
        if step.number >= self.iterations:
            step.halt()
"""


@pytest.mark.every_version
def test_workers_go_on_from_a_checkpoint_that_was_saved_without_them(ring, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", cell := ModuleType("__main__"))
    exec(RECORDS, vars(cell))
    for ranks, iterations in ((1, 1), (2, 2)):
        graph, program = Graph.from_edges([1], [1], ranks=ranks), cell.Emitting(iterations=iterations)
        result = bulkstep.run(graph, program, interpreted=True, checkpoint=tmp_path, resume=True)
    assert result.emitted.to_arrow()["at"].to_pylist() == [0, 1, 2]
