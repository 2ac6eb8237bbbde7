"""Time `bulkstep parse ids` and `parse aggregate` beside Polars doing the same job, and check that the outputs agree.

    python benchmarks/parsers.py [--rows 10000000] [--repeats 3] [--jobs ids-text ...]

Times are of whole processes, warm, and the median is shown. Polars uses every core and holds the whole table; the
parsers stream. `growth` is bulkstep's time over its time on a tenth of the rows, with a tenth of the names.
"""

import argparse
import filecmp
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl

POLARS_IDS = """
import sys, polars as pl
def save(frame, name):
    frame.write_csv(name, separator=" ", include_header=False, quote_style="never")
rows = pl.read_csv(sys.argv[1], separator=" ", has_header=False, new_columns=["user", "movie", "value"])
for side in ["user", "movie"]:
    names = rows.select(pl.col(side).unique(maintain_order=True)).with_row_index("id", 1)
    save(names, side + ".reverse.map.text")
    save(names.select(pl.col(side).cast(pl.String), "id").sort(side), side + ".map.text")
    rows = rows.join(names, on=side, how="left", maintain_order="left")
    rows = rows.with_columns(pl.col("id").alias(side)).drop("id")
save(rows, "input.out")
"""
POLARS_AGGREGATE = """
import sys, polars as pl
rows = pl.scan_csv(sys.argv[1], separator=" ", has_header=False, new_columns=["a", "b", "value"])
sums = rows.group_by(pl.struct("a", "b").rle_id().alias("run"), maintain_order=True)
sums.agg(pl.first("a", "b"), pl.sum("value")).drop("run").sink_csv("input.out", separator=" ", include_header=False)
"""


def integer_ratings(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    users, movies = random.integers(rows // 10, size=rows), random.integers(rows // 100, size=rows)
    return pl.DataFrame({"user": users * 997, "movie": movies * 89, "value": random.integers(1, 6, rows)})


def text_ratings(rows: int) -> pl.DataFrame:
    return integer_ratings(rows).select(pl.format("user-{}", "user"), pl.format("movie-{}", "movie"), "value")


def sorted_calls(rows: int) -> pl.DataFrame:
    """About two rows for each pair."""
    random = np.random.default_rng(0)
    callers, receivers = np.divmod(random.choice(random.integers((rows // 10) ** 2, size=rows // 2), rows), rows // 10)
    return pl.DataFrame({"a": callers + 1, "b": receivers + 1, "value": random.integers(600, size=rows)}).sort("a", "b")


JOBS = {
    "ids-text": ("ids", text_ratings, POLARS_IDS),
    "ids-integers": ("ids", integer_ratings, POLARS_IDS),
    "aggregate": ("aggregate", sorted_calls, POLARS_AGGREGATE),
}


def seconds(arguments: list[str], folder: Path) -> float:
    folder.mkdir(exist_ok=True)
    started = perf_counter()
    subprocess.run([sys.executable, "-P", *arguments], cwd=folder, check=True)
    return perf_counter() - started


def measure(job: str, rows: int, repeats: int, folder: Path) -> None:
    command, make_table, script = JOBS[job]
    for name, size in {"input": rows, "tenth": rows // 10}.items():
        make_table(size).write_csv(folder / name, separator=" ", include_header=False)
    parse = ["-m", "bulkstep", "parse", command, "--quiet", "--output-dir", "."]
    runs = {"small": [*parse, "../tenth"], "bulkstep": [*parse, "../input"], "polars": ["-c", script, "../input"]}
    seconds(runs["small"], folder / "small")  # compiles
    times = [[seconds(arguments, folder / name) for name, arguments in runs.items()] for _ in range(repeats)]
    small, ours, theirs = map(statistics.median, zip(*times, strict=True))
    for expected in (folder / "polars").iterdir():
        if not filecmp.cmp(expected, folder / "bulkstep" / expected.name, shallow=False):
            sys.exit(f"{job}: {expected.name} differs")
    print(
        f"{job:<13} bulkstep {ours:.2f} s, Polars {theirs:.2f} s, ratio {ours / theirs:.2f}, growth {ours / small:.1f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    options = parser.parse_args()
    for job in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            measure(job, options.rows, options.repeats, Path(scratch))
