"""The report: degrees, PageRank, components and radius of one graph, as one page and one joined table."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

import numpy as np

from bulkstep import monitor
from bulkstep.api.algorithms.bfs import bfs
from bulkstep.api.algorithms.radius import is_exact
from bulkstep.api.catalog import catalog, share_out
from bulkstep.api.graph import Graph
from bulkstep.api.result import Result
from bulkstep.api.running import run
from bulkstep.comm.group import Comm
from bulkstep.defaults import SHOWN_ROWS, SKETCHES
from bulkstep.errors import InputError
from bulkstep.io.files.paths import Location
from bulkstep.io.output import check_destination
from bulkstep.io.output.atomic import write_once
from bulkstep.reports import page
from bulkstep.reports.charts import Chart, Values, charts_of
from bulkstep.reports.kinds import REPORTED
from bulkstep.reports.plots import check_output, values_of
from bulkstep.vertex_programs.diameter import Diameter

MOST_TOP_ROWS = 1000

_MOST_DIAMETER_ROUNDS = 12  # Where all vertices are about equally far out, the exact diameter takes a search from each.
_MANY_HOPS = 100


def report(
    graph: Graph,
    output: Location,
    *,
    table: Location | None = None,
    title: str = "A graph",
    top: int = SHOWN_ROWS,
    command: str = "",
    **parameters: object,
) -> Result:
    """Write a self-contained HTML page, and return all the columns joined. `table` writes those too.

    `parameters` go to the algorithms. The summary has all of theirs, and in `seconds` the time of each and of the page.
    """
    comm = graph.comm
    check_report(output, table, top, parameters, comm)
    seconds: dict[str, float] = {}
    results: dict[str, Result] = {}
    for name, keywords in share_out(REPORTED, parameters).items():
        if name == "radius":
            sketches = keywords.get("sketches", SKETCHES)
            with _timed("diameter", seconds):  # Exact radii give the diameter, so they need no search for it.
                hops, is_diameter = (0, False) if is_exact(graph, sketches) else _longest_path(graph, results)
            if hops > _MANY_HOPS:
                monitor.note(f"The graph is {hops:,} hops across or more. Radii take a superstep a hop: this is slow.")
        with _timed(name, seconds):
            results[name] = catalog()[name].function(graph, **keywords)
    radii = results["radius"].summary
    radii["diameter"] = max(radii["diameter"], hops)
    radii["lower_bounds"] = [name for name in radii["lower_bounds"] if name != "diameter" or not is_diameter]

    with _timed("page", seconds), monitor.phase("write"):
        monitor.progress("Drawing")
        values = values_of(list(results.values()))
        history = [superstep for result in results.values() for superstep in result.history]
        summary = {**values.summary, "seconds": seconds}
        joined = Result(graph, dict(values.columns), ["component"], summary, history, best={"pagerank": "largest"})
        joined.estimates = results["radius"].estimates
        charts = _charts(values, graph.undirected)
        contents = page.Contents(
            title=title,
            command=command,
            parameters=parameters,
            graph=graph,
            summary=summary,
            charts=charts,
            images=_images(charts, comm),
            by_pagerank=joined.top(top, "pagerank").to_pylist(),
            by_degree=joined.top(top, "neighbors").to_pylist(),
            largest_components=_largest_components(joined, top),
        )
    if table is not None:
        joined.write(table)
    with monitor.phase("write"):
        write_once(output, lambda: page.html(contents).encode(), comm)
    return joined


def check_report(output: Location, table: Location | None, top: int, parameters: dict[str, object], comm: Comm) -> None:
    """Raise now what can be known before the work."""
    with comm.agreed():
        share_out(REPORTED, parameters)
        if not 1 <= top <= MOST_TOP_ROWS:
            raise InputError(f"a page lists from 1 to {MOST_TOP_ROWS:,} top vertices, not {top}; --table writes all")
    check_output(output, ("html", "htm"), comm)
    if table is not None:
        check_destination(table, comm)


def _longest_path(graph: Graph, results: dict[str, Result]) -> tuple[int, bool]:
    """The hops of the longest shortest path that a few searches find, and whether none is longer."""
    if graph.undirected:
        with monitor.serving("diameter"):
            found = run(graph, Diameter(most_rounds=_MOST_DIAMETER_ROUNDS), start=results["components"]).summary
        return found["diameter"], found["exact"]
    hubs = results["degree"].top(1, "out_degree")["vertex"].to_pylist()
    return (bfs(graph, hubs).summary["depth"] if hubs else 0), False


@contextmanager
def _timed(name: str, seconds: dict[str, float]) -> Iterator[None]:
    started = perf_counter()
    yield
    seconds[name] = perf_counter() - started


def _charts(values: Values, undirected: bool) -> dict[str, Chart]:
    """Make the page's charts, under the names that their captions have."""
    degrees = ["neighbors"] if undirected else ["in_degree", "out_degree"]
    charts = {column: charts_of("degree", values, column)[0] for column in degrees}
    charts |= {kind: charts_of(kind, values)[0] for kind in ("pagerank", "components", "radius", "hops")}
    pairs = ["pagerank by degree", "degree by radius", "pagerank by radius"]
    return charts | dict(zip(pairs, charts_of("correlation", values), strict=True))


def _images(charts: dict[str, Chart], comm: Comm) -> dict[str, bytes]:
    """Draw the charts as SVG. The ranks share the drawing."""
    own = {}
    for name in list(charts)[comm.rank :: comm.size]:
        from bulkstep.reports.drawing import draw, rendered

        own[name] = rendered(draw([charts[name]]), "svg")
    return {name: image for drawn in comm.allgather(own) for name, image in drawn.items()}


def _largest_components(joined: Result, count: int) -> list[page.Row]:
    is_label = joined.by_slot["component"] == joined.graph.partition.placement.ids
    once_each = Result(joined.graph, {"size": np.where(is_label, joined.by_slot["size"], 0)}, [], {}, [])
    return [row for row in once_each.top(count).to_pylist() if row["size"]]
