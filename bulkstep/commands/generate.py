"""`bulkstep generate`: seeded synthetic graphs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bulkstep import monitor
from bulkstep.commands.help import command_help
from bulkstep.commands.options import Quiet, Ranks, with_option_groups
from bulkstep.commands.session import session
from bulkstep.defaults import EDGES_PER_VERTEX, SEED
from bulkstep.wording import counted

if TYPE_CHECKING:
    from bulkstep.api.generators import Recipe

app = typer.Typer(help="Write a synthetic graph. The bytes are the same on any number of ranks.", no_args_is_help=True)

Vertices = Annotated[int, typer.Option(help="The number of vertices.")]
EdgesPerVertex = Annotated[int, typer.Option("--edges-per-vertex", "--edge-factor", help="Edges for each vertex.")]
Seed = Annotated[int, typer.Option(help="Another seed gives another graph.")]

_LARGE_EDGES = 10_000_000  # fewer are written before more ranks could start


@dataclass
class Destination:
    output: Annotated[str, typer.Option("--output", "-o", metavar="PATH", help=".csv, .tsv, .parquet, - or DIR/.")]
    files: Annotated[int | None, typer.Option(help="The number of parts in a folder. Default: by size.")] = None
    part_format: Annotated[Literal["parquet", "csv", "tsv"] | None, typer.Option(help="Default: parquet.")] = None
    ranks: Ranks = None
    quiet: Quiet = False

    def write(self, recipe: "Recipe") -> None:
        to_file = self.output != "-"  # mpiexec complains when a pipe's reader stops early
        with session(self.ranks, self.quiet, large=to_file and recipe.num_edges >= _LARGE_EDGES) as comm:
            recipe.write(self.output, files=self.files, part_format=self.part_format, comm=comm)
            if to_file:
                monitor.note(f"Wrote {counted(recipe.num_edges, 'edge')} to {self.output}")


@app.command(
    help=command_help(
        "Graph500's graph, with degrees as skewed as a social network's.",
        "generate kronecker --scale 20 -o social.parquet",
    )
)
@with_option_groups
def kronecker(
    scale: Annotated[int, typer.Option(help="There are 2**SCALE ids.")],
    destination: Destination,
    edges_per_vertex: EdgesPerVertex = EDGES_PER_VERTEX,
    seed: Seed = SEED,
) -> None:
    from bulkstep.api import generators

    destination.write(generators.kronecker(scale, edges_per_vertex=edges_per_vertex, seed=seed))


@app.command(
    help=command_help(
        "The same number of edges from every vertex, to targets drawn at random.",
        "generate uniform --vertices 1000000 -o random.tsv",
    )
)
@with_option_groups
def uniform(
    vertices: Vertices, destination: Destination, edges_per_vertex: EdgesPerVertex = EDGES_PER_VERTEX, seed: Seed = SEED
) -> None:
    from bulkstep.api import generators

    destination.write(generators.uniform(vertices, edges_per_vertex=edges_per_vertex, seed=seed))


@app.command(
    help=command_help(
        "A lattice, with edges to the right and down.", "generate grid --rows 100 --columns 200 -o grid.csv"
    )
)
@with_option_groups
def grid(
    rows: Annotated[int, typer.Option(help="The grid's height.")],
    columns: Annotated[int, typer.Option(help="The grid's width.")],
    destination: Destination,
) -> None:
    from bulkstep.api import generators

    destination.write(generators.grid(rows, columns))


@app.command(
    help=command_help(
        "One chain of vertices, each with an edge to the next.", "generate path --vertices 1000 -o path.csv"
    )
)
@with_option_groups
def path(vertices: Vertices, destination: Destination) -> None:
    from bulkstep.api import generators

    destination.write(generators.path(vertices))
