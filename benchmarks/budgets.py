"""Every command that takes --memory, at the least budget that it accepts, with its peak read from outside.

python benchmarks/budgets.py                   all the rows
python benchmarks/budgets.py link rwr          those whose names hold one of these words
python benchmarks/budgets.py --ranks 1 join

The least budget is found by trying: downwards while the command runs, upwards by what a refusal asks for, and then by
halving the gap until it is under a fifteenth. Every try must keep to its budget, the refused ones too.

The peak is the most that the ranks were seen to hold together (VmRSS in /proc, every millisecond). Beside it stands the
sum of their own peaks (VmHWM), which misses nothing but need not have been reached at once.
"""

import argparse
import math
import re
import shlex
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from measuring import BULKSTEP, ranks_below

from bulkstep.memory.sizes import parse_size
from bulkstep.memory.sizing import COMPILER_BYTES

MIB = 1 << 20
FIRST_BUDGET = 380 * MIB  # for each rank
STEP = 1 + 1 / 15
EXAMPLES = Path(__file__).resolve().parent.parent / "examples"

VERTICES, EDGES, ID_BYTES = 500_000, 2_000_000, 100
TEXTS, TEXT_BYTES = 25_000, 10_000
WIDE_ROWS, WIDE_COLUMNS = 300_000, 100
FEW_VERTICES = 25_000
HUB = "0".rjust(ID_BYTES, "v")

# `ids` has long text ids, `texts` a column of documents, and `wide` a hundred columns. `few` is a small graph.
ROWS = {
    "text ids: pagerank": "pagerank ids.parquet --iterations 5 -o out.csv",
    "text ids: pagerank --by": "pagerank ids.parquet --iterations 1 --by pagerank -o out.parquet",
    "text ids: components": "components ids.parquet --clusters clusters.csv -o out.csv",
    "text ids: components --strong": "components ids.parquet --strong -o out/",
    "text ids: degree": "degree ids.parquet -o out/",
    "text ids: bfs": f"bfs ids.parquet --source {HUB} -o out/",
    "text ids: sssp": f"sssp ids.parquet --source {HUB} -o out/",
    "text ids: rwr": f"rwr ids.parquet --query {HUB} --epsilon 0.01 -o out/",
    "text ids: eigenvector": "eigenvector ids.parquet --undirected -o out/",
    "text ids: katz": "katz ids.parquet -o out/",
    "text ids: hits": "hits ids.parquet -o out/",
    "text ids: radius": "radius ids.parquet --undirected --sketches 8 -o out/",
    "text ids: diameter": "diameter ids.parquet -o out/",
    "text ids: harmonic": "harmonic ids.parquet --samples 16 -o out/",
    "text ids: closeness": "closeness ids.parquet --samples 16 -o out/",
    "text ids: betweenness": "betweenness ids.parquet --samples 16 -o out/",
    "text ids: betweenness --lengths": "betweenness ids.parquet --lengths --samples 2 -o out/",
    "text ids: forest": "forest ids.parquet -o out/",
    "text ids: bridges": "bridges ids.parquet -o out/",
    "text ids: cores": "cores ids.parquet -o out/",
    "text ids: clustering": "clustering ids.parquet -o out/",
    "text ids: communities": "communities ids.parquet -o out/",
    "text ids: communities --iterations": "communities ids.parquet --iterations 2 -o out/",
    "text ids: table": "table ids.parquet --of degree,components,cores -o out/",
    "text ids: run --edges": f"run {EXAMPLES}/origins.py ids.parquet --weighted --edges edges/ -o out/",
    "text ids: link": "link ids.parquet --id source --on target -o out/",
    "text ids: import": "import ids.parquet -o out.bulk",
    "text ids: info": "info ids.parquet",
    "text ids: plot": "plot degree ids.parquet -o out.png",
    "text ids: report": "report ids.parquet --undirected --sketches 8 -o out.html",
    "long texts: link": "link texts.parquet --id id --on text -o out/",
    "long texts: link, from CSV": "link texts.csv --id id --on text -o out/",
    "long texts: link --attributes": "link texts.parquet --id id --on kind --attributes text -o out.csv",
    "long texts: --join": "degree few.tsv --join texts.parquet --by neighbors -o out.csv",
    "long texts: import --attributes": "import few.tsv --vertices texts.parquet --attributes all -o out.bulk",
    "wide table: --join": "degree few.tsv --join wide.parquet -o out.csv",
    "wide table: --join, from CSV": "degree few.tsv --join wide.csv -o out/",
    "wide table: --attributes": "degree few.tsv --vertices wide.parquet --attributes all -o out/",
    "wide table: link --attributes": "link wide.parquet --id id --on c0 --attributes all -o out/",
    "many rows: rwr --queries": "rwr few.tsv --queries queries.csv --epsilon 0.01 -o out.csv",
    "many rows: similar": "similar few.tsv --undirected --top 100 -o out/",
    "many rows: recommend": "recommend few.tsv --top 100 -o out/",
    "many rows: embed": "embed few.tsv --dimensions 1024 -o out/",
    "many rows: walks": "walks few.tsv --undirected --count 40 -o out.parquet",
    "many rows: run --emitted": f"run {EXAMPLES}/random_walks.py few.tsv --emitted walks/ -o out/",
}


class Try(NamedTuple):
    budget: int
    peak: int  # of the ranks together
    own_peaks: int
    refusal: str
    has_compiled: bool


def write_inputs(folder: Path) -> None:
    random = np.random.default_rng(0)
    names = pc.utf8_lpad(pa.array(np.arange(VERTICES)).cast(pa.string()), ID_BYTES, "v")
    sources, targets = (VERTICES * random.random((2, EDGES)) ** 2).astype(np.int64)
    edges = {"source": names.take(sources), "target": names.take(targets), "weight": random.integers(1, 9, EDGES)}
    pq.write_table(pa.table(edges), folder / "ids.parquet")

    letters = random.integers(ord("a"), ord("z"), (TEXTS, TEXT_BYTES), np.uint8).view(f"S{TEXT_BYTES}").ravel()
    documents = pa.array(letters).cast(pa.string()).take(random.integers(TEXTS, size=TEXTS))  # Most have a twin.
    texts = pa.table({"id": np.arange(TEXTS), "kind": np.arange(TEXTS) // 3, "text": documents})
    wide = {f"c{column}": random.integers(10**6, size=WIDE_ROWS) for column in range(WIDE_COLUMNS)}
    for name, table in {"texts": texts, "wide": pa.table({"id": random.permutation(WIDE_ROWS)} | wide)}.items():
        pq.write_table(table, folder / f"{name}.parquet")
        pyarrow.csv.write_csv(table, folder / f"{name}.csv")

    np.savetxt(folder / "few.tsv", random.integers(FEW_VERTICES, size=(8 * FEW_VERTICES, 2)), "%d", "\t")
    (folder / "queries.csv").write_text("query,id\n" + "".join(f"q{query},{query}\n" for query in range(192)))


def attempt(command: str, budget: int, ranks: int, folder: Path) -> Try:
    options = ["--memory", f"{budget // MIB}M", "--ranks", ranks, "--scratch", "scratch"]
    words = [BULKSTEP, *shlex.split(command), *options]
    peak = 0
    own_peaks: dict[int, int] = {}
    with (
        tempfile.TemporaryFile("w+") as said,
        subprocess.Popen([*map(str, words)], cwd=folder, stdout=subprocess.DEVNULL, stderr=said) as job,
    ):
        while job.poll() is None:
            if len(own_peaks) < ranks:
                own_peaks |= dict.fromkeys(ranks_below(job.pid) if ranks > 1 else [job.pid], 0)
            figures = {rank: held_by(rank) for rank in own_peaks}
            peak = max(peak, sum(now for now, _ in figures.values()))
            own_peaks = {rank: max(own_peaks[rank], most) for rank, (_, most) in figures.items()}
            time.sleep(0.001)
        said.seek(0)
        words_said = said.read()
    refusal = words_said.partition("bulkstep: ")[2]
    if job.returncode and "--memory allows" not in refusal:
        raise SystemExit(f"{command} failed:\n{words_said}")
    return Try(budget, peak, sum(own_peaks.values()), refusal, "Compiling" in words_said)


def held_by(process: int) -> tuple[int, int]:
    """The bytes that it holds, and the most that it has held."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+) kB\nVmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text()):
            return int(found[2]) << 10, int(found[1]) << 10
    return 0, 0


def next_budget(tries: list[Try], ranks: int) -> float | None:
    """Return None once the least budget is known."""
    if tries[-1].refusal and tries[-1].has_compiled:  # That says nothing about later runs. Let it finish compiling.
        return tries[-1].budget + ranks * COMPILER_BYTES / 2
    tries = [each for each in tries if not (each.refusal and each.has_compiled)]
    accepted = min((each.budget for each in tries if not each.refusal), default=0)
    refused = max((each.budget for each in tries if each.refusal), default=0)
    if accepted and refused:
        return None if accepted <= STEP * refused + MIB else math.sqrt(accepted * refused)
    if accepted:
        return min(accepted / STEP, STEP * tries[-1].peak)
    if asked := re.search(r"Give --memory ([\d.]+\w)", tries[-1].refusal):
        # The figure has a twentieth to spare, and room for compiling, which these runs do not need.
        return max(parse_size(asked[1]) / 1.05 - ranks * COMPILER_BYTES, STEP * refused)
    return STEP ** len(tries) * refused


def search(command: str, first_budget: int, arguments: argparse.Namespace) -> list[Try]:
    tries: list[Try] = []
    while budget := next_budget(tries, arguments.ranks) if tries else first_budget:
        tries.append(attempt(command, math.ceil(budget / MIB) * MIB, arguments.ranks, arguments.folder))
        if arguments.verbose:
            print(*(size // MIB for size in tries[-1][:3]), tries[-1].refusal.strip(), flush=True)
    return tries


def main(arguments: argparse.Namespace) -> None:
    chosen = [name for name in ROWS if not arguments.names or any(word in name for word in arguments.names)]
    arguments.folder.mkdir(exist_ok=True)
    if not (arguments.folder / "queries.csv").exists():
        write_inputs(arguments.folder)
    print("| work | least budget | peak | sum of peaks | just below, refused by | fullest try |")
    print("|---|--:|--:|--:|---|--:|", flush=True)
    over = []
    for name in chosen:
        tries = search(ROWS[name], FIRST_BUDGET * arguments.ranks, arguments)
        sizes = " | ".join(f"{size / MIB:,.0f}" for size in min(each for each in tries if not each.refusal)[:3])
        refused = max(each for each in tries if each.refusal and not each.has_compiled)
        guard = "the watch" if "It was stopped" in refused.refusal else "an estimate"
        fullest = max(each.peak / each.budget for each in tries)
        print(f"| {name} | {sizes} | {guard} | {fullest:.0%} |", flush=True)
        over += [name] * (fullest > 1)
    if over:
        raise SystemExit(f"Over the budget: {', '.join(over)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path("/var/tmp/bulkstep-budgets"),
        help="for the inputs, which are kept; on a disk",
    )
    parser.add_argument("--verbose", action="store_true", help="show every try")
    main(parser.parse_args())
