"""Several algorithms on one graph, as one table."""

from collections.abc import Sequence

from bulkstep.api.catalog import catalog, share_out
from bulkstep.api.graph import Graph
from bulkstep.api.parameters import for_stage, items_of, take_run_keywords
from bulkstep.api.result import Result, combined


def table(graph: Graph, of: Sequence[str] | str, **keywords: object) -> Result:
    """Run several algorithms, given by name, and put their columns side by side.

    Each keyword goes to every algorithm that takes it. `top` goes by the first algorithm's column.

    >>> graph = bulkstep.Graph.from_edges(["a", "a", "b"], ["b", "c", "c"])
    >>> bulkstep.table(graph, ["pagerank", "bfs"], source="b").columns
    ['vertex', 'pagerank', 'hops']
    """
    options = take_run_keywords(keywords)
    shares = share_out(items_of(of), keywords)
    return combined(
        {name: catalog()[name].function(graph, **share, **for_stage(options, name)) for name, share in shares.items()}
    )
