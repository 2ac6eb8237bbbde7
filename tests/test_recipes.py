"""The commands in docs/recipes.md, as printed there, on small untidy inputs. NetworkX gives the answers."""

import csv
import gzip
import random
import re
import shlex
import uuid

import networkx as nx
import pyarrow as pa
import pytest
from harness import PROJECT, command, read_csv
from pyarrow import parquet


def follow_recipe(name, folder):
    page = (PROJECT / "docs" / "recipes.md").read_text(encoding="utf-8").replace("\\\n", "")
    (line,) = re.findall(rf"(?m)^bulkstep ({name} .*)$", page)
    return command(*shlex.split(line), cwd=folder).stderr


def test_a_site_crawl(tmp_path):
    rng = random.Random(1)
    urls = [f"https://shop.example/{n}{end}" for n in range(8) for end in ["", "/", "?a=1,2;b", "/café#top"]]
    links = [(rng.choice(urls[:25]), rng.choice(urls)) for _ in range(200)]
    with (tmp_path / "all_inlinks.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(["Type", "Source", "Destination", "Anchor", "Target"])
        writer.writerows(["Hyperlink", *link, rng.choice(["", "Read\nmore", '12", thin']), ""] for link in links)
    follow_recipe("pagerank", tmp_path)

    site = nx.DiGraph(links)
    site.remove_edges_from(list(nx.selfloop_edges(site)))
    found = {row["vertex"]: float(row["pagerank"]) for row in read_csv(tmp_path / "pages.csv")}
    assert found == pytest.approx(nx.pagerank(site, tol=1e-12), abs=1e-7)


def test_matched_records(tmp_path):
    rng = random.Random(2)
    ids = [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(90)]
    pairs = [(rng.choice([0.2, 0.89, 0.9, 1.0]), *rng.sample(ids, 2)) for _ in range(60)]
    rows = [{"match_weight": -1.5, "match_probability": p, "unique_id_l": a, "unique_id_r": b} for p, a, b in pairs]
    matches = pa.Table.from_pylist(rows)
    (tmp_path / "matches").mkdir()
    (tmp_path / "matches" / "_SUCCESS").touch()
    for number, part in enumerate([matches[:25], matches[:0], matches[25:]]):
        parquet.write_table(part, tmp_path / "matches" / f"part-{number}.snappy.parquet")
    parquet.write_table(pa.table({"name": ["Ann", None] * 45, "unique_id": ids}), tmp_path / "records.parquet")
    assert re.search(r"Vertices from records.parquet: .*'unique_id'", follow_recipe("components", tmp_path))

    linked = nx.Graph((a, b) for probability, a, b in pairs if probability >= 0.9)
    linked.add_nodes_from(ids)
    expected = [(id, min(cluster), len(cluster)) for cluster in nx.connected_components(linked) for id in cluster]
    found = parquet.read_table(tmp_path / "clusters.parquet").to_pylist()
    assert [(row["vertex"], row["component"], row["size"]) for row in found] == sorted(expected)


def test_proteins_near_seeds(tmp_path):
    rng = random.Random(3)
    network = nx.relabel_nodes(nx.gnm_random_graph(80, 300, seed=3), "9606.ENSP{:011}".format)
    nx.set_edge_attributes(network, {edge: rng.randrange(150, 1000) for edge in network.edges}, "weight")
    with gzip.open(tmp_path / "links.txt.gz", "wt") as file:
        file.write("protein1 protein2 experimental combined_score\n")
        file.writelines(f"{a} {b} 0 {score}\n" for a, b, score in network.to_directed().edges(data="weight"))
    seeds = list(network)[:4]
    (tmp_path / "seeds.txt").write_text("\r\n".join(["# from the screen", *seeds, "TP53", ""]))
    assert "Skipped 1 of 5" in follow_recipe("rwr", tmp_path)

    network.remove_edges_from([(a, b) for a, b, score in network.edges(data="weight") if score < 400])
    scores = nx.pagerank(network, alpha=0.7, personalization=dict.fromkeys(seeds, 1), tol=1e-12)
    nearest = {protein: scores[protein] for protein in sorted(scores, key=scores.get, reverse=True)[:50]}
    found = {row["vertex"]: float(row["score"]) for row in read_csv(tmp_path / "nearest.csv")}
    assert list(found) == list(nearest) and found == pytest.approx(nearest, abs=1e-7)
