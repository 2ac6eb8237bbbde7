"""Control data as msgpack. NumPy values come back as Python's, and tuples as lists."""

from typing import Any

import msgpack
import numpy as np


def pack(value: object) -> bytes:
    return msgpack.packb(value, default=_plain, unicode_errors="surrogateescape")


def unpack(packed: bytes | np.ndarray) -> Any:
    return msgpack.unpackb(packed, strict_map_key=False, unicode_errors="surrogateescape")


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not a msgpack value")
