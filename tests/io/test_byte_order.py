"""Sorting and merging names, against Python's own sort."""

from itertools import chain

import numpy as np
import pyarrow as pa
import pytest

from bulkstep.buffers.byte_order import merge_distinct
from bulkstep.buffers.dictionary import Dictionary
from bulkstep.buffers.spans import Spans


def random_names(kind, count, seed=0):
    rng = np.random.default_rng(seed)
    spell = {
        "hex": lambda: rng.bytes(16).hex(),
        "urls": lambda: (
            f"https://example.{rng.choice(['com', 'org'])}/wiki/{'é' * rng.integers(3)}{rng.integers(9999)}"
        ),
        "two letters": lambda: "".join("\0a"[bit] for bit in rng.integers(2, size=rng.integers(24))),
        "zeros at the end": lambda: "ab"[rng.integers(2)] + "\0" * rng.integers(400),
        "each starts the next": lambda: "x" * rng.integers(900),
    }[kind]
    return [spell() for _ in range(count)]


KINDS = ["hex", "urls", "two letters", "zeros at the end", "each starts the next"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [0, 1, 2, 5000])
def test_a_dictionary_sorts_its_names(kind, count):
    names = random_names(kind, count)
    dictionary = Dictionary()
    number_of = dict(zip(names, dictionary.number(Spans.of(pa.array(names, pa.string()))), strict=True))
    numbers, in_order = dictionary.in_byte_order()
    in_order.validate(full=True)
    assert list(zip(in_order.to_pylist(), numbers, strict=True)) == sorted(number_of.items())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sizes", [[0, 0], [300, 300], [50, 0, 200, 1, 70, 0, 90]])
def test_merging_sorted_runs(kind, sizes):
    runs = [sorted(set(random_names(kind, size, seed=number % 4))) for number, size in enumerate(sizes)]
    names = list(chain(*runs))
    spans = Spans.of(pa.array(names, pa.string()))
    offsets = np.concatenate([[0], spans.ends])
    merged, positions = merge_distinct(spans.data, offsets, np.cumsum([0, *map(len, runs)]))
    assert merged.to_pylist() == sorted(set(names))
    assert merged.take(positions).to_pylist() == names
