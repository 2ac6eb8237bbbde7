"""Time whole jobs from docs/recipes.md beside DuckDB with SciPy or igraph, and check that the answers agree.

    python benchmarks/jobs.py [duplicates nearest compile] [--rows 10000000] [--repeats 3] [--data FOLDER]

Times are of whole processes, warm, and the median is shown. `growth` is bulkstep's time over its time on a tenth of the
rows. `compile` is the time spent compiling for 200 queries over that for one, each with nothing compiled for `rwr`.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from measuring import BULKSTEP, timed
from polars.testing import assert_frame_equal

BANDS = 10
PARTS = 40
NEIGHBORS = 600  # of a protein, as in STRING's human network
QUERIES = 200


def write_buckets(folder: Path, rows: int) -> None:
    """MinHash's output: ten buckets for each document. A fifth of them are near copies, and share most buckets."""
    random = np.random.default_rng(0)
    count = rows // BANDS
    buckets = random.integers(-(2**63), 2**63 - 1, (count, BANDS))
    copies = np.flatnonzero(random.random(count) < 0.2)
    originals = (count * random.random(len(copies)) ** 2).astype(int)
    buckets[copies] = np.where(random.random((len(copies), BANDS)) < 0.6, buckets[originals], buckets[copies])
    names = pl.select(pl.format("crawl/{}.html", pl.Series(random.permutation(count) * 7919))).to_series()
    (folder / "buckets").mkdir()
    for part, docs in enumerate(np.array_split(np.arange(count), PARTS)):
        frame = pl.DataFrame({"doc": names.gather(docs.repeat(BANDS)), "bucket": buckets[docs].ravel()})
        frame.write_parquet(folder / "buckets" / f"part-{part:05}.parquet", compression="snappy")


def write_network(folder: Path, rows: int) -> None:
    """STRING's layout, with each pair listed both ways. Degrees are skewed, and most pairs are near on a ring."""
    random = np.random.default_rng(0)
    count = rows // NEIGHBORS
    drawn = rows * 6 // 10
    one = (count * random.random(drawn) ** 1.5).astype(int)
    is_near = random.random(drawn) < 0.5
    other = np.where(is_near, one + random.integers(1, 1000, drawn), random.integers(count, size=drawn)) % count
    pairs = np.unique((np.minimum(one, other) * count + np.maximum(one, other))[one != other], return_counts=True)[0]
    one, other = np.divmod(random.permutation(pairs)[: rows // 2], count)
    scores = (150 + 849 * random.random(len(one)) ** 3).astype(int)
    names = pl.Series([f"9606.ENSP{number:011}" for number in random.permutation(count)])
    links = pl.DataFrame({"a": np.append(one, other), "b": np.append(other, one), "score": np.tile(scores, 2)})
    with pa.output_stream(folder / "links.txt.gz") as file:
        for number, piece in enumerate(links.sort("a", "b").iter_slices(1 << 20)):
            ends = {"protein1": names.gather(piece["a"]), "protein2": names.gather(piece["b"])}
            frame = pl.DataFrame({**ends, "combined_score": piece["score"]})
            file.write(frame.write_csv(separator=" ", include_header=number == 0).encode())
    seeds = np.concatenate([random.choice(count, 20, replace=False) for _ in range(QUERIES)])
    queries = [f"set{number:03}" for number in np.arange(QUERIES).repeat(20)]
    pl.DataFrame({"query": queries, "protein": names.gather(seeds)}).write_csv(folder / "sets.csv")
    info = pl.DataFrame({"protein_id": names, "preferred_name": [f"GENE{number}" for number in range(count)]})
    info.write_csv(folder / "info.tsv", separator="\t")


class Job(NamedTuple):
    write_input: Callable[[Path, int], None]
    command: str
    peers: list[str]


JOBS = {
    "duplicates": Job(write_buckets, "link buckets/ --id doc --on bucket", ["scipy"]),
    "nearest": Job(
        write_network,
        "rwr links.txt.gz --weight combined_score --queries sets.csv --top 50 --exclude-query --join info.tsv",
        ["scipy", "igraph"],
    ),
}


def input_folder(name: str, rows: int, data: Path) -> Path:
    if not (folder := data / f"{name}-{rows}").exists():
        draft = Path(tempfile.mkdtemp(dir=data))
        JOBS[name].write_input(draft, rows)
        draft.rename(folder)
    return folder


def compare(name: str, options: argparse.Namespace, scratch: Path) -> None:
    def median(words: list[object], folder: Path) -> float:
        return statistics.median(timed(words, cwd=folder)[0] for _ in range(options.repeats))

    small, large = (input_folder(name, rows, options.data or scratch) for rows in (options.rows // 10, options.rows))
    ours = [BULKSTEP, *JOBS[name].command.split(), "--ranks", options.ranks, "-q", "-o", scratch / "ours.parquet"]
    for folder in (small, large):  # This compiles what the job needs, which depends on its size.
        timed(ours, cwd=folder)
    tenth, whole = median(ours, small), median(ours, large)
    print(f"{name}, {options.rows:,} rows: bulkstep {whole:.2f} s, growth {whole / tenth:.1f}", flush=True)
    for peer in (peer for peer in JOBS[name].peers if peer in options.peers):
        script = Path(__file__).resolve().with_name("job_peers.py")
        seconds = median([sys.executable, script, f"{name}_{peer}", large, scratch / "theirs.parquet"], large)
        assert_frame_equal(*(pl.read_parquet(scratch / f"{side}.parquet") for side in ("ours", "theirs")), abs_tol=1e-8)
        print(f"  DuckDB and {peer} {seconds:.2f} s: bulkstep is {seconds / whole:.2f} times as fast", flush=True)


def compare_compiling(scratch: Path) -> None:
    (scratch / "g.txt").write_text("a b\nb a\n")

    def compile_seconds(arguments: list[str], cache: Path) -> float:
        words = [BULKSTEP, *arguments, "-q", "-o", "out.csv", "--stats", "stats.json"]
        timed(words, cwd=scratch, env=os.environ | {"BULKSTEP_CACHE": str(cache)})
        return json.loads((scratch / "stats.json").read_text())["seconds"]["compile"]

    compile_seconds(["pagerank", "g.txt"], scratch / "cache")  # The loader's kernels should not hide the difference.
    seconds = {}
    for count in (1, QUERIES):
        (scratch / "q.csv").write_text("query,id\n" + "".join(f"q{number},a\n" for number in range(count)))
        cache = shutil.copytree(scratch / "cache", scratch / f"cache-{count}")
        seconds[count] = compile_seconds(["rwr", "g.txt", "--queries", "q.csv"], cache)
    one, many = seconds.values()
    print(f"compile: {one:.2f} s for one query, {many:.2f} s for {QUERIES}: {many / one:.2f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=[*JOBS, "compile"])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--peers", nargs="*", default=["scipy", "igraph"])
    parser.add_argument("--data", type=lambda path: Path(path).resolve(), help="a folder that keeps the inputs")
    options = parser.parse_args()
    for name in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            compare_compiling(Path(scratch)) if name == "compile" else compare(name, options, Path(scratch))


if __name__ == "__main__":
    main()
