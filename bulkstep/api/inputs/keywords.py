"""The keywords of the calls that make a graph, as types that an editor can complete. docs/input.md explains them."""

from collections.abc import Sequence
from typing import TypedDict

from bulkstep.api.calls.dispatch import Ranks
from bulkstep.defaults import Duplicates, Mirror, SelfLoops
from bulkstep.io.files.paths import Location
from bulkstep.io.options import Format
from bulkstep.partitioners import Partitioner


class LoadKeywords(TypedDict, total=False):
    """What to make of the edges, and how to load them, wherever they come from."""

    undirected: bool
    min_weight: float | None
    negative_weights: bool
    mirror: Mirror | None
    duplicates: Duplicates
    keep_lightest: bool
    self_loops: SelfLoops
    memory: int | str | None
    scratch: Location | None
    ranks: Ranks
    progress: bool | None


class TableKeywords(TypedDict, total=False):
    """How to read the rows of a table, whether they are edges or records."""

    format: Format | None
    where: Sequence[str]
    missing: Sequence[str]
    keep_word: Sequence[str]
    sheet: str | None
    header: bool | None
    delimiter: str | None
    comments: str | None
    encoding: str | None
    skip_bad_rows: bool


class ReadKeywords(TableKeywords, LoadKeywords, total=False):
    """How to read the files of a graph."""

    columns: tuple[str, str] | None
    vertex_column: str | None
    edge_columns: Sequence[str]
    bipartite: bool
    weighted: bool
    weights_if_any: bool
    weight: str | None
    directed: bool


class MemoryKeywords(LoadKeywords, total=False):
    """The keywords of every `Graph.from_*`."""

    vertices: object  # more names, which need no edge, or a table of them
    vertex_column: str | None
    attributes: Sequence[str] | str | None  # columns of that table
    sharded: bool  # Under mpirun, each rank gives a part of its own, and not the whole graph.
    partitioner: str | Partitioner
    comm: object  # an mpi4py communicator
