"""Layouts built from a store, kept inside it for the next run on as many ranks. Nothing depends on their being there.

A folder of the cache is named for all that its layouts follow from, the code that builds them included. It holds one
file for each layout and rank: a checksum, the length of an outline, the outline in msgpack, and the arrays.
"""

import hashlib
import os
import shutil
import struct
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bulkstep import monitor
from bulkstep.comm.group import Comm, pack, unpack
from bulkstep.loading.store.array_files import mapped

Layout = TypeVar("Layout")

KEPT_FOLDERS = 4
_HEADER = struct.Struct("<IQ")
_ALIGNMENT = 64


class LayoutCache:
    def __init__(self, store: Path, label: str, origin: Any, comm: Comm) -> None:
        """`origin` is a msgpack value that differs wherever the layouts might. `label` is for people."""
        digest = hashlib.sha256(pack([origin, comm.size, sys.byteorder, np.__version__, _code_digest()])).hexdigest()
        self.folder, self.comm = store.absolute() / "cache" / f"{comm.size}-ranks-{label}-{digest[:24]}", comm
        self.shared: dict[str, Any] = {"comm": comm}  # what layouts refer to, and do not hold

    def __call__(self, name: str, build: Callable[[], Layout]) -> Layout:
        """The layout of that name: read if every rank has a sound copy, or else built and written."""
        path = self.folder / f"{name}.{self.comm.rank}"
        layout = None
        with suppress(OSError):
            layout = self._read(path)
            os.utime(self.folder)  # marks it as in use
        if self.comm.any(layout is None):
            layout = build()
            with suppress(OSError), monitor.phase("write"):
                self._write(path, layout)
        assert layout is not None
        return layout

    def _read(self, path: Path) -> Any:
        data = mapped(path)
        if len(data) < _HEADER.size:
            return None
        checksum, length = _HEADER.unpack_from(data.data)
        if checksum != zlib.crc32(data[4:].data, _seed(path)):
            return None
        end = _HEADER.size + length
        return self._restored(unpack(data[_HEADER.size : end]), data[end + -end % _ALIGNMENT :])

    def _write(self, path: Path, layout: Any) -> None:
        arrays: list[np.ndarray] = []
        outline = pack(self._outline(layout, arrays))
        head = _HEADER.pack(0, len(outline)) + outline
        chunks: list[Any] = [head[4:], bytes(-len(head) % _ALIGNMENT)]
        for array in arrays:
            chunks += [array.ravel().view(np.uint8).data, bytes(-array.nbytes % _ALIGNMENT)]
        checksum = _seed(path)
        for chunk in chunks:
            checksum = zlib.crc32(chunk, checksum)

        self.folder.parent.mkdir(exist_ok=True)
        self.folder.mkdir(exist_ok=True)
        if self.comm.rank == 0:
            self._prune()
        if shutil.disk_usage(self.folder).free < 4 * self.comm.size * sum(map(len, chunks)):
            return  # the room that is left belongs to the result
        draft = self.folder / f".{os.urandom(6).hex()}.draft"
        try:
            with draft.open("xb") as file:  # no fsync: the checksum finds what a power cut leaves
                file.writelines([checksum.to_bytes(4, "little"), *chunks])
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _prune(self) -> None:
        others = [folder for folder in self.folder.parent.glob("*-ranks-*") if folder != self.folder]
        for folder in sorted(others, key=lambda folder: -folder.stat().st_mtime)[KEPT_FOLDERS - 1 :]:
            shutil.rmtree(folder, ignore_errors=True)

    def _outline(self, value: Any, arrays: list[np.ndarray]) -> list[Any]:
        """Describe a value that is made of records and arrays, and add the latter to `arrays`."""
        if names := [name for name, shared in self.shared.items() if shared is value]:
            return ["shared", names[0]]
        if isinstance(value, np.ndarray):
            start = _place(value, arrays)
            return ["array", np.lib.format.dtype_to_descr(value.dtype), value.shape, start, start + value.nbytes]
        if is_dataclass(value) or hasattr(value, "_fields"):
            names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
            return ["record", type(value).__name__, {n: self._outline(getattr(value, n), arrays) for n in names}]
        return ["plain", value]

    def _restored(self, outline: list[Any], data: np.ndarray) -> Any:
        match outline:
            case ["shared", name]:
                return self.shared[name]
            case ["array", kind, shape, start, stop]:
                return data[start:stop].view(kind if isinstance(kind, str) else list(map(tuple, kind))).reshape(shape)
            case ["record", kind, members]:
                return _record_types()[kind](**{name: self._restored(part, data) for name, part in members.items()})
        return outline[1]


def cache_sizes(store: Path) -> dict[str, int]:
    """The bytes in each folder of a store's cache."""
    sizes = {}
    for folder in sorted(store.glob("cache/*-ranks-*")):
        with suppress(OSError):  # another job may be pruning it
            sizes[folder.name] = sum(file.stat().st_size for file in folder.iterdir())
    return sizes


def _place(array: np.ndarray, arrays: list[np.ndarray]) -> int:
    """Where an array starts among the others. One that two records hold is written once."""
    start = 0
    for other in arrays:
        if other is array:
            return start
        start += other.nbytes + -other.nbytes % _ALIGNMENT
    arrays.append(array)
    return start


def _seed(path: Path) -> int:
    """So that a sound file under another's name fails its checksum."""
    return zlib.crc32(f"{path.parent.name}/{path.name}".encode())


def _record_types() -> dict[str, type]:
    """The only classes that a file can name."""
    modules = [module for name, module in sys.modules.copy().items() if name.startswith("bulkstep.graph.")]
    return {
        name: kind
        for module in modules
        for name, kind in vars(module).items()
        if isinstance(kind, type) and (is_dataclass(kind) or hasattr(kind, "_fields"))
    }


@cache
def _code_digest() -> str:
    package = Path(__file__).parents[2]
    patterns = ("__init__.py", "graph/**/*.py", "jit/**/*.py", "loading/**/*.py", "partitioners/**/*.py")
    sources = sorted(file for pattern in patterns for file in package.glob(pattern))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
