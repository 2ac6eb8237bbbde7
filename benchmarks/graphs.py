"""Write benchmark graphs as simple edge lists: tab-separated, no header, no repeats or loops, ids 0 to n-1.

python benchmarks/graphs.py INPUT OUTPUT.tsv       from anything that bulkstep reads
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from bulkstep.comm.group import Comm
from bulkstep.io.batches import Edges, ReadReport
from bulkstep.io.options import ReadOptions
from bulkstep.io.reading import read_edges


def read(path: Path | str) -> pl.DataFrame:
    return pl.read_csv(path, separator="\t", has_header=False, schema={"source": pl.Int32, "target": pl.Int32})


def write(edges: pl.DataFrame, path: Path | str) -> None:
    edges.write_csv(path, separator="\t", include_header=False)


def seeded_weights(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(1, 256, count)


def with_weights(path: Path, scratch: Path) -> Path:
    edges = read(path)
    write(edges.with_columns(weight=seeded_weights(len(edges))), scratch / "weighted.tsv")
    return scratch / "weighted.tsv"


def with_text_ids(path: Path, scratch: Path) -> Path:
    write(read(path).select(pl.format("page-{}", end).alias(end) for end in ("source", "target")), scratch / "text.tsv")
    return scratch / "text.tsv"


def simplify(source: str, destination: str) -> None:
    batches = read_edges([source], ReadOptions(), Comm(), ReadReport())
    pairs = np.concatenate([np.stack(batch[:2], axis=1) for batch in batches if isinstance(batch, Edges)])
    pairs = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], return_inverse=True)[1].reshape(-1, 2)
    write(pl.DataFrame(pairs).unique(maintain_order=True), destination)


if __name__ == "__main__":
    simplify(*sys.argv[1:])
