"""Letting `compute_partition` exchange data in the middle of a superstep, without the risk of a hang.

A rank whose program has failed, or has taken another path, would never join an exchange that the others wait in. So
before each exchange, and once more when the program returns or raises, the ranks tell each other what they are about
to do. They go on only if all say the same.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.errors import ProgramError

_RETURNED = -1
_FAILED = -2


class _Abandoned(BaseException):
    """The other ranks are not coming. This is no Exception, so that the program's own handlers let it pass."""


class Lockstep:
    def __init__(self, comm: Comm) -> None:
        self._comm = comm
        self._intent = np.zeros(1, np.int64)
        self._intents = np.zeros((comm.size, 1), np.int64)  # what each rank said last

    def meet(self, method: str, *arrays: np.ndarray) -> None:
        """Returns only if every rank is about to call this method, with arrays of these types."""
        if not self._agree(_number_of_call(method, *[(array.dtype, array.shape[1:]) for array in arrays])):
            raise _Abandoned

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Where the program fails on one rank, it raises there, and is cut short on the others."""
        try:
            yield
        except _Abandoned:
            pass
        except Exception:
            self._agree(_FAILED)
            raise
        else:
            if self._agree(_RETURNED):
                return
        if _FAILED not in self._intents:
            raise ProgramError(
                "the ranks did not make the same exchanges: each must call the same methods of `part`, "
                "in the same order and with arrays of the same types"
            )

    def _agree(self, intent: int) -> bool:
        self._intent[0] = intent
        self._comm.stack_into(self._intent, self._intents)
        return self._intents.tobytes() == self._intent.tobytes() * self._comm.size


@lru_cache
def _number_of_call(method: str, *types: tuple[np.dtype, tuple[int, ...]]) -> int:
    return zlib.crc32(repr([method, *((dtype.str, shape) for dtype, shape in types)]).encode())
