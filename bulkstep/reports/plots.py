"""A plot of a graph, of results, or of results that were saved."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from bulkstep import monitor
from bulkstep.api.catalog import catalog, share_out
from bulkstep.api.graph import Graph
from bulkstep.api.result import Result
from bulkstep.comm.group import Comm
from bulkstep.comm.world import communicator
from bulkstep.defaults import DPI
from bulkstep.errors import InputError
from bulkstep.io.files.paths import Location, Locations
from bulkstep.io.output.atomic import check_file, write_once
from bulkstep.reports.charts import Values, charts_of
from bulkstep.reports.kinds import (
    HOP_TABLE,
    IMAGE_FORMATS,
    LEAST_DPI,
    MOST_DPI,
    PlotKind,
    format_of,
    needs,
)
from bulkstep.reports.saved import Saved
from bulkstep.wording import flag

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Plottable: TypeAlias = Graph | Result | Sequence[Result] | Saved | Locations


def plot(
    kind: PlotKind,
    source: Plottable,
    output: Location | None = None,
    *,
    column: str | None = None,
    title: str = "",
    dpi: int = DPI,
    comm: Any = None,
    **parameters: object,
) -> "Figure":
    """A matplotlib figure, on every rank. `output` also writes it, as .png, .svg, .pdf or .eps.

    `source` is a graph, on which the algorithms then run with `parameters`; a result, or a list of results on one
    graph; or the paths of saved results, which the ranks of `comm` read.
    """
    results = _results_in(source)
    owner = results[0].graph if results else source
    comm = owner.comm if isinstance(owner, Graph | Saved) else communicator(comm)
    with comm.agreed():
        wanted = needs(kind, column)
        if not LEAST_DPI <= dpi <= MOST_DPI:
            raise InputError(f"dpi must be from {LEAST_DPI} to {MOST_DPI}, not {dpi}")
        if parameters and not isinstance(source, Graph):
            raise InputError(f"{flag(min(parameters))} is for a graph, and this is a result")
        shares = share_out(wanted, parameters)
    if output is not None:
        check_output(output, IMAGE_FORMATS, comm)
    if isinstance(source, Graph):
        results = [catalog()[name].function(source, **keywords) for name, keywords in shares.items()]
    values = values_of(results, list(wanted.values())) if results else _saved(source, comm).values(wanted)
    monitor.progress("Drawing")
    from bulkstep.reports.drawing import draw, rendered

    figure = draw(charts_of(kind, values, column), title)
    if output is not None:
        write_once(output, lambda: rendered(figure, format_of(output, IMAGE_FORMATS), dpi), comm)
    return figure


def values_of(results: Sequence[Result], wanted: Sequence[str] = ()) -> Values:
    """Results on one graph line up slot by slot, so joining them takes no exchange."""
    graph = results[0].graph
    columns = {name: values for result in results for name, values in result.by_slot.items()}
    summary = {name: figure for result in results for name, figure in result.summary.items()}
    with graph.comm.agreed():
        if any(result.graph.partition is not graph.partition for result in results):
            raise InputError("results can be plotted together only if they come from one Graph object")
        for name in wanted:
            if name == HOP_TABLE:
                if name not in summary:
                    raise InputError("a hop plot needs a graph, or a result of radius")
            elif name not in columns:
                raise InputError(f"the result has no column {name!r}, only {', '.join(columns)}")
            elif not _is_plottable(columns[name]):
                raise InputError(f"to be plotted, {name!r} must hold a finite number, not below 0, for each vertex")
    return Values(graph.comm, columns, summary)


def check_output(path: Location, formats: tuple[str, ...], comm: Comm) -> None:
    with comm.agreed():
        format_of(path, formats)
    comm.on_first(check_file, path)


def _results_in(source: Plottable) -> list[Result]:
    return [item for item in (source if isinstance(source, list | tuple) else [source]) if isinstance(item, Result)]


def _saved(source: Any, comm: Comm) -> Saved:
    saved = source if isinstance(source, Saved) else Saved.among(source, None, comm)
    with comm.agreed():
        if saved is None:
            raise InputError(f"{source} is no saved result: it has no column named vertex. Pass a graph as a Graph")
    return saved


def _is_plottable(values: np.ndarray) -> bool:
    is_numbers = values.ndim == 1 and values.dtype.kind in "iuf" and not np.ma.is_masked(values)
    return is_numbers and bool(np.all(np.isfinite(values) & (values >= 0)))
