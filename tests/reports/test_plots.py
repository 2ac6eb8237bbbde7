"""What the figures show, against counts made the obvious way, and where their values may come from."""

import json
import random
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from harness import command, execute, failure

import bulkstep
from bulkstep.comm.world import world
from bulkstep.reports.drawing import rendered

KINDS = ["degree", "pagerank", "radius", "components", "hops", "correlation"]


def sample():
    """A skewed core, some small components and two isolated vertices, with ids that need quotes."""
    draw = random.Random(1)
    graph = nx.DiGraph((int(120 * draw.random() ** 3), draw.randrange(120)) for _ in range(300))
    graph.add_edges_from([(200, 201), (202, 203), (204, 205), (205, 206)])
    graph.add_nodes_from([300, 301])
    return nx.relabel_nodes(graph, lambda number: f'#{number},\n"')


def points(figure):
    return [tuple(point) for point in figure.axes[0].lines[0].get_xydata().tolist()]


def cells(figure):
    return [axes.collections[0].get_array().filled(0) for axes in figure.axes[::2]]


def check_against_networkx():
    network = sample()
    graph = bulkstep.Graph.from_networkx(network)
    degrees = {
        "neighbors": [len(set(nx.all_neighbors(network, vertex))) for vertex in network],
        "in_degree": [degree for _, degree in network.in_degree],
    }
    for column, values in degrees.items():
        figure = bulkstep.plot("degree", graph, column=column)
        assert points(figure) == sorted(Counter(filter(None, values)).items())
        assert figure.axes[0].texts[0].get_text() == f"Not shown: {values.count(0)} vertices of degree 0"
        assert (figure.axes[0].get_xscale(), figure.axes[0].get_yscale()) == ("log", "log")

    sizes = Counter(map(len, nx.weakly_connected_components(network)))
    assert points(bulkstep.plot("components", graph)) == sorted(sizes.items())

    distances = [list(found.values()) for _, found in nx.all_pairs_shortest_path_length(network)]
    assert points(bulkstep.plot("radius", graph, column="radius")) == sorted(Counter(map(max, distances)).items())
    assert points(bulkstep.plot("hops", graph)) == list(enumerate(np.bincount(np.concatenate(distances)).cumsum()))

    # The points are means, so they account for the whole of the score.
    scores, counts = np.transpose(points(bulkstep.plot("pagerank", graph, damping=0.6)))
    expected = nx.pagerank(network, alpha=0.6, tol=1e-12).values()
    assert (counts.sum(), scores @ counts) == pytest.approx((len(network), 1))
    assert (scores[0], scores[-1]) == pytest.approx((min(expected), max(expected)), rel=0.03)

    totals = [grid.sum() for grid in cells(bulkstep.plot("correlation", graph))]
    assert totals == [len(network) - 2, len(network) - 2, len(network)]


def check_saved_results(folder):
    graph, folder = bulkstep.Graph.from_networkx(sample()), Path(folder)
    results = {"degree": bulkstep.degree(graph), "pagerank": bulkstep.pagerank(graph), "radius": bulkstep.radius(graph)}
    for ending in (".csv", ".csv.gz", ".parquet", ".xlsx", "/"):
        for kind in ("degree", "pagerank"):
            results[kind].write(path := f"{folder}/{kind}{ending}")
            expected = points(bulkstep.plot(kind, results[kind]))
            np.testing.assert_allclose(points(bulkstep.plot(kind, path)), expected, rtol=1e-12)

    results["radius"].write(folder / "radius.csv")
    saved = [folder / "radius.csv", folder / "pagerank.csv.gz", folder / "degree"]
    figures = (bulkstep.plot("correlation", source) for source in (saved, list(results.values())))
    for found, expected in zip(*map(cells, figures), strict=True):
        np.testing.assert_array_equal(found, expected)

    with pytest.raises(bulkstep.InputError, match="no column 'pagerank', only vertex, in_degree"):
        bulkstep.plot("pagerank", folder / "degree.parquet")
    bulkstep.radius(bulkstep.Graph.from_edges([1], [2])).write(saved[0])
    with pytest.raises(bulkstep.InputError, match="not whole results of one graph"):
        bulkstep.plot("correlation", saved)


def check_all(folder):
    check_against_networkx()
    check_saved_results(folder)


def check_traffic():
    graph = bulkstep.Graph.from_edges(np.arange(100_000), np.random.default_rng(0).integers(100_000, size=100_000))
    for kind, result in (("degree", bulkstep.degree(graph)), ("pagerank", bulkstep.pagerank(graph))):
        before = world().bytes_sent
        bulkstep.plot(kind, result)
        assert world().bytes_sent - before < 5_000


def check_on_ranks(folder):
    check_all(folder)
    check_traffic()


@pytest.mark.slow
def test_on_one_rank(tmp_path):
    check_all(tmp_path)


def test_on_three_ranks(tmp_path, on_ranks):
    on_ranks(3, check_on_ranks, tmp_path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("network", [nx.empty_graph(0), nx.empty_graph(1), nx.cycle_graph(7)], ids=str)
def test_degenerate_graphs_have_usable_axes(network):
    graph = bulkstep.Graph.from_networkx(network)
    for kind in KINDS:
        figure = bulkstep.plot(kind, graph)
        figure.draw_without_rendering()
        axes = figure.axes[0]
        if "Nothing to show" not in [text.get_text() for text in axes.texts]:
            for (low, high), ticks in ((axes.get_xlim(), axes.get_xticks()), (axes.get_ylim(), axes.get_yticks())):
                assert np.count_nonzero((low <= ticks) & (ticks <= high)) >= 2, kind
        else:
            assert not network.edges


@pytest.mark.filterwarnings("error")
def test_scores_down_to_the_smallest_float(tmp_path):
    (tmp_path / "walk.csv").write_text("vertex,score\na,1\nb,5e-324\n")
    assert points(bulkstep.plot("rwr", tmp_path / "walk.csv", tmp_path / "walk.svg")) == [(5e-324, 1), (1, 1)]


def test_equal_scores_are_one_point_at_their_value():
    figure = bulkstep.plot("pagerank", bulkstep.Graph.from_networkx(nx.cycle_graph(7)))
    assert points(figure) == [pytest.approx((1 / 7, 7))]


@pytest.mark.parametrize(
    "text",
    [
        "vertex,score\na,0.5\nb,0.25\nc,0.25\nd,0\n",
        "vertex\tscore\na\t0.5\nb\t0.25\nc\t0.25\nd\t0\n",
        "\ufeffvertex;score\r\na;0,5\r\nb;0,25\r\nc;2,5E-01\r\nd;0\r\n",
        '"","vertex","score"\n"1","a",0.5\n"2","b",0.25\n"3","c",0.25\n"4","d",0\n',
    ],
)
def test_a_result_that_another_program_saved_again(tmp_path, text):
    (tmp_path / "walk.csv").write_text(text, "utf-8")
    figure = bulkstep.plot("rwr", tmp_path / "walk.csv")
    assert points(figure) == [(0.25, 2), (0.5, 1)]
    assert figure.axes[0].texts[0].get_text() == "Not shown: 1 vertex of score 0"


@pytest.mark.parametrize(
    ("kind", "name", "text", "message"),
    [
        ("degree", "r.csv", "vertex,hops\n1,0\n2,1\n", "is a result with no column 'neighbors'"),
        ("hops", "r.csv", "vertex,radius,effective_radius\n1,0,0\n", "--stats"),
        ("hops", "r.json", '{"summary": {"iterations": 3}}', "holds no hop table"),
        ("hops", "r.json", "[", "holds no hop table"),
        ("degree", "r.json", "{}", "serves only `plot hops`"),
        ("pagerank", "r.csv", "vertex,pagerank\n1,0.5\n2,high\n", "line 3"),
        ("degree", "r.csv", "vertex,neighbors\n1,1e300\n", "too large"),
        ("components", "r.csv", "vertex,component,size\n1,1,3\n2,1,3\n", "without top"),
        ("degree", "g.csv", "source,target\n1,2\n", "no saved result"),
    ],
)
def test_files_that_cannot_be_plotted(tmp_path, kind, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(bulkstep.InputError, match=message):
        bulkstep.plot(kind, tmp_path / name, tmp_path / "plot.png")
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.slow
def test_each_format_and_titles_that_stay_text(tmp_path):
    (tmp_path / "r.csv").write_text("vertex,$\\bad{$\n1,0.5\n")
    title = "$\\frac$ <script>--> \x00\udcff"
    for ending, start in {"png": b"\x89PNG", "pdf": b"%PDF", "eps": b"%!PS", "svg": b"<?xml"}.items():
        figure = bulkstep.plot("rwr", tmp_path / "r.csv", tmp_path / f"p.{ending}", column="$\\bad{$", title=title)
        assert (tmp_path / f"p.{ending}").read_bytes().startswith(start)
    bulkstep.plot("rwr", tmp_path / "r.csv", tmp_path / "small.png", column="$\\bad{$", dpi=50)
    assert [int.from_bytes((tmp_path / name).read_bytes()[16:20]) for name in ("p.png", "small.png")] == [1260, 210]
    assert figure.get_suptitle() == r"$\frac$ <script>--> \x00\udcff"
    assert not ElementTree.parse(tmp_path / "p.svg").findall(".//{*}script")
    assert rendered(figure, "svg") == (tmp_path / "p.svg").read_bytes()


@pytest.mark.slow
def test_the_command_on_a_graph_and_on_stats(tmp_path):
    (tmp_path / "g.txt").write_text("1 2\n2 3\n")
    command("radius", "g.txt", "--stats", "stats.json", cwd=tmp_path)
    assert json.loads((tmp_path / "stats.json").read_text())["summary"]["pairs_within_hops"] == [3, 5, 6]
    assert points(bulkstep.plot("hops", tmp_path / "stats.json")) == [(0, 3), (1, 5), (2, 6)]
    for source in ("g.txt", "stats.json"):
        command("plot", "hops", source, "-o", f"{source}.svg", "--title", "Same", cwd=tmp_path)
    assert (tmp_path / "g.txt.svg").read_bytes() == (tmp_path / "stats.json.svg").read_bytes()


@pytest.mark.ranks
def test_the_command_never_takes_a_result_for_a_graph_nor_replaces_an_input(tmp_path):
    text = "vertex,hops\n1,0\n2,1\n"
    (tmp_path / "r.svg").write_text(text)
    assert "no column 'neighbors'" in failure("plot", "degree", "r.svg", "-o", "p.png", cwd=tmp_path, ranks=2)
    assert "is a result" in failure("plot", "degree", "-", "-o", "p.png", cwd=tmp_path, input=text)
    assert "replace the input" in failure("plot", "degree", "r.svg", "-o", "r.svg", cwd=tmp_path)
    assert "must end in .png" in failure("plot", "degree", "absent", "-o", "p.gif", cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["r.svg"]


@pytest.mark.slow
def test_the_library_loads_matplotlib_only_to_draw():
    script = (
        "import bulkstep, sys; bulkstep.pagerank, bulkstep.plot, bulkstep.report; print('matplotlib' in sys.modules)"
    )
    assert execute([sys.executable, "-c", script]).stdout == "False\n"
