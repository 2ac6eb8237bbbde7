"""Messages for an argument of the wrong kind, which name the call that takes it."""

import os
from collections.abc import Iterator, Mapping

import numpy as np

from bulkstep.api.distributed import Distributed
from bulkstep.api.rows.exports import Exports
from bulkstep.api.rows.foreign import is_table
from bulkstep.errors import InputError

# Each kind of thing that can become a graph, and the call that makes one of it.
_CALL_FOR = {
    "a path": "bulkstep.read_graph(path)",
    "a NetworkX graph": "bulkstep.Graph.from_networkx(graph)",
    "a sparse matrix": "bulkstep.Graph.from_scipy(matrix)",
    "a table": "bulkstep.Graph.from_table(table)",
    "an array": "bulkstep.Graph.from_edges(sources, targets)",
    "a list of pairs": "bulkstep.Graph.from_edges(*zip(*pairs))",
}


def check_kinds(call: str, arguments: Mapping[str, object]) -> None:
    """The parameters' names say what they take: `graph` a Graph, `graphs` paths, and so on."""
    if call == "from_networkx":
        _require(call, "a NetworkX graph", arguments.get("graph"))
    elif call == "from_scipy":
        _require(call, "a sparse matrix", arguments.get("matrix"), unless="an array")
    elif call == "from_table":
        _require(call, "a table", arguments.get("table"), unless="a path")
    elif call == "read_graph":
        _require(call, "a path", arguments.get("graphs"))
        _check_vertex_files(arguments.get("vertices", ()))
    elif "graph" in arguments and (kind := _kind_of(arguments["graph"])) != "a Graph":
        cure = f"Make one with {_CALL_FOR.get(kind, _CALL_FOR['a path'])}"
        cure = "Pass result.graph" if kind == "a result" else cure
        raise InputError(f"{call} takes a bulkstep Graph, not {kind}. {cure}")
    elif call == "plot" and (kind := _kind_of(arguments.get("source"))) in _CALL_FOR.keys() - {"a path"}:
        raise InputError(f"plot takes a bulkstep Graph or results, not {kind}. Make a graph with {_CALL_FOR[kind]}")


def _require(call: str, wanted: str, value: object, unless: str = "") -> None:
    kind = _kind_of(value)
    if value is None or kind in (wanted, unless) or (wanted, kind) == ("a table", "a result"):
        return
    cure = f". For that, use {_CALL_FOR[kind]}" if kind in _CALL_FOR else ""
    raise InputError(f"{call} takes {wanted}, and this is not {wanted} but {kind}{cure}")


def _check_vertex_files(vertices: object) -> None:
    if vertices is not None and _kind_of(vertices) not in ("a path", "a table", "a result"):
        raise InputError(
            f"read_graph's vertices are a table, or the paths of files that list them, not {_kind_of(vertices)}. "
            'For a list of names, say vertices={"vertex": names}'
        )


def _kind_of(value: object) -> str:
    if isinstance(value, Distributed):
        return "a result" if isinstance(value, Exports) else "a Graph"
    if isinstance(value, str | os.PathLike):
        return "a path"
    if isinstance(value, list | tuple | set | frozenset):
        if all(isinstance(item, str | os.PathLike) for item in value):
            return "a path"
        return "a list of pairs" if isinstance(next(iter(value)), list | tuple) else "a list"
    if hasattr(type(value), "is_multigraph"):
        return "a NetworkX graph"
    if hasattr(type(value), "tocoo"):
        return "a sparse matrix"
    if isinstance(value, np.ndarray):
        return "an array"
    if is_table(value):
        return "a table"
    if isinstance(value, Iterator):  # as `Path.glob` gives
        return "a path"
    return f"an object of type {type(value).__name__}"
