"""The commands in docs/migrating.md, against each old tool's own update rule on its manual's example."""

import pytest
from harness import command, read_csv

pytestmark = pytest.mark.slow


def scores(folder, text, options):
    (folder / "graph.txt").write_text(text)
    command("pagerank", "graph.txt", *options.split(), "-o", "ranks.csv", cwd=folder)
    return {row["vertex"]: float(row["pagerank"]) for row in read_csv(folder / "ranks.csv")}


def updated(links, updates):
    """Rank that does not arrive over a link is spread evenly."""
    ranks = dict.fromkeys(links, 1 / len(links))
    for _ in range(updates):
        arrived = {v: sum(ranks[u] * links[u].count(v) / len(links[u]) for u in links if links[u]) for v in links}
        missing = 1 - sum(arrived.values())
        ranks = {v: 0.15 / len(links) + 0.85 * (arrived[v] + missing / len(links)) for v in links}
    return ranks


def test_the_pegasus_guides_pagerank_to_the_last_digits(tmp_path):
    text = "0\t1\n1\t2\n1\t3\n3\t4\n3\t6\n5\t6\n6\t7\n6\t8\n6\t9\n10\t11\n10\t12\n10\t13\n10\t14\n10\t15\n"
    found = scores(tmp_path, text, "--undirected --dangling leak --damping 0.8500000238418579 --iterations 33")
    assert found["1"] == pytest.approx(0.10231778333763829, abs=1e-14)


def test_cloud9s_ten_iterations_and_top_list(tmp_path):
    expected = updated({"1": ["3", "4"], "2": ["1"], "3": [], "4": ["2", "3"]}, 10)
    found = scores(tmp_path, "1\t3\t4\n2\t1\n3\n4\t2\t3\n", "--format adjacency --iterations 10 --top 10")
    assert found == pytest.approx(expected, abs=1e-14)
    assert list(found) == sorted(expected, key=expected.get, reverse=True)


def test_hamas_loop_on_every_site(tmp_path):
    links = {"Site1": ["Site2", "Site3"], "Site2": ["Site3"], "Site3": []}
    expected = updated({site: [site, *targets] for site, targets in links.items()}, 200)
    found = scores(tmp_path, "Site1\tSite2\tSite3\nSite2\tSite3\nSite3\n", "--format adjacency --self-loops add")
    assert found == pytest.approx(expected, abs=1e-7)
    assert sum(found.values()) == pytest.approx(1)
