"""The superstep loop: compute, aggregate, master, exchange; until the master halts or every vertex sleeps."""

from itertools import count
from time import perf_counter
from typing import NamedTuple

import numpy as np

from bulkstep import monitor
from bulkstep.bsp.aggregators import combine_totals
from bulkstep.bsp.diagnosis import explain_exception
from bulkstep.bsp.fields import Fields
from bulkstep.bsp.program import Step, VertexProgram
from bulkstep.bsp.worker import Activity, VertexError, Worker
from bulkstep.errors import BulkstepError, UnfinishedError


class Superstep(NamedTuple):
    """What one superstep cost this rank."""

    active: int
    bytes_sent: int
    seconds: float
    seconds_waiting: float


def run_supersteps(worker: Worker, max_supersteps: int | None) -> list[Superstep]:
    comm, blueprint, history = worker.partition.comm, worker.blueprint, []
    totals = blueprint.fresh_totals()
    for number in count():
        if number == max_supersteps:
            with comm.agreed():
                raise UnfinishedError(f"{blueprint.name} did not finish in {number} supersteps; raise --max-supersteps")
        started = _meters(worker)
        totals = np.concatenate([totals[-1:], blueprint.fresh_totals()])  # the previous superstep's, and this one's
        step = Step(number, worker.partition.num_vertices, Fields(totals, 0), Fields(totals, 1))

        activity = _compute_and_aggregate(worker, step, totals)
        _run_master(worker, step)
        is_idle = not (step.woken or activity.awake.any() or activity.broadcast_edges.any() or activity.letters.any())
        if not (is_finished := step.halted or is_idle):
            _exchange(worker, step, activity)

        costs = (after - before for after, before in zip(_meters(worker), started, strict=True))
        history.append(Superstep(int(activity.computed[comm.rank]), *costs))  # type: ignore[arg-type]
        monitor.progress(blueprint.name, f"superstep {number}, {activity.computed.sum():,} vertices active")
        if is_finished:
            break
    return history


def _compute_and_aggregate(worker: Worker, step: Step, totals: np.ndarray) -> Activity:
    """One collective carries every rank's totals, what it has left to do, and whether it failed."""
    failure, activity = None, Activity(0, 0, 0, 0)
    try:
        activity = worker.compute(step, totals)
    except Exception as error:
        failure = error
    head = np.array([failure is not None, *activity], np.int64).view(np.uint8)
    reports = worker.partition.comm.stack(np.concatenate([head, totals[1:].view(np.uint8)]))
    failed, *figures = reports[:, : len(head)].copy().view(np.int64).T
    if failed.any():
        _raise_everywhere(failure, worker, step)
    combine_totals(worker.blueprint.aggregators, reports[:, len(head) :].copy().view(totals.dtype)[:, 0], totals[1:])
    return Activity(*figures)


def _run_master(worker: Worker, step: Step) -> None:
    if type(worker.program).after_step is VertexProgram.after_step:
        return
    failure = None
    try:
        worker.program.after_step(step)
    except Exception as error:
        failure = _explained(error, f"{worker.blueprint.name}.after_step failed in superstep {step.number}")
    # The ranks must go the same way even where the master looks at a clock.
    verdicts = worker.partition.comm.stack(np.array([failure is not None, step.halted, step.woken]))
    failed, step.halted, step.woken = map(any, verdicts.T.tolist())
    if failed:
        worker.partition.comm.raise_first(failure)


def _exchange(worker: Worker, step: Step, activity: Activity) -> None:
    if worker.blueprint.shared and "request" in worker.blueprint.mentions:
        worker.answer_requests()
    if step.woken:
        worker.active = worker.all_slots
    worker.deliver(activity)


def _raise_everywhere(failure: Exception | None, worker: Worker, step: Step) -> None:
    """Collective, since only a vertex's home knows its name."""
    placement, context = worker.partition.placement, f"{worker.blueprint.name} failed in superstep {step.number}"
    names = placement.directory.names_of(placement.ids[[failure.args[0]] if isinstance(failure, VertexError) else []])
    if isinstance(failure, VertexError) and failure.__cause__:
        failure = _explained(failure.__cause__, f"{context}, at vertex {names[0].as_py()!r}")
    elif failure is not None and worker.blueprint.per_partition:
        failure = _explained(failure, context)
    if failure is not None and not isinstance(failure, BulkstepError):
        raise failure
    worker.partition.comm.raise_first(failure)


def _explained(error: BaseException, context: str) -> BulkstepError:
    explained = explain_exception(error, context)
    explained.__cause__ = error
    return explained


def _meters(worker: Worker) -> tuple[int, float, float]:
    comm = worker.partition.comm
    return comm.bytes_sent, perf_counter() - monitor.seconds["compile"], comm.seconds_waiting
