"""A store gives the graph that its files give, under any options and on any number of ranks."""

import random
import shutil
from itertools import product
from pathlib import Path

import pytest
from harness import command, failure, read_csv

import bulkstep
from bulkstep.comm.world import world
from bulkstep.graph import rows
from bulkstep.loading import cleaning
from bulkstep.loading.store import array_files

CHOICES = [
    {},
    {"undirected": True, "mirror": "sum"},
    {"undirected": True, "mirror": "min"},
    {"duplicates": "drop"},
    {"duplicates": "drop", "keep_lightest": True},
    {"self_loops": "drop"},
    {"self_loops": "add"},
    {"min_weight": 2},
    {"min_weight": 3},
]


def contents(graph):
    """The names, and the edges between them, in a form that does not depend on the ranks."""
    partition, directory = graph.partition, graph.partition.placement.directory
    sources, targets, weights = partition.neighbors("out").edges_from(range(len(partition.placement.ids)))
    ends = (directory.names_of(ids).to_pylist() for ids in (partition.placement.ids[sources], targets))
    edges = list(zip(*ends, [None] * len(sources) if weights is None else weights.tolist(), strict=True))
    names, edges = (
        [item for part in graph.comm.allgather(own) for item in part] for own in (directory.names.to_pylist(), edges)
    )
    return names, sorted(edges), graph.num_edges, graph.undirected, graph.weighted


def write_inputs(folder):
    generator = random.Random(1)
    edges = [
        (generator.randrange(12) * 7 - 20, generator.randrange(12) * 7 - 20, generator.randint(1, 4)) for _ in range(90)
    ]
    (folder / "integers.txt").write_text("".join(f"{a} {b} {w}\n" for a, b, w in edges))
    (folder / "text.txt").write_text("".join(f"é{a} é{b} {w}\n" for a, b, w in edges), encoding="utf-8")
    (folder / "one.txt").write_text("007 007 1\n")
    (folder / "empty.txt").write_text("")
    (folder / "more.txt").write_text("1\n5\n1000\n")
    (folder / "words.txt").write_text("x\ny\n")


def save_and_open(folder):
    folder, ranks = Path(folder), world().size
    array_files.PIECE_BYTES = 64
    rows.BATCH_EDGES = rows.SORTED_EDGES = cleaning.SORTED_EDGES = 16
    for name in ("integers", "text", "one", "empty"):
        file, store = folder / f"{name}.txt", folder / f"{name}-{ranks}.bulk"
        bulkstep.read_graph(file, weighted=True, partitioner="hash" if ranks % 2 else "range").save(store)
        extras = [
            {"vertices": folder / "more.txt"},
            {"vertices": folder / "words.txt", "undirected": True, "mirror": "max"},
        ]
        extras += [{"partitioner": choice} for choice in ("range", "locality", lambda vertices: vertices.ids * 0)]
        cases = product(CHOICES + extras, (False, True)) if name == "integers" else product([{}, *extras[:2]], [True])
        for options, weighted in cases:
            expected = contents(bulkstep.read_graph(file, weighted=weighted, **options))
            for _ in ("built", "cached"):
                opened = bulkstep.read_graph(folder / f"{name}-1.bulk", weighted=weighted, **options)
                assert contents(opened) == expected, (name, options, weighted)


def test_any_rank_count_writes_the_same_bytes_and_opens_the_same_graph(tmp_path, on_ranks):
    write_inputs(tmp_path)
    for ranks in (1, 3):
        on_ranks(ranks, save_and_open, tmp_path, round_bytes=256)
    for store in tmp_path.glob("*-3.bulk"):
        for file in store.iterdir():
            assert file.read_bytes() == (tmp_path / store.name.replace("3", "1") / file.name).read_bytes()


def add_options_to_the_imports(folder):
    file, store, more = Path(folder, "integers.txt"), Path(folder, "g.bulk"), {"vertices": Path(folder, "more.txt")}
    refused = 0
    for first in CHOICES[1:]:
        bulkstep.read_graph(file, weighted=True, **first).save(store)
        for later, weighted in product([*CHOICES, more, {"undirected": True, "mirror": "max"} | more], (False, True)):
            try:
                opened = bulkstep.read_graph(store, weighted=weighted, **later)
            except bulkstep.InputError as error:
                assert "g.bulk was imported with " in str(error) and later not in ({}, first)
                refused += 1
                continue
            options = first | {"keep_lightest": False} | later if "duplicates" in later else first | later
            assert contents(opened) == contents(bulkstep.read_graph(file, weighted=weighted, **options)), (first, later)
    assert 0 < refused < 50


def test_options_add_to_those_of_the_import_or_are_refused(tmp_path, on_ranks):
    write_inputs(tmp_path)
    on_ranks(2, add_options_to_the_imports, tmp_path)


def refuse_what_cannot_apply(folder):
    file, store = Path(folder, "integers.txt"), Path(folder, "g.bulk")
    bulkstep.read_graph(file).save(store)
    for options, message in [
        ({"weighted": True}, "holds no weights: import the graph again with weighted=True"),
        ({"min_weight": 1}, "holds no weights"),
        ({"weight": "3"}, "weight does not apply"),
        ({"delimiter": ","}, "delimiter does not apply"),
        ({"header": False}, "header=False does not apply"),
        ({"bipartite": True}, "bipartite=True does not apply"),
        ({"encoding": "cp1252"}, "encoding does not apply"),
    ]:
        with pytest.raises(bulkstep.InputError, match=message):
            bulkstep.read_graph(store, **options)
    for mixed in ([file, store], folder, f"{folder}/*"):
        with pytest.raises(bulkstep.InputError, match=r"g\.bulk is a stored graph, and cannot be read together"):
            bulkstep.read_graph(mixed)
    assert bulkstep.read_graph([store, store]).num_edges == bulkstep.read_graph(store).num_edges

    bulkstep.Graph.from_edges([1, 2], [2, 3], [-1, 1], negative_weights=True).save(store)
    with pytest.raises(bulkstep.InputError, match="holds negative weights"):
        bulkstep.read_graph(store, weighted=True)
    assert bulkstep.read_graph(store, weighted=True, min_weight=0).num_edges == 1
    assert bulkstep.read_graph(store, weighted=True, negative_weights=True).num_edges == 2

    (store / "notes.txt").write_text("mine")
    for path, message in [(store, "it holds notes.txt"), (f"{folder}/g.csv", r"ends in \.bulk")]:
        with pytest.raises(bulkstep.OutputError, match=message):
            bulkstep.read_graph(file).save(path)


def test_what_cannot_apply_is_refused(tmp_path, on_ranks):
    write_inputs(tmp_path)
    on_ranks(2, refuse_what_cannot_apply, tmp_path)


@pytest.mark.ranks
def test_import_info_and_an_algorithm(tmp_path):
    (tmp_path / "g.csv").write_text("from,to,weight\na,b,1\na,b,4\nb,c,2.5\nc,c,1\nc,c,1\nc,d,1\n")
    (tmp_path / "more.csv").write_text("id\nz\n")
    command("import", "g.csv", "--weighted", "--vertices", "more.csv", "-o", "g.bulk", "--ranks", 2, cwd=tmp_path)
    shutil.move(tmp_path / "g.bulk", tmp_path / "renamed")
    command("sssp", "renamed", "--source", "a", "--duplicates", "drop", "-o", "d.csv", cwd=tmp_path)
    assert [row["distance"] and float(row["distance"]) for row in read_csv(tmp_path / "d.csv")] == [0, 1, 3.5, 4.5, ""]

    facts = dict(line.split(": ", 1) for line in command("info", "renamed", ranks=2, cwd=tmp_path).stdout.splitlines())
    assert facts.pop("imported from").startswith("g.csv: edge list") and facts.pop("cache").startswith(
        "1-ranks-stripes-"
    )
    assert facts.pop("memory for pagerank").endswith("M on 2 ranks")
    assert facts == {
        "read": "renamed: stored graph, imported with --weighted",
        "rows": "6",
        "comments": "0",
        "vertices": "5",
        "edges": "6",
        "ids": "text",
        "direction": "directed",
        "weights": "1 to 4",
        "self loops": "2",
        "repeated edges": "2",
        "isolated vertices": "1",
        "dangling vertices": "2",
        "largest out-degrees": "3 (c), 2 (a), 1 (b)",
        "largest in-degrees": "3 (c), 2 (b), 1 (d)",
        "format version": "1",
        "import options": "--weighted",
    }
    undirected = command("info", "g.csv", "--undirected", cwd=tmp_path).stdout
    assert "repeated edges: 2\n" in undirected and "largest degrees: 4 (c), 3 (b), 2 (a)\n" in undirected
    assert "would replace the input" in failure("import", "renamed", "-o", "renamed", cwd=tmp_path)


@pytest.mark.parametrize(("option", "names"), [("missing", ["a", "b", "c"]), ("keep_word", ["NULL", "a", "b", "c"])])
def test_the_words_for_no_id_apply_to_the_vertices_that_are_added_to_a_store(tmp_path, option, names):
    store, vertices = tmp_path / "g.bulk", tmp_path / "v.csv"
    bulkstep.Graph.from_edges(["a"], ["b"]).save(store)
    vertices.write_text("id\nc\nNULL\n")
    graph = bulkstep.read_graph(store, vertices=vertices, **{option: "NULL"})
    assert graph.vertices()["vertex"].tolist() == names
    with pytest.raises(bulkstep.InputError, match="does not apply"):
        bulkstep.read_graph(store, **{option: "NULL"})
