"""What an edge carries beside its two ends.

A *payload* is an array with one item for each edge, or None. The code that moves, groups and reverses edges copies the
items and never looks inside them. It is one of:

weights   plain float64
records   a field for each edge column and, in a weighted graph, the field `WEIGHT`
indices   int64: each edge's place in another layout, so that any number of arrays can follow it afterwards
"""

import numpy as np

WEIGHT = "(weight)"  # No edge column can have this name.
NOTHING = np.empty(0)  # Kernels take this in place of None, which would compile them a second time.


def or_nothing(payload: np.ndarray | None) -> np.ndarray:
    return NOTHING if payload is None else payload


def empty_payload(count: int, kind: np.dtype | None) -> np.ndarray | None:
    return None if kind is None else np.empty(count, kind)


def type_of(payload: np.ndarray | None) -> np.dtype | None:
    return None if payload is None else payload.dtype


def packed(weights: np.ndarray | None, columns: dict[str, np.ndarray]) -> np.ndarray | None:
    """Return the payload that holds these weights and edge columns."""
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


def order_of(keys: np.ndarray, payload: np.ndarray | None) -> np.ndarray:
    """Return the order of the integer keys. Equal keys go by their payload, field by field."""
    order = keys.argsort()
    if payload is None:
        return order
    keys = keys[order]
    repeats = np.flatnonzero(keys[1:] == keys[:-1])
    unequal = repeats[_differ(payload[order[repeats]], payload[order[repeats + 1]])]
    if len(unequal):  # Only these keys need the far slower sort by several columns.
        runs = np.cumsum(np.diff(keys, prepend=keys[0]) != 0)
        tied = np.flatnonzero(np.bincount(runs[unequal], minlength=runs[-1] + 1)[runs])
        items = payload[order[tied]]
        fields = [items[name] for name in reversed(items.dtype.names)] if items.dtype.names else [items]
        order[tied] = order[tied][np.lexsort([*fields, keys[tied]])]
    return order


def kinds_of(keys: np.ndarray, payload: np.ndarray | None) -> np.ndarray:
    """Return each edge's place among the distinct pairs of key and payload, in their order."""
    order = order_of(keys, payload)
    is_new = np.diff(keys[order]) != 0
    if payload is not None:
        is_new |= _differ(payload[order[1:]], payload[order[:-1]])
    kinds = np.zeros(len(keys), np.int64)
    kinds[order[1:]] = is_new.cumsum()
    return kinds


def _differ(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Do as `!=` does, but take NaN to be equal to itself."""
    differs = np.zeros(len(left), bool)
    for name in left.dtype.names or [...]:
        ours, theirs = left[name], right[name]
        differs |= (ours != theirs) & ((ours == ours) | (theirs == theirs))
    return differs
