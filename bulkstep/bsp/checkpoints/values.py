"""Values as msgpack, coming back with the types that they had. Arrays are in NumPy's `.npy` format, never pickled."""

import io
from collections.abc import Callable
from typing import Any

import msgpack
import numpy as np

from bulkstep.errors import ProgramError

Columns = dict[str, np.ndarray]  # A batch has columns of one length: `id`, then a vertex's own or one of a list.

_ARRAY, _SCALAR, _DTYPE, _OBJECTS, _TUPLE, _SET, _FROZENSET, _BIG_INTEGER = range(1, 9)
_COLLECTIONS: dict[type, int] = {tuple: _TUPLE, set: _SET, frozenset: _FROZENSET}


def to_bytes(value: object) -> bytes:
    """Encode a value. One that could not be given back as it is raises ProgramError."""
    return msgpack.packb(value, default=_extension, strict_types=True, unicode_errors="surrogatepass")


def from_bytes(data: bytes | np.ndarray) -> Any:
    return msgpack.unpackb(
        data, ext_hook=lambda code, body: _READERS[code](body), strict_map_key=False, unicode_errors="surrogatepass"
    )


def _extension(value: Any) -> msgpack.ExtType:
    kind = type(value)
    if kind is np.ndarray and value.dtype == object and value.ndim == 1:
        return msgpack.ExtType(_OBJECTS, to_bytes(value.tolist()))
    if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
        return msgpack.ExtType(_ARRAY if kind is np.ndarray else _SCALAR, _npy(value))
    if isinstance(value, np.dtype) and not value.hasobject:
        return msgpack.ExtType(_DTYPE, _npy(np.empty(0, value)))
    if kind in _COLLECTIONS:
        return msgpack.ExtType(_COLLECTIONS[kind], to_bytes(list(value)))
    if kind is int:
        return msgpack.ExtType(_BIG_INTEGER, hex(value).encode())
    raise ProgramError(f"a checkpoint holds numbers, text, arrays, lists, tuples, sets and dicts; no {kind.__name__}")


def _npy(array: np.ndarray | np.generic) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


def _array(body: bytes) -> np.ndarray:
    return np.load(io.BytesIO(body), allow_pickle=False)


_READERS: dict[int, Callable[[bytes], object]] = {
    _ARRAY: _array,
    _SCALAR: lambda body: _array(body)[()],
    _DTYPE: lambda body: _array(body).dtype,
    _OBJECTS: lambda body: np.fromiter(from_bytes(body), object),
    _TUPLE: lambda body: tuple(from_bytes(body)),
    _SET: lambda body: set(from_bytes(body)),
    _FROZENSET: lambda body: frozenset(from_bytes(body)),
    _BIG_INTEGER: lambda body: int(body, 16),
}
