"""One peer on one graph: `peers.py PEER GRAPH FOLDER SOURCE ALGORITHM...`. compare.py starts it.

It reads the file once, with Polars, and prints a line of JSON for each algorithm. Each algorithm is a generator: what
comes before its first `yield` is layout, and counts as loading; then comes compute, and it yields its answer.
"""

import json
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

Steps = Iterator[Any]


def time_limit(algorithm: str) -> int:
    """In seconds. On the largest graphs no tool is near finishing clustering, so there is no use in waiting."""
    return 25 if algorithm == "clustering" else 150


def walk(multiply: Callable[[np.ndarray], np.ndarray], degrees: np.ndarray, restart: np.ndarray) -> np.ndarray:
    """bulkstep's iteration and stopping rule, on a peer's matrix-vector product."""
    scores, dangling, inverse = restart, np.flatnonzero(degrees == 0), 1 / np.maximum(degrees, 1)
    while True:
        updated = 0.85 * multiply(scores * inverse) + (0.15 + 0.85 * scores[dangling].sum()) * restart
        if np.abs(updated - scores).sum() < 1e-8:
            return updated
        scores = updated


class Peer:
    def __init__(self, sources: np.ndarray, targets: np.ndarray, source: int) -> None:
        self.sources, self.targets, self.source = sources, targets, source
        self.n = int(max(sources.max(), targets.max())) + 1
        self.weights = np.empty(0)

    def restart(self, at_source: bool) -> np.ndarray:
        return (np.arange(self.n) == self.source) * 1.0 if at_source else np.full(self.n, 1 / self.n)


class SciPy(Peer):
    def build(self) -> None:
        import scipy.sparse
        import scipy.sparse.csgraph

        self.sparse, self.csgraph = scipy.sparse, scipy.sparse.csgraph
        self.matrix = self.sparse.csr_array((np.ones(len(self.sources)), (self.sources, self.targets)), (self.n,) * 2)

    def pagerank(self, at_source: bool = False) -> Steps:
        yield
        yield walk(self.matrix.T.dot, np.diff(self.matrix.indptr), self.restart(at_source))

    def rwr(self) -> Steps:
        return self.pagerank(at_source=True)

    def components(self) -> Steps:
        yield
        yield self.csgraph.connected_components(self.matrix, connection="weak")[1]

    def bfs(self) -> Steps:
        yield
        order, parents = self.csgraph.breadth_first_order(self.matrix, self.source)
        yield lambda: _depths(order, parents)

    def sssp(self) -> Steps:
        matrix = self.sparse.csr_array((self.weights, (self.sources, self.targets)), (self.n,) * 2)
        yield "replaces the build"
        yield self.csgraph.dijkstra(matrix, indices=self.source)

    def degree(self) -> Steps:
        yield
        yield np.diff((self.matrix + self.matrix.T).indptr)


class GraphBLAS(Peer):
    def build(self) -> None:
        import graphblas

        self.gb = graphblas
        self.matrix = graphblas.Matrix.from_coo(self.sources, self.targets, 1.0, nrows=self.n, ncols=self.n)

    def pagerank(self, at_source: bool = False) -> Steps:
        reverse, degrees = self.matrix.T.new(), np.bincount(self.sources, minlength=self.n)

        def multiply(values: np.ndarray) -> np.ndarray:
            return reverse.mxv(self.gb.Vector.from_dense(values), "plus_second").new().to_dense(0)

        yield
        yield walk(multiply, degrees, self.restart(at_source))

    def rwr(self) -> Steps:
        return self.pagerank(at_source=True)

    def components(self) -> Steps:
        both = self.matrix.ewise_add(self.matrix.T, "any").new()
        yield
        parents = np.arange(self.n)
        while True:  # FastSV
            grandparents, updated = parents[parents], parents.copy()
            lowest = both.mxv(self.gb.Vector.from_dense(grandparents), self.gb.semiring.min_second[int]).new()
            lowest = lowest.to_dense(self.n)
            np.minimum.at(updated, parents, lowest)
            parents = np.minimum(np.minimum(updated, lowest), grandparents)
            if np.array_equal(parents[parents], grandparents):
                break
        yield grandparents

    def bfs(self) -> Steps:
        yield
        hops, frontier, hop = (
            self.gb.Vector(float, self.n),
            self.gb.Vector.from_coo([self.source], True, size=self.n),
            0,
        )
        while frontier.nvals:
            hops(frontier.S) << hop
            frontier(~hops.S, replace=True) << frontier.vxm(self.matrix, self.gb.semiring.any_pair[bool])
            hop += 1
        yield hops.to_dense(np.inf)

    def sssp(self) -> Steps:
        matrix = self.gb.Matrix.from_coo(self.sources, self.targets, self.weights, nrows=self.n, ncols=self.n)
        yield "replaces the build"
        distances, slots, offers = np.full(self.n, np.inf), np.array([self.source]), np.zeros(1)
        while (better := offers < distances[slots]).any():
            distances[slots[better]] = offers[better]
            frontier = self.gb.Vector.from_coo(slots[better], offers[better], size=self.n)
            slots, offers = frontier.vxm(matrix, "min_plus").new().to_coo()
        yield distances

    def degree(self) -> Steps:
        yield
        yield self.matrix.ewise_add(self.matrix.T, "any").new().reduce_rowwise("plus").new().to_dense(0)


class Igraph(Peer):
    def build(self) -> None:
        import igraph

        self.graph = igraph.Graph(self.n, directed=True)
        self.graph.add_edges(zip(self.sources.tolist(), self.targets.tolist(), strict=True))

    def pagerank(self) -> Steps:
        yield
        yield self.graph.pagerank()

    def rwr(self) -> Steps:
        yield
        yield self.graph.personalized_pagerank(reset_vertices=self.source)

    def components(self) -> Steps:
        yield
        yield self.graph.connected_components("weak").membership

    def bfs(self) -> Steps:
        yield
        yield self.graph.distances(self.source)[0]

    def sssp(self) -> Steps:
        weights = self.weights.tolist()
        yield
        yield self.graph.distances(self.source, weights=weights)[0]

    def degree(self) -> Steps:
        yield
        yield np.array(self.graph.neighborhood_size(mode="all")) - 1

    def clustering(self) -> Steps:
        yield
        yield self.graph.transitivity_local_undirected(mode="zero")


class NetworKit(Peer):
    def build(self) -> None:
        import networkit

        self.nk, self.graph = networkit, networkit.Graph(self.n, directed=True)
        self.graph.addEdges((self.sources.astype(np.uint64), self.targets.astype(np.uint64)))

    def pagerank(self) -> Steps:
        yield
        sinks = self.nk.centrality.SinkHandling.DistributeSinks
        algorithm = self.nk.centrality.PageRank(self.graph, tol=1e-8, distributeSinks=sinks)
        algorithm.norm = self.nk.centrality.Norm.L1_NORM
        yield algorithm.run().scores()

    def components(self) -> Steps:
        yield
        yield self.nk.components.WeaklyConnectedComponents(self.graph).run().getPartition().getVector()

    def bfs(self) -> Steps:
        yield
        yield self.nk.distance.BFS(self.graph, self.source, storePaths=False).run().getDistances()

    def sssp(self) -> Steps:
        graph = self.nk.Graph(self.n, weighted=True, directed=True)
        graph.addEdges((self.weights, (self.sources.astype(np.uint64), self.targets.astype(np.uint64))))
        yield "replaces the build"
        yield self.nk.distance.Dijkstra(graph, self.source, storePaths=False).run().getDistances()


PEERS = {"SciPy": SciPy, "GraphBLAS": GraphBLAS, "igraph": Igraph, "NetworKit": NetworKit}


def _depths(order: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """SciPy's search gives a tree. Turning it into hops is for the check, and is not timed."""
    depths, jumps = (parents >= 0) * 1.0, np.where(parents >= 0, parents, order[0])
    while (jumps != order[0]).any():
        depths, jumps = depths + depths[jumps], jumps[jumps]
    return np.where((parents >= 0) | (np.arange(len(parents)) == order[0]), depths, np.inf)


def _take_peak_memory() -> int:
    """Since the last call."""
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024
    Path("/proc/self/clear_refs").write_text("5")
    return peak


def main(name: str, path: str, folder: str, source: str, *algorithms: str) -> None:
    started = time.perf_counter()
    edges = pl.read_csv(path, separator="\t", has_header=False, schema={"source": pl.Int32, "target": pl.Int32})
    peer = PEERS[name](edges["source"].to_numpy(), edges["target"].to_numpy(), int(source))
    del edges
    read = time.perf_counter() - started
    peer.build()
    build, load_memory = time.perf_counter() - started - read, _take_peak_memory()
    for algorithm in algorithms:
        if algorithm == "sssp":  # a gift to the peers, which do not parse their weights
            peer.weights = np.random.default_rng(0).integers(1, 256, len(peer.sources)).astype(float)
        signal.alarm(time_limit(algorithm))
        steps, started = getattr(peer, algorithm)(), time.perf_counter()
        load = read + (0 if next(steps) else build) + (laid_out := time.perf_counter()) - started
        answer = next(steps)
        compute = time.perf_counter() - laid_out
        answer, started = answer() if callable(answer) else answer, time.perf_counter()
        pl.DataFrame({"value": np.asarray(answer)}).with_row_index("vertex").write_parquet(f"{folder}/{algorithm}")
        whole = load + compute + time.perf_counter() - started
        memory = max(load_memory, _take_peak_memory())
        print(json.dumps({"algorithm": algorithm, "compute": compute, "whole": whole, "memory": memory}), flush=True)
        del steps, answer
        peer.weights = np.empty(0)
        _take_peak_memory()


if __name__ == "__main__":
    main(*sys.argv[1:])
