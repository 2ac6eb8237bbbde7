"""What every reader produces."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

# The user's names for vertices: a NumPy array of uint32 or int64, or an Arrow string array without nulls.
# Text is used only where some name in that array is not an integer's one spelling.
Names: TypeAlias = "np.ndarray | pa.Array"


class Edges(NamedTuple):
    sources: Names
    targets: Names
    weights: np.ndarray | None = None  # finite float64, when they were asked for
    columns: "pa.RecordBatch | None" = None  # the other columns that were asked for, as the file has them


class Vertices(NamedTuple):
    """Vertices that exist whether or not an edge touches them. Repeats are fine."""

    names: Names
    weights: np.ndarray | None = None  # those of a query
    columns: "pa.RecordBatch | None" = None
    side: int = 1  # which side they are on, if the file is bipartite


Batch: TypeAlias = Edges | Vertices


class Parsed(NamedTuple):
    """What one block of a file held."""

    batches: Iterable["Batch | pa.RecordBatch"]  # plain records where no ids were asked for
    rows: int  # the good ones
    comments: int = 0
    skipped_rows: int = 0
    entries: int = 0  # to compare with the count that the file declares
    dropped_rows: int = 0  # by --where
    incomplete_rows: int = 0  # those with an id that --missing names


@dataclass
class ReadReport:
    """What was read, for the load report. It is the same on every rank."""

    descriptions: list[str] = field(default_factory=list)  # what was taken for each kind of file, as plain lines
    source_columns: list[str] = field(default_factory=list)  # their names, in the files that have a header
    target_columns: list[str] = field(default_factory=list)
    rows: int = 0
    comments: int = 0
    skipped_rows: int = 0
    dropped_rows: int = 0  # by --where
    found_weights: bool = False  # They were wanted if there were any, and there were.
    undirected: bool = False  # the format says so
    bipartite: bool = False  # the names are `1:ID` and `2:ID`
