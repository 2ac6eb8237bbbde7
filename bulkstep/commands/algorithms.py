"""The commands that make one table, with a row for each vertex."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from bulkstep.commands.job import Job
from bulkstep.commands.options import NegativeWeights, option, with_option_groups
from bulkstep.defaults import COMMUNITY_ITERATIONS, DAMPING, EPSILON, SKETCHES, Dangling, Method
from bulkstep.errors import InputError

app = typer.Typer()
command = partial(app.command, rich_help_panel="Algorithms")

_DAMPING_HELP = "The chance that the walk follows an edge."
Epsilon = Annotated[float, option(help="Stop when one update changes the scores by less than this, in all.")]
StartVertex = Annotated[str, option(metavar="ID", help="The vertex to start from.")]


@command()
@with_option_groups
def pagerank(
    job: Job,
    damping: Annotated[float, option(help=_DAMPING_HELP)] = DAMPING,
    epsilon: Epsilon = EPSILON,
    iterations: Annotated[int | None, option(help="Make exactly this many updates instead.")] = None,
    dangling: Annotated[Dangling, option(help="The rank of vertices with no way out.")] = "spread",
) -> None:
    """PageRank."""
    job.run("pagerank", ["pagerank"], damping=damping, epsilon=epsilon, iterations=iterations, dangling=dangling)


@command()
@with_option_groups
def rwr(
    job: Job,
    query: Annotated[list[str] | None, option(metavar="ID", help="A vertex to restart from; repeatable.")] = None,
    query_file: Annotated[
        list[str] | None, option(metavar="FILE", help="Rows of an id and, if you like, a weight. A column each.")
    ] = None,
    damping: Annotated[float | None, option(help=_DAMPING_HELP, show_default=str(DAMPING))] = None,
    restart: Annotated[float | None, option(help="The chance that it restarts: 1 minus the damping.")] = None,
    epsilon: Epsilon = EPSILON,
    skip_missing: Annotated[bool, option("--skip-missing", help="Pass over query ids that the graph lacks.")] = False,
) -> None:
    """Random walk with restart: how near each vertex is to a query."""

    def read_queries() -> dict[str, object]:
        from bulkstep.api.queries import gather_queries

        return {"queries": gather_queries(query or None, {}, query_file or (), job.reading.encoding)}

    job.run(
        "rwr",
        None,
        prepare=read_queries,
        also_reads=query_file or (),
        damping=damping,
        restart=restart,
        epsilon=epsilon,
        skip_missing=skip_missing,
    )


@command()
@with_option_groups
def components(
    job: Job,
    method: Annotated[Method, option(help="propagate is plain HCC: a hop a superstep.")] = "fast",
) -> None:
    """Connected components, ignoring direction."""
    job.run("components", ["component", "size"], method=method)


@command()
@with_option_groups
def radius(
    job: Job,
    sketches: Annotated[int, option(help="More are slower, and more precise.")] = SKETCHES,
    seed: Annotated[int, option(help="For the sketches' hash.")] = 0,
) -> None:
    """Each vertex's radius, and the graph's diameter (HADI)."""
    job.run("radius", ["radius", "effective_radius"], sketches=sketches, seed=seed)


@command()
@with_option_groups
def degree(job: Job) -> None:
    """In-degree, out-degree and distinct neighbours."""
    job.run("degree", ["in_degree", "out_degree", "neighbors"])


@command()
@with_option_groups
def bfs(job: Job, source: StartVertex) -> None:
    """The fewest hops from a source."""
    job.run("bfs", ["hops"], source=source)


@command()
@with_option_groups
def sssp(job: Job, source: StartVertex) -> None:
    """The least total weight from a source."""
    job.run("sssp", ["distance"], reading={"weighted": True, "keep_lightest": True}, source=source)


@command()
@with_option_groups
def communities(
    job: Job, iterations: Annotated[int, option(help="Rounds of label propagation.")] = COMMUNITY_ITERATIONS
) -> None:
    """Communities by label propagation."""
    job.run("communities", ["community"], iterations=iterations)


@command()
@with_option_groups
def clustering(job: Job) -> None:
    """The local clustering coefficient."""
    job.run("clustering", ["clustering"])


@command()
@with_option_groups
def run(
    program: Annotated[str, typer.Argument(metavar="FILE.py:CLASS", help="Your vertex program.")],
    job: Job,
    settings: Annotated[
        list[str] | None, option("--set", metavar="NAME=VALUE", help="A parameter; repeatable.")
    ] = None,
    start: Annotated[str | None, option(metavar="FILE", help="Start values: a result, or a table like one.")] = None,
    interpreted: Annotated[bool, option("--interpreted", help="Run as ordinary Python: print and pdb work.")] = False,
    negative_weights: NegativeWeights = False,
) -> None:
    """Run a vertex program of your own."""
    if unnamed := [setting for setting in settings or () if "=" not in setting]:
        raise InputError(f"--set takes NAME=VALUE, not {unnamed[0]!r}")

    def load() -> dict[str, object]:
        from bulkstep.api.program_files import load_program
        from bulkstep.api.start_values import read_start_values

        loaded = load_program(program, dict(setting.split("=", 1) for setting in settings or ()))
        return {"program": loaded, "start": None if start is None else read_start_values(start, loaded)}

    if interpreted:  # a debugger needs the terminal to itself
        job.ranks, job.quiet = job.ranks or 1, job.quiet or sys.stderr.isatty()
    job.run(
        "run",
        None,
        reading={"negative_weights": negative_weights},
        prepare=load,
        also_reads=[file for file in (program, program.rpartition(":")[0], start) if file and Path(file).exists()],
        interpreted=interpreted,
    )
