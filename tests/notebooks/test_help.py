"""What `help` shows, and the words of the library's errors."""

import doctest
import inspect
from dataclasses import fields

import pytest

import bulkstep
from bulkstep import Graph, InputError
from bulkstep.api.catalog import catalog
from bulkstep.api.inputs.in_memory import _load
from bulkstep.io.options import ReadOptions
from bulkstep.loading.cleaning import Cleaning

METHODS = [f"Graph.{name}" for name in dir(Graph) if name[0] != "_" and ">>>" in (getattr(Graph, name).__doc__ or "")]


@pytest.mark.slow
@pytest.mark.parametrize("name", [*catalog(), "read_graph", "run", "table", "link", "Graph", "Result", *METHODS])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(eval(name, vars(bulkstep.public)))
    example = doctest.DocTestParser().get_doctest(text, {"bulkstep": bulkstep}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed and " --" not in text


def test_a_signature_is_plain_and_has_the_real_defaults():
    assert str(inspect.signature(bulkstep.pagerank)).startswith("(graph, *, damping=0.85, epsilon=1e-08, iterations=")
    real = {field.name: field.default for kind in (ReadOptions, Cleaning) for field in fields(kind)}
    for function in _load, bulkstep.run:
        real |= {name: each.default for name, each in inspect.signature(function).parameters.items()}
    for function in bulkstep.read_graph, bulkstep.degree, Graph.from_scipy:
        shown = {name: each.default for name, each in inspect.signature(function).parameters.items()}
        assert all(shown[name] == real[name] for name in shown.keys() & real.keys()) and ... not in shown.values()


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda graph: bulkstep.pagerank(graph, alpha=0.9), "no option 'alpha' for pagerank; here that is damping="),
        (lambda graph: bulkstep.pagerank(graph, personalization={}), "use bulkstep.rwr"),
        (lambda graph: bulkstep.pagerank(graph, weight="km"), "read it with weight=COLUMN"),
        (lambda graph: bulkstep.betweenness(graph, weight="km"), "that is lengths="),
        (lambda graph: bulkstep.sssp(graph, 1, cutoff=2), "that is max_distance="),
        (lambda graph: graph.neighborhood(1, radius=2), "that is hops="),
        (lambda graph: bulkstep.bfs(graph, 1, max_hops=-1), "^max_hops must be"),
        (lambda graph: bulkstep.bfs(graph, 2, target=1), "unless you pass undirected=True$"),
        (lambda graph: bulkstep.bfs(graph, "a --b c"), "no vertex 'a --b c'"),
        (lambda graph: Graph.from_table("edges.csv", header=True), "use bulkstep.read_graph"),
        (lambda graph: graph.neighborhood(1, None), "^hops must be"),
        (lambda graph: graph.neighborhood(graph.vertices()), "names, not a table"),
        (lambda graph: graph.vertices().filter([True, False]), "^filter takes conditions as text"),
        (lambda graph: bulkstep.degree(graph).filter("size > 1"), "^filter takes one of"),
    ],
)
def test_an_error_names_our_keyword(call, said):
    with pytest.raises(InputError, match=said):
        call(Graph.from_edges([1], [2]))


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("say --columns 'a b,c'. Or not", "say columns=('a b', 'c'). Or not"),
        ("Say --header if so, or --no-header", "Say header=True if so, or header=False"),
        (
            "say --missing -1, or --keep-word null; --format must be",
            "say missing='-1', or keep_word='null'; format must be",
        ),
        ("say --missing 007 --missing 'a b'. Or", "say missing=['007', 'a b']. Or"),
        ("say --keep-word 'it'\"'\"'s', or --missing 1.50", "say keep_word=\"it's\", or missing='1.50'"),
        ("Say --join-column name if so, or --join-column 1", "Say on='name' if so, or on='1'"),
        ("--missing and --keep-word both name it", "missing= and keep_word both name it"),
        (
            'my --top 5.csv: no "it\'s --top 3":\n  a --b c\n--top 1',
            'my --top 5.csv: no "it\'s --top 3":\n  a --b c\ntop=1',
        ),
        ("Give --memory 1.5G (or --comments '')", "Give memory='1.5G' (or comments='')"),
        ("it's for --by, and that's --join FILE", "it's for by=, and that's result.join(FILE)"),
        (
            "--a.csv, x/--b, 1--c and `bulkstep radius --stats F`",
            "--a.csv, x/--b, 1--c and `bulkstep radius --stats F`",
        ),
    ],
)
def test_flags_become_keywords_and_nothing_else_changes(written, read):
    assert str(InputError(written)) == read


@pytest.mark.parametrize("units", ["kg,m", "sq.,ft."])
def test_advice_works_as_it_is_written(units, tmp_path):
    (path := tmp_path / "my --top 5.csv").write_text(f"source,target\n{units}\n1,2\n3,4\n5,6\n7,8\n")
    with pytest.raises(InputError, match="my --top 5") as refusal:
        Graph.from_table(path)
    advice = str(refusal.value).rpartition("or say ")[2].split(". If it is an edge, say ")
    assert [Graph.from_table(path, **eval(f"dict({each})")).num_edges for each in advice] == [4, 5]


def test_a_programs_own_words_stay():
    class Failing(bulkstep.VertexProgram):
        state = {"value": float}

        def compute(self, vertex, inbox, step):
            raise ValueError("give me --top 3")

    with pytest.raises(bulkstep.ProgramError, match="ValueError: give me --top 3"):
        bulkstep.run(Graph.from_edges([1], [2]), Failing(), interpreted=True)
