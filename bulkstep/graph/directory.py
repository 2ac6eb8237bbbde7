"""The names of the vertices, in order. Each rank is home to one range of ids and knows only those names."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bulkstep.buffers.arrays import INTEGER, to_arrow, to_numpy, with_nulls
from bulkstep.comm.group import Comm
from bulkstep.graph.distinct import encode
from bulkstep.graph.indexing import group_starts
from bulkstep.graph.routes import Leg, Routes

_INTEGER_CHARACTERS = len(str(-(2**63)))


@dataclass
class Directory:
    comm: Comm
    names: pa.Array  # int64 or large_string, sorted
    starts: np.ndarray  # each rank's first id, then n

    @classmethod
    def of(cls, names: pa.Array, comm: Comm) -> "Directory":
        return cls(comm, names, group_starts(comm.stack(np.array(len(names)))))

    @property
    def ids(self) -> np.ndarray:
        """These are the ids that this rank is home to."""
        return np.arange(*self.starts[self.comm.rank : self.comm.rank + 2])

    @property
    def holds_text(self) -> bool:
        return not pa.types.is_integer(self.names.type)

    def look_up(self, values: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """Fetch the homes' `values` for any valid ids. Each distinct id is asked for once."""
        codes = ids.astype(np.int64)
        return Routes.to(encode([codes]), self.starts, self.comm).pull(values).take(codes, axis=0)

    def names_of(self, ids: np.ndarray) -> pa.Array:
        """Fetch the names of any ids. A negative id gives null, and a row of ids gives a list."""
        if ids.ndim > 1:
            return pa.FixedSizeListArray.from_arrays(self.names_of(ids.ravel()), int(np.prod(ids.shape[1:])))
        codes = np.maximum(ids, 0, dtype=np.int64)
        leg = Leg.to(encode([codes]), self.starts, self.comm)
        asked = pa.table({"name": _taken(self.names, leg.positions)})
        distinct = self.comm.exchange_rows(asked, leg.held)["name"].combine_chunks()
        del asked, leg
        pa.default_memory_pool().release_unused()  # The column that follows is too large to reuse their memory.
        return _taken(distinct, codes, ids < 0)

    def ids_of(self, names: Sequence[object]) -> np.ndarray:
        """Find the ids of a short list of names, which every rank gives alike. An unknown name gives -1."""
        first = int(self.starts[self.comm.rank])
        found = [-1 if (position := self._position_of(str(name))) is None else first + position for name in names]
        return self.comm.reduce(np.maximum, np.array(found, np.int64))

    def _position_of(self, text: str) -> int | None:
        if not self.holds_text and not (len(text) <= _INTEGER_CHARACTERS and re.fullmatch(INTEGER, text)):
            return None
        name = text if self.holds_text else int(text)
        position = bisect.bisect_left(self.names, name, key=lambda scalar: scalar.as_py())
        return position if position < len(self.names) and self.names[position].as_py() == name else None


def _taken(names: pa.Array, positions: np.ndarray, missing: np.ndarray | None = None) -> pa.Array:
    """Arrow's own `take` imports all its compute functions, which a graph of integers otherwise never waits for."""

    def as_column(values: np.ndarray) -> pa.Array:
        return to_arrow(values) if missing is None else with_nulls(to_arrow(values), missing)

    if pa.types.is_integer(names.type):
        return as_column(to_numpy(names)[positions])
    return names.take(as_column(positions))
