"""Everything that `import bulkstep` offers."""

from bulkstep.api.algorithms import bfs, clustering, communities, components, degree, pagerank, radius, rwr, sssp
from bulkstep.api.graph import Graph, read_graph
from bulkstep.api.result import Result
from bulkstep.api.running import run
from bulkstep.bsp import BitOr, Combiner, Max, Min, Part, Step, Sum, Vertex, VertexId, VertexProgram, kernel
from bulkstep.errors import BulkstepError, InputError, LaunchError, OutputError, ProgramError, UnfinishedError
from bulkstep.partitioners import VertexRange
from bulkstep.vertex_programs.gimv import GIMV, MatrixVectorProduct

__all__ = [
    "GIMV", "BitOr", "BulkstepError", "Combiner", "Graph", "InputError", "LaunchError", "MatrixVectorProduct", "Max",
    "Min", "OutputError", "Part", "ProgramError", "Result", "Step", "Sum", "UnfinishedError", "Vertex", "VertexId",
    "VertexProgram", "VertexRange", "bfs", "clustering", "communities", "components", "degree", "kernel", "pagerank",
    "radius", "read_graph", "run", "rwr", "sssp",
]  # fmt: skip
