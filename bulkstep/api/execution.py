"""Setting up the superstep loop for one program, running it, and taking what it made."""

import copy
from collections.abc import Callable, Collection, Set
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bulkstep import monitor
from bulkstep.api.inputs.names import ids_of_names
from bulkstep.api.inputs.start_values import set_start_values
from bulkstep.api.parameters import VALID_SEED, check_run_options
from bulkstep.api.results.outcome import Outcome, outcome_of
from bulkstep.bsp.attributes import SharedAttributes, class_attributes_copied
from bulkstep.bsp.blueprint import Blueprint
from bulkstep.bsp.checkpoints.checkpointer import Checkpointer
from bulkstep.bsp.footprint import make_room_for
from bulkstep.bsp.kinds import VertexId
from bulkstep.bsp.per_partition.worker import PartitionWorker
from bulkstep.bsp.program import VertexProgram, names_vertices, parameter_types
from bulkstep.bsp.supersteps import run_supersteps
from bulkstep.bsp.worker import Worker
from bulkstep.defaults import SEED
from bulkstep.errors import ProgramError
from bulkstep.graph.directory import Directory
from bulkstep.graph.partition import Partition
from bulkstep.io.files.paths import Location
from bulkstep.spoken_options import as_typed


class RunSettings(NamedTuple):
    """How to run a program. `run` explains each."""

    seed: int = SEED
    interpreted: bool = False
    max_supersteps: int | None = None
    checkpoint: Location | None = None
    checkpoint_every: int | None = None
    resume: bool = False


def execute(partition: Partition, program: VertexProgram, settings: RunSettings, start: object = None) -> Outcome:
    """Collective. It works on a partition, so that a graph's own methods can run programs too."""
    with partition.comm.agreed():
        if not isinstance(program, VertexProgram):
            raise ProgramError(f"run takes an instance of a VertexProgram, and not {program!r}")
        check_run_options(settings.max_supersteps, settings.checkpoint, settings.checkpoint_every, settings.resume)
        VALID_SEED.check("seed", settings.seed)
        program = copy.deepcopy(program)  # the master changes its attributes
        blueprint = Blueprint(program)
        if blueprint.needs_interpreter and not settings.interpreted:
            raise ProgramError(
                as_typed(f"{blueprint.name} holds Python objects in its state or messages, so it needs --interpreted")
            )
    worker_class = PartitionWorker if blueprint.per_partition else _vertex_worker(settings.interpreted)
    attributes = SharedAttributes(program, blueprint, partition.comm)
    with monitor.serving(monitor.request(otherwise=blueprint.name)), class_attributes_copied(type(program)):
        attributes.share_first_values()
        _replace_names_by_ids(program, partition.placement.directory)
        with monitor.phase("load"):
            make_room_for(blueprint, settings.interpreted, partition)
            worker = worker_class(partition, program, blueprint)
            worker.seed = int(settings.seed)
            if start is not None:
                set_start_values(worker, start)
        with monitor.phase("checkpoint"):
            checkpointer = None
            if settings.checkpoint:
                folder, has_start = Path(settings.checkpoint), start is not None
                checkpointer = Checkpointer(worker, folder, settings.checkpoint_every, settings.resume, has_start)
        with monitor.phase("compute"), checkpointer.running() if checkpointer else nullcontext():
            history = run_supersteps(worker, settings.max_supersteps, checkpointer)
        attributes.share_last_values()
        outcome = outcome_of(worker, history)
    # A worker and its views refer to each other, so their arrays would otherwise wait for the garbage collector.
    vars(worker).clear()
    if partition.placement.budget.spills:
        partition.placement.budget.release_freed_memory()
    return outcome


def _vertex_worker(interpreted: bool) -> Callable[[Partition, VertexProgram, Blueprint], Worker]:
    """Each is slow to import, and a run needs only one."""
    if interpreted:
        from bulkstep.bsp.interpreted.worker import InterpretedWorker

        return InterpretedWorker
    from bulkstep.bsp.compiled.worker import CompiledWorker

    return CompiledWorker


def _replace_names_by_ids(program: VertexProgram, directory: Directory) -> None:
    for name, declared in parameter_types(type(program)).items():
        value = getattr(program, name)
        if names_vertices(declared) and (value is not None or declared is VertexId):
            setattr(program, name, _as_ids(value, directory))


def _as_ids(names: object, directory: Directory) -> int | np.ndarray:
    if isinstance(names, str) or not isinstance(names, Collection):
        return int(ids_of_names([names], directory)[0])
    return ids_of_names(sorted(names, key=str) if isinstance(names, Set) else list(names), directory)
