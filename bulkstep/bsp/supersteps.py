"""The superstep loop: compute, aggregate, master, exchange; until the master halts or every vertex sleeps."""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from bulkstep import monitor
from bulkstep.bsp.aggregators import combine_totals
from bulkstep.bsp.checkpoints.keeper import Keeper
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


def run_supersteps(worker: Worker, max_supersteps: int | None, keeper: Keeper | None = None) -> list[Superstep]:
    """`keeper` keeps the run's checkpoints. The supersteps that one of them spares appear with no cost."""
    comm, blueprint = worker.partition.comm, worker.blueprint
    number, totals, is_finished = _starting_point(worker, keeper)
    history = [Superstep(0, 0, 0.0, 0.0)] * number
    while not is_finished:
        if max_supersteps is not None and number >= max_supersteps:
            unfinished = f"{blueprint.name} did not finish in {number} supersteps; raise --max-supersteps"
            comm.raise_first(UnfinishedError(unfinished))
        started = _meters(worker)
        totals = np.concatenate([totals[-1:], blueprint.fresh_totals()])  # the previous superstep's, and this one's
        step = _step(worker, number, totals)

        activity = _compute_and_aggregate(worker, step, totals)
        is_idle = not (activity.awake.any() or activity.broadcast_edges.any() or activity.letters.any())
        if keeper:
            moment = keeper.moment(number, totals, is_idle)
        is_finished = _run_master(worker, step, is_idle)
        if keeper or not is_finished:  # a last checkpoint needs the messages, so that the run can be extended
            _exchange(worker, activity, number)

        costs = (after - before for after, before in zip(_meters(worker), started, strict=True))
        history.append(Superstep(int(activity.computed[comm.rank]), *costs))  # type: ignore[arg-type]
        monitor.progress(blueprint.name, f"superstep {number}, {activity.computed.sum():,} vertices active")
        number += 1
        if keeper:
            keeper.save_if_due(moment, is_last=is_finished or number == max_supersteps)
        if step.woken:
            worker.active = worker.all_slots
    return history


def _starting_point(worker: Worker, keeper: Keeper | None) -> tuple[int, np.ndarray, bool]:
    """The first superstep to run, the totals before it, and whether the run has finished already."""
    if not keeper or not (moment := keeper.restore()):
        return 0, worker.blueprint.fresh_totals(), False
    step = _step(worker, moment.superstep, moment.totals)
    is_finished = _run_master(worker, step, moment.is_idle)
    if step.woken:
        worker.active = worker.all_slots
    return step.number + 1, moment.totals, is_finished


def _step(worker: Worker, number: int, totals: np.ndarray) -> Step:
    return Step(number, worker.partition.num_vertices, Fields(totals, 0), Fields(totals, 1))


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


def _run_master(worker: Worker, step: Step, is_idle: bool) -> bool:
    """Returns whether the run has finished."""
    if type(worker.program).after_step is VertexProgram.after_step:
        return is_idle
    failure = None
    try:
        worker.program.after_step(step)
    except Exception as error:
        failure = explain_exception(error, f"{worker.blueprint.name}.after_step failed in superstep {step.number}")
    # The ranks must go the same way even where the master looks at a clock.
    verdicts = worker.partition.comm.stack(np.array([failure is not None, step.halted, step.woken]))
    failed, step.halted, step.woken = map(any, verdicts.T.tolist())
    if failed:
        worker.partition.comm.raise_first(failure)
    return step.halted or (is_idle and not step.woken)


def _exchange(worker: Worker, activity: Activity, number: int) -> None:
    if worker.blueprint.shared and "request" in worker.blueprint.mentions:
        worker.answer_requests()
    try:
        worker.deliver(activity)
    except (BulkstepError, MemoryError):
        raise
    except Exception as error:  # the other ranks are in mid-exchange and cannot be told, so this ends the job
        context = f"{worker.blueprint.name} failed while delivering the messages of superstep {number}"
        raise explain_exception(error, context) from None


def _raise_everywhere(failure: Exception | None, worker: Worker, step: Step) -> None:
    """Collective, since only a vertex's home knows its name."""
    placement, context = worker.partition.placement, f"{worker.blueprint.name} failed in superstep {step.number}"
    names = placement.directory.names_of(placement.ids[[failure.args[0]] if isinstance(failure, VertexError) else []])
    if isinstance(failure, VertexError) and failure.__cause__:
        failure = explain_exception(failure.__cause__, f"{context}, at vertex {names[0].as_py()!r}")
    elif failure is not None and worker.blueprint.per_partition:
        failure = explain_exception(failure, context)
    if failure is not None and not isinstance(failure, BulkstepError):
        raise failure
    worker.partition.comm.raise_first(failure)


def _meters(worker: Worker) -> tuple[int, float, float]:
    comm = worker.partition.comm
    return comm.bytes_sent, perf_counter() - monitor.seconds["compile"], comm.seconds_waiting
