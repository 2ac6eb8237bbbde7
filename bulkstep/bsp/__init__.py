"""The Pregel model. These names are all that a vertex program needs, and all that the built-in ones use."""

from bulkstep.bsp.combiners import BitOr, Combiner, Max, Min, Sum
from bulkstep.bsp.part import Part
from bulkstep.bsp.program import Step, Vertex, VertexId, VertexProgram
from bulkstep.jit import kernel

__all__ = ["BitOr", "Combiner", "Max", "Min", "Part", "Step", "Sum", "Vertex", "VertexId", "VertexProgram", "kernel"]
