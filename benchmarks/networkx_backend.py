"""The backend against NetworkX's own code, on a random nx.Graph with ten edges for each node.

python benchmarks/networkx_backend.py calls [FUNCTION...]    by default pagerank and clustering
python benchmarks/networkx_backend.py from_networkx PYTHON   against the bulkstep that another Python has installed

`--edges N` sets the size, which is a million by default.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse  # noqa: F401 - NetworkX's time is without this import.
from measuring import timed

SMALL = 50_000  # edges, for the run that compiles


def random_graph(edges: int, weighted: bool = False) -> nx.Graph:
    graph = nx.gnm_random_graph(edges // 10, edges, seed=0)
    if weighted:
        weights = np.random.default_rng(0).random(edges).tolist()
        nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    return graph


def seconds_for(call: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    answer = call()
    answer = list(answer) if isinstance(answer, Iterator) else answer
    return time.perf_counter() - started, answer


def time_function(name: str, edges: int) -> dict[str, float]:
    """The first call of a process also imports bulkstep, and loads its machine code."""
    graph, function = random_graph(edges), getattr(nx, name)
    nx.config.warnings_to_ignore.add("cache")
    theirs, expected = seconds_for(lambda: function(graph, backend="networkx"))
    seconds = {"NetworkX": theirs}
    for case in ("first call", "converting", "cached"):
        if case != "cached":
            graph.__networkx_cache__.clear()
        seconds[case], answer = seconds_for(lambda: function(graph, backend="bulkstep"))
        if isinstance(answer, dict):
            assert list(answer) == list(expected) and np.allclose([*answer.values()], [*expected.values()], 1e-9, 0)
        else:
            assert answer == expected
    return seconds


def time_conversion(edges: int) -> dict[str, float]:
    import bulkstep

    graph, seconds = random_graph(edges, weighted=True), {}
    for case, weighted in {"without weights": False, "with weights": True}.items():
        runs = [seconds_for(lambda w=weighted: bulkstep.Graph.from_networkx(graph, weighted=w)) for _ in range(4)]
        assert runs[0][1].num_edges == edges
        seconds[case] = statistics.median(run[0] for run in runs[1:])
    return seconds


def in_new_process(python: str, call: str) -> dict[str, float]:
    script = f"import json, networkx_backend as module; print(json.dumps(module.{call}))"
    return json.loads(timed([python, "-c", script], cwd=sys.path[0])[1])


def calls(names: list[str], edges: int) -> None:
    for name in names or ["pagerank", "clustering"]:
        in_new_process(sys.executable, f"time_function({name!r}, {SMALL})")
        seconds = in_new_process(sys.executable, f"time_function({name!r}, {edges})")
        theirs = seconds.pop("NetworkX")
        cases = (f"{case} {ours:.2f} s ({theirs / ours:.1f} times as fast)" for case, ours in seconds.items())
        print(f"{name}: NetworkX {theirs:.2f} s; {'; '.join(cases)}", flush=True)


def from_networkx(pythons: list[str], edges: int) -> None:
    ours, theirs = (in_new_process(python, f"time_conversion({edges})") for python in (sys.executable, *pythons))
    for case in ours:
        print(f"{case}: {ours[case]:.2f} s against {theirs[case]:.2f} s, {theirs[case] / ours[case]:.1f} times as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["calls", "from_networkx"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--edges", type=int, default=1_000_000)
    given = parser.parse_args()
    {"calls": calls, "from_networkx": from_networkx}[given.what](given.names, given.edges)
