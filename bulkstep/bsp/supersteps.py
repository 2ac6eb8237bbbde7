"""The superstep loop: compute, aggregate, master, deliver; until the master halts or every vertex sleeps."""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from bulkstep import monitor
from bulkstep.bsp.aggregators import CURRENT, Aggregators
from bulkstep.bsp.checkpoints.keeper import Keeper
from bulkstep.bsp.diagnosis import explain_exception
from bulkstep.bsp.master import run_master
from bulkstep.bsp.program import Step
from bulkstep.bsp.worker import Activity, VertexError, Worker
from bulkstep.comm.group import Comm
from bulkstep.errors import BulkstepError, UnfinishedError


class Cost(NamedTuple):
    """Of one superstep, on this rank."""

    active: int = 0
    bytes_sent: int = 0
    seconds: float = 0.0
    seconds_waiting: float = 0.0


class _Meters(NamedTuple):
    bytes_sent: int
    seconds: float  # less those spent compiling
    seconds_waiting: float

    @classmethod
    def of(cls, comm: Comm) -> "_Meters":
        return cls(comm.bytes_sent, perf_counter() - monitor.seconds["compile"], comm.seconds_waiting)

    def cost_since(self, active: int, comm: Comm) -> Cost:
        sent, seconds, waiting = _Meters.of(comm)
        return Cost(active, sent - self.bytes_sent, seconds - self.seconds, waiting - self.seconds_waiting)


def run_supersteps(worker: Worker, max_supersteps: int | None, keeper: Keeper | None = None) -> list[Cost]:
    """`keeper` keeps the run's checkpoints. The supersteps that one of them spares appear with no cost."""
    comm = worker.partition.comm
    name = monitor.request(otherwise=worker.blueprint.name)
    aggregators = Aggregators(worker.blueprint)
    number, is_finished = _resume(worker, aggregators, keeper) if keeper else (0, False)
    history = [Cost()] * number
    while not is_finished:
        if max_supersteps is not None and number >= max_supersteps:
            comm.raise_first(UnfinishedError(f"{name} did not finish in {number} supersteps; raise --max-supersteps"))
        meters = _Meters.of(comm)
        aggregators.start_superstep()
        step = Step(number, worker.partition.num_vertices, aggregators.previous, aggregators.current)

        activity = _compute_and_aggregate(worker, step, aggregators)
        if keeper:
            keeper.remember(number, aggregators.totals, activity.is_idle)
        is_finished = run_master(worker, step, activity.is_idle)
        if keeper or not is_finished:  # a last checkpoint needs the messages, so that the run can be extended
            _deliver(worker, activity, number)

        history.append(meters.cost_since(int(activity.computed[comm.rank]), comm))
        monitor.progress(name, f"superstep {number}, {activity.computed.sum():,} vertices active")
        number += 1
        if keeper:
            keeper.save_if_due(is_last=is_finished or number == max_supersteps)
        if step.woken:
            worker.frontier.wake_all()
    return history


def _resume(worker: Worker, aggregators: Aggregators, keeper: Keeper) -> tuple[int, bool]:
    """The first superstep to run, and whether the run has finished already."""
    if not (moment := keeper.restore()):
        return 0, False
    aggregators.totals = moment.totals
    step = Step(moment.superstep, worker.partition.num_vertices, aggregators.previous, aggregators.current)
    is_finished = run_master(worker, step, moment.is_idle)
    if step.woken:
        worker.frontier.wake_all()
    return step.number + 1, is_finished


def _compute_and_aggregate(worker: Worker, step: Step, aggregators: Aggregators) -> Activity:
    """One collective carries every rank's totals, what it has left to do, and whether it failed."""
    report = np.zeros((), [("failed", bool), ("activity", np.int64, 4), ("totals", aggregators.totals.dtype)])
    failure = None
    try:
        report["activity"] = worker.compute(step, aggregators.totals)
    except Exception as error:
        report["failed"], failure = True, error
    report["totals"] = aggregators.totals[CURRENT]
    reports = worker.partition.comm.stack(report)
    if reports["failed"].any():
        _raise_everywhere(failure, worker, step)
    aggregators.combine(reports["totals"])
    return Activity(*reports["activity"].T)


def _deliver(worker: Worker, activity: Activity, number: int) -> None:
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
