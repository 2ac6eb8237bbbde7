"""What `ranks=2` gains and costs in a plain script.

python benchmarks/workers.py whole GRAPH    read, PageRank and top: against one rank, and against the command
python benchmarks/workers.py calls          small calls on a loaded graph: against the same script under mpiexec
"""

import json
import statistics
import sys

from measuring import BULKSTEP, timed

from bulkstep.comm.launch import usable_launcher

WHOLE = """
import sys, bulkstep
print(bulkstep.pagerank(bulkstep.read_graph(sys.argv[1], ranks=int(sys.argv[2]))).top(10))
"""

CALLS = """
import json, statistics, timeit, bulkstep
graph = bulkstep.Graph.from_edges(range(1000), [i * i % 1000 for i in range(1000)], ranks=2)
result = bulkstep.pagerank(graph)
calls = {
    "top": result.top,
    "to_arrow": result.to_arrow,
    "bfs": lambda: bulkstep.bfs(graph, 7),
    "pagerank": lambda: bulkstep.pagerank(graph, iterations=5),
}
seconds = {name: statistics.median(timeit.repeat(call, number=1, repeat=31)) for name, call in calls.items()}
if graph.comm.rank == 0:
    print(json.dumps(seconds))
"""


def whole(graph: str) -> None:
    ways = [
        [sys.executable, "-c", WHOLE, graph, 1],
        [sys.executable, "-c", WHOLE, graph, 2],
        [BULKSTEP, "pagerank", graph, "--ranks", 2, "--top", 10, "--quiet"],
    ]
    rounds = [[timed(words)[0] for words in ways] for _ in range(4)][1:]  # The first round compiles.
    one, two, command = map(statistics.median, zip(*rounds, strict=True))
    print(f"ranks=2 {two:.2f} s, one rank {one:.2f} s: {one / two:.2f} as fast (the aim is 1.3 or more)")
    print(f"ranks=2 {two:.2f} s, the command {command:.2f} s: {two / command:.2f} of its time (the aim is 1.2 or less)")


def calls() -> None:
    script = [sys.executable, "-c", CALLS]
    driven, launched = (json.loads(timed(words)[1]) for words in (script, [usable_launcher(), "-n", 2, *script]))
    for name in driven:
        ours, theirs = driven[name] * 1e3, launched[name] * 1e3
        print(f"{name}: {ours:.2f} ms on workers, {theirs:.2f} ms under mpiexec: {ours - theirs:+.2f} ms")


if __name__ == "__main__":
    {"whole": whole, "calls": calls}[sys.argv[1]](*sys.argv[2:])
