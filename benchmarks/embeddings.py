"""`embed` against NetworKit's FastRP, and `walks` against a bare compiled loop.

python benchmarks/embeddings.py embed GRAPH.tsv     the time, on 2 ranks and 2 threads
python benchmarks/embeddings.py walks GRAPH.tsv     the time of one walk from each vertex, on 2 ranks and 1 core
python benchmarks/embeddings.py links GRAPH...      how well the cosines predict a tenth of the edges, held out

GRAPH.tsv is an edge list as benchmarks/graphs.py writes it. `links` takes anything that bulkstep reads.
"""

import sys
import tempfile
import time
from pathlib import Path

import graphs
import numpy as np
import pyarrow.parquet as pq
from measuring import median, run_bulkstep, warm_up
from scipy import sparse, stats

SEEDS = range(5)
LENGTH = 80
SAMPLE = 100_000  # of the edges, by which the answers are compared


def simple_pairs(ends: np.ndarray) -> np.ndarray:
    """Return each undirected edge once, without loops."""
    keys = np.sort(ends.min(axis=1).astype(np.int64) << 32 | ends.max(axis=1))
    pairs = np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], 1 << 32))
    return pairs[pairs[:, 0] != pairs[:, 1]]


def by_networkit(pairs: np.ndarray, vertices: int, seed: int = 0) -> tuple[float, np.ndarray]:
    """Return the seconds and the vectors of its FastRP, which by default has 128 dimensions and three hops too."""
    import networkit

    networkit.setNumberOfThreads(2)
    graph = networkit.Graph(vertices)
    graph.addEdges(tuple(np.ascontiguousarray(pairs.T, np.uint64)))
    started = time.perf_counter()
    algorithm = networkit.embedding.FastRP(graph, 128, seed=seed)
    algorithm.run()
    return time.perf_counter() - started, np.array(algorithm.getEmbeddings(), np.float32)


def other_pairs(pairs: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Draw about so many pairs of vertices that are no edges."""
    drawn = simple_pairs(random.integers(pairs.max() + 1, size=(count, 2)))
    return drawn[~np.isin(drawn @ [1 << 32, 1], pairs @ [1 << 32, 1], assume_unique=True)]


def auc(vectors: np.ndarray, edges: np.ndarray, others: np.ndarray) -> float:
    """Return the chance that an edge's ends have a larger cosine than another pair. The vectors have length 1 or 0."""
    cosines = [(vectors[pairs[:, 0]] * vectors[pairs[:, 1]]).sum(axis=1) for pairs in (edges, others)]
    return stats.mannwhitneyu(*cosines).statistic / len(edges) / len(others)


def embed(scratch: Path, path: str) -> None:
    arguments = ["embed", "--undirected"]
    warm_up(arguments, scratch)
    ours = median([run_bulkstep([*arguments, path], scratch) for _ in range(3)])
    vectors = pq.read_table(scratch / "result")["embedding"].combine_chunks().flatten().to_numpy().reshape(-1, 128)
    pairs, random = simple_pairs(graphs.read(path).to_numpy()), np.random.default_rng(0)
    assert (ours.stats["edges"], len(vectors)) == (len(pairs), pairs.max() + 1), "the ids must be 0 to n-1"
    seconds, theirs = by_networkit(pairs, len(vectors))
    print(f"compute {ours.compute:.2f} s, NetworKit {seconds:.2f} s: {seconds / ours.compute:.1f} times as fast")
    print(f"from file to result {ours.whole:.2f} s, in {ours.memory >> 20:,} MiB")
    sample = pairs[random.integers(len(pairs), size=SAMPLE)], other_pairs(pairs, SAMPLE, random)
    print(f"AUC of edges against other pairs {auc(vectors, *sample):.4f}, theirs {auc(theirs, *sample):.4f}")


def bare_walks(starts: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
    paths = np.full((count, LENGTH), -1, np.int32)
    paths[:, 0] = np.arange(count)
    for path in paths:
        for hop in range(1, LENGTH):
            first, stop = starts[path[hop - 1]], starts[path[hop - 1] + 1]
            if first == stop:
                break
            path[hop] = targets[first + int(np.random.random() * (stop - first))]
    return paths


def walks(scratch: Path, path: str) -> None:
    """Our seconds include the making of the rows with the vertices' names, which the loop leaves out."""
    import numba

    arguments, biases = ["walks", "--count", 1], ["--p", 4, "--q", 0.25]
    warm_up([*arguments, *biases], scratch)
    biased = run_bulkstep([*arguments, *biases, path], scratch)
    warm_up(arguments, scratch)
    ours = median([run_bulkstep([*arguments, path], scratch) for _ in range(3)])
    paths = pq.read_table(scratch / "result")["path"].combine_chunks()
    sources, targets = graphs.read(path).to_numpy().T
    links = sparse.csr_array((np.ones(len(sources), bool), (sources, targets)), shape=(len(paths),) * 2)
    loop = numba.njit(bare_walks)
    loop(links.indptr, links.indices, 1)
    started = time.perf_counter()
    theirs = loop(links.indptr, links.indices, len(paths))
    seconds = time.perf_counter() - started
    print(f"compute {ours.compute:.2f} s, the loop {seconds:.2f} s: {seconds / ours.compute:.1f} times as fast")
    print(f"from file to result {ours.whole:.2f} s, of which {ours.stats['seconds']['load']:.2f} to load and sort")
    print(f"with --p 4 --q 0.25, compute {biased.compute:.2f} s")
    assert all(links[walk[:-1], walk[1:]].all() for walk in paths[:1000].to_pylist() if len(walk) > 1)
    degrees = np.diff(links.indptr)
    for name, visits in {"ours": paths.flatten().to_numpy(), "the loop's": theirs[theirs >= 0]}.items():
        print(f"{name}: {len(visits):,} visits, to vertices with {degrees[visits].mean():.1f} edges on average")


def links(scratch: Path, *paths: str) -> None:
    """Each seed holds out other edges, and draws other vectors. The cells are means, and the last is the worst."""
    import bulkstep

    print("| graph | AUC | NetworKit's | ratio | lowest ratio |\n|---|--:|--:|--:|--:|")
    for path in paths:
        graphs.simplify(path, str(scratch / "graph.tsv"))
        pairs = simple_pairs(graphs.read(scratch / "graph.tsv").to_numpy())
        vertices, figures = int(pairs.max()) + 1, []
        for seed in SEEDS:
            random = np.random.default_rng(seed)
            held_out, kept = np.split(random.permutation(pairs), [len(pairs) // 10])
            others = other_pairs(pairs, 10 * len(held_out), random)
            graph = bulkstep.Graph.from_edges(*kept.T, vertices=np.arange(vertices), undirected=True)
            ours = np.stack(bulkstep.embed(graph, seed=seed).to_arrow()["embedding"].to_numpy())
            figures.append([auc(each, held_out, others) for each in (ours, by_networkit(kept, vertices, seed)[1])])
        ratios = np.divide(*np.transpose(figures))
        cells = " | ".join(f"{cell:.4f}" for cell in [*np.mean(figures, axis=0), ratios.mean(), ratios.min()])
        print(f"| {Path(path).name} | {cells} |", flush=True)


if __name__ == "__main__":
    benchmarks = {function.__name__: function for function in (embed, walks, links)}
    if len(sys.argv) < 3 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        benchmarks[sys.argv[1]](Path(folder), *sys.argv[2:])
