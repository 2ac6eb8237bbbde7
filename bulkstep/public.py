"""Everything that `import bulkstep` offers."""

from bulkstep.api.algorithms import bfs, clustering, communities, components, degree, pagerank, radius, rwr, sssp
from bulkstep.api.graph import Graph, read_graph
from bulkstep.api.result import Result
from bulkstep.api.running import run
from bulkstep.bsp import BitOr, Combiner, Max, Min, Part, Step, Sum, Vertex, VertexId, VertexProgram, kernel
from bulkstep.errors import BulkstepError, InputError, LaunchError, OutputError, ProgramError, UnfinishedError
from bulkstep.partitioners import VertexRange
from bulkstep.reports.plots import plot
from bulkstep.reports.report import report
from bulkstep.vertex_programs.gimv import GIMV, MatrixVectorProduct

__all__ = [
    "GIMV", "BitOr", "BulkstepError", "Combiner", "Graph", "InputError", "LaunchError", "MatrixVectorProduct", "Max",
    "Min", "OutputError", "Part", "ProgramError", "Result", "Step", "Sum", "UnfinishedError", "Vertex", "VertexId",
    "VertexProgram", "VertexRange", "bfs", "clustering", "communities", "components", "degree", "kernel", "pagerank",
    "plot", "radius", "read_graph", "report", "run", "rwr", "sssp",
]  # fmt: skip
