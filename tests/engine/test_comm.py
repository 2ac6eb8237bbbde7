"""What the exchanges owe to MPI."""

import gc
import weakref

import pytest

from bulkstep.comm.group import Comm


class Interrupted:
    """A communicator and its request, whose wait ends in Ctrl-C. Like mpi4py, it holds no buffer of a reduction."""

    rank, size = 0, 2

    def Iallreduce(self, *buffers):
        self.buffers = [weakref.ref(buffer) for buffer in buffers]
        return self

    def Test(self):
        raise KeyboardInterrupt


def test_an_interrupted_sum_keeps_the_buffers_that_mpi_may_still_fill():
    mpi = Interrupted()
    with pytest.raises(KeyboardInterrupt):
        Comm(mpi).sum(7)
    gc.collect()
    assert [buffer().tolist() for buffer in mpi.buffers] == [[7], [7]]
