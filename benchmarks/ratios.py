"""The ratios that bulkstep holds itself to, each measured within one run.

python benchmarks/ratios.py NAME ARGUMENT...
"""

import inspect
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import graphs
import numpy as np
import polars as pl
from measuring import BULKSTEP, Figures, median, run_bulkstep, timed, warm_up

TWENTY = ["pagerank", "--iterations", 20]


def thrice(arguments: list[object], scratch: Path, ranks: int = 2) -> Figures:
    return median([run_bulkstep(arguments, scratch, ranks) for _ in range(3)])


def superstep_seconds(runs: Sequence[Figures]) -> list[float]:
    return [step["compute_seconds"] + step["waiting_seconds"] for run in runs for step in run.stats["per_superstep"]]


def loading(scratch: Path, graph: str) -> None:
    """Text ids and stored graphs, against integer text."""
    once, text = ["pagerank", "--iterations", 1], graphs.with_text_ids(Path(graph), scratch)
    base = thrice([*once, graph], scratch).stats["seconds"]["load"]
    loads = {"integer ids": base, "text ids": thrice([*once, text], scratch).stats["seconds"]["load"]}
    timed([BULKSTEP, "import", graph, "-o", scratch / "graph.bulk", "--ranks", 1, "--quiet"])
    loads["stored, new rank count"] = run_bulkstep([*once, scratch / "graph.bulk"], scratch).stats["seconds"]["load"]
    loads["stored, used before"] = thrice([*once, scratch / "graph.bulk"], scratch).stats["seconds"]["load"]
    started = time.perf_counter()
    columns = pl.read_csv(text, separator="\t", has_header=False)
    pl.concat(columns.get_columns()).cast(pl.Categorical).to_physical()
    loads["Polars, text ids to codes only"] = time.perf_counter() - started
    for name, seconds in loads.items():
        print(f"{name}: {seconds:.2f} s, {seconds / base:.2f} of the integer time")


def scaling(scratch: Path, graph: str) -> None:
    """Two ranks' speed, and four ranks' memory, against one rank."""
    runs = [[run_bulkstep([*TWENTY, graph], scratch, ranks) for ranks in (1, 2)] for _ in range(5)]
    one, two = (median(column).compute for column in zip(*runs, strict=True))
    print(f"compute {one:.2f} s on one rank, {two:.2f} s on two: {one / two:.2f} as fast")
    one, two = (statistics.median(superstep_seconds(column)) for column in zip(*runs, strict=True))
    print(f"the median superstep {one * 1e3:.1f} ms on one rank, {two * 1e3:.1f} ms on two: {one / two:.2f} as fast")
    (scratch / "idle.txt").write_text("1 2\n")
    for name, path in {"integer": graph, "text": graphs.with_text_ids(Path(graph), scratch)}.items():
        peaks = [
            [max(run_bulkstep([*TWENTY, file], scratch, n).stats["peak_memory_bytes"]) for n in (1, 4)]
            for file in (path, scratch / "idle.txt")
        ]
        one, four = np.subtract(*peaks) / 1e6
        print(f"{name} ids, above idle: {one:.0f} MB on one rank, {four:.0f} MB on four: {four / one:.0%}")


def frontier(scratch: Path, graph: str) -> None:
    """The supersteps of a search with a handful of active vertices, against its dense ones."""
    runs = [run_bulkstep(["bfs", graph, "--source", 1], scratch) for _ in range(5)]
    costs = np.median([superstep_seconds([run]) for run in runs], axis=0)
    for step, cost in zip(runs[0].stats["per_superstep"], costs, strict=True):
        print(f"{step['active']:>9,} active: {cost * 1e3:6.2f} ms, {cost / max(costs):.2%} of the densest")


def shortcuts(scratch: Path) -> None:
    """sssp on a chain with a dearer shortcut to each vertex, against a tenth of the edges."""
    warm_up(["sssp", "--source", 0], scratch)
    seconds = []
    for length in (10_000, 100_000):
        ends = np.arange(1, length + 1)
        edges = [np.append(ends - 1, 0 * ends), np.tile(ends, 2), np.append(np.ones_like(ends), 2 * ends)]
        graphs.write(pl.DataFrame(edges), scratch / "chain.tsv")
        seconds.append(run_bulkstep(["sssp", scratch / "chain.tsv", "--source", 0], scratch).compute)
    short, long = seconds
    print(f"compute {short:.2f} s, and {long:.2f} s for ten times the edges: {long / short:.1f} times as long")


def own_program(scratch: Path, graph: str, program: str) -> None:
    """A user's PageRank, as FILE.py:CLASS, against the built-in."""
    warm_up(["run", program], scratch)
    runs = [[run_bulkstep([*words, graph], scratch) for words in (["run", program], ["pagerank"])] for _ in range(3)]
    own, built_in = (median(column).compute for column in zip(*runs, strict=True))
    print(f"compute {own:.3f} s, built-in {built_in:.3f} s: {own / built_in:.2f} of its time")


def queries(scratch: Path, graph: str) -> None:
    """Sixteen random walks in one pass, against one at a time."""
    files = [scratch / f"query{i}.txt" for i in range(16)]
    for i, file in enumerate(files):
        file.write_text("".join(f"{100 * i + j}\n" for j in range(10)))
    options = [f"--query-file={file}" for file in files]
    warm_up(["rwr", *options], scratch)
    together = run_bulkstep(["rwr", graph, *options], scratch).compute
    apart = sum(run_bulkstep(["rwr", graph, option], scratch).compute for option in options)
    print(f"compute {together:.2f} s together, {apart:.2f} s apart: {together / apart:.2f} of the time")


def sketch_memory(scratch: Path, graph: str) -> None:
    """What radius takes beyond PageRank."""
    warm_up(["radius"], scratch)
    radius, pagerank = (run_bulkstep([name, graph], scratch) for name in ("radius", "pagerank"))
    print(f"{(radius.memory - pagerank.memory) / radius.stats['vertices'] / 256:.2f} sketches of 256 bytes a vertex")


def diameter(scratch: Path, graph: str) -> None:
    """Radius with 32 sketches against NetworKit's, on a connected graph."""
    import networkit

    ours = thrice(["radius", graph, "--undirected", "--sketches", 32], scratch)
    pairs = np.unique(np.sort(graphs.read(graph).to_numpy(), axis=1), axis=0).astype(np.uint64)
    theirs, times = networkit.Graph(int(pairs.max()) + 1), []
    theirs.addEdges(tuple(np.ascontiguousarray(pairs.T)))
    for _ in range(3):
        started = time.perf_counter()
        networkit.distance.EffectiveDiameterApproximation(theirs, k=32).run()
        times.append(time.perf_counter() - started)
    seconds = statistics.median(times)
    print(f"compute {ours.compute:.3f} s, NetworKit {seconds:.3f} s: {seconds / ours.compute:.1f} as fast")


def chains(scratch: Path) -> None:
    """Components on a shuffled path and on a star, each of a million vertices."""
    order = np.random.default_rng(0).permutation(1_000_000)
    for name, sources in {"path": order[:-1], "star": np.full(len(order) - 1, order[0])}.items():
        graphs.write(pl.DataFrame([sources, order[1:]]).sample(fraction=1, shuffle=True, seed=0), scratch / "g.tsv")
        for ranks in (2, 4):
            stats = run_bulkstep(["components", scratch / "g.tsv"], scratch, ranks).stats
            assert stats["summary"]["components"] == 1
            print(
                f"{name}, {ranks} ranks: {stats['supersteps']} supersteps, {max(stats['peak_memory_bytes']) >> 20} MiB"
            )


def start(scratch: Path, *others: str) -> None:
    """The README's first commands from an empty cache, and again. OTHERS are more releases' `bulkstep`."""
    links = Path(__file__).parents[1] / "examples" / "links.csv"
    commands = [
        ["table", links, "--of", "pagerank,bfs", "--source", "home", "--top", 4],
        ["pagerank", links],
        ["report", links, "-o", scratch / "report.html"],
    ]
    for words in commands:
        for program in (BULKSTEP, *others):
            environment = os.environ | {"BULKSTEP_CACHE": tempfile.mkdtemp(dir=scratch)}
            first, *later = (timed([program, *words, "-q"], env=environment)[0] for _ in range(4))
            print(f"{words[0]}: {first:.1f} s the first time, then {statistics.median(later):.2f} s  ({program})")


def repeats(scratch: Path, *others: str) -> None:
    """A repeated `bfs` on the karate club. OTHERS are more releases' `python`."""
    script = """
import gc, statistics, timeit, bulkstep, networkx
graph = bulkstep.Graph.from_networkx(networkx.karate_club_graph())
print(statistics.median(timeit.repeat(lambda: bulkstep.bfs(graph, 0), gc.enable, number=50)) / 50)
"""
    for python in (sys.executable, *others):
        print(f"{float(timed([python, '-P', '-c', script])[1]) * 1e3:.1f} ms a call  ({python})")


RATIOS = [loading, scaling, frontier, shortcuts, own_program, queries, sketch_memory, diameter, chains, start, repeats]

if __name__ == "__main__":
    chosen = next((ratio for ratio in RATIOS if [ratio.__name__] == sys.argv[1:2]), None)
    if chosen is None:
        usages = (" ".join([r.__name__, *map(str.upper, [*inspect.signature(r).parameters][1:])]) for r in RATIOS)
        sys.exit("\n".join([__doc__, *(f"{usage:30}{r.__doc__}" for usage, r in zip(usages, RATIOS, strict=True))]))
    with tempfile.TemporaryDirectory() as folder:
        chosen(Path(folder), *sys.argv[2:])
