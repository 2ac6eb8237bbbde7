"""Write benchmark graphs as simple edge lists: tab-separated, no header, no repeats or loops, ids 0 to n-1.

python benchmarks/graphs.py INPUT OUTPUT.tsv           from anything that bulkstep reads
python benchmarks/graphs.py --matches RECORDS FOLDER   instead, a record linker's pairs of UUIDs, as Parquet parts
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


def write_matches(records: int, folder: Path) -> None:
    """Clusters have 2.5 records on average. Each record matches an earlier one of its cluster, and 60% a second."""
    random = np.random.default_rng(0)
    clusters = (random.random(records) < 0.4).cumsum()
    earlier_members = np.arange(records) - clusters.searchsorted(clusters)
    later = np.repeat(np.arange(records), (earlier_members > 0) * (1 + (random.random(records) < 0.6)))
    random.shuffle(later)
    earlier = later - 1 - random.integers(earlier_members[later])
    digits = pl.Series(random.integers(0, 256, (records, 16), np.uint8).view("V16").ravel().tolist()).bin.encode("hex")
    uuids = digits.str.replace("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    pairs = pl.DataFrame({"unique_id_l": uuids[earlier], "unique_id_r": uuids[later]})
    folder.mkdir()
    for number, part in enumerate(pairs.iter_slices(len(pairs) // 8 + 1)):
        part.write_parquet(folder / f"part-{number}.parquet", compression="snappy")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--matches", records, folder]:
            write_matches(int(records), Path(folder))
        case [source, destination]:
            simplify(source, destination)
        case _:
            sys.exit(__doc__)
