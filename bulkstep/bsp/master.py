"""Pregel's master: the program's `after_step`, which every rank runs on the finished totals."""

import numpy as np

from bulkstep.bsp.diagnosis import explain_exception
from bulkstep.bsp.program import Step, VertexProgram
from bulkstep.bsp.worker import Worker


def run_master(worker: Worker, step: Step, is_idle: bool) -> bool:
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
