"""Filling the compile cache by running algorithms on made-up graphs: all for `doctor --warm`, or some to rehearse.

A kernel is compiled for the types that it is given, so the graphs differ in their ids, weights and direction. They
also differ in size, since a tiny one is served by other kernels.
"""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa

import bulkstep
from bulkstep import monitor
from bulkstep.api.catalog import Keywords, catalog
from bulkstep.api.graph import Graph
from bulkstep.api.result import Result
from bulkstep.comm.group import Comm
from bulkstep.leftovers import temporary_folder

_DEGREE = 8
_FEW_EDGES = 16 * _DEGREE
_MANY_EDGES = 2100 * _DEGREE  # With no more than 2,048 vertices, `radius` would count exactly and use no sketches.


def warm(comm: Comm) -> None:
    """Collective. Each rank reads and writes files of its own, since the hosts may share no folder."""
    with temporary_folder() as folder:
        for prefix in ("", "v"):
            for graph in _graphs(prefix, folder, comm):
                for algorithm in catalog():
                    monitor.progress("Warming", algorithm)
                    for keywords in _variants(algorithm, graph, prefix):
                        with monitor.silenced():
                            _deliver(getattr(bulkstep, algorithm)(graph, **keywords), folder)
            monitor.progress("Warming", "link")
            with monitor.silenced():
                _link(prefix, folder, comm)


def run_on_made_up_graph(runs: Mapping[str, Keywords], edges: int | None, weighted: bool, undirected: bool) -> None:
    """Run each algorithm once, on a graph that needs the same kernels as one with so many edges."""
    sources, targets = _ends("", min(max(_FEW_EDGES, _MANY_EDGES if edges is None else edges), _MANY_EDGES))
    weights = np.ones(len(sources)) if weighted else None
    graph = Graph.from_edges(sources, targets, weights, undirected=undirected, comm=Comm())
    for algorithm, keywords in runs.items():
        for usual in _variants(algorithm, graph, "")[:1]:
            getattr(bulkstep, algorithm)(graph, **usual | keywords)


def _deliver(result: Result, folder: Path) -> None:
    result.top(1)
    if result.comm.size == 1:
        result.write(folder / "result.csv")


def _link(prefix: str, folder: Path, comm: Comm) -> None:
    """Link the sources of the edges that have one target: from the file on this rank, and from a frame on all."""
    keywords: Keywords = {"id": "source", "on": "target", "attributes": "weight"}
    _deliver(bulkstep.link(folder / "edges.csv", comm=Comm(), **keywords), folder)
    sources, targets = _ends(prefix, _MANY_EDGES)
    frame = pa.table({"source": sources, "target": targets, "weight": np.ones(_MANY_EDGES)})
    _deliver(bulkstep.link(frame, comm=comm, **keywords), folder)


def _ends(prefix: str, edges: int) -> np.ndarray:
    """Return the sources and the targets of random edges, as numbers after `prefix`."""
    vertices = edges // _DEGREE
    numbers = np.random.default_rng(0).integers(vertices, size=(2, edges))
    numbers[:, 0] = 0, 1  # The searches go from the one to the other.
    numbers[:, -1] = vertices, vertices + 1  # A small component draws its own sources for the centralities.
    return np.char.add(prefix, numbers.astype(str)) if prefix else numbers


def _graphs(prefix: str, folder: Path, comm: Comm) -> Iterator[Graph]:
    """Give graphs whose ids are numbers after `prefix`: on this rank alone, and on all the ranks if there are more."""
    for edges in (_FEW_EDGES, _MANY_EDGES):
        sources, targets = _ends(prefix, edges)
        file = folder / "edges.csv"
        file.write_text("source,target,weight\n" + "".join(map("{},{},1\n".format, sources, targets)))
        for weighted, undirected in product((False, True), repeat=2):
            options: Keywords = {"weighted": weighted, "undirected": undirected}
            with monitor.silenced():
                graphs = [bulkstep.read_graph(file, comm=Comm(), **options)]
                if comm.size > 1 and edges == _MANY_EDGES:
                    graphs.append(Graph.from_edges(sources, targets, np.ones(edges), comm=comm, **options))
            yield from graphs


def _variants(algorithm: str, graph: Graph, prefix: str) -> list[Keywords]:
    """Return the keywords that make an algorithm run each of its programs, the usual one first."""
    source, target = f"{prefix}0", f"{prefix}1"
    searches: list[Keywords] = [{"source": source}, {"source": source, "target": target}]
    samples: list[Keywords] = [{"samples": 32}, {"samples": 32, "lengths": graph.weighted}]
    variants: dict[str, list[Keywords]] = {
        "betweenness": samples,
        "bfs": searches,
        "closeness": samples,
        "communities": [{}, {"iterations": 1}],
        "components": [{}, {"strong": True}, {"method": "propagate"}],
        "harmonic": samples,
        "recommend": [] if graph.undirected else [{}],
        "rwr": [{"query": source}],
        "similar": [{}, {"metric": "adamic-adar"}, {"pairs": {"source": [source], "target": [target]}}],
        "sssp": searches if graph.weighted else [],
        "walks": [{"count": 1, "length": 3, "q": 100}],
    }
    return variants.get(algorithm, [{}])
