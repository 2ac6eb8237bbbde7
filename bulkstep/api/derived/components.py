"""The program that labels a partition's components, and the choice of the largest."""

from typing import Literal

import numpy as np

from bulkstep import monitor
from bulkstep.api.execution import RunSettings, execute
from bulkstep.bsp import VertexProgram
from bulkstep.graph.distinct import encode
from bulkstep.graph.partition import Partition
from bulkstep.graph.routes import Routes
from bulkstep.vertex_programs.components import HookAndJump, PropagateLabels
from bulkstep.vertex_programs.strong_components import StrongComponents


def labelling_program(
    partition: Partition, strong: bool, method: Literal["fast", "propagate"] = "fast"
) -> VertexProgram:
    if strong and not partition.undirected:
        return StrongComponents()
    return HookAndJump() if method == "fast" else PropagateLabels()


def in_largest_component(partition: Partition, strong: bool) -> np.ndarray:
    """Collective. Return a flag for each vertex at home here. Of several largest, that with the smallest id wins."""
    directory, comm = partition.placement.directory, partition.comm
    with monitor.serving("components"):
        program = labelling_program(partition, strong)
        labels = partition.placement.to_homes(execute(partition, program, RunSettings()).columns["component"])
    places = labels.astype(np.int64)
    homes = Routes.to(encode([places]), directory.starts, comm)
    sizes = homes.add_up(np.bincount(places), len(labels))
    is_largest = sizes == comm.reduce(np.maximum, sizes.max(initial=0))
    return labels == comm.reduce(np.minimum, directory.ids.min(where=is_largest, initial=partition.num_vertices))
