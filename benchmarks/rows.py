"""The rows of the comparison: what bulkstep is asked, and the form of the graph that every tool gets."""

from typing import Literal, NamedTuple

Form = Literal["directed", "undirected", "weighted"]

SAMPLES = 256  # The usual number would take the peers minutes.


class Row(NamedTuple):
    command: list[str]  # SOURCE stands for the vertex with the most out-edges
    column: str
    method: str  # of a peer
    form: Form = "directed"
    gap: str | None = None  # GAP's program


ROWS = {
    "pagerank": Row(["pagerank"], "pagerank", "pagerank", gap="pr_spmv"),
    "pagerank-20": Row(["pagerank", "--iterations", "20"], "pagerank", "twenty_updates", gap="pr_spmv"),
    "pagerank-20-undirected": Row(
        ["pagerank", "--iterations", "20"], "pagerank", "twenty_updates", "undirected", "pr_spmv"
    ),
    "rwr": Row(["rwr", "--query", "SOURCE"], "score", "rwr"),
    "eigenvector": Row(["eigenvector"], "eigenvector", "eigenvector", "undirected"),
    "eigenvector-directed": Row(["eigenvector"], "eigenvector", "eigenvector"),
    "katz": Row(["katz"], "katz", "katz", "undirected"),
    "hits": Row(["hits"], "hub", "hits"),
    "closeness": Row(["closeness", "--samples", str(SAMPLES)], "closeness", "closeness", "undirected"),
    "components": Row(["components"], "component", "components", gap="cc"),
    "strong": Row(["components", "--strong"], "component", "strong"),
    "bfs": Row(["bfs", "--source", "SOURCE"], "hops", "bfs", gap="bfs"),
    "bfs-undirected": Row(["bfs", "--source", "SOURCE"], "hops", "bfs", "undirected", "bfs"),
    "sssp": Row(["sssp", "--source", "SOURCE"], "distance", "sssp", "weighted"),
    "forest": Row(["forest"], "weight", "forest", "weighted"),
    "bridges": Row(["bridges"], "source", "bridges", "undirected"),
    "degree": Row(["degree"], "neighbors", "degree"),
    "radius": Row(["radius"], "radius", "radius"),
    "cores": Row(["cores"], "core", "cores", "undirected"),
    "clustering": Row(["clustering"], "clustering", "clustering", "undirected"),
    "communities": Row(["communities"], "community", "communities", "undirected"),
    "diameter": Row(["diameter"], "hops", "diameter", "undirected"),
}
