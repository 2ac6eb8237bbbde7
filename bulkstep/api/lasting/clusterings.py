"""Components and communities that keep the labels of an earlier result."""

from bulkstep import monitor
from bulkstep.api.clusters import cluster_table
from bulkstep.api.graph import Graph
from bulkstep.api.lasting.extension import Search, extended_components, smallest_with_label
from bulkstep.api.lasting.labels import Lasting, lasting_labels
from bulkstep.api.lasting.previous import read_previous
from bulkstep.api.parameters import RunKeywords
from bulkstep.api.result import Result
from bulkstep.api.running import run
from bulkstep.bsp import VertexProgram
from bulkstep.io.files.paths import Location


def lasting_components(
    graph: Graph,
    search: Search,
    table: object,
    extend: bool,
    clusters: Location | None,
    changes: Location | None,
    with_edges: bool = True,
) -> tuple[Result, Lasting]:
    if extend:
        result, previous = extended_components(graph, table, search)
    else:
        previous = read_previous(table, "component", graph)[0]
        result = search(graph)
    lasting = lasting_labels(result, "component", previous)
    if clusters is not None:  # A batch's edges are not all of a cluster's, so they say nothing of its density.
        cluster_table(result, with_edges and not extend, lasting.names()).write(clusters)
    return _applied(lasting, result, "component", changes), lasting


def lasting_communities(
    graph: Graph, program: VertexProgram, table: object, changes: Location | None, options: RunKeywords
) -> Result:
    """The program finds the earlier communities in its field `start`."""
    placement = graph.partition.placement
    previous = read_previous(table, "community", graph)[0]
    earlier = {"start": placement.to_slots(smallest_with_label(previous, placement.directory))}
    result = run(graph, program, start=Result(graph, earlier, ["start"], {}, []), **options)
    return _applied(lasting_labels(result, "community", previous), result, "community", changes)


def _applied(lasting: Lasting, result: Result, column: str, changes: Location | None) -> Result:
    if changes is not None:
        lasting.changes().write(changes)
    with monitor.phase("compute"):
        return lasting.applied(result, column)
