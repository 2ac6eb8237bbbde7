"""bulkstep beside its peers, in one run, as a Markdown table. Every peer's answer is checked against bulkstep's.

python benchmarks/compare.py GRAPH.tsv... MATCHES_FOLDER       see graphs.py for both
python benchmarks/compare.py grid.tsv:bfs,sssp kronecker.tsv:pagerank-20 --peers SciPy --limit 20
"""

import argparse
import json
import re
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import graphs
import numpy as np
import polars as pl
from measuring import Figures, median, run_bulkstep, timed, warm_up
from peers import PEERS, distinct_pairs
from rows import ROWS, Form

from bulkstep.compile_cache import cache_folder

HERE = Path(__file__).parent

Cells = dict[str, Figures | None]  # by row; None where it passed the limit


@dataclass
class Contest:
    """Some rows on one graph."""

    path: Path
    rows: list[str]
    options: argparse.Namespace
    scratch: Path

    @cached_property
    def source(self) -> int:
        return int(graphs.read(self.path)["source"].mode().min())

    @cached_property
    def weighted_path(self) -> Path:
        return graphs.with_weights(self.path, self.scratch)

    @cached_property
    def undirected_edges(self) -> tuple[np.ndarray, np.ndarray]:
        return distinct_pairs(*graphs.read(self.path).to_numpy().T)

    def file(self, form: Form) -> Path:
        return self.weighted_path if form == "weighted" else self.path

    def modularity(self, labels: np.ndarray) -> float:
        first, second = (labels.astype(np.int64)[end] for end in self.undirected_edges)
        shares = np.bincount(np.append(first, second)) / (2 * len(first))
        return float(np.mean(first == second) - shares @ shares)

    def measure_bulkstep(self) -> Cells:
        cells: Cells = {}
        for name in self.rows:
            row = ROWS[name]
            command = [*row.command, *["--undirected"] * (row.form == "undirected")]
            warm_up([1 if word == "SOURCE" else word for word in command], self.scratch, self.options.ranks)
            arguments = [*(self.source if word == "SOURCE" else word for word in command), self.file(row.form)]
            try:
                figures = cells[name] = median([self._run_warm(arguments) for _ in range(self.options.repeat)])
            except subprocess.TimeoutExpired:
                cells[name] = None
                continue
            if not self.path.is_dir():
                column = pl.read_parquet(self.scratch / "result/*.parquet", columns=[row.column]).to_series()
                np.save(self.scratch / f"{name}.npy", answer := column.cast(float).fill_null(np.inf).to_numpy())
                figures.stats |= {"modularity": self.modularity(answer)} if name == "communities" else {}
        return cells

    def _run_warm(self, arguments: list[object]) -> Figures:
        """A large graph can need machine code that a small one did not. The run that compiles it does not count."""
        compiled = set(cache_folder().iterdir())
        figures = run_bulkstep(arguments, self.scratch, self.options.ranks, self.options.limit)
        if set(cache_folder().iterdir()) <= compiled:
            return figures
        return run_bulkstep(arguments, self.scratch, self.options.ranks, self.options.limit)

    def measure_peer(self, peer: str, ours: Cells) -> Cells:
        if self.path.is_dir():
            return self._measure_matches(ours) if peer == "SciPy" else {}
        cells: Cells = {name: None for name in self.rows if hasattr(PEERS[peer], ROWS[name].method)}
        for form in get_args(Form):
            waiting = [name for name in cells if ROWS[name].form == form]
            while waiting and (lines := self._run_peer(peer, form, waiting)):
                for name, line in zip(waiting, lines[1:], strict=False):
                    cells[name] = Figures(**line, stats=self._check(peer, name, ours))
                waiting = waiting[len(lines) :]  # the first row that has no line passed the limit
        return cells

    def _run_peer(self, peer: str, form: Form, rows: list[str]) -> list[dict[str, float]]:
        """Its lines. There are none if it passed the limit while loading."""
        words = [sys.executable, HERE / "run_peer.py", peer, self.file(form), self.scratch, self.source]
        words += [self.options.limit, time.monotonic(), *rows]
        finished = subprocess.run([*map(str, words)], stdout=subprocess.PIPE, text=True)
        if finished.returncode != -signal.SIGALRM:
            finished.check_returncode()
        return [json.loads(line) for line in finished.stdout.splitlines() if line.startswith("{")]

    def _check(self, peer: str, name: str, ours: Cells) -> dict[str, float]:
        """Communities have no one right answer, so their modularity is returned, to be shown."""
        theirs = pl.read_parquet(self.scratch / name)["value"].to_numpy()
        if name == "communities":
            return {"modularity": self.modularity(theirs)}
        if ours[name] and not agree(ROWS[name].method, np.load(self.scratch / f"{name}.npy"), theirs):
            sys.exit(f"{peer} and bulkstep disagree on {name} for {self.path}")
        return {}

    def _measure_matches(self, ours: Cells) -> Cells:
        words = [sys.executable, HERE / "matches_peer.py", self.path, self.scratch / "theirs"]
        try:
            whole, output = timed(words, self.options.limit)
        except subprocess.TimeoutExpired:
            return {"components": None}
        answers = (pl.read_parquet(self.scratch / path) for path in ("theirs", "result/*.parquet"))
        if ours["components"] and not pl.DataFrame.equals(*answers):
            sys.exit(f"DuckDB with SciPy and bulkstep disagree on {self.path}")
        return {"components": Figures(**json.loads(output), whole=whole, stats={})}

    def measure_gap(self, ours: Cells) -> Cells:
        """GAP prints no answer, so none is checked. Its PageRank is float32, and makes as many updates as ours did."""
        cells: Cells = {}
        (link := self.scratch / "graph.el").symlink_to(self.path.resolve())
        for name, figures in ours.items():
            if not figures or not (program := ROWS[name].gap) or self.path.is_dir():
                continue
            own = {"pr_spmv": ["-t", 0, "-i", figures.stats["supersteps"] - 1], "bfs": ["-r", self.source]}
            words = [self.options.gap / program, "-f", link, "-n", 1, *own.get(program, [])]
            words += ["-s"] * (ROWS[name].form == "undirected")
            try:
                whole, output = timed(["time", "-f", "%M", "-o", self.scratch / "memory", *words], self.options.limit)
            except subprocess.TimeoutExpired:
                cells[name] = None
                continue
            compute = float(re.findall(r"Average Time:\s*(\S+)", output)[0])
            cells[name] = Figures(compute, whole, int((self.scratch / "memory").read_text()) * 1024, {})
        return cells


def agree(method: str, ours: np.ndarray, theirs: np.ndarray) -> bool:
    if method in ("components", "strong"):
        _, firsts, groups = np.unique(theirs, return_index=True, return_inverse=True)
        return np.array_equal(firsts[groups], ours)
    if method in ("pagerank", "twenty_updates", "rwr"):
        return np.abs(ours - theirs).sum() < 1e-6
    if method in ("eigenvector", "katz", "hits"):  # Each tool scales them in its own way.
        error = np.linalg.norm(ours / np.linalg.norm(ours) - theirs / np.linalg.norm(theirs))
        return error < (1e-3 if method == "eigenvector" else 1e-6)  # NetworKit stops once its eigenvalue is steady.
    if method == "closeness":
        is_given = ~np.isnan(theirs)
        return is_given.mean() > 0.5 and np.allclose(ours[is_given], theirs[is_given], rtol=1e-12)
    if method in ("forest", "bridges"):  # All minimum forests have the same weights, if not the same edges.
        return np.array_equal(np.sort(ours), np.sort(theirs))
    if method == "diameter":
        return ours[-1] == theirs[0]
    return np.allclose(ours, np.where(theirs > 1e300, np.inf, theirs), rtol=1e-12)


def cell_text(cells: Cells, row: str, limit: float) -> str:
    if row not in cells:
        return ""
    if (figures := cells[row]) is None:
        return f"over {limit:g} s"
    quality = f", Q {figures.stats['modularity']:.3f}" if "modularity" in figures.stats else ""
    digits = 3 if figures.compute < 0.1 else 2
    return f"{figures.compute:.{digits}f} / {figures.whole:.1f} / {figures.memory / 1e9:.1f}{quality}"


def lead_text(columns: list[Cells], row: str) -> str:
    """How many times as fast as the best peer bulkstep is, in compute and from file to result."""
    ours, *others = (cells.get(row) for cells in columns)
    if not ours or not (peers := [figures for figures in others if figures]):
        return ""
    return f"{min(f.compute for f in peers) / ours.compute:.2f} / {min(f.whole for f in peers) / ours.whole:.2f}"


def parse_options() -> argparse.Namespace:
    installed = [name for name in PEERS if find_spec(name.lower())]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("graphs", nargs="+", metavar="GRAPH[:ROW,ROW]")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS), help="for a graph that names none")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=installed)
    parser.add_argument("--gap", type=Path, help="the folder of the GAP benchmark suite's binaries")
    parser.add_argument("--limit", type=float, default=150, help="the seconds from file to result that a cell may take")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--repeat", type=int, default=1, help="runs of bulkstep, of which the median counts")
    options = parser.parse_args()
    contests = []
    for graph in options.graphs:
        path, _, listed = graph.partition(":")
        rows = ["components"] if Path(path).is_dir() else listed.split(",") if listed else options.rows
        if unknown := set(rows) - ROWS.keys():
            parser.error(f"there is no row {min(unknown)}; there are {', '.join(ROWS)}")
        contests.append((Path(path), rows))
    options.graphs = contests
    return options


def main() -> None:
    options = parse_options()
    names = ["bulkstep", *options.peers, *["GAP"] * bool(options.gap), "lead"]
    print("Each cell: compute seconds / file-to-result seconds / peak GB. The lead: the best peer's times over ours.\n")
    print(f"| graph | algorithm | {' | '.join(names)} |\n|{'---|' * (len(names) + 2)}", flush=True)
    for path, rows in options.graphs:
        with tempfile.TemporaryDirectory() as folder:
            contest = Contest(path, rows, options, Path(folder))
            columns = [ours := contest.measure_bulkstep()]
            columns += [contest.measure_peer(peer, ours) for peer in options.peers]
            columns += [contest.measure_gap(ours)] if options.gap else []
        for row in rows:
            cells = " | ".join(cell_text(column, row, options.limit) for column in columns)
            print(f"| {path.stem} | {row} | {cells} | {lead_text(columns, row)} |", flush=True)


if __name__ == "__main__":
    main()
