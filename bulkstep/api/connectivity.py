"""Components with their sizes, from which several algorithms start."""

from typing import Literal

from bulkstep import monitor
from bulkstep.api.graph import Graph
from bulkstep.api.parameters import RunKeywords
from bulkstep.api.result import Result, after
from bulkstep.api.running import run
from bulkstep.bsp import VertexProgram
from bulkstep.vertex_programs.components import ComponentSizes, HookAndJump, PropagateLabels
from bulkstep.vertex_programs.strong_components import StrongComponents


def weak_components(graph: Graph) -> Result:
    """Collective. Return the columns `component` and `size`, ignoring direction."""
    with monitor.serving("components"):
        return labelled(graph, HookAndJump(), {})


def labelling_program(method: Literal["fast", "propagate"], strong: bool) -> VertexProgram:
    if strong:
        return StrongComponents()
    return HookAndJump() if method == "fast" else PropagateLabels()


def labelled(graph: Graph, program: VertexProgram, options: RunKeywords) -> Result:
    labels = run(graph, program, **options)
    return after([labels], run(graph, ComponentSizes(), start=labels))
