"""Projections from the sizing model in bulkstep/memory/sizing.py, and its check against real runs of PageRank.

python cluster/sizing.py project 1.4e9 6.6e9 --ranks 64 256
python cluster/sizing.py check edges.parquet --ranks 1 2 4 8
python cluster/sizing.py link edges.parquet --ranks 2 --gigabits 1

The graph is a Parquet file from `bulkstep generate`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from bulkstep.memory.sizing import estimate, ghost_count, most_ghosts

MESSAGE_BYTES = 8
TCP_PAYLOAD = 1448 / 1514  # of an Ethernet frame


def link_seconds(bytes_sent: float, hosts: int, gigabits: float) -> float:
    """With one rank on each host."""
    return bytes_sent / hosts / (gigabits * 1e9 / 8 * TCP_PAYLOAD)


def project(vertices: float, edges: float, rank_counts: list[int], ranks_a_host: int, name_length: float) -> None:
    memory = "GB on a host: in memory", "spilled", "of scratch"
    header("ranks", "hosts", "ghosts an edge", *memory, "GB leave a host", "seconds at 10 Gbit/s")
    for ranks in rank_counts:
        count = most_ghosts(vertices, edges, ranks)
        local = min(ranks, ranks_a_host)
        on_host = (size * local / 1e9 for size in estimate(vertices, edges, count, ranks, name_length))
        leaving = count * MESSAGE_BYTES / ranks * local * (ranks - local) / max(ranks - 1, 1)
        traffic = f"{leaving / 1e9:.1f}", f"{link_seconds(leaving, 1, 10):.1f}"
        row(
            f"{ranks:,}", f"{ranks // local:,}", f"{count / edges:.2f}", *(f"{size:,.0f}" for size in on_host), *traffic
        )


def check(graph: str, rank_counts: list[int]) -> None:
    histogram = in_degree_histogram(graph)
    header("ranks", "MB a rank: model", "measured", "MB a superstep: worst case", "model", "measured")
    for ranks in rank_counts:
        stats = pagerank(graph, [], ["--ranks", str(ranks)])
        size, count = (stats["vertices"], stats["edges"]), ghost_count(*histogram, ranks)
        memory = estimate(*size, count, ranks).in_memory, max(stats["peak_memory_bytes"])
        sent = most_ghosts(*size, ranks) * MESSAGE_BYTES, count * MESSAGE_BYTES, typical(stats, "bytes")
        row(ranks, *(f"{value / 1e6:.0f}" for value in memory), *(f"{value / 1e6:.2f}" for value in sent))


def link(graph: str, rank_counts: list[int], gigabits: float) -> None:
    histogram, harness = in_degree_histogram(graph), str(Path(__file__).with_name("hosts.sh"))
    header("hosts", "ms on the link: model", "ms a superstep: unlimited link", "limited link")
    for hosts in rank_counts:
        launchers = ([harness, "--hosts", str(hosts), *limit] for limit in ([], ["--rate", f"{gigabits}gbit"]))
        runs = [pagerank(graph, launcher, []) for launcher in launchers]
        model = link_seconds(ghost_count(*histogram, hosts) * MESSAGE_BYTES, hosts, gigabits)
        measured = (stats["seconds"]["compute"] / (stats["supersteps"] - 1) for stats in runs)
        row(hosts, *(f"{seconds * 1e3:.0f}" for seconds in (model, *measured)))


def in_degree_histogram(graph: str) -> tuple[np.ndarray, np.ndarray]:
    sources, targets = (column.to_numpy().astype(np.int64) for column in pq.read_table(graph).columns[:2])
    pairs = np.sort(targets << 32 | sources)
    is_distinct = np.concatenate([[True], pairs[1:] != pairs[:-1]])
    vertices = np.bincount(np.bincount(pairs[is_distinct] >> 32))
    return np.arange(len(vertices)), vertices


def pagerank(graph: str, launcher: list[str], options: list[str]) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        outputs = ["-o", f"{folder}/ranks/", "--stats", f"{folder}/stats.json"]
        command = [sys.executable, "-m", "bulkstep", "pagerank", graph, "--iterations", "20", "-q", *outputs]
        subprocess.run([*launcher, *command, *options], check=True, env=os.environ | {"PYTHON": sys.executable})
        return json.loads(Path(folder, "stats.json").read_text())


def typical(stats: dict, figure: str) -> float:
    return float(np.median([superstep[figure] for superstep in stats["per_superstep"]]))


def header(*names: str) -> None:
    row(*names)
    row(*["--:"] * len(names))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for function, inputs in [(project, ["vertices", "edges"]), (check, ["graph"]), (link, ["graph"])]:
        command = commands.add_parser(function.__name__)
        command.set_defaults(function=function)
        for name in inputs:
            command.add_argument(name, type=str if name == "graph" else float)
        command.add_argument("--ranks", dest="rank_counts", type=int, nargs="+", required=True)
        if function is project:
            command.add_argument("--ranks-a-host", type=int, default=16)
            command.add_argument("--name-length", type=float, default=0, help="the mean bytes of a text id")
    command.add_argument("--gigabits", type=float, default=1)
    arguments = vars(parser.parse_args())
    arguments.pop("function")(**arguments)
