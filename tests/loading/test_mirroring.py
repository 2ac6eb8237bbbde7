from collections import Counter

import numpy as np
import pytest

from bulkstep.comm.group import Comm
from bulkstep.graph import rows as rows_module
from bulkstep.graph.indexing import group_starts
from bulkstep.graph.rows import Rows
from bulkstep.loading.cleaning import Cleaning, _cleaned
from bulkstep.loading.mirroring import with_plain_mirrors
from bulkstep.memory.budget import Budget


def random_rows(random, slot_count, addresses, dtype):
    """Many rows are empty, the first is a hub's, and the few addresses make for repeats and loops."""
    degrees = random.choice([0, 0, 1, 2, 4, 9], slot_count)
    degrees[:1] = random.choice([0, 256])
    return Rows(group_starts(degrees), random.choice(addresses, degrees.sum()).astype(dtype), None)


def counts_by_row(rows):
    return [Counter(row.tolist()) for row in np.split(rows.targets, rows.starts[1:])[:-1]]


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize(("first_address", "dtype"), [(0, np.uint32), (2**32 - 90, np.uint32), (2**40, np.int64)])
def test_hashing_finds_the_mirrors_that_sorting_does(first_address, dtype, on_disk, tmp_path, monkeypatch):
    monkeypatch.setattr(rows_module, "BATCH_EDGES", 20)
    budget = Budget(Comm(), scratch=tmp_path)
    budget.spills = on_disk
    random = np.random.default_rng(0)
    for slot_count in [0, 1, 2, 5, 30] * 4:
        addresses = first_address + np.arange(random.choice([1, 6, 90]))
        rows, mirrors = (random_rows(random, slot_count, addresses, dtype) for _ in range(2))
        by_hashing = with_plain_mirrors(rows, mirrors, first_address, budget)
        by_sorting = _cleaned(rows, mirrors, first_address, Cleaning(undirected=True), budget)
        assert by_hashing.targets.dtype == dtype
        assert np.array_equal(by_hashing.starts, by_sorting.starts)
        assert counts_by_row(by_hashing) == counts_by_row(by_sorting)
