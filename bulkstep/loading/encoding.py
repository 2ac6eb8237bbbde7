"""A rank's batches of names, made compact: each name becomes its position in a list of those that this rank saw."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bulkstep.comm.group import Comm
from bulkstep.graph.distinct import dense_range, encode
from bulkstep.graph.indexing import translate
from bulkstep.graph.placement import check_slot_count
from bulkstep.graph.rows import EdgeList
from bulkstep.io.arrays import to_arrow
from bulkstep.io.batches import Batch, Edges, Names
from bulkstep.io.dictionary import Dictionary
from bulkstep.io.spans import Spans


@dataclass
class Encoded:
    names: "np.ndarray | pa.Array"  # distinct and sorted: int64, or large_string
    edges: list[EdgeList]  # between positions in `names`


def encode_batches(batches: Iterable[Batch], comm: Comm) -> Encoded:
    """Text is encoded as it comes. Integers wait, since a single name on any rank can still make them all text."""
    dictionary = Dictionary()
    columns: list[np.ndarray] = []
    integers: list[int] = []  # the columns that still hold names
    edges: list[tuple[int, int, np.ndarray | None]] = []

    def add(names: Names) -> int:
        if isinstance(names, np.ndarray):
            integers.append(len(columns))
            columns.append(names)
        else:
            columns.append(_codes(names, dictionary))
        return len(columns) - 1

    for batch in batches:
        if isinstance(batch, Edges):
            edges.append((add(batch.sources), add(batch.targets), batch.weights))
        else:
            add(batch.names)

    is_text = comm.any(len(integers) < len(columns))
    with comm.agreed():
        if not is_text and ((span := dense_range(columns)) or sum(map(len, columns)) < 1 << 16):
            names = encode(columns, span)
        else:
            for i in integers:
                columns[i] = _codes(to_arrow(columns[i]).cast(pa.large_string()) if is_text else columns[i], dictionary)
            numbers, names = dictionary.in_byte_order() if is_text else _sorted_integers(dictionary)
            _recode(columns, numbers)
        check_slot_count(len(names))
    for i in integers:
        columns[i] = columns[i].astype(np.uint32, copy=False)
    return Encoded(names, [EdgeList(columns[source], columns[target], weights) for source, target, weights in edges])


def _codes(names: Names, dictionary: Dictionary) -> np.ndarray:
    return dictionary.number(Spans.of(names)).astype(np.uint32)


def _sorted_integers(dictionary: Dictionary) -> tuple[np.ndarray, np.ndarray]:
    spans = dictionary.names()
    values = spans.data.view(np.int64)[spans.starts // 8]
    order = values.argsort()
    return order + 1, values[order]


def _recode(columns: list[np.ndarray], numbers: np.ndarray) -> None:
    """From the dictionary's numbers to their positions in `numbers`."""
    positions = np.empty(len(numbers) + 1, np.uint32)
    positions[numbers] = np.arange(len(numbers), dtype=np.uint32)
    for column in columns:
        translate(column, positions, column)
