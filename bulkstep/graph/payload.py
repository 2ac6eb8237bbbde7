"""What an edge carries beside its two ends.

A *payload* is an array with one item for each edge, or None. The code that moves, groups and reverses edges copies the
items and never looks inside them. It is one of:

weights   plain float64
records   a field for each edge column and, in a weighted graph, the field `WEIGHT`
indices   int64: each edge's place in another layout, so that any number of arrays can follow it afterwards
"""

import numpy as np

WEIGHT = "(weight)"  # no edge column can have this name
NOTHING = np.empty(0)  # what kernels take in place of None, which would compile them a second time


def or_nothing(payload: np.ndarray | None) -> np.ndarray:
    return NOTHING if payload is None else payload


def empty_payload(count: int, kind: np.dtype | None) -> np.ndarray | None:
    return None if kind is None else np.empty(count, kind)


def type_of(payload: np.ndarray | None) -> np.dtype | None:
    return None if payload is None else payload.dtype


def packed(weights: np.ndarray | None, columns: dict[str, np.ndarray]) -> np.ndarray | None:
    """The payload that holds these weights and edge columns."""
    if not columns:
        return weights
    fields = columns if weights is None else {WEIGHT: weights} | columns
    records = np.empty(len(next(iter(columns.values()))), [(name, values.dtype) for name, values in fields.items()])
    for name, values in fields.items():
        records[name] = values
    return records


def weights_in(payload: np.ndarray | None) -> np.ndarray | None:
    if payload is None or payload.dtype == np.float64:
        return payload
    return payload[WEIGHT] if WEIGHT in (payload.dtype.names or ()) else None


def columns_in(payload: np.ndarray | None) -> dict[str, np.ndarray]:
    if payload is None:
        return {}
    return {name: payload[name] for name in payload.dtype.names or () if name != WEIGHT}


def sort_keys(payload: np.ndarray) -> list[np.ndarray]:
    """The keys by which `np.lexsort` puts items in the order of their first field, then their second, and so on."""
    return [payload[name] for name in reversed(payload.dtype.names)] if payload.dtype.names else [payload]
