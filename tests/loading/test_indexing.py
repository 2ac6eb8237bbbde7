import numpy as np
import pytest

from bulkstep.graph.indexing import translate_scattered


@pytest.mark.parametrize("count", [0, 1, 300_001])
@pytest.mark.parametrize("size", [10, 1 << 22, (1 << 22) - 1])
def test_translating_scattered_values_in_place(count, size):
    table = np.arange(size, dtype=np.uint32)[::-1].copy()
    values = np.random.default_rng(0).integers(size, size=count, dtype=np.uint32)
    values[-1:] = size - 1
    expected = table[values]
    translate_scattered(values, table, values)
    assert np.array_equal(values, expected)
