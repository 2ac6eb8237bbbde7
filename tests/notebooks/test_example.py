"""The example notebooks, in a real Jupyter kernel."""

import base64
import html
import re

import nbformat
import networkx as nx
import pytest
from harness import PROJECT, environment
from nbclient import NotebookClient
from traitlets.config import Config

pytestmark = pytest.mark.slow

MARKUP = ["<img src=x onerror=alert(1)>", "</table><script>", "$x$ **b** &amp;"]
LAST_CELL = f"""
class Lengths(bulkstep.VertexProgram):
    state = {{"length": float}}

    def compute(self, vertex, inbox, step):
        vertex.state.length = 1 / vertex.id

odd = bulkstep.Graph.from_edges({MARKUP!r}, {MARKUP[::-1]!r}, ranks=2)
display(bulkstep.degree(odd))
bulkstep.run(odd, Lengths(), interpreted=True)
"""
UNCOMPILABLE = """
class Misspelt(bulkstep.VertexProgram):
    def compute(self, vertex, inbox, step):
        vertex.vote_to_stop()

bulkstep.run(bulkstep.Graph.from_edges([0], [1], ranks={}), Misspelt())
"""


def outputs_of(notebook, tmp_path):
    variables = environment(JUPYTER_RUNTIME_DIR=tmp_path, IPYTHONDIR=tmp_path)
    settings = Config({"KernelManager": {"transport": "ipc", "ip": str(tmp_path / "kernel")}})
    client = NotebookClient(notebook, config=settings, timeout=300, resources={"metadata": {"path": tmp_path}})
    client.execute(env=variables)
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_analysis_agrees_with_networkx_and_draws_a_neighbourhood(tmp_path):
    notebook = nbformat.read(PROJECT / "examples" / "characters.ipynb", as_version=4)
    outputs = outputs_of(notebook, tmp_path)
    printed = "".join(output.get("text", "") for output in outputs)
    assert "agrees with NetworkX: True" in printed and "around Valjean" in printed
    without = nx.les_miserables_graph()
    without.remove_node("Valjean")
    cut_off = set(without) - max(nx.connected_components(without), key=len)
    assert f"Cut off: {', '.join(sorted(cut_off))}\n" in printed
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 1


def test_the_example_shows_its_picture_and_tables_and_ids_stay_text(tmp_path):
    notebook = nbformat.read(PROJECT / "examples" / "communities.ipynb", as_version=4)
    nbformat.validate(notebook)
    for source in (LAST_CELL, UNCOMPILABLE.format(1), UNCOMPILABLE.format(2)):
        notebook.cells.insert(-1, nbformat.v4.new_code_cell(source, metadata={"tags": ["raises-exception"]}))
    for cell in notebook.cells:  # The workers are to be tested on a machine of one core too.
        cell.source = cell.source.replace('ranks="auto"', "ranks=2")
    outputs = outputs_of(notebook, tmp_path)
    shown = [output.data for output in outputs if "data" in output]
    (picture,) = (data["image/png"] for data in shown if "image/png" in data)
    assert base64.b64decode(picture).startswith(b"\x89PNG")
    communities, polars, odd = (data["text/html"] for data in shown if "text/html" in data)
    assert "<th>community</th>" in communities and "600 rows" in communities and "members" in polars
    assert {html.unescape(cell) for cell in re.findall("<tr><td>([^<>]*)</td>", odd)} == set(MARKUP)
    assert any("640 vertices" in output.get("text", "") for output in outputs)  # the load report
    error, *uncompiled = (output for output in outputs if output.output_type == "error")
    assert error.ename == "ProgramError" and "vertex.state.length = 1 / vertex.id" in error.evalue
    assert len(uncompiled) == 2
    for cause, place, _ in (each.traceback for each in uncompiled):
        assert cause.startswith("ProgramError: Misspelt cannot be") and place.endswith(": vertex.vote_to_stop()")
