import re
import uuid

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bulkstep.errors import InputError
from bulkstep.io.frames import batches_of_table, layout_of_table
from bulkstep.io.options import ReadOptions
from bulkstep.io.values.names import as_names

UUID = uuid.UUID(int=0x0123456789ABCDEF << 60)


def edges_of_table(table, options):
    return batches_of_table(table, layout_of_table(table, options), options)[0]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(-(2**64), 2**64).map(str) | st.text("-0123x", min_size=1, max_size=3), max_size=4))
def test_the_id_rule(texts):
    integers = all(re.fullmatch("0|-?[1-9][0-9]*", text) and -(2**63) <= int(text) < 2**63 for text in texts)
    names = as_names(pa.array(["sliced away", *texts])[1:])
    assert isinstance(names, np.ndarray) == integers
    assert list(map(str, names.tolist())) == texts


@pytest.mark.parametrize(
    ("column", "names"),
    [
        ([], []),
        ([3, "4"], [3, 4]),
        ([1, "a", 2.0], ["1", "a", "2"]),
        ([2**70], [str(2**70)]),
        (range(2), [0, 1]),
        (np.array([-1], np.int8), [-1]),
        (np.arange(4)[::2], [0, 2]),
        (np.array([2**63], np.uint64), [str(2**63)]),
        (np.array([1.0, -2.0]), [1, -2]),
        (np.array(["a", "007"]), ["a", "007"]),
        (pa.chunked_array([["1"], ["2"]]), [1, 2]),
        (pa.chunked_array([], pa.string()), []),
        (pa.chunked_array([pa.array([text]).dictionary_encode() for text in "ab"]), ["a", "b"]),
        (pa.array(["a"], pa.string_view()).dictionary_encode(), ["a"]),
        (pa.array([5, 5]).dictionary_encode(), [5, 5]),
        (pa.array(["a"], pa.string_view()), ["a"]),
        (pa.array([b"sixteen letters.", b"a"]), ["sixteen letters.", "a"]),
        (pa.array([bytes(16), UUID.bytes], pa.uuid())[1:], [str(UUID)]),
        ([UUID], [str(UUID)]),
    ],
)
def test_any_column(column, names):
    result = as_names(column)
    assert result.tolist() == names
    assert result.dtype in (np.uint32, np.int64) if isinstance(result, np.ndarray) else result.type == pa.string()


@pytest.mark.parametrize(
    "column",
    [[1, None], ["a", ""], [None], [1.5], [np.nan], [2.0**60], np.float32([2**25]), [(1, 2)], np.eye(2), [b"\xff"]],
)
def test_what_is_no_id(column):
    with pytest.raises(InputError):
        as_names(column)


def test_a_table_follows_the_header_rules():
    table = pa.table({"Weight": [2, -1], "To": ["a", "b"], "From": [1, 2]})
    edges = edges_of_table(table, ReadOptions(weighted=True, negative_weights=True))
    assert [column.tolist() for column in edges[:3]] == [[1, 2], ["a", "b"], [2, -1]]
    assert edges_of_table(table, ReadOptions(columns=("2", "1"), bipartite=True)).targets.tolist() == ["2:2", "2:-1"]
    with pytest.raises(InputError, match=r"row 2: .*negative"):
        edges_of_table(table, ReadOptions(weighted=True))
