"""The tools that bulkstep is compared with: a class for each, and a method for each algorithm that it has.

Each method is a generator. What comes before its first `yield` is layout, and counts as loading. Then comes compute,
and it yields its answer.
"""

import random
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np
import polars as pl
from rows import SAMPLES, Form

Steps = Iterator[Any]


def walk(
    multiply: Callable[[np.ndarray], np.ndarray], degrees: np.ndarray, restart: np.ndarray, updates: int | None
) -> np.ndarray:
    """bulkstep's iteration and stopping rule, on a peer's matrix-vector product."""
    scores, dangling, inverse = restart, np.flatnonzero(degrees == 0), 1 / np.maximum(degrees, 1)
    for number in count(1):
        before = scores
        scores = 0.85 * multiply(before * inverse) + (0.15 + 0.85 * before[dangling].sum()) * restart
        if number == updates if updates else np.abs(scores - before).sum() < 1e-8:
            break
    return scores


def distinct_pairs(sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each undirected edge once, with its smaller end first."""
    keys = np.minimum(sources, targets).astype(np.int64) << 32 | np.maximum(sources, targets)
    keys.sort()
    keys = keys[np.append(True, keys[1:] != keys[:-1])]
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


class Peer:
    def __init__(self, path: str, form: Form, source: int) -> None:
        schema = {"source": pl.Int32, "target": pl.Int32} | ({"weight": pl.Float64} if form == "weighted" else {})
        edges = pl.read_csv(path, separator="\t", has_header=False, schema=schema)
        self.sources, self.targets = edges["source"].to_numpy(), edges["target"].to_numpy()
        self.weights = edges["weight"].to_numpy() if form == "weighted" else None
        self.directed = form != "undirected"
        self.source = source
        self.n = int(max(self.sources.max(), self.targets.max())) + 1

    def restart(self, at_source: bool) -> np.ndarray:
        return (np.arange(self.n) == self.source) * 1.0 if at_source else np.full(self.n, 1 / self.n)

    def closeness_from(self, distances_from: Callable[[list[int]], np.ndarray]) -> np.ndarray:
        """From the sources that bulkstep draws for a giant component. Outside that one, it gives NaN."""
        sources = np.random.default_rng(0).choice(self.n, SAMPLES, replace=False)
        reached_by, total = np.zeros(self.n), np.zeros(self.n)
        for batch in sources.reshape(-1, 16):
            for hops in distances_from(batch.tolist()):
                is_reached = (hops > 0) & (hops < self.n)
                reached_by += is_reached
                total += np.where(is_reached, hops, 0)
        is_in_giant = reached_by > SAMPLES / 2
        return reached_by / np.where(is_in_giant, total, np.nan) * (is_in_giant.sum() - 1) / (self.n - 1)


class SciPy(Peer):
    def build(self) -> None:
        import scipy.sparse
        import scipy.sparse.csgraph
        import scipy.sparse.linalg

        self.sparse, self.csgraph = scipy.sparse, scipy.sparse.csgraph
        values = np.ones(len(self.sources), float if self.directed else bool) if self.weights is None else self.weights
        self.matrix = self.sparse.csr_array((values, (self.sources, self.targets)), (self.n,) * 2)
        if not self.directed:
            self.matrix = (self.matrix + self.matrix.T).astype(float)

    def pagerank(self, at_source: bool = False, updates: int | None = None) -> Steps:
        yield
        yield walk(self.matrix.T.dot, np.diff(self.matrix.indptr), self.restart(at_source), updates)

    def twenty_updates(self) -> Steps:
        return self.pagerank(updates=20)

    def rwr(self) -> Steps:
        return self.pagerank(at_source=True)

    def eigenvector(self) -> Steps:
        yield
        yield abs(self.leading_pair()[1])

    def leading_pair(self) -> tuple[float, np.ndarray]:
        solve, largest = (self.sparse.linalg.eigs, "LR") if self.directed else (self.sparse.linalg.eigsh, "LA")
        values, vectors = solve(self.matrix.T, 1, which=largest, v0=np.ones(self.n), tol=1e-10)
        return values[0].real, vectors[:, 0]

    def katz(self) -> Steps:
        yield
        alpha = min(0.1, 0.5 / self.leading_pair()[0])
        system = self.sparse.linalg.LinearOperator(
            self.matrix.shape, lambda x: x - alpha * (self.matrix @ x), dtype=float
        )
        yield self.sparse.linalg.cg(system, np.ones(self.n), rtol=1e-10)[0]

    def hits(self) -> Steps:
        yield
        yield abs(self.sparse.linalg.svds(self.matrix, 1, v0=np.ones(self.n), tol=1e-5)[0][:, 0])  # It squares `tol`.

    def components(self) -> Steps:
        yield
        yield self.csgraph.connected_components(self.matrix, connection="weak")[1]

    def strong(self) -> Steps:
        yield
        yield self.csgraph.connected_components(self.matrix, connection="strong")[1]

    def bfs(self) -> Steps:
        yield
        order, parents = self.csgraph.breadth_first_order(self.matrix, self.source)
        yield lambda: _depths(order, parents)

    def closeness(self) -> Steps:
        yield
        search = self.csgraph.breadth_first_order
        yield self.closeness_from(lambda sources: np.array([_depths(*search(self.matrix, each)) for each in sources]))

    def sssp(self) -> Steps:
        yield
        yield self.csgraph.dijkstra(self.matrix, indices=self.source)

    def forest(self) -> Steps:
        yield
        yield self.csgraph.minimum_spanning_tree(self.matrix).data

    def degree(self) -> Steps:
        yield
        yield np.diff((self.matrix + self.matrix.T).indptr)


class GraphBLAS(Peer):
    def build(self) -> None:
        import graphblas

        self.gb = graphblas
        values = 1.0 if self.weights is None else self.weights
        self.matrix = graphblas.Matrix.from_coo(self.sources, self.targets, values, nrows=self.n, ncols=self.n)
        if not self.directed:
            self.matrix = self.matrix.ewise_add(self.matrix.T, "any").new()

    def pagerank(self, at_source: bool = False, updates: int | None = None) -> Steps:
        reverse = self.matrix.T.new() if self.directed else self.matrix
        degrees = self.matrix.reduce_rowwise("plus").new().to_dense(0)

        def multiply(values: np.ndarray) -> np.ndarray:
            return reverse.mxv(self.gb.Vector.from_dense(values), "plus_second").new().to_dense(0)

        yield
        yield walk(multiply, degrees, self.restart(at_source), updates)

    def twenty_updates(self) -> Steps:
        return self.pagerank(updates=20)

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
        yield
        distances, slots, offers = np.full(self.n, np.inf), np.array([self.source]), np.zeros(1)
        while (better := offers < distances[slots]).any():
            distances[slots[better]] = offers[better]
            frontier = self.gb.Vector.from_coo(slots[better], offers[better], size=self.n)
            slots, offers = frontier.vxm(self.matrix, "min_plus").new().to_coo()
        yield distances

    def degree(self) -> Steps:
        yield
        yield self.matrix.ewise_add(self.matrix.T, "any").new().reduce_rowwise("plus").new().to_dense(0)


class Igraph(Peer):
    def build(self) -> None:
        import igraph

        ends = (self.sources, self.targets) if self.directed else distinct_pairs(self.sources, self.targets)
        self.graph = igraph.Graph(self.n, directed=self.directed)
        self.graph.add_edges(zip(*(end.tolist() for end in ends), strict=True))

    def pagerank(self) -> Steps:
        yield
        yield self.graph.pagerank()

    def rwr(self) -> Steps:
        yield
        yield self.graph.personalized_pagerank(reset_vertices=self.source)

    def eigenvector(self) -> Steps:
        yield
        yield self.graph.eigenvector_centrality()

    def hits(self) -> Steps:
        yield
        yield self.graph.hub_score()

    def components(self) -> Steps:
        yield
        yield self.graph.connected_components("weak").membership

    def strong(self) -> Steps:
        yield
        yield self.graph.connected_components("strong").membership

    def bfs(self) -> Steps:
        yield
        yield self.graph.distances(self.source)[0]

    def sssp(self) -> Steps:
        weights = self.weights.tolist()
        yield
        yield self.graph.distances(self.source, weights=weights)[0]

    def forest(self) -> Steps:
        weights = self.weights.tolist()
        yield
        edges = self.graph.spanning_tree(weights, return_tree=False)
        yield lambda: self.weights[edges]

    def bridges(self) -> Steps:
        """It does not count the vertices that each cuts off, as bulkstep does."""
        yield
        edges = self.graph.bridges()
        yield lambda: [min(edge.tuple) for edge in self.graph.es[edges]]

    def degree(self) -> Steps:
        yield
        yield np.array(self.graph.neighborhood_size(mode="all")) - 1

    def cores(self) -> Steps:
        yield
        yield self.graph.coreness()

    def clustering(self) -> Steps:
        yield
        yield self.graph.transitivity_local_undirected(mode="zero")

    def communities(self) -> Steps:
        random.seed(0)
        yield
        yield self.graph.community_leiden("modularity").membership

    def diameter(self) -> Steps:
        yield
        yield [self.graph.diameter()]


class NetworKit(Peer):
    def build(self) -> None:
        import networkit

        self.nk = networkit
        self.graph = networkit.Graph(self.n, weighted=self.weights is not None, directed=self.directed)
        ends = (self.sources, self.targets) if self.directed else distinct_pairs(self.sources, self.targets)
        ends = tuple(end.astype(np.uint64) for end in ends)
        self.graph.addEdges(ends if self.weights is None else (self.weights.copy(), ends))

    def pagerank(self) -> Steps:
        yield
        sinks = self.nk.centrality.SinkHandling.DistributeSinks
        algorithm = self.nk.centrality.PageRank(self.graph, tol=1e-8, distributeSinks=sinks)
        algorithm.norm = self.nk.centrality.Norm.L1_NORM
        yield algorithm.run().scores()

    def eigenvector(self) -> Steps:
        yield
        yield self.nk.centrality.EigenvectorCentrality(self.graph, tol=1e-10).run().scores()

    def closeness(self) -> Steps:
        yield
        yield self.closeness_from(lambda sources: self.nk.distance.SPSP(self.graph, sources).run().getDistances(True))

    def components(self) -> Steps:
        yield
        yield self.nk.components.WeaklyConnectedComponents(self.graph).run().getPartition().getVector()

    def bfs(self) -> Steps:
        yield
        yield self.nk.distance.BFS(self.graph, self.source, storePaths=False).run().getDistances()

    def sssp(self) -> Steps:
        yield
        yield self.nk.distance.Dijkstra(self.graph, self.source, storePaths=False).run().getDistances()

    def forest(self) -> Steps:
        """It finds only the heaviest forest, of an undirected graph."""
        negated = self.nk.Graph(self.n, weighted=True)
        negated.addEdges((-self.weights, (self.sources.astype(np.uint64), self.targets.astype(np.uint64))))
        yield
        forest = self.nk.graph.RandomMaximumSpanningForest(negated).run().getMSF(True)
        yield lambda: [-weight for *_, weight in forest.iterEdgesWeights()]

    def strong(self) -> Steps:
        yield
        yield self.nk.components.StronglyConnectedComponents(self.graph).run().getPartition().getVector()

    def cores(self) -> Steps:
        yield
        yield self.nk.centrality.CoreDecomposition(self.graph).run().scores()

    def clustering(self) -> Steps:
        yield
        yield self.nk.centrality.LocalClusteringCoefficient(self.graph, turbo=True).run().scores()

    def communities(self) -> Steps:
        yield
        yield self.nk.community.ParallelLeiden(self.graph).run().getPartition().getVector()

    def diameter(self) -> Steps:
        yield
        yield self.nk.distance.Diameter(self.graph, self.nk.distance.DiameterAlgo.EXACT).run().getDiameter()[:1]


PEERS = {"SciPy": SciPy, "GraphBLAS": GraphBLAS, "igraph": Igraph, "NetworKit": NetworKit}


def _depths(order: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """SciPy's search gives a tree. Turning it into hops is for the check, and is not timed."""
    depths, jumps = (parents >= 0) * 1.0, np.where(parents >= 0, parents, order[0])
    while (jumps != order[0]).any():
        depths, jumps = depths + depths[jumps], jumps[jumps]
    return np.where((parents >= 0) | (np.arange(len(parents)) == order[0]), depths, np.inf)
