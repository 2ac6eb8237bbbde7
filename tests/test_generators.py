"""The generators."""

import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy import stats
from typer.testing import CliRunner

from bulkstep.api import generators
from bulkstep.comm.group import Comm
from bulkstep.commands import generate
from bulkstep.errors import InputError
from bulkstep.io.batches import ReadReport
from bulkstep.io.options import ReadOptions
from bulkstep.io.reading import read_edges

OUTPUTS = {
    "g.tsv": {},
    "g.csv.gz": {},
    "g.parquet": {},
    "parts/": {"files": 5},
    "text/": {"files": 2, "part_format": "tsv"},
}


def pairs(sources, targets):
    return list(zip(sources.tolist(), targets.tolist(), strict=True))


@pytest.mark.parametrize(("rows", "columns"), [(1, 2), (5, 1), (3, 4)])
def test_grid(rows, columns):
    lattice = nx.grid_2d_graph(rows, columns).edges
    expected = sorted((a * columns + b, c * columns + d) for (a, b), (c, d) in lattice)
    assert sorted(pairs(*generators.grid(rows, columns).edges())) == expected


def test_path():
    assert pairs(*generators.path(4).edges()) == [(0, 1), (1, 2), (2, 3)]


def test_uniform_has_equal_degrees_and_even_targets():
    sources, targets = generators.uniform(50, edges_per_vertex=400).edges()
    assert np.bincount(sources).tolist() == [400] * 50
    assert stats.chisquare(np.bincount(50 * sources + targets, minlength=2500)).pvalue > 0.01


@pytest.mark.parametrize("scale", [1, 2, 5])
def test_kronecker_draws_from_the_power_of_its_matrix(scale):
    sources, targets = generators.kronecker(scale, edges_per_vertex=40_000).edges()
    seen = np.bincount(sources << scale | targets, minlength=4**scale)
    chances = np.ones(1)
    for _ in range(scale):
        chances = np.kron(chances, [0.57, 0.19, 0.19, 0.05])
    expected = np.sort(chances) * len(sources)  # sorted, because the ids are scrambled
    assert (abs(np.sort(seen) - expected) < 5 * np.sqrt(expected) + 2).all()


@pytest.mark.parametrize("scale", [1, 6, 11])
def test_scrambling_loses_no_id(scale):
    ids = np.arange(2**scale, dtype=np.uint64)
    assert np.array_equal(np.sort(generators._scrambled(ids, scale, np.uint64(2**63 + 5))), ids)


@pytest.mark.parametrize("make", [generators.kronecker, generators.uniform])
def test_edges_depend_on_the_seed_and_not_on_the_slice(make):
    whole = pairs(*make(8, seed=1).edges())
    assert pairs(*make(8, seed=1).edges(37, 101)) == whole[37:101]
    assert pairs(*make(8, seed=2).edges()) != whole


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: generators.kronecker(0),
        lambda: generators.kronecker(40, edges_per_vertex=2**20),
        lambda: generators.uniform(5, seed=-1),
        lambda: generators.uniform(2.5),
        lambda: generators.grid(1, 1),
        lambda: generators.path(3).write("g.tsv", files=2),
        lambda: generators.path(3).write("g/", files=0),
        lambda: generators.path(3).write("g/", part_format="xlsx"),
    ],
)
def test_bad_arguments_are_refused(tmp_path, monkeypatch, attempt):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError):
        attempt()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("line", "recipe"),
    [
        ("kronecker --scale 3 --edge-factor 2 --seed 5", generators.kronecker(3, edges_per_vertex=2, seed=5)),
        ("uniform --vertices 9 --edges-per-vertex 2 --seed 5", generators.uniform(9, edges_per_vertex=2, seed=5)),
        ("grid --rows 2 --columns 3", generators.grid(2, 3)),
        ("path --vertices 3", generators.path(3)),
    ],
)
def test_commands(tmp_path, line, recipe):
    arguments = [*line.split(), "--files", "3", "--part-format", "csv", "-o", f"{tmp_path}/g/"]
    assert CliRunner().invoke(generate.app, arguments, catch_exceptions=False).exit_code == 0
    parts = [pl.read_csv(tmp_path / f"g/part-0000{part}.csv").rows() for part in range(3)]
    assert [row for part in parts for row in part] == pairs(*recipe.edges())


@pytest.mark.slow
def test_a_closed_pipe_stops_an_endless_graph():
    command = [sys.executable, "-m", "bulkstep", "generate", "path", "--vertices", str(2**50), "-o", "-", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"source,target\n"
            process.stdout.close()
            assert (process.wait(timeout=30), process.stderr.read()) == (0, b"")
        finally:
            process.kill()


def write_all():
    for name, options in OUTPUTS.items():
        with patch.object(generators, "CHUNK_EDGES", 100):
            generators.kronecker(6).write(name, **options)


def test_the_bytes_are_the_same_on_three_ranks_and_read_back(tmp_path, monkeypatch, on_ranks):
    for name in ("one", "three"):
        (tmp_path / name).mkdir()
    on_ranks(3, write_all, cwd=tmp_path / "three")
    monkeypatch.chdir(tmp_path / "one")
    write_all()
    one, three = (
        {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        for folder in (tmp_path / "one", tmp_path / "three")
    )
    assert one == three
    assert len(list(Path("parts").glob("*.parquet"))) == 5
    expected = pairs(*generators.kronecker(6).edges())
    assert pl.read_parquet("parts").rows() == expected
    for name in OUTPUTS:
        batches = read_edges([name], ReadOptions(), Comm(), ReadReport())
        assert sorted(pair for batch in batches for pair in pairs(*batch[:2])) == sorted(expected)
