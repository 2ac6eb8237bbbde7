"""The commands in docs/recipes.md: on the inputs printed there, and on larger untidy ones, against NetworkX."""

import csv
import gzip
import io
import random
import re
import shlex
import sqlite3
import sys
import uuid
from contextlib import closing

import networkx as nx
import openpyxl
import pandas
import pyarrow as pa
import pytest
from harness import PROJECT, command, execute, read_csv
from pyarrow import csv as arrow_csv
from pyarrow import parquet

PAGE = (PROJECT / "docs" / "recipes.md").read_text(encoding="utf-8").replace("\\\n", "")
RECIPES = {section.partition("\n")[0]: section for section in PAGE.split("\n## ")[1:]}


def follow_recipe(word, folder, **options):
    (recipe,) = (text for title, text in RECIPES.items() if word in title)
    (line,) = re.findall(r"(?s)```sh\nbulkstep (.*?)```", recipe)
    return command(*shlex.split(line), cwd=folder, **options).stderr


def files_in(text):
    return re.findall(r"`([^`]+)`:\n\n```text\n(.*?)```", text, re.DOTALL)


def write_as_named(path, text):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".parquet":
        parquet.write_table(arrow_csv.read_csv(io.BytesIO(text.encode())), path)
    elif path.suffix == ".db":
        with closing(sqlite3.connect(path)) as database:
            pandas.read_csv(io.StringIO(text)).to_sql(path.stem, database, index=False)
    else:
        path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def rows_of(path):
    if path.suffix == ".parquet":
        table = parquet.ParquetFile(path).read()
        return [table.column_names, *(list(row.values()) for row in table.to_pylist())]
    if path.suffix == ".xlsx":
        return list(openpyxl.load_workbook(path).active.values)
    return list(csv.reader(path.read_text().splitlines()))


def as_shown(cell):
    if isinstance(cell, list):
        return f"[{as_shown(cell[0])} {as_shown(cell[1])} ...]"
    text = "" if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)
    return f"{round(float(text), 3):g}" if re.fullmatch(r"-?\d\.\d+", text) else text


@pytest.mark.slow
@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_gives_the_output_that_it_shows(tmp_path, title):
    before, after = RECIPES[title].split("```sh")
    for name, text in files_in(before):
        write_as_named(tmp_path / name, text)
    printed = follow_recipe(title, tmp_path)
    for lines in re.findall(r"other lines:\n\n```text\n(.*?)```", after, re.DOTALL):
        assert set(lines.splitlines()) <= set(printed.splitlines())
    assert files_in(after)
    for name, text in files_in(after):
        found = [",".join(map(as_shown, row)) for row in rows_of(tmp_path / name)]
        shown = text.splitlines()
        assert found == shown or (shown[-1] == "..." and found[: len(shown) - 1] == shown[:-1]), found


def test_the_features_go_into_scikit_learn_and_gensim(tmp_path):
    for peer in ("sklearn", "gensim"):
        pytest.importorskip(peer)
    recipe = RECIPES["Make features for a classifier"]
    for name, text in files_in(recipe.partition("```sh")[0]):
        write_as_named(tmp_path / name, text)
    follow_recipe("classifier", tmp_path)
    script = "".join(re.findall(r"(?s)```python\n(.*?)```", recipe))
    finished = execute([sys.executable, "-c", script], cwd=tmp_path)
    assert finished.stdout.splitlines() == re.findall(r"  # (.*)", script), finished.stderr


@pytest.mark.ranks
def test_a_site_crawl(tmp_path):
    rng = random.Random(1)
    urls = [f"https://shop.example/{n}{end}" for n in ["", *range(7)] for end in ["", "/", "?a=1,2;b", "/café#top"]]
    kinds = [("Hyperlink", "true")] * 3 + [("Hyperlink", "false"), ("Image", "true"), ("HTTP Redirect", "")]
    links = [(rng.choice(urls[:25]), rng.choice(urls[:30]), *rng.choice(kinds)) for _ in range(200)]
    with (tmp_path / "all_inlinks.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(["Type", "Source", "Destination", "Anchor", "Target", "Follow"])
        anchors = ["", "Read\nmore", '12", thin']
        writer.writerows([kind, *ends, rng.choice(anchors), "", follow] for *ends, kind, follow in links)
    (tmp_path / "sitemap.txt").write_text("".join(f"{url}\n" for url in urls[::4]))
    follow_recipe("Audit", tmp_path, ranks=2)

    site = nx.DiGraph(link[:2] for link in links if link[2:] in (kinds[0], kinds[-1]))
    site.add_nodes_from(urls[::4])
    site.remove_edges_from(list(nx.selfloop_edges(site)))
    _, *rows = rows_of(tmp_path / "pages.xlsx")
    assert {row[0]: row[1] for row in rows} == pytest.approx(nx.pagerank(site, tol=1e-12), abs=1e-7)
    assert rows == sorted(rows, key=lambda row: -row[1])
    assert {row[0]: row[2] for row in rows} == dict(site.in_degree)
    assert {row[0]: row[5] for row in rows if row[5] is not None} == nx.shortest_path_length(site, urls[0])


@pytest.mark.ranks
def test_matched_records(tmp_path):
    rng = random.Random(2)
    ids = [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(45)]
    records = {(table, id): rng.choice(["Ann", "=1+1", "007", ""]) for table in ("crm", "shop") for id in ids}
    pairs = [(rng.choice([0.2, 0.89, 0.9, 1.0]), *rng.sample(list(records), 2)) for _ in range(60)]
    columns = [
        "match_weight",
        "match_probability",
        "source_dataset_l",
        "unique_id_l",
        "source_dataset_r",
        "unique_id_r",
    ]
    matches = pa.Table.from_pylist([dict(zip(columns, (-1.5, p, *a, *b), strict=True)) for p, a, b in pairs])
    (folder := tmp_path / "predictions.parquet").mkdir()
    (folder / "_SUCCESS").touch()
    for number, part in enumerate([matches[:25], matches[:0], matches[25:]]):
        parquet.write_table(part, folder / f"part-{number}.snappy.parquet")
    for table in ("crm", "shop"):
        rows = "".join(f"{records[table, id]},{id},0{number}\n" for number, id in enumerate(ids))
        (tmp_path / f"{table}.csv").write_text(f"name,unique_id,zip\n{rows}")
    assert re.search(r"Vertices from crm.csv: .*'unique_id'", follow_recipe("matched", tmp_path, ranks=3))

    linked = nx.Graph((a, b) for probability, a, b in pairs if probability >= 0.9)
    linked.add_nodes_from(records)
    expected = [
        (":".join(record), ":".join(min(cluster)), str(len(cluster)), records[record])
        for cluster in nx.connected_components(linked)
        for record in cluster
    ]
    found = read_csv(tmp_path / "records.csv")
    assert [(row["vertex"], row["component_0.9"], row["size_0.9"], row["name"]) for row in found] == sorted(expected)


@pytest.mark.ranks
def test_proteins_near_seeds(tmp_path):
    rng = random.Random(3)
    network = nx.relabel_nodes(nx.gnm_random_graph(80, 300, seed=3), "9606.ENSP{:011}".format)
    nx.set_edge_attributes(network, {edge: rng.randrange(150, 1000) for edge in network.edges}, "weight")
    with gzip.open(tmp_path / "links.txt.gz", "wt") as file:
        file.write("protein1 protein2 experimental combined_score\n")
        file.writelines(f"{a} {b} 0 {score}\n" for a, b, score in network.to_directed().edges(data="weight"))
    sets = {f"set {number:02}": rng.sample(list(network), 4) for number in range(18)}
    rows = [f"{name},{seed}" for name, seeds in sets.items() for seed in seeds]
    (tmp_path / "sets.csv").write_text("\r\n".join(["# from the screen", "pathway,protein", *rows, "set 03,TP53", ""]))
    names = {protein: f"GENE{number}" for number, protein in enumerate(network)}
    info = "".join(f"{protein}\t{name}\tA kinase, of 5' ends; it binds\n" for protein, name in names.items())
    (tmp_path / "info.tsv").write_text(f"#string_protein_id\tpreferred_name\tannotation\n{info}")
    assert "Skipped 1 of 73" in follow_recipe("proteins", tmp_path, ranks=2)

    network.remove_edges_from([(a, b) for a, b, score in network.edges(data="weight") if score < 400])
    expected = []
    for name, seeds in sets.items():
        scores = nx.pagerank(network, alpha=0.7, personalization=dict.fromkeys(seeds, 1), tol=1e-12)
        nearest = sorted(scores.keys() - seeds, key=scores.get, reverse=True)[:50]
        expected += [(name, protein, pytest.approx(scores[protein], abs=1e-7), names[protein]) for protein in nearest]
    found = read_csv(tmp_path / "nearest.csv")
    assert [(row["query"], row["vertex"], float(row["score"]), row["preferred_name"]) for row in found] == expected
