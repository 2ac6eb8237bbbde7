"""The kinds of plot, and what each needs. It imports nothing heavy, so that the command line can use it."""

from pathlib import Path
from typing import Any, Literal, get_args

from bulkstep.errors import InputError, OutputError
from bulkstep.wording import flag

PlotKind = Literal["degree", "pagerank", "rwr", "radius", "components", "hops", "correlation"]

IMAGE_FORMATS = ("png", "svg", "pdf", "eps")
LEAST_DPI, MOST_DPI = 50, 1200
HOP_TABLE = "pairs_within_hops"

# The columns of each algorithm that can be plotted, the usual one first.
COLUMNS = {
    "degree": ["neighbors", "in_degree", "out_degree"],
    "pagerank": ["pagerank"],
    "rwr": ["score"],
    "radius": ["effective_radius", "radius"],
    "components": ["size"],
}
_PARAMETERS = {
    "pagerank": {"damping", "epsilon", "iterations", "dangling"},
    "rwr": {"query", "queries", "query_file", "damping", "restart", "epsilon", "skip_missing", "encoding"},
    "radius": {"sketches", "seed"},
    "components": {"method"},
}


def needs(kind: str, column: str | None = None) -> dict[str, str]:
    """For each algorithm behind a plot, what the plot takes from it. `column` replaces the first."""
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


def parameters_by_algorithm(algorithms: list[str], parameters: dict[str, Any]) -> dict[str, dict[str, Any]]:
    known = {algorithm: _PARAMETERS.get(algorithm, set()) for algorithm in algorithms}
    if unused := parameters.keys() - set().union(*known.values()):
        raise InputError(f"{flag(min(unused))} has no meaning for {', '.join(algorithms)}")
    return {algorithm: {name: parameters[name] for name in parameters.keys() & known[algorithm]} for algorithm in known}


def format_of(path: Any, formats: tuple[str, ...]) -> str:
    if (ending := Path(path).suffix.lower().removeprefix(".")) not in formats:
        raise OutputError(f"cannot write {path}: its name must end in {' or '.join(f'.{name}' for name in formats)}")
    return ending
