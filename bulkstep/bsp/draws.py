"""`vertex.random()`. A draw is a hash of where it stands in the run, so there is no generator to share or to save."""

import numpy as np

from bulkstep.jit.bits import hash64

_FLOAT_BITS = 53


def stream_of(seed: int, superstep: int) -> np.uint64:
    return hash64(seed, superstep)


def uniform(stream: np.uint64, vertex_id: int, draw: int) -> float:
    return float(hash64(stream, vertex_id, draw) >> np.uint64(64 - _FLOAT_BITS)) / 2**_FLOAT_BITS
