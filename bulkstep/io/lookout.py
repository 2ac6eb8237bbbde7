"""How ranks that each read a share of their own learn that another has met a fault."""

from math import inf
from time import monotonic

import numpy as np

from bulkstep.comm.group import Comm

MEETING_SECONDS = 1.0  # a meeting waits for the slowest rank's block, so they are rare
SEARCH_SECONDS = 3.0  # how long the ranks go on looking for an earlier fault

_READING, _DONE, _FAILED = range(3)


class Lookout:
    """The ranks meet now and then, until all are done or one has failed. Lower ranks hold the earlier rows."""

    def __init__(self, comm: Comm) -> None:
        self.comm = comm
        self.next_meeting = monotonic() + MEETING_SECONDS
        self.failed_rank: int | None = None
        self.deadline = inf
        self.gave_up = False  # on rows that may hold an earlier fault

    def should_stop(self) -> bool:
        """Asked between the blocks of this rank's share."""
        if self.failed_rank is None and monotonic() >= self.next_meeting:
            self._meet(_READING)
        return self.failed_rank is not None and (self.failed_rank < self.comm.rank or self.is_out_of_time())

    def is_out_of_time(self) -> bool:
        self.gave_up = monotonic() >= self.deadline
        return self.gave_up

    def finish(self, failed: bool) -> None:
        """Every rank calls it at the end of its share, however that came."""
        others_read = True
        while others_read and self.failed_rank is None:
            others_read = _READING in self._meet(_FAILED if failed else _DONE)

    def _meet(self, state: int) -> list[int]:
        states = self.comm.stack(np.array(state)).tolist()
        self.next_meeting = monotonic() + MEETING_SECONDS
        if _FAILED in states:
            self.failed_rank, self.deadline = states.index(_FAILED), monotonic() + SEARCH_SECONDS
        return states
