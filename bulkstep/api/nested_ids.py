"""The vertex ids inside an interpreted program's objects, which lie wherever the declared type has a `VertexId`."""

from collections.abc import Callable
from itertools import repeat
from types import NoneType
from typing import Any, get_origin

import numpy as np

from bulkstep.bsp.kinds import VertexId, holds_ids, parts_of


def ids_inside(objects: np.ndarray, declared: object) -> list[Any]:
    found: list[Any] = []
    with_ids_replaced(objects, declared, found.append)
    return found


def with_ids_replaced(objects: np.ndarray, declared: object, replace: Callable[[Any], object]) -> np.ndarray:
    """Copy a column of objects of a type such as `list[VertexId]` or `dict[VertexId, float]`."""

    def copied(value: Any, kind: object) -> object:
        if kind is VertexId:
            return replace(value)
        if value is None or not holds_ids(kind):
            return value
        parts, container = parts_of(kind), get_origin(kind) or tuple
        if container is dict:
            return {copied(key, parts[0]): copied(item, parts[1]) for key, item in value.items()}
        if NoneType in parts:
            return copied(value, next(filter(holds_ids, parts)))
        kinds = parts if container is tuple and ... not in parts else repeat(parts[0])
        return [copied(item, its_kind) for item, its_kind in zip(value, kinds, strict=False)]

    return np.fromiter((copied(value, declared) for value in objects), object, len(objects))
