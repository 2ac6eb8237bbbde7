"""What to say of a keyword that a call lacks. It may be a slip, or the word of NetworkX or igraph for one of ours."""

from collections.abc import Collection
from dataclasses import fields
from difflib import get_close_matches

from bulkstep.io.options import ReadOptions

# Their keyword, and ours that mean the same. The first that the call has is the answer.
_OURS = {
    "alpha": ["damping"],
    "tol": ["epsilon"],
    "eps": ["epsilon"],
    "max_iter": ["max_supersteps"],
    "niter": ["iterations"],
    "nstart": ["start"],
    "personalization": ["query"],
    "reset": ["query"],
    "reset_vertices": ["query"],
    "k": ["samples", "top"],
    "cutoff": ["max_hops", "max_distance"],
    "depth_limit": ["max_hops"],
    "distance": ["lengths"],
    "weight": ["lengths"],
    "weights": ["lengths", "weight"],
    "mode": ["strong", "direction"],
    "connection": ["strong"],
    "resolution_parameter": ["resolution"],
    "initial_membership": ["previous"],
    "random_state": ["seed"],
    "radius": ["hops"],
    "order": ["hops"],
    "edge_attr": ["edge_columns"],
    "source": ["columns"],
    "target": ["columns"],
    "create_using": ["undirected"],
}
_OF_THE_GRAPH = "weights belong to the graph: read it with weight=COLUMN, or take graph.unweighted()"
_OF_DIRECTION = "direction belongs to the graph: take graph.reverse() or graph.to_undirected()"
_OF_WALKS = "for a walk that restarts from some vertices, use bulkstep.rwr(graph, query)"
# What to do instead, where an algorithm has no such keyword at all.
_ELSEWHERE = {
    **dict.fromkeys(["weight", "weights", "weighted"], _OF_THE_GRAPH),
    **dict.fromkeys(["directed", "undirected", "mode"], _OF_DIRECTION),
    **dict.fromkeys(["personalization", "reset", "reset_vertices"], _OF_WALKS),
    "normalized": "its help says how its values are scaled",
}


def unknown_keyword(call: str, name: str, known: Collection[str]) -> str:
    refusal = f"there is no option {name!r} for {call}"
    if name == "ranks":
        return f"{call} runs where its graph is: give ranks to read_graph or to Graph.from_*"
    if name == "start":
        return f"{call} cannot use start, which is for eigenvector, katz, pagerank and run: leave it out"
    if call == "from_table" and name in {field.name for field in fields(ReadOptions)}:
        return f"{refusal}; for a file that needs it, use bulkstep.read_graph"
    if ours := [keyword for keyword in _OURS.get(name, ()) if keyword in known]:
        return f"{refusal}; here that is {ours[0]}="
    if name in _ELSEWHERE and "graph" in known and "max_supersteps" in known:
        return f"{refusal}; {_ELSEWHERE[name]}"
    return refusal + "".join(f"; did you mean {near!r}?" for near in get_close_matches(name, known, 1))
