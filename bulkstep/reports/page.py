"""The report's HTML. Whatever comes from the user or the graph passes through `as_html`."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from bulkstep.api.graph import Graph
from bulkstep.reports.charts import Chart
from bulkstep.reports.text import as_html
from bulkstep.wording import counted, joined

Row = dict[str, Any]

_LONGEST_NAME = 300  # characters; an id may be 64 KiB long
_MOST_DESCRIPTIONS = 20
_CAPTIONS = {
    "neighbors": ("Degrees", "A vertex's distinct neighbours."),
    "in_degree": ("In-degrees", "The edges that lead to a vertex."),
    "out_degree": ("Out-degrees", "The edges that leave a vertex."),
    "pagerank": ("PageRank", "Each point is a bin of scores, at its mean."),
    "components": ("Component sizes", "Direction is ignored."),
    "radius": ("Radii", "The hops in which a vertex reaches 90% of all that it can reach."),
    "hops": ("Hop plot", "Ordered pairs of vertices, each vertex with itself included."),
    "pagerank by degree": ("PageRank against degree", ""),
    "degree by radius": ("Degree against radius", ""),
    "pagerank by radius": ("PageRank against radius", ""),
}
_COLUMNS = {  # heading and format
    "pagerank": ("PageRank", ".3e"),
    "neighbors": ("Degree", ","),
    "in_degree": ("In", ","),
    "out_degree": ("Out", ","),
    "effective_radius": ("Eff. radius", ".2f"),
    "size": ("Vertices", ","),
    "share": ("Share", ".2%"),
}


@dataclass(kw_only=True)
class Contents:
    title: str
    command: str
    parameters: Mapping[str, object]
    graph: Graph
    summary: dict[str, Any]
    charts: dict[str, Chart]
    images: dict[str, bytes]
    by_pagerank: list[Row]
    by_degree: list[Row]
    largest_components: list[Row]


def html(contents: Contents) -> str:
    from importlib.metadata import version  # slow to import, and every run imports this module

    graph = contents.graph
    figures = {name: _figure(name, chart, contents.images[name]) for name, chart in contents.charts.items()}
    degrees = ["neighbors"] if graph.undirected else ["neighbors", "in_degree", "out_degree"]
    columns = ["pagerank", *degrees, "effective_radius"]
    components = [row | {"share": row["size"] / graph.num_vertices} for row in contents.largest_components]
    return Template(Path(__file__).with_name("page.html").read_text("utf-8")).substitute(
        title=as_html(contents.title),
        kind=joined("An undirected" if graph.undirected else "A directed", graph.weighted and "weighted"),
        headlines="\n".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in _headlines(contents)),
        distributions="\n".join(figure for name, figure in figures.items() if " by " not in name),
        correlations="\n".join(figure for name, figure in figures.items() if " by " in name),
        by_pagerank=_table("Vertex", columns, contents.by_pagerank),
        by_degree=_table("Vertex", columns, contents.by_degree),
        components=_table("First vertex", ["size", "share"], components),
        reading=_items(_reading(graph)),
        estimates=_items(_estimates(contents)),
        command=f"<pre>{as_html(contents.command)}</pre>" if contents.command else "",
        version=version("bulkstep"),
    )


def _headlines(contents: Contents) -> list[tuple[str, str]]:
    graph, summary = contents.graph, contents.summary
    about = "" if summary["exact"] else "≈ "
    at_least = "≥ " if "diameter" in summary["lower_bounds"] else ""
    largest = contents.largest_components[0]["size"] / graph.num_vertices if graph.num_vertices else 0
    return [
        ("Vertices", f"{graph.num_vertices:,}"),
        ("Edges", f"{graph.num_edges:,}"),
        ("Components", f"{summary['components']:,}"),
        ("In the largest", f"{min(largest, 0.999):.1%}" if largest < 1 else "100%"),
        ("Highest degree", f"{max((row['neighbors'] for row in contents.by_degree), default=0):,}"),
        ("Diameter", f"{at_least}{summary['diameter']:,}"),
        ("Effective diameter", f"{about}{summary['effective_diameter']:,.2f}"),
        ("Average distance", f"{about}{summary['average_distance']:,.2f}"),
    ]


def _figure(name: str, chart: Chart, image: bytes) -> str:
    heading, caption = _CAPTIONS[name]
    source = f"data:image/svg+xml;base64,{b64encode(image).decode()}"
    return (
        f'<figure><img alt="{as_html(f"{chart.y.label}, against: {chart.x.label}")}" src="{source}">'
        f"<figcaption><b>{heading}.</b> {caption}</figcaption></figure>"
    )


def _table(first_heading: str, columns: list[str], rows: list[Row]) -> str:
    if not rows:
        return "<p>The graph has no vertices.</p>"
    headings = "".join(f"<th>{_COLUMNS[column][0]}</th>" for column in columns)
    lines = [f'<table><thead><tr><th class="name">{first_heading}</th>{headings}</tr></thead><tbody>']
    for row in rows:
        name = str(row["vertex"])
        name = as_html(name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…")
        cells = "".join(f"<td>{row[column]:{_COLUMNS[column][1]}}</td>" for column in columns)
        lines.append(f'<tr><td class="name"><bdi>{name}</bdi></td>{cells}</tr>')
    return "\n".join([*lines, "</tbody></table>"])


def _reading(graph: Graph) -> list[str]:
    read = graph.report
    lines = read.descriptions[:_MOST_DESCRIPTIONS]
    if others := len(read.descriptions) - len(lines):
        lines.append(f"And {others:,} more kinds of file.")
    if read.rows:
        skipped = counted(read.skipped_rows, "bad row")
        lines.append(f"{counted(read.rows, 'row')} and {counted(read.comments, 'comment')}; {skipped} skipped.")
    chosen = _settings(graph.cleaning.chosen)
    return [*lines, f"Edges as read with: {chosen}." if chosen else "Every edge counts, repeats and loops too."]


def _estimates(contents: Contents) -> list[str]:
    summary = contents.summary
    settings = _settings(contents.parameters)
    change = f"{summary['change']:.1e}".replace("-", "\N{MINUS SIGN}")  # a line may break after a hyphen
    diameter = "a lower bound (≥)" if "diameter" in summary["lower_bounds"] else "exact"
    distances = (
        "Radii and distances are exact: the graph is small enough for each vertex to have a bit of its own."
        if summary["exact"]
        else "Effective radii, the effective diameter, the average distance and the hop plot are estimates (≈), "
        f"from Flajolet-Martin sketches. The diameter is {diameter}."
    )
    hops = "hops" if contents.graph.undirected else "hops along the edges' direction"
    return [
        "Degrees and components are exact. A degree counts distinct neighbours, in either direction.",
        f"PageRank took {summary['iterations']:,} updates. The last one's L1 change was {change}.",
        f"{distances} Distances count {hops}.",
        f"The algorithms ran with: {settings}." if settings else "The algorithms ran with their default parameters.",
    ]


def _settings(values: Mapping[str, object]) -> str:
    spelled = {name.replace("_", "-"): value for name, value in values.items()}
    return ", ".join(name if value is True else f"{name} {value}" for name, value in spelled.items())


def _items(lines: Iterable[str]) -> str:
    return "\n".join(f"<li>{as_html(line)}</li>" for line in lines)
