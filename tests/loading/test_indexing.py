import numpy as np
import pytest

from bulkstep.graph.indexing import tally, translate_scattered


@pytest.mark.parametrize("count", [0, 1, 600_001])
@pytest.mark.parametrize("size", [10, 1 << 22, (1 << 22) - 1])
def test_counting_and_translating_scattered_values_in_place(count, size):
    table = np.arange(size, dtype=np.uint32)[::-1].copy()
    values = np.random.default_rng(0).integers(size, size=count, dtype=np.uint32)
    values[-1:] = size - 1
    assert np.array_equal(tally(np.array_split(values, 7), size), np.bincount(values, minlength=size))
    expected = table[values]
    translate_scattered(values, table, values)
    assert np.array_equal(values, expected)
