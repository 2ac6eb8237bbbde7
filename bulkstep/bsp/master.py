"""Pregel's master: the program's `after_step`, which every rank runs on the finished totals."""

import numpy as np

from bulkstep.bsp.diagnosis import explain_exception
from bulkstep.bsp.priorities import NO_PRIORITY
from bulkstep.bsp.program import Step, VertexProgram
from bulkstep.bsp.worker import Worker


class Master:
    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.comm = worker.partition.comm
        self.has_after_step = type(worker.program).after_step is not VertexProgram.after_step
        self._verdict = np.zeros(4)
        self._verdicts = np.zeros((self.comm.size, len(self._verdict)))

    def run(self, step: Step, is_idle: bool) -> bool:
        """Returns whether the run has finished."""
        lowest = step.lowest_priority
        if self.has_after_step:
            self._after_step(step)
        if is_idle and not step.woken and lowest != NO_PRIORITY:  # nothing else is left to happen
            step.wake_up_to(lowest)
            return step.halted
        return step.halted or (is_idle and not step.woken)

    def wake(self, step: Step) -> None:
        """Wake the vertices that `run` chose. A checkpoint comes before this, as resuming runs the master again."""
        if step.woken:
            self.worker.frontier.wake_all()
        self.worker.priorities.wake_up_to(step.priority_reached, self.worker.frontier)

    def _after_step(self, step: Step) -> None:
        failure = None
        try:
            self.worker.program.after_step(step)
        except Exception as error:
            context = f"{self.worker.blueprint.name}.after_step failed in superstep {step.number}"
            failure = explain_exception(error, context)
        # The ranks must go the same way even where the master looks at a clock.
        self._verdict[:] = failure is not None, bool(step.halted), bool(step.woken), step.priority_reached
        self.comm.stack_into(self._verdict, self._verdicts)
        failed, halted, woken, step.priority_reached = map(max, self._verdicts.T.tolist())
        step.halted, step.woken = bool(halted), bool(woken)
        if failed:
            self.comm.raise_first(failure)
