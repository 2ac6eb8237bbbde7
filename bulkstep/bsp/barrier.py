"""The end of a superstep's compute: one round carries each rank's totals, what it has left to do, and any failure."""

import struct

import numpy as np

from bulkstep.bsp.aggregators import Aggregators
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
        self._pack = struct.Struct(f"{len(_FAILED)}d{aggregators.totals.itemsize}s").pack_into
        reports = np.zeros(comm.size, report_type)
        self._report_bytes = bytearray(report_type.itemsize)
        self._report = np.frombuffer(self._report_bytes, np.uint8)
        self._reports = reports.view(np.uint8).reshape(comm.size, -1)
        self._activities = reports["activity"].T
        self._totals_by_rank = reports["totals"]

    def meet(self, own: Activity | None) -> Activity | None:
        """Finish the aggregators, and return all ranks' activity. None stands for a failure, here or on any rank."""
        self._pack(self._report_bytes, 0, *own or _FAILED, self.aggregators.current_bytes())
        self.comm.stack_into(self._report, self._reports)
        computed, awake, edges, letters, priorities, _ = self._activities.tolist()
        if min(computed) < 0:
            return None
        self.aggregators.combine(self._totals_by_rank)
        return Activity(
            int(sum(computed)), int(sum(awake)), int(sum(edges)), int(sum(letters)), min(priorities), int(max(edges))
        )
