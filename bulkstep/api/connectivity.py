"""Components with their sizes, from which several algorithms start."""

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.parameters import RunKeywords
from bulkstep.api.result import Result, after
from bulkstep.api.running import run
from bulkstep.bsp import VertexProgram
from bulkstep.vertex_programs.components import ComponentSizes, HookAndJump


def weak_components(graph: Graph) -> Result:
    """Collective. Return the columns `component` and `size`, ignoring direction."""
    with monitor.serving("components"):
        return labelled(graph, HookAndJump(), {})


def labelled(graph: Graph, program: VertexProgram, options: RunKeywords) -> Result:
    labels = run(graph, program, **options)
    return after([labels], run(graph, ComponentSizes(), start=labels))
