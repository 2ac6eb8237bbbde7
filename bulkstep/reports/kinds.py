"""The kinds of plot, and what each needs. It imports nothing heavy, so that the command line can use it."""

from pathlib import Path
from typing import Literal, get_args

from bulkstep.api.catalog import catalog
from bulkstep.errors import InputError, OutputError
from bulkstep.io.files.paths import Location

PlotKind = Literal["degree", "pagerank", "rwr", "radius", "components", "hops", "correlation"]

IMAGE_FORMATS = ("png", "svg", "pdf", "eps")
LEAST_DPI, MOST_DPI = 50, 1200
HOP_TABLE = "pairs_within_hops"
REPORTED = ("degree", "pagerank", "components", "radius")  # the algorithms of a report

# The columns of each algorithm that can be plotted, the usual one first.
COLUMNS = {name: catalog()[name].plotted for name in get_args(PlotKind) if name in catalog()}


def needs(kind: str, column: str | None = None) -> dict[str, str]:
    """Say what a plot takes from each algorithm behind it. `column` replaces the first of those."""
    if kind not in get_args(PlotKind):
        raise InputError(f"the kinds of plot are {', '.join(get_args(PlotKind))}; not {kind!r}")
    if kind == "hops":
        if column:
            raise InputError("a hop plot shows no column")
        return {"radius": HOP_TABLE}
    algorithms = ["degree", "pagerank", "radius"] if kind == "correlation" else [kind]
    wanted = {algorithm: COLUMNS[algorithm][0] for algorithm in algorithms}
    if column and kind not in ("pagerank", "rwr") and column not in (known := COLUMNS[algorithms[0]]):
        raise InputError(f"for a plot of {kind}, --column is one of {', '.join(known)}; not {column!r}")
    return wanted | ({algorithms[0]: column} if column else {})


def format_of(path: Location, formats: tuple[str, ...]) -> str:
    if (ending := Path(path).suffix.lower().removeprefix(".")) not in formats:
        raise OutputError(f"cannot write {path}: its name must end in {' or '.join(f'.{name}' for name in formats)}")
    return ending
