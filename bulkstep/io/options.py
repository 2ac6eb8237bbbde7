"""What the user says about the input. It imports nothing heavy, so that the command line can use it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

Format = Literal[
    "edges",
    "adjacency",
    "counted-adjacency",
    "sif",
    "matrix",
    "matrix-market",
    "metis",
    "dimacs",
    "graphml",
    "gexf",
    "gml",
    "pajek",
    "json",
    "jsonl",
    "parquet",
    "arrow",
    "arrow-stream",
    "orc",
    "numpy",
    "excel",
]


@dataclass(frozen=True, kw_only=True)
class SharedOptions:
    """These hold for the graph's files and for the tables of its vertices."""

    encoding: str | None = None
    comments: str | None = None  # the characters that start a comment line
    missing: Sequence[str] = ()  # the words that mean no id
    keep_word: Sequence[str] = ()  # the words that are real ids, though they usually mean none
    vertex_column: str | None = None  # the ids in a list of vertices, by name or 1-based position

    def for_other_tables(self) -> "ReadOptions":
        return ReadOptions(**{field.name: getattr(self, field.name) for field in fields(SharedOptions)})


@dataclass(frozen=True, kw_only=True)
class ReadOptions(SharedOptions):
    """The user's options for reading. A value of None leaves that choice to the file."""

    format: Format | None = None
    columns: tuple[str, str] | None = None  # the two ends, by name or 1-based position; `A+B` is an id of two columns
    edge_columns: Sequence[str] = ()  # the columns that travel with the edges
    where: Sequence[str] = ()  # the conditions that a row must pass, as `COLUMN OP VALUE`
    sheet: str | None = None  # of a workbook, by name or 1-based position
    header: bool | None = None
    delimiter: str | None = None
    bipartite: bool = False
    weighted: bool = False  # read weights: from `weight`, or else the format's own
    weight: str | None = None  # a column, by name or 1-based position
    weights_if_any: bool = False  # read them as `weighted` does, but let a file have none
    negative_weights: bool = False  # allow them
    skip_bad_rows: bool = False
    directed: bool = False  # a symmetry that the file declares is overruled
    undirected: bool = False  # every edge will count both ways, so directed and undirected files may be mixed

    def __post_init__(self) -> None:
        for name in "missing", "keep_word", "where", "edge_columns":  # The library takes one value in place of a list.
            given = getattr(self, name)
            object.__setattr__(self, name, tuple(map(str, [given] if isinstance(given, str | int) else given or ())))

    @property
    def reads_weights(self) -> bool:
        return self.weighted or self.weights_if_any

    @property
    def concern_cells(self) -> bool:
        """Tell whether a row of plain integers might mean something else under these options."""
        return any(value for name, value in vars(self).items() if name not in _HARMLESS_TO_INTEGERS)


# A new option is not among these, so it takes the general path until someone has shown that the scanner can obey it.
_HARMLESS_TO_INTEGERS = {
    *("encoding", "comments", "vertex_column", "format", "columns", "sheet", "header", "delimiter", "bipartite"),
    *("keep_word", "weighted", "weight", "weights_if_any", "negative_weights", "skip_bad_rows"),
    *("directed", "undirected"),
}
