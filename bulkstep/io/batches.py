"""What every reader produces."""

from collections.abc import Iterable, Sequence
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


class Vertices(NamedTuple):
    """Vertices that exist whether or not an edge touches them. Repeats are fine."""

    names: Names


Batch: TypeAlias = Edges | Vertices


def batch_of(names: Sequence[Names], weights: np.ndarray | None) -> Batch:
    """One column of names is vertices, and two are edges. A weighted vertex, as in a query, travels as a loop."""
    return Vertices(names[0]) if len(names) == 1 and weights is None else Edges(names[0], names[-1], weights)


class Parsed(NamedTuple):
    """What one block of a file held."""

    batches: Iterable[Batch]
    rows: int  # the good ones
    comments: int = 0
    skipped_rows: int = 0
    entries: int = 0  # to compare with the count that the file declares


@dataclass
class ReadReport:
    """What was read. The same on every rank."""

    descriptions: list[str] = field(default_factory=list)  # what was taken for each kind of file, as plain lines
    source_columns: list[str] = field(default_factory=list)  # their names, in the files that have a header
    rows: int = 0
    comments: int = 0
    skipped_rows: int = 0
    undirected: bool = False  # the format says so
    bipartite: bool = False  # the names are `1:ID` and `2:ID`
