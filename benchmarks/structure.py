"""Triangles, communities and graphs from graphs, each as a ratio within one run.

python benchmarks/structure.py clustering GRAPH.tsv [PROBE.py]
python benchmarks/structure.py communities GRAPH.tsv
python benchmarks/structure.py derived GRAPH.tsv

GRAPH.tsv is an edge list as benchmarks/graphs.py writes it. bulkstep runs on 2 ranks.
"""

import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import graphs
from measuring import BULKSTEP, median, run_bulkstep, timed, warm_up


def clustering(scratch: Path, graph: str, probe: str | None = None) -> None:
    """A probe is a script that takes the graph, and prints its `triangles` and `compute` seconds as JSON."""
    warm_up(["clustering"], scratch)
    ours = run_bulkstep(["clustering", graph], scratch)
    triangles = ours.stats["summary"]["triangles"]
    print(f"{triangles:,} triangles in {ours.compute:.2f} s, and {ours.memory / ours.stats['edges']:.0f} B an edge")
    if probe:
        theirs = json.loads(timed([sys.executable, probe, graph])[1])
        assert theirs["triangles"] == triangles
        print(f"the probe {theirs['compute']:.2f} s: {ours.compute / theirs['compute']:.2f} of its time")


def communities(scratch: Path, graph: str) -> None:
    """Against igraph's Leiden with its defaults, which are two passes. igraph scores both answers."""
    import igraph
    import polars as pl

    arguments = ["communities", "--undirected"]
    warm_up(arguments, scratch)
    ours = median([run_bulkstep([*arguments, graph], scratch) for _ in range(3)])
    labels = pl.read_parquet(scratch / "result/*.parquet")["community"].to_list()
    peer = igraph.Graph(graphs.read(graph).to_numpy()).simplify()
    random.seed(0)
    started = time.perf_counter()
    theirs = peer.community_leiden("modularity").membership
    seconds = time.perf_counter() - started
    print(f"compute {ours.compute:.2f} s, igraph {seconds:.2f} s: {seconds / ours.compute:.2f} as fast")
    our_score, their_score = peer.modularity(labels), peer.modularity(theirs)
    print(f"modularity {our_score:.4f}, igraph {their_score:.4f}: {our_score / their_score:.3f} of it")


def derived(scratch: Path, graph: str) -> None:
    """`largest_component` and `contract` against loading. The first of two rounds compiles."""
    print(
        timed([BULKSTEP.with_name("mpiexec"), "-n", 2, sys.executable, __file__, "derived_on_ranks", graph])[1], end=""
    )


def derived_on_ranks(scratch: Path, path: str) -> None:
    import bulkstep
    from bulkstep.comm.world import world

    def seconds_of(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
        world().barrier()
        started = time.perf_counter()
        result = function(*arguments)
        world().barrier()
        return time.perf_counter() - started, result

    labels = {"community": bulkstep.communities(bulkstep.read_graph(path))}
    for _ in range(2):
        load, graph = seconds_of(bulkstep.read_graph, path)
        labels["component"] = bulkstep.components(graph)
        calls = {"largest_component": seconds_of(graph.largest_component)}
        calls |= {f"contract by {name}": seconds_of(graph.contract, result, name) for name, result in labels.items()}
    if graph.comm.rank == 0:
        print(f"load {load:.2f} s: {graph}")
        for name, (seconds, made) in calls.items():
            print(f"{name} {seconds:.2f} s, {seconds / load:.2f} of loading: {made}")


if __name__ == "__main__":
    benchmarks = {function.__name__: function for function in (clustering, communities, derived, derived_on_ranks)}
    if len(sys.argv) < 3 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        benchmarks[sys.argv[1]](Path(folder), *sys.argv[2:])
