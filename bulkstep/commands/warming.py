"""`doctor --warm`: filling the compile cache, by running every built-in algorithm on small graphs, and `link`.

A kernel is compiled for the types that it is given, so the graphs differ in their ids, weights and direction.
"""

from collections.abc import Iterator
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

_VERTICES = 2100  # With no more than 2,048, `radius` would count exactly and leave its sketches uncompiled.
_EDGES = 8 * _VERTICES


def warm(comm: Comm) -> None:
    """Collective. Each rank reads and writes files of its own, since the hosts may share no folder."""
    with temporary_folder() as folder:
        for prefix in ("", "v"):
            for graph in _graphs(prefix, folder, comm):
                for algorithm, keywords in _runs(graph, f"{prefix}0", f"{prefix}1"):
                    monitor.progress("Warming", algorithm)
                    with monitor.silenced():
                        _deliver(getattr(bulkstep, algorithm)(graph, **keywords), folder)
            monitor.progress("Warming", "link")
            with monitor.silenced():
                _link(prefix, folder, comm)


def _deliver(result: Result, folder: Path) -> None:
    result.top(1)
    if result.comm.size == 1:
        result.write(folder / "result.csv")


def _link(prefix: str, folder: Path, comm: Comm) -> None:
    """Link the sources of the edges that have one target: from the file on this rank, and from a frame on all."""
    keywords: Keywords = {"id": "source", "on": "target", "attributes": "weight"}
    _deliver(bulkstep.link(folder / "edges.csv", comm=Comm(), **keywords), folder)
    sources, targets = _ends(prefix)
    frame = pa.table({"source": sources, "target": targets, "weight": np.ones(_EDGES)})
    _deliver(bulkstep.link(frame, comm=comm, **keywords), folder)


def _ends(prefix: str) -> np.ndarray:
    """Return the sources and the targets of random edges, as numbers after `prefix`."""
    numbers = np.random.default_rng(0).integers(_VERTICES, size=(2, _EDGES))
    numbers[:, 0] = 0, 1  # The searches go from the one to the other.
    numbers[:, -1] = _VERTICES, _VERTICES + 1  # A small component draws its own sources for the centralities.
    return np.char.add(prefix, numbers.astype(str)) if prefix else numbers


def _graphs(prefix: str, folder: Path, comm: Comm) -> Iterator[Graph]:
    """Give graphs whose ids are numbers after `prefix`: on this rank alone, and on all the ranks if there are more."""
    sources, targets = _ends(prefix)
    file = folder / "edges.csv"
    file.write_text("source,target,weight\n" + "".join(map("{},{},1\n".format, sources, targets)))
    for weighted in (False, True):
        for undirected in (False, True):
            options: Keywords = {"weighted": weighted, "undirected": undirected}
            with monitor.silenced():
                graphs = [bulkstep.read_graph(file, comm=Comm(), **options)]
                if comm.size > 1:
                    graphs.append(Graph.from_edges(sources, targets, np.ones(_EDGES), comm=comm, **options))
            yield from graphs


def _runs(graph: Graph, source: str, target: str) -> Iterator[tuple[str, Keywords]]:
    """Give each algorithm with the keywords that make it run each of its programs."""
    searches: list[Keywords] = [{"source": source}, {"source": source, "target": target}]
    samples: list[Keywords] = [{"samples": 2}, {"samples": 2, "lengths": graph.weighted}]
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
    for name in catalog():
        for keywords in variants.get(name, [{}]):
            yield name, keywords
