"""Running a vertex program on a graph."""

from bulkstep.api.execution import RunSettings, execute
from bulkstep.api.graph import Graph
from bulkstep.api.inputs.start_values import Earlier
from bulkstep.api.result import Result, without_attributes
from bulkstep.bsp.program import VertexProgram
from bulkstep.defaults import SEED
from bulkstep.io.files.paths import Location


def run(
    graph: Graph,
    program: VertexProgram,
    *,
    start: object = None,
    seed: int = SEED,
    interpreted: bool = False,
    max_supersteps: int | None = None,
    checkpoint: Location | None = None,
    checkpoint_every: int | None = None,
    resume: bool = False,
    progress: bool | None = None,  # `library_call` acts on it.
) -> Result:
    """Run any vertex program to its end.

    `start` gives state fields their first values: an earlier Result, or a table (Arrow, pandas, Polars, a dict of
    columns) with a `vertex` column. `seed` is that of `vertex.random()`. A run that is unfinished after
    `max_supersteps` raises UnfinishedError. `interpreted` runs it as ordinary Python, and `progress` shows its work.

    `checkpoint` is a folder in which the run is saved: every `checkpoint_every` supersteps (by default every five
    minutes), on SIGTERM, and at its end. With `resume` it goes on from the newest checkpoint there, if there is one.

    >>> class Degree(bulkstep.VertexProgram):
    ...     state = {"degree": int}
    ...
    ...     def compute(self, vertex, inbox, step):
    ...         vertex.state.degree = vertex.out_degree
    ...         vertex.vote_to_halt()
    >>> bulkstep.run(bulkstep.Graph.from_edges(["a", "a"], ["b", "c"]), Degree(), interpreted=True).to_dict()
    {'a': 2, 'b': 0, 'c': 0}
    """
    if isinstance(start, Result):
        placement = start.graph.partition.placement if start.rows is None else None
        start = Earlier(without_attributes(start), placement, start.by_slot, start.id_columns)
    settings = RunSettings(seed, interpreted, max_supersteps, checkpoint, checkpoint_every, resume)
    made = execute(graph.partition, program, settings, start)
    return Result(
        graph,
        made.columns,
        made.id_columns,
        made.summary,
        made.history,
        made.best,
        emitted=made.emitted,
        edge_fields=made.edge_fields,
    )
