"""`plot` and `report`."""

import shlex
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, get_args

import typer

import bulkstep
from bulkstep import monitor
from bulkstep.api.catalog import Keywords, catalog, share_out
from bulkstep.commands.help import command_help
from bulkstep.commands.idle_options import refuse_edge_columns, refuse_weights
from bulkstep.commands.options import GraphOptions, Graphs, Quiet, Ranks, Stats, option, with_option_groups
from bulkstep.commands.rehearsal import rehearse
from bulkstep.commands.safeguards import refuse_to_overwrite
from bulkstep.commands.session import is_large, session
from bulkstep.defaults import DAMPING, DPI, SEED, SHOWN_ROWS, SKETCHES
from bulkstep.errors import InputError
from bulkstep.io.files.paths import shown
from bulkstep.io.query import Query
from bulkstep.io.remote.urls import without_credentials
from bulkstep.reports.kinds import IMAGE_FORMATS, LEAST_DPI, MOST_DPI, REPORTED, PlotKind, needs
from bulkstep.wording import and_more, flag

if TYPE_CHECKING:
    from bulkstep.api.graph import Graph
    from bulkstep.comm.group import Comm

app = typer.Typer()
command = partial(app.command, rich_help_panel="Workbench")
_computing = partial(option, panel="Computing")

Title = Annotated[str | None, option(metavar="TEXT", help="Default: the input's name.")]


@dataclass
class AlgorithmOptions:
    """The options that go to the algorithms. None leaves the library's default."""

    damping: Annotated[float | None, _computing(help="For PageRank and the walk.", show_default=str(DAMPING))] = None
    sketches: Annotated[
        int | None, _computing(help="For radii: more are more precise.", show_default=str(SKETCHES))
    ] = None
    seed: Annotated[int | None, _computing(help="For the sketches' hash.", show_default=str(SEED))] = None

    def given(self, **others: object) -> Keywords:
        return {name: value for name, value in (vars(self) | others).items() if value is not None}


@command(
    help=command_help("Plot a distribution, from a graph or from saved results.", "plot degree links.csv -o degree.png")
)
@with_option_groups
def plot(
    kind: Annotated[PlotKind, typer.Argument(metavar="KIND", help=", ".join(get_args(PlotKind)) + ".")],
    sources: Annotated[list[str] | None, typer.Argument(metavar="SOURCE...", help="A graph, or saved results.")] = None,
    *,
    output: Annotated[str, option("--output", "-o", metavar="FILE", help=".png, .svg, .pdf or .eps.")],
    reading: GraphOptions,
    computing: AlgorithmOptions,
    column: Annotated[str | None, option(metavar="NAME", help="Another column than the usual, as in_degree.")] = None,
    title: Title = None,
    dpi: Annotated[int, option(min=LEAST_DPI, max=MOST_DPI, help="Dots an inch.")] = DPI,
    query: Annotated[list[str] | None, _computing(metavar="ID", help="Where the walk restarts; repeatable.")] = None,
    query_file: Annotated[str | None, _computing(metavar="FILE", help="Or rows of an id and a weight.")] = None,
    ranks: Ranks = None,
    quiet: Quiet = False,
) -> None:
    parameters = computing.given(query=query or None, query_file=query_file)
    shares = share_out(needs(kind, column), parameters)
    shares.pop("degree", None)  # Its columns of weights are in no plot.
    if not any(catalog()[name].uses_weights(keywords) for name, keywords in shares.items()):
        refuse_weights(reading, f"a plot of {kind}")
    refuse_edge_columns(reading, f"a plot of {kind}")
    sources, files = sources or [], reading.files(sources)
    rehearse({name: {} for name in needs(kind, column)}, files, reading.keywords(), ranks)
    with session(ranks, quiet, is_large(files), reading.memory) as comm:
        from bulkstep.api.rwr.queries import gather_queries
        from bulkstep.reports.plots import check_output
        from bulkstep.reports.saved import Saved

        refuse_to_overwrite([*files, *(reading.vertices or ()), query_file], [output], comm)
        check_output(output, IMAGE_FORMATS, comm)
        saved = None if reading.columns or not sources else Saved.among(sources, reading.encoding, comm)
        with comm.agreed():
            if saved:
                _refuse_graph_options(reading, sources)
            elif kind == "rwr":
                names, file = parameters.pop("query", None), parameters.pop("query_file", ())
                parameters["queries"] = gather_queries(names, {}, file, reading.encoding)
        source = saved or _read(sources, reading, comm)
        bulkstep.plot(kind, source, output, column=column, title=_title(title, sources), dpi=dpi, **parameters)
        monitor.note(f"Wrote {output}")


@command(
    help=command_help(
        "Degrees, PageRank, components and radii, as one self-contained page.", "report links.csv -o report.html"
    )
)
@with_option_groups
def report(
    graphs: Graphs = None,
    *,
    output: Annotated[str, option("--output", "-o", metavar="FILE.html", help="The page to write.")],
    reading: GraphOptions,
    computing: AlgorithmOptions,
    table: Annotated[str | None, option(metavar="PATH", help="Also write all the columns, a row a vertex.")] = None,
    top: Annotated[int, option(metavar="K", help="The rows in each of the page's tables.")] = SHOWN_ROWS,
    title: Title = None,
    stats: Stats = None,
    ranks: Ranks = None,
    quiet: Quiet = False,
) -> None:
    refuse_edge_columns(reading, "report")
    parameters = computing.given()
    graphs, files = graphs or [], reading.files(graphs)
    inputs = [*files, *(reading.vertices or ())]
    rehearse({name: {} for name in REPORTED}, files, reading.keywords(), ranks)
    with session(ranks, quiet, is_large(files), reading.memory) as comm:
        from bulkstep.io.output.atomic import check_file
        from bulkstep.reports.report import check_report
        from bulkstep.reports.stats import write_stats

        refuse_to_overwrite(inputs, [output, table, stats], comm)
        check_report(output, table, top, parameters, comm)
        if stats:
            comm.on_first(check_file, stats)
        started = perf_counter()
        graph = _read(graphs, reading, comm)
        seconds_reading = perf_counter() - started
        query = Query(reading.sql or "", reading.db)
        typed = shlex.join(["bulkstep", *(without_credentials(query.without_password(word)) for word in sys.argv[1:])])
        result = bulkstep.report(
            graph, output, table=table, title=_title(title, graphs), top=top, command=typed, **parameters
        )
        if stats:
            result.summary["seconds"] = {"read": seconds_reading} | result.summary["seconds"]
            write_stats(result, stats)
        monitor.note(f"Wrote {output}")


def _refuse_graph_options(reading: GraphOptions, sources: list[str]) -> None:
    usual = vars(GraphOptions(encoding=reading.encoding))
    if given := [name for name, value in vars(reading).items() if value not in (usual[name], [])]:
        raise InputError(f"{flag(given[0])} is for a graph, and {shown(sources[0])} is a result")


def _read(graphs: list[str], reading: GraphOptions, comm: "Comm") -> "Graph":
    """A result would pass for an edge list. Where it came through a pipe, that can be seen only now."""
    graph = bulkstep.read_graph(graphs or None, comm=comm, **reading.keywords())
    with comm.agreed():
        if not reading.columns and "vertex" in graph.report.source_columns:
            raise InputError(
                "the input has a column named vertex, and so is a result, which only `plot` takes, and only from a "
                "file. If it is a graph, name its two ends with --columns"
            )
    return graph


def _title(given: str | None, sources: list[str]) -> str:
    if given is not None:
        return given
    if not sources:
        return "A query"
    first = "standard input" if sources[0] == "-" else Path(shown(sources[0])).absolute().name
    return and_more(first, len(sources) - 1)
