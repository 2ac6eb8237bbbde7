import numpy as np
import pytest

from bulkstep.graph.indexing import add_at, placed, take, tally, translate_scattered


@pytest.mark.parametrize("count", [0, 1, 600_001])
@pytest.mark.parametrize("size", [10, 1 << 22, (1 << 22) - 1])
def test_counting_and_translating_scattered_values_in_place(count, size):
    table = np.arange(size, dtype=np.uint32)[::-1].copy()
    values = np.random.default_rng(0).integers(size, size=count, dtype=np.uint32)
    values[-1:] = size - 1
    assert np.array_equal(tally(np.array_split(values, 7), size), np.bincount(values, minlength=size))
    order = np.random.default_rng(0).permutation(size).astype(np.uint32)
    assert np.array_equal(placed(table, order)[order], table)
    expected = table[values]
    translate_scattered(values, table, values)
    assert np.array_equal(values, expected)


@pytest.mark.parametrize(
    "dtype", [bool, np.int16, np.int32, np.float32, np.uint64, float, ">f8", np.longdouble, (float, 3)]
)
@pytest.mark.parametrize("stride", [1, 2])
def test_moving_values_by_narrow_indices_as_numpy_does(dtype, stride):
    random = np.random.default_rng(0)
    values = np.zeros(100 * stride, dtype)[::stride]
    values.T[:] = random.integers(9, size=100)
    order, indices = random.permutation(100).astype(np.uint32), random.integers(100, size=100, dtype=np.uint32)
    assert take(values, indices).dtype == values.dtype and np.array_equal(take(values, indices), values[indices])
    assert np.array_equal(placed(values, order)[order], values)
    totals, expected = values.copy(), values.copy()
    add_at(totals, indices, values)
    np.add.at(expected, indices, values)
    assert np.array_equal(totals, expected)
