"""What reading gives, as plain values. Run under mpiexec, it reads a list of cases and writes their outcomes."""

import json
import os
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.comm.world import world
from bulkstep.errors import InputError
from bulkstep.io.batches import Edges, ReadReport
from bulkstep.io.options import ReadOptions
from bulkstep.io.reading import read_edges
from bulkstep.spoken_options import keep_flags


def outcome(paths, block=1 << 22, comm=None, **options):
    """Names are strings here. `vertices` holds the ends of the edges too."""
    comm, report, edges, vertices, error = comm or Comm(), ReadReport(), [], set(), None
    with patch.dict(os.environ, BULKSTEP_BLOCK_BYTES=str(block)):
        try:
            for batch in read_edges(paths, ReadOptions(**options), comm, report):
                arrays = [array for array in batch if isinstance(array, np.ndarray)]
                assert all(array.flags.writeable and array.flags.c_contiguous for array in arrays)
                names = [list(map(str, column.tolist())) for column in batch[: 1 + isinstance(batch, Edges)]]
                vertices.update(*names)
                if isinstance(batch, Edges):
                    weights = [] if batch.weights is None else [batch.weights.tolist()]
                    edges += zip(*names, *weights, strict=True)
        except InputError as raised:
            assert raised.agreed
            error = str(raised)
    errors, shares, names, reports = zip(*comm.allgather((error, edges, list(vertices), vars(report))), strict=True)
    assert len(set(errors)) == 1
    if error:
        return {"error": error}
    assert all(other == reports[0] for other in reports)
    whole = {"edges": sorted(edge for share in shares for edge in share), "vertices": sorted(set().union(*names))}
    return whole | reports[0] | {"shares": list(map(len, shares))}


if __name__ == "__main__":
    keep_flags()
    cases = json.loads(Path(sys.argv[1]).read_text())
    outcomes = [outcome(comm=world(), **case) for case in cases]
    if world().rank == 0:
        Path(sys.argv[2]).write_text(json.dumps(outcomes))
