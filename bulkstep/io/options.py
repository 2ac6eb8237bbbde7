"""What the user says about the input. It imports nothing heavy, so that the command line can use it."""

from dataclasses import dataclass
from typing import Literal

Format = Literal["edges", "adjacency", "counted-adjacency", "matrix-market", "metis", "dimacs", "parquet", "excel"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """None leaves a choice to the file."""

    format: Format | None = None
    columns: tuple[str, str] | None = None  # the two ends, by name or 1-based position
    vertex_column: str | None = None  # the names in a list of vertices, likewise
    header: bool | None = None
    delimiter: str | None = None
    comments: str | None = None  # the characters that start a comment line
    encoding: str | None = None
    bipartite: bool = False
    weighted: bool = False  # read weights: from `weight`, or else the format's own
    weight: str | None = None  # a column, by name or 1-based position
    negative_weights: bool = False  # allow them
    skip_bad_rows: bool = False
    is_query: bool = False  # a list of vertices, which may have weights
    undirected: bool = False  # every edge will count both ways, so directed and undirected files may be mixed
