"""What a release stored opens in this one. Each wrote the folder of its name: never write those again."""

import json
import shutil
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import command

import bulkstep
from bulkstep import monitor
from bulkstep.vertex_programs.pagerank import PageRank

HERE = Path(__file__).parent
EDGES = {"0.1.0": "links", "0.2.0": "ring"}  # The ring has chords, and a path of three lies beside it.


def product(*vertices):
    start = {"vertex": vertices, "value": [1.0, 2.0]}
    return lambda graph, **options: bulkstep.run(
        graph, bulkstep.MatrixVectorProduct(iterations=3), start=start, **options
    )


# Each was stopped part of the way, unless it has only one superstep.
BUILT_INS = {
    "0.1.0": {
        "bfs": partial(bulkstep.bfs, source="v03"),
        "clustering": bulkstep.clustering,
        "communities": partial(bulkstep.communities, iterations=10),
        "components": bulkstep.components,
        "components-propagate": partial(bulkstep.components, method="propagate"),
        "degree": bulkstep.degree,
        "pagerank": bulkstep.pagerank,
        "product": product("v00", "x"),
        "radius": bulkstep.radius,
        "rwr": partial(bulkstep.rwr, query="v03"),
        "sssp": partial(bulkstep.sssp, source="v03"),
    },
    "0.2.0": {
        "betweenness": partial(bulkstep.betweenness, samples=20),
        "bfs": partial(bulkstep.bfs, source=3),
        "clustering": bulkstep.clustering,
        "communities": bulkstep.communities,
        "communities-propagate": partial(bulkstep.communities, iterations=10),
        "components": bulkstep.components,
        "components-propagate": partial(bulkstep.components, method="propagate"),
        "components-strong": partial(bulkstep.components, strong=True),
        "cores": bulkstep.cores,
        "degree": bulkstep.degree,
        "diameter": bulkstep.diameter,
        "harmonic": partial(bulkstep.harmonic, samples=20),
        "pagerank": bulkstep.pagerank,
        "product": product(0, 7),
        "radius": partial(bulkstep.radius, sketches=1),
        "rwr": partial(bulkstep.rwr, query=3),
        "sssp": partial(bulkstep.sssp, source=3),
    },
}
# Add a built-in here when you raise its revision.
REWRITTEN = {"0.1.0": {"bfs", "sssp", "clustering", "radius"}, "0.2.0": {"clustering"}}


class Notes(list):
    note = list.append

    def progress(self, *arguments):
        pass


@pytest.fixture
def stored(release, tmp_path):
    """A copy of all that the release stored."""
    return Path(shutil.copytree(HERE / release, tmp_path / release))


def graph_of(release):
    return bulkstep.read_graph(HERE / release / f"{EDGES[release]}.csv", weighted=True)


def assert_same_table(found, expected):
    for name in expected.column_names:
        values = expected[name].to_pylist()
        is_rounded = pa.types.is_floating(expected[name].type)
        assert found[name].to_pylist() == (pytest.approx(values, abs=1e-8) if is_rounded else values)


def resume(algorithm, stored, name):
    """Returns what the run said about its checkpoint."""
    graph, notes = graph_of(stored.name), Notes()
    with monitor.listening(notes):
        resumed = algorithm(graph, checkpoint=stored / "checkpoints" / name, resume=True)
    assert_same_table(resumed.to_arrow(), algorithm(graph).to_arrow())
    return " ".join(notes)


@pytest.mark.parametrize(("release", "name"), [(release, name) for release in BUILT_INS for name in BUILT_INS[release]])
def test_a_checkpoint_goes_on_where_it_stood_unless_its_method_has_changed(release, name, stored):
    newest = max((stored / "checkpoints" / name).glob("superstep-*"))
    said = resume(BUILT_INS[release][name], stored, name)
    assert ("earlier method" in said) == (name in REWRITTEN[release])
    assert name in REWRITTEN[release] or f", from {newest}." in said
    assert "earlier method" not in resume(BUILT_INS[release][name], stored, name)


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_new_revision_starts_again_and_an_older_one_refuses(stored, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(PageRank, "revision", PageRank.revision + 1)
        said = resume(bulkstep.pagerank, stored, "pagerank")
        assert "earlier method" in said and "Resuming" not in said
        assert "Resuming" in resume(bulkstep.pagerank, stored, "pagerank")
    with pytest.raises(bulkstep.InputError, match="revision"):
        resume(bulkstep.pagerank, stored, "pagerank")


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_new_revision_leaves_the_checkpoint_of_another_graph_alone(stored, monkeypatch):
    monkeypatch.setattr(PageRank, "revision", PageRank.revision + 1)
    with pytest.raises(bulkstep.InputError, match="another graph"):
        bulkstep.pagerank(bulkstep.Graph.from_edges([1], [2]), checkpoint=stored / "checkpoints/pagerank", resume=True)


def open_the_store(folder):
    release = Path(folder).name
    graph, expected = bulkstep.read_graph(Path(folder, f"{EDGES[release]}.bulk"), weighted=True), graph_of(release)
    assert graph.edges().to_arrow() == expected.edges().to_arrow()
    assert_same_table(bulkstep.pagerank(graph).to_arrow(), bulkstep.pagerank(expected).to_arrow())


@pytest.mark.parametrize("release", EDGES)
def test_a_store_of_format_1_opens_on_the_ranks_of_its_cache_and_on_others(stored, on_ranks):
    assert list(stored.glob("*.bulk/cache/2-ranks-*/partition.1"))
    on_ranks(2, open_the_store, stored)
    open_the_store(stored)


@pytest.mark.parametrize("release", ["0.2.0"])
def test_a_store_of_format_2_keeps_its_edge_columns_and_attributes(stored):
    graph = bulkstep.read_graph(stored / "calls.bulk", weighted=True)
    edges = [("ann", "bo", 2, 2001), ("bo", "cy", 0.5, 2002), ("cy", "ann", 1, 2003)]
    assert [tuple(row.values()) for row in graph.edges().to_arrow().to_pylist()] == edges
    cities = bulkstep.degree(graph).to_arrow().select(["vertex", "city"]).to_pydict()
    assert cities == {"vertex": ["ann", "bo", "cy", "di"], "city": ["Oslo", "Lima", None, "Pune"]}


@pytest.mark.slow
@pytest.mark.parametrize("release", EDGES)
def test_a_workspace_keeps_its_graph_and_results(stored):
    results = stored / "workspace" / "results" / "web"
    before = {path.name: path.read_bytes() for path in results.iterdir()}
    plots = "plot corr web -o corr.png\nplot hops web --output=hops.png\nplot rwr web -orwr.png --title Walk\n"
    script = f"list\n{plots}compute cc web\n"
    listing = command("shell", "--workspace", "workspace", input=script, cwd=stored).stdout
    assert all(word in listing for word in ("web", "degree", "pagerank", "rwr", "radius", "components"))
    assert all((stored / f"{plot}.png").read_bytes().startswith(b"\x89PNG") for plot in ("corr", "hops", "rwr"))
    assert all((results / name).read_bytes() == data for name, data in before.items() if "components" not in name)
    old_components = pq.read_table(pa.BufferReader(before["components.parquet"]))
    assert_same_table(pq.read_table(results / "components.parquet"), old_components)
    assert json.loads((results / "components.json").read_text())["summary"]["components"] == 2
