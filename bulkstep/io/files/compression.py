"""Compressed streams, known by their first bytes or, for Hadoop's, by the file's name."""

import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import pyarrow as pa

from bulkstep.errors import InputError

MAGIC_BYTES = 18  # The header of a zstd frame is the longest.

_READ_BYTES = 1 << 18
_MOST_BYTES = 1 << 22  # of one step's output, since a few bytes can stand for gigabytes
_LARGEST_HADOOP_BLOCK = 1 << 28
_ZSTD = b"\x28\xb5\x2f\xfd"
_SKIPPABLE_FRAME = rb"[\x50-\x5f]\x2a\x4d\x18"  # Both zstd and lz4 may start with one.
_ARROWS_LARGEST_WINDOW = 1 << 27
_REFUSED = {
    rb"7z\xbc\xaf\x27\x1c": "a 7-Zip archive",
    rb"Rar!\x1a\x07": "a RAR archive",
    rb"\x1f\x9d": "compressed by `compress`",
    rb"\x89LZO\x00": "compressed by lzop",
    rb"\xff\x06\x00\x00sNaPpY": "in Snappy's framing format",
    rb"\x82SNAPPY\x00": "in snappy-java's own format",
    rb"\x02\x21\x4c\x18": "in lz4's legacy format",
}


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class _Member(Protocol):
    """What decodes one member of a compressed file, as zlib's and lzma's objects do."""

    @property
    def eof(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def decoder_for(start: bytes, name: str) -> Callable[[Readable], Readable] | None:
    """Choose what decompresses a file that starts with these bytes. Give None if it is not compressed."""
    if start.startswith(_ZSTD) and _has_long_window(start):
        return partial(_members, _LongWindowZstd)
    name = name.lower()
    if name.endswith(".lz4") and re.match(_SKIPPABLE_FRAME, start):
        return partial(_by_arrow, "lz4")
    for magic, decoder in _DECODERS.items():
        if re.match(magic, start, re.DOTALL):
            return decoder
    for magic, kind in _REFUSED.items():
        if re.match(magic, start):
            raise InputError(f"it is {kind}, which is not read: unpack it first")
    if name.endswith(".deflate") and start.startswith(b"\x78"):
        return partial(_members, zlib.decompressobj)
    if name.endswith(".snappy") and b"\0" in start[:8]:
        return lambda stored: _Chunks(_hadoop_snappy(stored))
    if name.endswith(".lz4") and b"\0" in start[:8]:
        raise InputError("it is in Hadoop's own lz4 format, which is not read: unpack it with `hadoop fs -text`")
    return None


class _Chunks:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._held = io.BytesIO()

    def read(self, size: int) -> bytes:
        """Fill the size, so that a block of rows is as long as it is in a plain file."""
        pieces = [self._held.read(size)]
        missing = size - len(pieces[0])
        while missing and (chunk := next(self._chunks, b"")):
            self._held = io.BytesIO(chunk)
            pieces.append(self._held.read(missing))
            missing -= len(pieces[-1])
        return b"".join(pieces)


def _by_arrow(codec: str, stored: Readable) -> Readable:
    return pa.CompressedInputStream(pa.PythonFile(stored, "r"), codec)


def _members(start_member: Callable[[], _Member], stored: Readable) -> Readable:
    """Decode members that are laid end to end, with zeros between or after them as tapes and `dd` leave them.

    Arrow's gzip reader refuses the zeros, and `lzma.open` drops in silence whatever follows a member and is not one.
    """

    def chunks() -> Iterator[bytes]:
        data = b""
        while data or (data := stored.read(_READ_BYTES)):
            if not (data := data.lstrip(b"\0")):
                continue
            member = start_member()
            while not member.eof:
                yield (chunk := member.decompress(data, _MOST_BYTES))
                data = getattr(member, "unconsumed_tail", b"")  # lzma keeps it inside.
                if not (chunk or data or member.eof) and not (data := stored.read(_READ_BYTES)):
                    raise EOFError("the compressed data has no end")
            data = member.unused_data

    return _Chunks(chunks())


def _has_long_window(start: bytes) -> bool:
    import zstandard

    try:
        return zstandard.get_frame_parameters(start).window_size > _ARROWS_LARGEST_WINDOW
    except zstandard.ZstdError:  # Arrow will say what is wrong.
        return False


class _LongWindowZstd:
    """A frame of `zstd --long`, which Arrow refuses. This decoder has no bound on its output, so it is fed in sips."""

    def __init__(self) -> None:
        import zstandard

        self._decoder = zstandard.ZstdDecompressor(max_window_size=1 << 31).decompressobj()
        self._error = zstandard.ZstdError
        self.unconsumed_tail = b""

    @property
    def eof(self) -> bool:
        return self._decoder.eof

    @property
    def unused_data(self) -> bytes:
        return self._decoder.unused_data + self.unconsumed_tail

    def decompress(self, data: bytes, max_length: int, /) -> bytes:
        sip = max_length >> 8
        self.unconsumed_tail = data[sip:]
        try:
            return self._decoder.decompress(data[:sip])
        except self._error as error:
            raise OSError(str(error)) from None


def _hadoop_snappy(stored: Readable) -> Iterator[bytes]:
    """Each block states its size, and holds chunks that state theirs. Sizes are 32 bits, big-endian."""

    def exactly(count: int, data: bytes = b"") -> bytes:
        if count > _LARGEST_HADOOP_BLOCK:
            raise OSError("a block's size is out of range")
        while len(data) < count:
            if not (more := stored.read(count - len(data))):
                raise EOFError("a block has no end")
            data += more
        return data

    while start := stored.read(4):
        remaining = int.from_bytes(exactly(4, start))
        while remaining:
            chunk = exactly(int.from_bytes(exactly(4)))
            if not 0 < (size := _leading_varint(chunk)) <= min(remaining, _LARGEST_HADOOP_BLOCK):
                raise OSError("a chunk does not fit its block")
            yield pa.decompress(chunk, size, "snappy", asbytes=True)
            remaining -= size


def _leading_varint(chunk: bytes) -> int:
    """Snappy starts with the size of its output, seven bits a byte. Arrow has to be told that size."""
    size = 0
    for place, byte in enumerate(chunk[:5]):
        size |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            break
    return size


_DECODERS: dict[bytes, Callable[[Readable], Readable]] = {
    rb"\x1f\x8b": partial(_members, partial(zlib.decompressobj, wbits=16 + zlib.MAX_WBITS)),
    rb"\xfd7zXZ\x00": partial(_members, partial(lzma.LZMADecompressor, lzma.FORMAT_XZ)),
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": partial(_by_arrow, "bz2"),
    rb"\x28\xb5\x2f\xfd|" + _SKIPPABLE_FRAME: partial(_by_arrow, "zstd"),
    rb"\x04\x22\x4d\x18": partial(_by_arrow, "lz4"),
}
