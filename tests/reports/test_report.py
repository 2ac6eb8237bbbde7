"""The page, as a real browser shows it, and the joined table."""

import csv
import html
import json
import os
import re
import shutil

import networkx as nx
import pytest
from harness import command, execute, failure, read_csv

import bulkstep

NAMES = [
    "<script>document.title='ran'</script>",
    "$x$ ${y}",
    '"><img src=x>',
    "&amp;",
    "https://a.example/" + "w" * 200,
]
GRAPH = "<b>$title.csv"

# The page forbids scripts, so it is measured from outside, in a frame as wide as the screen.
MEASURE = """<!doctype html><body onload="measure()">
<iframe width="1280" height="800" src="report.html"></iframe>
<iframe width="360" height="800" src="report.html"></iframe>
<pre></pre><script>
function measure() {
  document.querySelector("pre").textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    return {
      title: page.title,
      scripts: all("script").length,
      overflowing: all("html, section, pre, dd").filter(box => box.scrollWidth > box.clientWidth).length,
      images: all("img").map(image => image.naturalWidth && image.width),
      figures: Object.fromEntries(all("dt").map(term => [term.textContent, term.nextSibling.textContent])),
      names: [...all("table")[0].querySelectorAll("bdi")].map(name => name.textContent),
      command: all("pre")[0].textContent,
    };
  }));
}
</script>"""


@pytest.fixture(scope="module")
def network():
    return nx.DiGraph([(a, b) for i, a in enumerate(NAMES) for b in NAMES[:i]] + [("p", "q"), ("q", "r")])


@pytest.fixture(scope="module")
def folder(tmp_path_factory, network):
    folder = tmp_path_factory.mktemp("report")
    with (folder / GRAPH).open("w", newline="") as file:
        csv.writer(file).writerows([("source", "target"), *network.edges])
    command("report", GRAPH, "-o", "report.html", "--table", "all.csv", "--stats", "stats.json", cwd=folder, ranks=2)
    return folder


@pytest.mark.ranks
def test_the_table_joins_every_column(folder, network):
    scores = nx.pagerank(network, tol=1e-12)
    rows = read_csv(folder / "all.csv")
    assert [row["vertex"] for row in rows] == sorted(network)
    for row in rows:
        vertex = row["vertex"]
        component = nx.node_connected_component(network.to_undirected(), vertex)
        assert float(row["pagerank"]) == pytest.approx(scores[vertex], abs=1e-7)
        assert (row["component"], int(row["size"])) == (min(component), len(component))
        assert (int(row["in_degree"]), int(row["neighbors"])) == (network.in_degree[vertex], network.degree[vertex])
        assert int(row["radius"]) == max(nx.shortest_path_length(network, vertex).values())


def test_the_stats_time_each_part(folder):
    seconds = json.loads((folder / "stats.json").read_text())["summary"]["seconds"]
    assert list(seconds) == ["read", "degree", "pagerank", "components", "diameter", "radius", "page"]


def test_the_page_needs_nothing_else(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert set(re.findall(r'(?:src|href)="(\w*)', page)) == {"data"}
    assert "<script" not in page and "url(" not in page


@pytest.mark.slow
def test_in_a_browser_at_desktop_and_phone_width(folder, network):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("no chromium on PATH")
    (folder / "measure.html").write_text(MEASURE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --allow-file-access-from-files --dump-dom" + " --no-sandbox" * (
        not os.geteuid()
    )
    shown = execute([browser, *flags.split(), f"--user-data-dir={folder}/profile", (folder / "measure.html").as_uri()])
    desktop, phone = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", shown.stdout)[1]))
    scores = nx.pagerank(network, tol=1e-12)
    for page in (desktop, phone):
        assert (page["title"], page["scripts"], page["overflowing"]) == (GRAPH, 0, 0)
        assert len(page["images"]) == 9 and min(page["images"]) > 290
        assert page["names"] == sorted(network, key=lambda vertex: (-round(scores[vertex], 9), vertex))
        assert page["command"].startswith(f"bulkstep report '{GRAPH}' -o report.html")
        expected = {"Vertices": "8", "Edges": "12", "Components": "2", "In the largest": "62.5%", "Diameter": "2"}
        assert expected.items() <= page["figures"].items()


@pytest.mark.slow
def test_an_empty_graph_and_marks_on_estimates(tmp_path):
    path = tmp_path / "report.html"
    assert len(bulkstep.report(bulkstep.Graph.from_edges([], []), path).to_arrow()) == 0
    assert "The graph has no vertices" in path.read_text("utf-8") and "≈" not in path.read_text("utf-8")
    bulkstep.report(bulkstep.Graph.from_networkx(nx.star_graph(3000)), path)
    assert "<dt>Diameter</dt><dd>2</dd>" in path.read_text("utf-8")
    bulkstep.report(bulkstep.Graph.from_networkx(nx.star_graph(3000).to_directed()), path)
    assert "<dt>Diameter</dt><dd>≥ 2</dd>" in path.read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("undirected", [True, False])
def test_a_long_graph_is_announced_before_the_radii(undirected, tmp_path, monkeypatch):
    notes = []
    monkeypatch.setattr(bulkstep.monitor, "note", notes.append)
    # The lone vertices make it too large for exact radii, which are quick and need no warning.
    graph = bulkstep.Graph.from_edges(range(150), range(1, 151), vertices=range(3000), undirected=undirected)
    assert bulkstep.report(graph, tmp_path / "report.html").summary["diameter"] == 150
    assert any("150 hops across" in note for note in notes)


@pytest.mark.slow
def test_outputs_are_checked_before_the_graph_is_read(tmp_path):
    (tmp_path / "g.csv").write_text("not,a\ngraph\n")
    assert "replace the input" in failure("report", "g.csv", "-o", "r.html", "--table", "g.csv", cwd=tmp_path)
    assert "no folder" in failure("report", "g.csv", "-o", "r.html", "--table", "~/t.csv", cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["g.csv"]
