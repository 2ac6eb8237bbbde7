"""The end of a superstep's compute: one round carries each rank's totals, what it has left to do, and any failure."""

import numpy as np

from bulkstep.bsp.aggregators import CURRENT, Aggregators
from bulkstep.bsp.worker import Activity
from bulkstep.comm.group import Comm

_FAILED = Activity(computed=-1)


class Barrier:
    """The ranks meet here after each compute.

    The buffers are kept, since making them would cost more than a small superstep does.
    """

    def __init__(self, comm: Comm, aggregators: Aggregators) -> None:
        self.comm = comm
        self.aggregators = aggregators
        # A float holds any count of edges exactly, and a priority too.
        report_type = np.dtype([("activity", np.float64, len(_FAILED)), ("totals", aggregators.totals.dtype)], True)
        report, reports = np.zeros(1, report_type), np.zeros(comm.size, report_type)
        self._bytes = report.view(np.uint8), reports.view(np.uint8).reshape(comm.size, -1)
        self._activity, self._activities = report["activity"], reports["activity"].T
        self._totals, self._totals_by_rank = report["totals"], reports["totals"]

    def meet(self, own: Activity | None) -> Activity | None:
        """Finish the aggregators, and return all ranks' activity. None stands for a failure, here or on any rank."""
        self._activity[0] = own or _FAILED
        self._totals[0] = self.aggregators.totals[CURRENT]
        self.comm.stack_into(*self._bytes)
        computed, awake, edges, letters, priorities, _ = self._activities.tolist()
        if min(computed) < 0:
            return None
        self.aggregators.combine(self._totals_by_rank)
        return Activity(
            int(sum(computed)), int(sum(awake)), int(sum(edges)), int(sum(letters)), min(priorities), int(max(edges))
        )
