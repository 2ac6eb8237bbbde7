"""The Pregel model. These names are all that a vertex program needs, and all that the built-in ones use."""

from bulkstep.bsp.combiners import BitOr, Combiner, Max, Min, Sum
from bulkstep.bsp.kinds import VertexId
from bulkstep.bsp.per_partition.graph_part import GraphPart
from bulkstep.bsp.per_partition.groups import Groups
from bulkstep.bsp.per_partition.part import Part
from bulkstep.bsp.program import Step, Vertex, VertexProgram
from bulkstep.jit import kernel
from bulkstep.jit.bits import count_bits, hash64
from bulkstep.jit.intrinsics import prefetch

__all__ = [
    "BitOr",
    "Combiner",
    "GraphPart",
    "Groups",
    "Max",
    "Min",
    "Part",
    "Step",
    "Sum",
    "Vertex",
    "VertexId",
    "VertexProgram",
    "count_bits",
    "hash64",
    "kernel",
    "prefetch",
]
