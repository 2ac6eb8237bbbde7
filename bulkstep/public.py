"""Everything that `import bulkstep` offers."""

from inspect import isfunction

from bulkstep.api.algorithms.betweenness import betweenness
from bulkstep.api.algorithms.bfs import bfs
from bulkstep.api.algorithms.bridges import bridges
from bulkstep.api.algorithms.closeness import closeness
from bulkstep.api.algorithms.clustering import clustering
from bulkstep.api.algorithms.communities import communities
from bulkstep.api.algorithms.components import components
from bulkstep.api.algorithms.cores import cores
from bulkstep.api.algorithms.degree import degree
from bulkstep.api.algorithms.diameter import diameter
from bulkstep.api.algorithms.eigenvector import eigenvector
from bulkstep.api.algorithms.embed import embed
from bulkstep.api.algorithms.forest import forest
from bulkstep.api.algorithms.harmonic import harmonic
from bulkstep.api.algorithms.hits import hits
from bulkstep.api.algorithms.katz import katz
from bulkstep.api.algorithms.pagerank import pagerank
from bulkstep.api.algorithms.radius import radius
from bulkstep.api.algorithms.recommend import recommend
from bulkstep.api.algorithms.rwr import rwr
from bulkstep.api.algorithms.similar import similar
from bulkstep.api.algorithms.sssp import sssp
from bulkstep.api.algorithms.walks import walks
from bulkstep.api.calls.dispatch import library_call
from bulkstep.api.catalog import catalog
from bulkstep.api.combined import table
from bulkstep.api.graph import Graph, read_graph
from bulkstep.api.linking.link import link
from bulkstep.api.manual import manual
from bulkstep.api.result import Result
from bulkstep.api.running import run
from bulkstep.api.table import Table
from bulkstep.bsp import (
    BitOr,
    Combiner,
    GraphPart,
    Groups,
    Max,
    Min,
    Part,
    Step,
    Sum,
    Vertex,
    VertexId,
    VertexProgram,
    count_bits,
    hash64,
    kernel,
    prefetch,
)
from bulkstep.errors import (
    BulkstepError,
    InputError,
    LaunchError,
    OutputError,
    ProgramError,
    ResourceError,
    UnfinishedError,
)
from bulkstep.partitioners import VertexRange
from bulkstep.reports.plots import plot
from bulkstep.reports.report import report
from bulkstep.vertex_programs.gimv import GIMV, MatrixVectorProduct

__all__ = [
    "GIMV",
    "BitOr",
    "BulkstepError",
    "Combiner",
    "Graph",
    "GraphPart",
    "Groups",
    "InputError",
    "LaunchError",
    "MatrixVectorProduct",
    "Max",
    "Min",
    "OutputError",
    "Part",
    "ProgramError",
    "ResourceError",
    "Result",
    "Step",
    "Sum",
    "Table",
    "UnfinishedError",
    "Vertex",
    "VertexId",
    "VertexProgram",
    "VertexRange",
    "betweenness",
    "bfs",
    "bridges",
    "closeness",
    "clustering",
    "communities",
    "components",
    "cores",
    "count_bits",
    "degree",
    "diameter",
    "eigenvector",
    "embed",
    "forest",
    "harmonic",
    "hash64",
    "hits",
    "katz",
    "kernel",
    "link",
    "pagerank",
    "plot",
    "prefetch",
    "radius",
    "read_graph",
    "recommend",
    "report",
    "run",
    "rwr",
    "similar",
    "sssp",
    "table",
    "walks",
]

# Each function that works on graphs checks its arguments, shows progress, and runs on the workers that hold its graph.
for _name in __all__:
    if isfunction(_function := globals()[_name]) and _function.__module__.startswith(
        ("bulkstep.api", "bulkstep.reports")
    ):
        globals()[_name] = library_call(_function)
for _name, _algorithm in catalog().items():
    globals()[_name].__doc__ = manual(_algorithm)
