"""What each plot shows, as data that is small and the same on every rank."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.reports.kinds import needs
from bulkstep.tables import histograms
from bulkstep.wording import joined

_SCORE_BINS = 80
_GRID_BINS = 48

LABELS = {
    "neighbors": "Degree (distinct neighbours)",
    "in_degree": "In-degree",
    "out_degree": "Out-degree",
    "pagerank": "PageRank",
    "score": "Score of the random walk with restart",
    "effective_radius": "Effective radius",
    "radius": "Radius",
}


class Values(NamedTuple):
    comm: Comm
    columns: Mapping[str, np.ndarray]  # this rank's vertices, in one order
    summary: Mapping[str, Any]


class Axis(NamedTuple):
    label: str
    log: bool = True


@dataclass
class Chart:
    x: Axis
    y: Axis
    note: str = ""  # what the axes cannot show


@dataclass(kw_only=True)
class Points(Chart):
    xs: np.ndarray
    ys: np.ndarray
    connected: bool = False
    mark: tuple[float, str] | None = None  # a vertical line, and its label


@dataclass(kw_only=True)
class Density(Chart):
    grid: histograms.Grid


def charts_of(kind: str, values: Values, column: str | None = None) -> list[Chart]:
    columns = list(needs(kind, column).values())
    return correlations(values, *columns) if kind == "correlation" else [_CHARTS[kind](values, *columns)]


def degrees(values: Values, column: str) -> Points:
    xs, ys = histograms.value_counts(values.columns[column], values.comm)
    note = _left_out(ys[xs == 0].sum(), "degree")
    return Points(Axis(LABELS[column]), Axis("Vertices"), note, xs=xs[xs > 0], ys=ys[xs > 0])


def scores(values: Values, column: str) -> Points:
    own = values.columns[column]
    xs, ys = histograms.log_histogram(own[own > 0], _SCORE_BINS, values.comm)
    note = _left_out(values.comm.sum(int(np.count_nonzero(own == 0))), "score")
    return Points(Axis(LABELS.get(column, column)), Axis("Vertices in a logarithmic bin"), note, xs=xs, ys=ys)


def radii(values: Values, column: str) -> Points:
    xs, ys = histograms.value_counts(np.floor(values.columns[column] + 0.5), values.comm)
    label = joined(LABELS[column], column != "radius" and "rounded")
    return Points(Axis(label, log=False), Axis("Vertices"), xs=xs, ys=ys, connected=True)


def component_sizes(values: Values, column: str) -> Points:
    sizes, vertices = histograms.value_counts(values.columns[column], values.comm)
    with values.comm.agreed():
        if not sizes.all() or (vertices % sizes).any():
            raise InputError("the table holds only a part of some component: plot a whole result, made without --top")
    return Points(Axis("Vertices in the component"), Axis("Components"), xs=sizes, ys=vertices // sizes)


def hops(values: Values, table: str) -> Points:
    pairs = np.array(values.summary[table], np.float64)
    diameter = values.summary["effective_diameter"]
    return Points(
        Axis("Hops", log=False),
        Axis("Pairs within so many hops"),
        "" if values.summary["exact"] else "Estimated from sketches",
        xs=np.arange(len(pairs)),
        ys=pairs,
        connected=True,
        mark=(diameter, f"effective diameter {diameter:.2f}"),
    )


def correlations(values: Values, degree: str, pagerank: str, radius: str) -> list[Chart]:
    """Make PEGASUS's three charts of one measure against another."""
    binning = {degree: histograms.whole_log_edges, pagerank: histograms.log_edges, radius: histograms.linear_edges}

    def density(*names: str) -> Density:
        pair = [values.columns[name] for name in names]
        is_log = [name != radius for name in names]
        shown = np.logical_and.reduce([column > 0 for column in compress(pair, is_log)])
        x, y = (column[shown] for column in pair)
        x_edges, y_edges = (binning[n](c, _GRID_BINS, values.comm) for n, c in zip(names, (x, y), strict=True))
        note = _left_out(values.comm.sum(len(shown) - len(x)), "degree" if degree in names else "score")
        x_axis, y_axis = (Axis(LABELS[name], log) for name, log in zip(names, is_log, strict=True))
        return Density(x_axis, y_axis, note, grid=histograms.grid(x, y, x_edges, y_edges, values.comm))

    return [density(degree, pagerank), density(radius, degree), density(radius, pagerank)]


def _left_out(count: int, quantity: str) -> str:
    return f"Not shown: {count:,} {'vertex' if count == 1 else 'vertices'} of {quantity} 0" if count else ""


_CHARTS: dict[str, Callable[[Values, str], Points]] = {
    "degree": degrees,
    "pagerank": scores,
    "rwr": scores,
    "radius": radii,
    "components": component_sizes,
    "hops": hops,
}
