"""A distributed graph in other libraries' terms: NetworkX's and SciPy's."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from bulkstep.api.rows.exports import Exports
from bulkstep.buffers.arrays import compute
from bulkstep.errors import InputError

if TYPE_CHECKING:
    import networkx
    import scipy.sparse


class GraphExports:
    """It needs only what a graph offers to users, so it serves a handle on workers too."""

    if TYPE_CHECKING:

        @property
        def undirected(self) -> bool: ...

        @property
        def weighted(self) -> bool: ...

        def vertices(self) -> Exports: ...

        def edges(self) -> Exports: ...

    def to_networkx(self) -> "networkx.Graph":
        """Return the whole graph in NetworkX, with its attributes, weights and edge columns. It is in id order.

        It is a multigraph only if an edge is repeated. An empty cell gives no attribute.

        >>> list(bulkstep.Graph.from_edges(["a"], ["b"], [2.5]).to_networkx().edges(data=True))
        [('a', 'b', {'weight': 2.5})]
        """
        import networkx

        vertices, edges = self.vertices().to_arrow(), self.edges().to_arrow()
        sources, targets = _ids_of_ends(edges, vertices)
        if np.any((sources[1:] == sources[:-1]) & (targets[1:] == targets[:-1])):  # The edges are in order.
            graph = networkx.MultiGraph() if self.undirected else networkx.MultiDiGraph()
        else:
            graph = networkx.Graph() if self.undirected else networkx.DiGraph()
        nodes = np.array(vertices["vertex"].to_pylist(), object)  # All the edges of a node then share one object.
        graph.add_nodes_from(zip(nodes, _as_dicts(vertices, first_column=1), strict=True))
        graph.add_edges_from(zip(nodes[sources], nodes[targets], _as_dicts(edges, first_column=2), strict=True))
        return graph

    def to_scipy(self, weight: str | None = None) -> "scipy.sparse.csr_array":
        """Return the whole graph as a square matrix, whose rows and columns are the vertices in id order.

        Entry (i, j) adds up the edges from i to j: their edge column `weight`, or else their weights, or else 1 each.

        >>> bulkstep.Graph.from_edges(["a"], ["b"], [2.5], undirected=True).to_scipy().toarray().tolist()
        [[0.0, 2.5], [2.5, 0.0]]
        """
        import scipy.sparse

        vertices, edges = self.vertices().select("vertex").to_arrow(), self.edges().to_arrow()
        rows, columns = _ids_of_ends(edges, vertices)
        values = _numbers(edges, weight or "weight") if weight or self.weighted else np.ones(len(edges))
        if self.undirected:
            back = rows != columns  # A loop counts once.
            rows, columns = np.append(rows, columns[back]), np.append(columns, rows[back])
            values = np.append(values, values[back])
        return scipy.sparse.csr_array((values, (rows, columns)), shape=(len(vertices), len(vertices)))


def _ids_of_ends(edges: pa.Table, vertices: pa.Table) -> list[np.ndarray]:
    return [compute("index_in", edges[end], value_set=vertices["vertex"]).to_numpy() for end in ("source", "target")]


def _as_dicts(table: pa.Table, first_column: int) -> list[dict[str, Any]]:
    dicts: list[dict[str, Any]] = [{} for _ in range(len(table))]
    for name in table.column_names[first_column:]:
        is_empty = table[name].is_null(nan_is_null=True).to_pylist()
        for row, cell, skip in zip(dicts, table[name].to_pylist(), is_empty, strict=True):
            if not skip:
                row[name] = cell
    return dicts


def _numbers(edges: pa.Table, column: str) -> np.ndarray:
    """They are floats, so that repeated edges add up without overflow."""
    numbers = [field.name for field in list(edges.schema)[2:] if not pa.types.is_temporal(field.type)]
    if column not in numbers:
        raise InputError(f"the edges have no column of numbers named {column!r}, only {', '.join(numbers) or 'ends'}")
    return edges[column].to_numpy().astype(np.float64)
