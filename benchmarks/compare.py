"""bulkstep beside its peers, in one run, as a Markdown table. Every peer's answer is checked against bulkstep's.

python benchmarks/compare.py GRAPH.tsv...       see graphs.py for the form of a graph
"""

import argparse
import json
import re
import signal
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import graphs
import numpy as np
import polars as pl
from measuring import Figures, median, run_bulkstep, timed, warm_up
from peers import PEERS, time_limit

# The slowest come last, since a peer that passes the time limit is ended.
COLUMNS = {
    "pagerank": "pagerank",
    "rwr": "score",
    "components": "component",
    "bfs": "hops",
    "sssp": "distance",
    "degree": "neighbors",
    "radius": "radius",
    "communities": "community",
    "clustering": "clustering",
}
GAP_PROGRAMS = {"pagerank": "pr_spmv", "components": "cc", "bfs": "bfs"}

Cells = dict[str, Figures | None]  # by algorithm; None where it passed the limit


def measure_bulkstep(path: Path, source: int, options: argparse.Namespace, scratch: Path) -> Cells:
    cells: Cells = {}
    for algorithm in options.algorithms:
        own = {"rwr": ["--query", source], "bfs": ["--source", source], "sssp": ["--source", source]}.get(algorithm, [])
        own += ["--undirected"] * (algorithm == "clustering")  # the only kind that a peer has
        warm_up([algorithm, *(1 if word == source else word for word in own)], scratch, options.ranks)
        arguments = [algorithm, graphs.with_weights(path, scratch) if algorithm == "sssp" else path, *own]
        try:
            runs = [
                run_bulkstep(arguments, scratch, options.ranks, time_limit(algorithm)) for _ in range(options.repeat)
            ]
        except subprocess.TimeoutExpired:
            cells[algorithm] = None
            continue
        cells[algorithm] = median(runs)
        answer = pl.read_parquet(scratch / "result/*.parquet")[COLUMNS[algorithm]].cast(float).fill_null(np.inf)
        np.save(scratch / f"{algorithm}.npy", answer.to_numpy())
    return cells


def measure_peer(name: str, path: Path, source: int, options: argparse.Namespace, scratch: Path, ours: Cells) -> Cells:
    cells: Cells = {algorithm: None for algorithm in options.algorithms if hasattr(PEERS[name], algorithm)}
    script = Path(__file__).with_name("peers.py")
    words = [sys.executable, script, name, path, scratch, source, *cells]
    finished = subprocess.run([*map(str, words)], stdout=subprocess.PIPE, text=True)
    if finished.returncode != -signal.SIGALRM:
        finished.check_returncode()
    lines = [json.loads(line) for line in finished.stdout.splitlines()]
    for line in lines:
        algorithm = line.pop("algorithm")
        cells[algorithm] = Figures(**line, stats={})
        theirs = pl.read_parquet(scratch / algorithm)["value"].to_numpy()
        if ours[algorithm] and not agree(algorithm, np.load(scratch / f"{algorithm}.npy"), theirs):
            sys.exit(f"{name} and bulkstep disagree on {algorithm} for {path}")
    return dict(list(cells.items())[: len(lines) + 1])


def agree(algorithm: str, ours: np.ndarray, theirs: np.ndarray) -> bool:
    if algorithm == "components":
        _, firsts, groups = np.unique(theirs, return_index=True, return_inverse=True)
        return np.array_equal(firsts[groups], ours)
    if algorithm in ("pagerank", "rwr"):
        return np.abs(ours - theirs).sum() < 1e-6
    return np.allclose(ours, np.where(theirs > 1e300, np.inf, theirs), rtol=1e-12)


def measure_gap(folder: Path, path: Path, source: int, scratch: Path, ours: Cells) -> Cells:
    """GAP prints no answer, so none is checked. Its PageRank is float32, and makes as many updates as bulkstep did."""
    cells: Cells = {}
    (link := scratch / "graph.el").symlink_to(path.resolve())
    for algorithm in GAP_PROGRAMS.keys() & {name for name in ours if ours[name]}:
        own = {"pagerank": ["-t", 0, "-i", ours[algorithm].stats["supersteps"] - 1], "bfs": ["-r", source]}
        program = [folder / GAP_PROGRAMS[algorithm], "-f", link, "-n", 1, *own.get(algorithm, [])]
        whole, output = timed(["time", "-f", "%M", "-o", scratch / "memory", *program])
        compute = float(re.findall(r"Average Time:\s*(\S+)", output)[0])
        cells[algorithm] = Figures(compute, whole, int((scratch / "memory").read_text()) * 1024, {})
    return cells


def cell_text(cells: Cells, algorithm: str) -> str:
    if algorithm not in cells:
        return ""
    if (figures := cells[algorithm]) is None:
        return f"over {time_limit(algorithm)} s"
    return f"{figures.compute:.2f} / {figures.whole:.1f} / {figures.memory / 1e9:.1f}"


def main() -> None:
    installed = [name for name in PEERS if find_spec(name.lower())]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("graphs", nargs="+", type=Path)
    parser.add_argument("--algorithms", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=installed)
    parser.add_argument("--gap", type=Path, help="the folder of the GAP benchmark suite's binaries")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--repeat", type=int, default=1, help="runs of bulkstep, of which the median counts")
    options = parser.parse_args()

    names = ["bulkstep", *options.peers, *["GAP"] * bool(options.gap)]
    print("Each cell: compute seconds / file-to-result seconds / peak GB.\n")
    print(f"| graph | algorithm | {' | '.join(names)} |\n|{'---|' * (len(names) + 2)}", flush=True)
    for path in options.graphs:
        with tempfile.TemporaryDirectory() as folder:
            scratch, source = Path(folder), int(graphs.read(path)["source"].mode().min())
            columns = [ours := measure_bulkstep(path, source, options, scratch)]
            columns += [measure_peer(name, path, source, options, scratch, ours) for name in options.peers]
            columns += [measure_gap(options.gap, path, source, scratch, ours)] if options.gap else []
        for algorithm in options.algorithms:
            cells = " | ".join(cell_text(column, algorithm) for column in columns)
            print(f"| {path.stem} | {algorithm} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
