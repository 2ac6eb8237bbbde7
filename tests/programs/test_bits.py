"""The public hash and bit count give one answer in Python, on arrays, in a kernel and in a program."""

import numpy as np
import pytest
from programs.graphs import SAMPLES, both_ways

import bulkstep
from bulkstep import VertexProgram, count_bits, hash64


def split_mix(*integers):
    """With Python's own integers."""
    state = 0
    for integer in integers:
        state = (state + integer + 0x9E3779B97F4A7C15) % 2**64
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        state ^= state >> 31
    return state


class Hashes(VertexProgram):
    state = {"hash": np.uint64, "words": (np.int8, 2), "degree": int}

    def compute(self, vertex, inbox, step):
        vertex.state.hash = hash64(-7, vertex.id, np.uint64(2**63), True)
        vertex.state.words = (-128, -vertex.id)
        vertex.state.degree = bulkstep.count_bits(vertex.state.hash) - count_bits(vertex.state.words)
        vertex.vote_to_halt()


@pytest.mark.slow
def test_in_a_program():
    found = both_ways(SAMPLES[2].graph(), Hashes())
    assert found["hash"] == [split_mix(-7, i, 2**63, 1) for i in range(9)]
    assert found["degree"] == [hashed.bit_count() - 1 - i.bit_count() for i, hashed in enumerate(found["hash"])]


def test_on_arrays_and_in_a_kernel():
    assert hash64(3, np.arange(-2, 2)).tolist() == [split_mix(3, i) for i in range(-2, 2)]
    assert bulkstep.kernel(lambda i: count_bits(hash64(i)))(5) == split_mix(5).bit_count()
    with pytest.raises(TypeError, match="integers"):
        hash64(0.5)
